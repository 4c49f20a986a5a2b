/*
 * router.h
 *		Find the leaf of a hash-partitioned table that takes a key.
 */
#ifndef HASHPART_ROUTER_H
#define HASHPART_ROUTER_H

#include "nodes/execnodes.h"

typedef struct HpRouter HpRouter;

/*
 * A routing key is a list of expressions of the parent's columns.  It is either
 * the parent's own partition key, or what all levels need: their entries,
 * outermost first, less those that can be computed from earlier ones.
 */
extern List *hp_partition_key(Relation table);
extern List *hp_key_of_all_levels(Relation parent);

/* A router lives in the current memory context, and holds nothing open. */
extern HpRouter *hp_router_create(Relation parent, List *key);

/*
 * The leaf for the key in the context's scan tuple, or InvalidOid.  That tuple
 * has a value for each entry of the routing key, of the same type.
 */
extern Oid hp_route(HpRouter *router, Relation parent, ExprContext *key);

#endif /* HASHPART_ROUTER_H */
