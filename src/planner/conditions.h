/*
 * conditions.h
 *		Put a node's conditions in the order that a stock node would have.
 */
#ifndef HASHPART_PLANNER_CONDITIONS_H
#define HASHPART_PLANNER_CONDITIONS_H

#include "nodes/pathnodes.h"

/*
 * The cheapest first, and otherwise as written.  Queries count on that to guard
 * a division.  Takes expressions or RestrictInfos, and returns expressions.
 */
extern List *hp_order_conditions(PlannerInfo *root, List *conditions);

#endif /* HASHPART_PLANNER_CONDITIONS_H */
