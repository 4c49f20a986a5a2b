/*
 * router.h
 *		Find the leaf of a hash-partitioned table that takes a key.
 */
#ifndef HASHPART_ROUTER_H
#define HASHPART_ROUTER_H

#include "nodes/execnodes.h"

typedef struct HpRouter HpRouter;

/* Open a table that a user named, who gets an error if it is of another kind.
 */
extern Relation hp_open_hash_partitioned(Oid table, LOCKMODE lock);

/* A router lives in the current memory context, and holds nothing open. */
extern HpRouter *hp_router_create(Relation parent);

/*
 * The leaf for the key in the context's scan tuple, or InvalidOid.  That tuple
 * has a value for each entry of the parent's partition key, of the same type.
 */
extern Oid hp_route(HpRouter *router, Relation parent, ExprContext *key);

#endif /* HASHPART_ROUTER_H */
