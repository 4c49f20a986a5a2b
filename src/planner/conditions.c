/*
 * conditions.c
 *		Put a node's conditions in the order that a stock node would have.
 */
#include "postgres.h"

#include "optimizer/cost.h"

#include "planner/conditions.h"

List *
hp_order_conditions(PlannerInfo *root, List *conditions)
{
	Cost *costs = palloc(list_length(conditions) * sizeof(Cost));
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, conditions)
	{
		int place = list_length(ordered);
		QualCost cost;

		cost_qual_eval_node(&cost, lfirst(cell), root);
		for (; place > 0 && costs[place - 1] > cost.per_tuple; place--)
			costs[place] = costs[place - 1];
		costs[place] = cost.per_tuple;
		ordered = list_insert_nth(ordered, place,
								  IsA(lfirst(cell), RestrictInfo) ?
									  lfirst_node(RestrictInfo, cell)->clause :
									  lfirst(cell));
	}
	return ordered;
}
