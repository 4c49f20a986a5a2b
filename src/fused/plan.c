/*
 * plan.c
 *		Turn a fused path into a plan.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "fused/path.h"
#include "planner/conditions.h"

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
		plan->scan.plan.qual =
			hp_order_conditions(root, hp_path_expressions(path));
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
