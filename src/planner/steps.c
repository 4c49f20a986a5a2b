/*
 * steps.c
 *		Plan a query, and say which of its steps hashpart takes.
 *
 * Reasons are noted for relations, and a plan no longer knows those.  So this
 * walks the paths that the plan was made from.  Where the planning of fused
 * nodes must cost nothing it leaves no note, and the settings tell why.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "cache/wishes.h"
#include "compat.h"
#include "fused/path.h"
#include "join/plan.h"
#include "planner/paths.h"
#include "planner/steps.h"
#include "settings.h"

#define TOO_SMALL "the query is too small to gain"

/* An empty parameter list, by which the hooks know a query to be explained. */
static ParamListInfoData explained;

/* The query may be planned in more than one form. */
static List *explained_roots;

static create_upper_paths_hook_type previous_upper_hook;

static void
catch_root(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
		   RelOptInfo *output, void *extra)
{
	if (previous_upper_hook != NULL)
		previous_upper_hook(root, stage, input, output, extra);
	if (root->glob->boundParams == &explained && root->parent_root == NULL)
		explained_roots = list_append_unique_ptr(explained_roots, root);
}

/* The general join's notes, one for each of a relation's lists of paths. */
static HpNote *
general_note(RelOptInfo *rel, bool is_partial)
{
	return hp_note(is_partial ? &rel->partial_pathlist : &rel->pathlist);
}

static void
note_general_join(PlannerInfo *root, RelOptInfo *rel, const char *reason,
				  const Path *path)
{
	HpNote *note;

	if (root->glob->boundParams != &explained)
		return;
	note = general_note(rel, path != NULL && path->parallel_aware);
	if (path == NULL)
		note->refusal = reason;
	else if (note->supply.path == NULL ||
			 path->total_cost < note->supply.path->total_cost)
		note->supply.path = memcpy(palloc(sizeof(Path)), path, sizeof(Path));
}

void
hp_install_step_hooks(void)
{
	previous_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = catch_root;
	hp_join_report_hook = note_general_join;
}

static const char *
compare_costs(const Path *ours, const Path *chosen)
{
	return psprintf("it would cost %.2f against %.2f%s", ours->total_cost,
					chosen->total_cost,
					ours->total_cost < chosen->total_cost ?
						", but the plan as a whole does not gain" :
						"");
}

/* NULL if the relation was passed over. */
static const char *
why_not_fused(const Path *chosen)
{
	const HpNote *note = hp_note(chosen->parent);

	if (note->refusal != NULL || note->supply.path == NULL)
		return note->refusal;
	return compare_costs(note->supply.path, chosen);
}

static const char *
why_not_scanned(const Path *chosen)
{
	const char *reason = why_not_fused(chosen);

	if (reason != NULL)
		return reason;
	if (hp_enable_agg == HP_JOIN_OFF && hp_enable_join == HP_JOIN_OFF)
		return "hashpart.enable_join and hashpart.enable_agg are off";
	if (hp_enable_agg == HP_JOIN_OFF && !hp_wishes_exist())
		return "no table is cached: see hashpart_cache()";
	return enable_seqscan ? TOO_SMALL : "enable_seqscan is off";
}

static const char *
why_not_general(const Path *chosen)
{
	bool is_partial = chosen->parallel_workers > 0;
	const Path *ours = general_note(chosen->parent, is_partial)->supply.path;

	if (ours == NULL)
		ours = general_note(chosen->parent, !is_partial)->supply.path;
	return ours != NULL ? compare_costs(ours, chosen) :
						  general_note(chosen->parent, false)->refusal;
}

static const char *
why_not_joined(const Path *chosen)
{
	const HpNote *note = hp_note(chosen->parent);
	const char *general = why_not_general(chosen);

	/* Without a cached table, a fused join is for a fused parent alone. */
	const char *fused =
		note->supply.has_cached ? why_not_fused(chosen) : note->refusal;

	if (hp_enable_join == HP_JOIN_OFF)
		return "hashpart.enable_join is off";
	if (general != NULL && fused != NULL)
		return psprintf("%s; as a fused join, %s", general, fused);
	if (general == NULL && fused == NULL)
		return "the planner did not offer it this join";
	return general != NULL ? general : fused;
}

static const char *
why_not_grouped(const PlannerInfo *root, const Path *chosen)
{
	const char *reason = why_not_fused(chosen);

	if (reason != NULL)
		return reason;
	if (hp_enable_agg == HP_JOIN_OFF)
		return "hashpart.enable_agg is off";
	if (!list_member_ptr(root->upper_rels[UPPERREL_GROUP_AGG],
						 chosen->parent) &&
		!list_member_ptr(root->upper_rels[UPPERREL_DISTINCT], chosen->parent))
		return "it is for UNION, and not for GROUP BY or DISTINCT";
	return enable_hashagg ? TOO_SMALL : "enable_hashagg is off";
}

