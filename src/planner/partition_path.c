/*
 * partition_path.c
 *		Put HashpartPartition in the place of a function scan.
 *
 * A function scan stores its whole result, which lets it be rescanned without
 * running the source again.  Our node stores nothing, so it is for the calls
 * that no plan could rescan.  hashpart_scan()'s support function, which the
 * planner asks for the rows, has loaded this library in time for the hook.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "executor/partition_node.h"
#include "planner/partition_path.h"
#include "sql/scan.h"

static set_rel_pathlist_hook_type previous_hook;

/* NULL unless this is one call, which the user has not altered, and no more. */
static FuncExpr *
lone_scan_call(const RangeTblEntry *entry)
{
	FuncExpr *call;
	FmgrInfo function;

	if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
		list_length(entry->functions) != 1)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, entry->functions)
			   ->funcexpr;
	if (!IsA(call, FuncExpr) || !OidIsValid(get_func_support(call->funcid)))
		return NULL;

	fmgr_info(call->funcid, &function);
	return function.fn_addr == hashpart_scan ? call : NULL;
}

/* Must all else in this query's FROM come after the relation, being lateral? */
static bool
is_outermost(const PlannerInfo *root, const RelOptInfo *relation)
{
	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
		if (i != relation->relid &&
			!bms_is_member((int) relation->relid,
						   root->simple_rel_array[i]->lateral_relids))
			return false;
	return bms_is_empty(relation->lateral_relids);
}

static bool
runs_once(const PlannerInfo *root, const RelOptInfo *relation)
{
	if (relation->reloptkind != RELOPT_BASEREL || !is_outermost(root, relation))
		return false;

	/* A query that is planning a sublink or a CTE has no relations yet. */
	for (; root != NULL; root = root->parent_root)
		if (root->rowMarks != NIL ||
			(root->parent_root != NULL &&
			 bms_membership(root->parent_root->all_baserels) != BMS_SINGLETON))
			return false;
	return true;
}

static bool
uses_whole_row(const RelOptInfo *relation)
{
	Bitmapset *used = NULL;

	pull_varattnos((Node *) relation->reltarget->exprs, relation->relid, &used);
	pull_varattnos(
		(Node *) list_concat(
			extract_actual_clauses(relation->baserestrictinfo, false),
			extract_actual_clauses(relation->baserestrictinfo, true)),
		relation->relid, &used);
	return bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber,
						 used);
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *relation, CustomPath *path,
		  List *target_list, List *clauses, List *children)
{
	RangeTblEntry *entry = planner_rt_fetch(relation->relid, root);
	const RangeTblFunction *function = linitial(entry->functions);
	CustomScan *scan = makeNode(CustomScan);

	for (int i = 0; i < function->funccolcount; i++)
	{
		Var *column = makeVar((int) relation->relid, (AttrNumber) (i + 1),
							  list_nth_oid(function->funccoltypes, i),
							  list_nth_int(function->funccoltypmods, i),
							  list_nth_oid(function->funccolcollations, i), 0);

		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry((Expr *) column, column->varattno,
									strVal(list_nth(function->funccolnames, i)),
									false));
	}
	scan->scan.plan.targetlist = target_list;
	scan->scan.plan.qual = extract_actual_clauses(clauses, false);
	scan->flags = path->flags;
	scan->custom_exprs = list_make1(function->funcexpr);
	scan->methods = &hp_partition_scan_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = HP_PARTITION_NODE_NAME, .PlanCustomPath = make_plan};

static void
replace_function_scan(PlannerInfo *root, RelOptInfo *relation, Index relid,
					  RangeTblEntry *entry)
{
	CustomPath *path;

	if (previous_hook != NULL)
		previous_hook(root, relation, relid, entry);
	if (lone_scan_call(entry) == NULL || list_length(relation->pathlist) != 1 ||
		((Path *) linitial(relation->pathlist))->pathtype != T_FunctionScan ||
		!runs_once(root, relation) || uses_whole_row(relation))
		return;

	/*
	 * It does the same work less the storing, so it needs no cost of its own.
	 */
	path = makeNode(CustomPath);
	path->path = *(Path *) linitial(relation->pathlist);
	path->path.type = T_CustomPath;
	path->path.pathtype = T_CustomScan;
	path->flags =
		CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = &path_methods;
	relation->pathlist = list_make1(path);
}

void
hp_register_partition_path(void)
{
	RegisterCustomScanMethods(&hp_partition_scan_methods);
	previous_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = replace_function_scan;
}
