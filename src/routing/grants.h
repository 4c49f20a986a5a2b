/*
 * grants.h
 *		Carry privileges from old leaves over to new ones.
 */
#ifndef HASHPART_GRANTS_H
#define HASHPART_GRANTS_H

#include "nodes/pg_list.h"

/*
 * What all of these leaves, of one owner, grant on the table and on its
 * columns. Anything else draws a warning.
 */
extern List *hp_shared_grants(List *leaves, Oid owner);

/* Make those a new leaf's only privileges. */
extern void hp_apply_grants(List *grants, Oid leaf, Oid owner);

#endif /* HASHPART_GRANTS_H */