/* Such as "Join of orders o, customers". */
static const char *
name_step(PlannerInfo *root, const char *kind, Relids relids)
{
	const char *separator = " of ";
	StringInfoData name;

	initStringInfo(&name);
	appendStringInfoString(&name, kind);
	/* The operands of a set operation have no names. */
	if (root->parse->setOperations != NULL)
		return name.data;
	for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;)
	{
		const RangeTblEntry *rte = planner_rt_fetch(relid, root);
		const char *alias = rte->eref->aliasname;
		const char *table =
			rte->rtekind == RTE_RELATION ? get_rel_name(rte->relid) : alias;

		if (rte->rtekind == RTE_JOIN || rte->rtekind == RTE_RESULT)
			continue;
		appendStringInfo(&name, "%s%s", separator, quote_identifier(table));
		if (strcmp(table, alias) != 0)
			appendStringInfo(&name, " %s", quote_identifier(alias));
		separator = ", ";
	}
	return name.data;
}

static List *
add_step(List *steps, PlannerInfo *root, const char *kind, const Path *path,
		 const char *reason)
{
	HpPlanStep *step = palloc(sizeof(HpPlanStep));
	Relids relids = path->parent->relids;

	*step = (HpPlanStep){
		name_step(root, kind,
				  bms_is_empty(relids) ? root->all_baserels : relids),
		reason};
	return lappend(steps, step);
}

static bool
has_ours(Path *path)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, hp_path_inputs(path))
		if (has_ours(lfirst(cell)))
			return true;
	return hp_is_our_path(path);
}

/* One step stands for a table's partitions, unless some of them are taken. */
static bool
is_scan(Path *path)
{
	if (!IS_SIMPLE_REL(path->parent) || path->parent->rtekind != RTE_RELATION)
		return false;
	if (IsA(path, AppendPath) || IsA(path, MergeAppendPath))
		return hp_path_inputs(path) != NIL && !has_ours(path);
	return hp_is_our_path(path) || hp_path_inputs(path) == NIL;
}

/* One that is done in two parts counts once. */
static bool
is_stock_aggregate(const PlannerInfo *root, const Path *path)
{
	if (IsA(path, AggPath))
		return !DO_AGGSPLIT_SKIPFINAL(((const AggPath *) path)->aggsplit) &&
			   !list_member_ptr(root->upper_rels[UPPERREL_PARTIAL_GROUP_AGG],
								path->parent);
	return (IsA(path, GroupPath) || IsA(path, GroupingSetsPath) ||
			IsA(path, MinMaxAggPath)) &&
		   list_member_ptr(root->upper_rels[UPPERREL_GROUP_AGG], path->parent);
}

static List *
add_steps(List *steps, PlannerInfo *root, Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (is_scan(path))
		return add_step(steps, root, "Scan", path,
						hp_is_our_path(path) ? NULL : why_not_scanned(path));
	if (hp_is_our_path(path))
		steps = add_step(steps, root,
						 IS_JOIN_REL(path->parent) ? "Join" : "Aggregate", path,
						 NULL);
	else if (IsA(path, HashPath) || IsA(path, MergePath) || IsA(path, NestPath))
		steps = add_step(steps, root, "Join", path, why_not_joined(path));
	else if (is_stock_aggregate(root, path))
		steps = add_step(steps, root, "Aggregate", path,
						 why_not_grouped(root, path));

	if (IsA(path, MinMaxAggPath))
		foreach(cell, ((MinMaxAggPath *) path)->mmaggregates)
			steps = add_steps(steps, lfirst_node(MinMaxAggInfo, cell)->subroot,
							  lfirst_node(MinMaxAggInfo, cell)->path);
	foreach(cell, hp_path_inputs(path))
		steps = add_steps(
			steps, IsA(path, SubqueryScanPath) ? path->parent->subroot : root,
			lfirst(cell));
	return steps;
}

/* The planner does not keep its choice, but a plan has the cost of its path. */
static List *
add_steps_of_plan(List *steps, PlannerInfo *root, const Plan *plan)
{
	Path *chosen = NULL;
	ListCell *cell;

	if (IsA(plan, Material))
		plan = outerPlan(plan);
	foreach(cell, fetch_upper_rel(root, UPPERREL_FINAL, NULL)->pathlist)
	{
		Path *path = lfirst(cell);

		if (chosen == NULL || fabs(path->total_cost - plan->total_cost) <
								  fabs(chosen->total_cost - plan->total_cost))
			chosen = path;
	}

	/* A MinMaxAggPath's subplans have none, and have been seen beneath it. */
	return chosen != NULL ? add_steps(steps, root, chosen) : steps;
}

PlannedStmt *
hp_plan_with_steps(Query *query, const char *text, List **steps)
{
	PlannedStmt *statement;
	PlannerInfo *root = NULL;
	ListCell *subroot;
	ListCell *subplan;
	ListCell *cell;

	explained_roots = NIL;
	statement = pg_plan_query(query, text, CURSOR_OPT_PARALLEL_OK, &explained);
	foreach(cell, explained_roots)
		if (lfirst_node(PlannerInfo, cell)->glob->finalrtable ==
			statement->rtable)
			root = lfirst(cell);
	if (root == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("another library has planned the query"));

	*steps = add_steps_of_plan(*steps, root, statement->planTree);
	forboth(subroot, root->glob->subroots, subplan, statement->subplans)
		if (lfirst(subplan) != NULL)
			*steps =
				add_steps_of_plan(*steps, lfirst(subroot), lfirst(subplan));
	return statement;
}
