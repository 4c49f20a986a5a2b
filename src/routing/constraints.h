/*
 * constraints.h
 *		Give an empty table the constraints that spare its attachment a scan.
 */
#ifndef HASHPART_CONSTRAINTS_H
#define HASHPART_CONSTRAINTS_H

#include "nodes/pg_list.h"

/* Actions of ALTER TABLE for the constraints that LIKE omits or gets wrong. */
extern List *hp_constraint_actions(Oid parent);

/* A check of the bounds that the table will have.  Returns its name. */
extern char *hp_add_bound_check(Oid table, Oid parent, int modulus,
								int remainder);

#endif /* HASHPART_CONSTRAINTS_H */
