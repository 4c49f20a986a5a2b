/*
 * plan.c
 *		Turn a fused path into a plan.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "fused/path.h"

/*
 * The cheapest first and otherwise as written, as for a stock node.  Queries
 * count on that to guard a division.
 */
static List *
order_by_cost(PlannerInfo *root, List *conditions)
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
		ordered = list_insert_nth(ordered, place, lfirst(cell));
	}
	return ordered;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
		  List *clauses, List *children)
{
	HpFusedKind kind = path->methods - hp_fused_path_methods;
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->flags = path->flags;
	plan->custom_plans = children;
	plan->custom_private = hp_path_options(path);
	plan->custom_scan_tlist =
		copyObject(((Plan *) linitial(children))->targetlist);
	plan->methods = &hp_fused_scan_methods[kind];

	if (kind == HP_FUSED_AGG)
		plan->scan.plan.qual = order_by_cost(root, hp_path_expressions(path));
	else if (kind == HP_FUSED_SCAN)
	{
		plan->scan.scanrelid = rel->relid;
		plan->custom_exprs = extract_actual_clauses(clauses, false);
		plan->custom_scan_tlist = add_to_flat_tlist(plan->custom_scan_tlist,
													hp_path_expressions(path));
	}
	return &plan->scan.plan;
}

const CustomPathMethods hp_fused_path_methods[HP_NUM_FUSED_KINDS] = {
	[HP_FUSED_SCAN] = {"HashpartScan", make_plan},
	[HP_FUSED_JOIN] = {"HashpartJoin", make_plan},
	[HP_FUSED_AGG] = {"HashpartAgg", make_plan}};
