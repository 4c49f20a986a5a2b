/*
 * grouping.h
 *		The plan node that hands an INSERT its rows leaf by leaf.
 */
#ifndef HASHPART_GROUPING_H
#define HASHPART_GROUPING_H

#include "nodes/execnodes.h"

#include "executor/call.h"
#include "routing/leaves.h"

/* Put the node under the plan of an INSERT into a partitioned table. */
extern void hp_grouping_plan(ModifyTable *insert);

/*
 * Between the start of that plan and its first row.  "query" is what it was
 * planned from.  The result lasts until the executor ends.
 */
extern HpLeaves *hp_grouping_start(ModifyTableState *insert, Query *query,
								   HpCall *call);

#endif /* HASHPART_GROUPING_H */
