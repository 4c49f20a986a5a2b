/*
 * mover.h
 *		Copy the rows of old leaves into new ones.
 */
#ifndef HASHPART_MOVER_H
#define HASHPART_MOVER_H

#include "nodes/pg_list.h"

#include "executor/call.h"

/*
 * Writers of the old leaves must be locked out.  The new ones are in order of
 * remainder, have no indexes, and were created in the current subtransaction.
 * Returns the number of rows that each took.
 */
extern int64 *hp_move_rows(HpCall *call, Oid parent, List *old_leaves,
						   List *new_leaves);

#endif /* HASHPART_MOVER_H */
