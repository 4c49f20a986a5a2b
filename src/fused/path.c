/*
 * path.c
 *		The planner's hooks for fused nodes, and what their paths share.
 */
#include "postgres.h"

#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "cache/table.h"
#include "cache/wishes.h"
#include "compat.h"
#include "fused/path.h"
#include "fused/rewrite.h"
#include "planner/paths.h"
#include "settings.h"

/* For each tuple of an input, besides its columns. */
#define TUPLE_NS 20.0

/* A program's work is priced more cautiously than the general join's. */
#define NEARLY 1.15

static planner_hook_type previous_planner_hook;
static set_rel_pathlist_hook_type previous_rel_hook;
static set_join_pathlist_hook_type previous_join_hook;
static create_upper_paths_hook_type previous_upper_hook;

const char *
hp_fusion_obstacle(void)
{
	if (IsolationIsSerializable())
		return "the transaction is serializable";
	if (!hp_engines_know_formats())
		return "fused nodes need a 64-bit little-endian server with 8 kB pages";
	return NULL;
}

static bool
is_cursor_on_one_table(const PlannerInfo *root)
{
	if (root->parse->hasAggs || root->parse->groupClause != NIL ||
		root->parse->distinctClause != NIL ||
		bms_membership(root->all_baserels) != BMS_SINGLETON)
		return false;
	return root->parent_root ? is_cursor_on_one_table(root->parent_root) :
							   hp_read_note(root->parse)->is_cursor;
}

bool
hp_is_run_repeatedly(const PlannerInfo *root)
{
	for (; root->parent_root != NULL; root = root->parent_root)
		if (root->parent_root->hasRecursion ||
			root->parent_root->plan_params != NIL)
			return true;
	return false;
}

/*
 * PostgreSQL plans an EXISTS to be run for each row, and to be hashed once.  It
 * may take two runs for all that there will be, and so needs the first to look
 * as dear as it is with stock nodes.  Nothing else wants one row without a
 * LIMIT.
 */
static bool
is_exists_for_each_row(const PlannerInfo *root)
{
	return root->tuple_fraction == 1 && root->parse->limitCount == NULL &&
		   hp_is_run_repeatedly(root);
}

/* A fused node cannot recheck one row after a concurrent update. */
static bool
may_fuse(const PlannerInfo *root, RelOptInfo *rel)
{
	CmdType command = root->parse->commandType;

	if (hp_enable_agg == HP_JOIN_OFF &&
		(hp_enable_join == HP_JOIN_OFF || !hp_wishes_exist()))
		return false;
	if (hp_fusion_obstacle() != NULL)
		return hp_decline_rel(rel, hp_fusion_obstacle());
	if ((command != CMD_SELECT && command != CMD_INSERT) ||
		root->rowMarks != NIL)
		return hp_decline_rel(rel, "the statement locks or changes the rows");
	if (is_cursor_on_one_table(root))
		return hp_decline_rel(rel,
							  "a cursor on one table may be used to change it");
	if (is_exists_for_each_row(root) && hp_enable_join != HP_JOIN_FORCE)
		return hp_decline_rel(rel, "it is in an EXISTS that runs for each row");
	if (!bms_is_empty(rel->lateral_relids))
		return hp_decline_rel(rel, "it has a LATERAL reference");
	return !IS_DUMMY_REL(rel);
}

/* A plan whose tuples are an input may have to be run again. */
static bool
is_repeatable(PlannerInfo *root)
{
	HpNote *note = hp_note(root);
	ListCell *cell;

	if (note->is_rehearsed)
		return note->refusal == NULL;
	note->is_rehearsed = true;
	foreach(cell, lappend(list_copy(root->glob->subroots), root))
		if (lfirst(cell) != NULL &&
			contain_volatile_functions(
				(Node *) ((PlannerInfo *) lfirst(cell))->parse))
			note->refusal = "the query has a volatile function";
	return note->refusal == NULL;
}

HpSupply
hp_supply_tuples(PlannerInfo *root, Path *path)
{
	double work = TUPLE_NS + hp_encoding_work(path->pathtarget->exprs);

	return (HpSupply){
		path->param_info == NULL && is_repeatable(root) ? path : NULL,
		path->total_cost + hp_input_cost() + hp_serial_cost(path->rows * work),
		path->rows * path->pathtarget->width};
}

void
hp_add_supply(HpSupply *sum, const HpSupply *other)
{
	sum->cost += other->cost;
	sum->memory += other->memory;
	sum->has_cached |= other->has_cached;
	for (HpLocation location = 0; location < HP_NUM_LOCATIONS; location++)
		sum->cached_pages[location] += other->cached_pages[location];
}

HpSupply
hp_choose_supply(PlannerInfo *root, RelOptInfo *rel, HpSupply fused,
				 bool is_forced)
{
	HpSupply tuples;

	if (fused.path != NULL &&
		(is_forced ||
		 fused.cost <= rel->cheapest_total_path->total_cost + hp_input_cost()))
		return fused;
	tuples = hp_supply_tuples(root, rel->cheapest_total_path);
	return tuples.path == NULL ||
				   (fused.path != NULL && fused.cost <= tuples.cost) ?
			   fused :
			   tuples;
}

