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

/* Between the start of that plan and its first row. */
extern void hp_grouping_connect(ModifyTableState *insert, HpLeaves *leaves,
								HpCall *call);

#endif /* HASHPART_GROUPING_H */