CustomPath *
hp_note_path(HpFusedKind kind, Path *stock, const int *options, HpSupply supply)
{
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	List *numbers = NIL;

	path->pathtype = T_CustomScan;
	path->parent = stock->parent;
	path->pathtarget = stock->pathtarget;
	path->rows = stock->rows;
	path->startup_cost = supply.cost;
	path->total_cost =
		supply.cost +
		hp_serial_cost(path->rows * hp_decoding_work(path->pathtarget->exprs));
	hp_inherit_disabled_nodes(path, stock);

	for (int i = 0; i < HP_NUM_FUSED_OPTIONS; i++)
		numbers = lappend_int(numbers, options[i]);
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_paths = list_make1(stock);
	custom->custom_private = list_make2(numbers, NIL);
	custom->methods = &hp_fused_path_methods[kind];

	supply.path = path;
	supply.is_fused = true;
	hp_note(path->parent)->supply = supply;
	return custom;
}

bool
hp_is_fused_path(const Path *path)
{
	const CustomPathMethods *methods =
		IsA(path, CustomPath) ? ((const CustomPath *) path)->methods : NULL;

	return methods == &hp_fused_path_methods[HP_FUSED_SCAN] ||
		   methods == &hp_fused_path_methods[HP_FUSED_JOIN] ||
		   methods == &hp_fused_path_methods[HP_FUSED_AGG];
}

bool
hp_result_fits(const HpSupply *supply, double rows)
{
	const PathTarget *target = supply->path->pathtarget;
	double row_bytes =
		(double) list_length(target->exprs) * sizeof(int64) + target->width;

	return supply->memory + 2 * rows * row_bytes <=
		   (double) hp_work_mem_bytes();
}

/* Does it only sort and group what a node of ours returns? */
static bool
is_on_our_rows(Path *path)
{
	while (!hp_is_our_path(path) && list_length(hp_path_inputs(path)) == 1)
		path = linitial(hp_path_inputs(path));
	return hp_is_our_path(path);
}

/*
 * Such a path costs about as little as ours if the rows are few, or if reading
 * pages is most of both costs.  It is then no faster, and may be far slower.
 */
void
hp_drop_paths_on_our_rows(RelOptInfo *rel, const Path *ours)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (is_on_our_rows(lfirst(cell)) &&
			ours->total_cost <
				NEARLY * ((Path *) lfirst(cell))->total_cost + hp_input_cost())
			rel->pathlist = foreach_delete_current(rel->pathlist, cell);
}

/* The planner frees and changes what it is offered, so it gets a copy. */
void
hp_offer_path(RelOptInfo *rel, bool is_forced)
{
	const Path *path = hp_note(rel)->supply.path;

	if (is_forced)
		rel->pathlist = rel->partial_pathlist = NIL;
	else if (!hp_result_fits(&hp_note(rel)->supply, path->rows))
	{
		hp_decline_rel(rel, "it would not fit: raise hashpart.work_mem");
		return;
	}
	add_path(rel, memcpy(palloc(sizeof(CustomPath)), path, sizeof(CustomPath)));
}

/* For WHERE CURRENT OF, a cursor on one table must stay a stock scan of it. */
static PlannedStmt *
plan_query(Query *query, const char *text, int options,
		   ParamListInfo parameters)
{
	planner_hook_type plan =
		previous_planner_hook ? previous_planner_hook : standard_planner;

	if (!(options & CURSOR_OPT_FAST_PLAN) || query->hasAggs)
		return hp_plan_all_ways(plan, query, text, options, parameters);
	if (hp_enable_agg != HP_JOIN_OFF || hp_enable_join != HP_JOIN_OFF)
		hp_note(query)->is_cursor = true;
	return plan(query, text, options, parameters);
}

static void
add_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index index,
			  RangeTblEntry *rte)
{
	if (previous_rel_hook != NULL)
		previous_rel_hook(root, rel, index, rte);
	if (rte->rtekind == RTE_RELATION && may_fuse(root, rel))
		hp_plan_scan(root, rel, rte);
	else if (rte->rtekind == RTE_SUBQUERY && may_fuse(root, rel))
		(rte->inh ? hp_plan_union : hp_plan_subquery)(root, rel);
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
			   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	if (previous_join_hook != NULL)
		previous_join_hook(root, joinrel, outer, inner, type, extra);
	if (hp_enable_join != HP_JOIN_OFF && may_fuse(root, joinrel))
		hp_plan_join(root, joinrel, outer, inner, type, extra);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				RelOptInfo *output, void *extra)
{
	if (previous_upper_hook != NULL)
		previous_upper_hook(root, stage, input, output, extra);
	if (input == NULL || !may_fuse(root, output) || IS_DUMMY_REL(input))
		return;
	if (stage == UPPERREL_GROUP_AGG && hp_enable_agg != HP_JOIN_OFF)
		hp_plan_agg(root, input, output, extra);
	else if (stage == UPPERREL_DISTINCT && hp_enable_agg != HP_JOIN_OFF)
		hp_plan_distinct(root, input, output);
	else if (stage == UPPERREL_ORDERED && root->parse->limitCount != NULL)
		hp_plan_best(root, input, output);
	else if (stage == UPPERREL_FINAL && root->parent_root != NULL)
		hp_plan_output(root, input, output);
}

void
hp_register_fused_paths(void)
{
	previous_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_rel_paths;
	previous_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	previous_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
	previous_planner_hook = planner_hook;
	planner_hook = plan_query;
	hp_register_exists();
}
