/*
 * agg_path.c
 *		Plan a HashpartAgg.
 *
 * The stock Agg beneath it returns bare keys and aggregates.  The node itself
 * applies HAVING and computes the expressions over them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/regproc.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "compile/functions.h"
#include "compile/grouping_sets.h"
#include "fused/path.h"
#include "planner/paths.h"
#include "settings.h"

/* In ns: for a row, for each word that it goes into, and for a group. */
#define ROW_NS 3.0
#define STATE_NS 1.0
#define GROUP_NS 30.0

/* Of a group in a hash table, besides its words. */
#define GROUP_BYTES 32

/* Look-ups are charged for random reads, but not for rows' cache misses. */
#define LOOK_UP_OVERCHARGE 1.5
#define LOOK_UP_NS 200.0

typedef struct Grouping
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *rel;
	PathTarget *target;
	List *targets; /* that the clauses refer to */
	List *written; /* the clauses, redundant ones too */
	List *clauses;
	List *having;
	const GroupingSetsPath *sets; /* NULL unless it has grouping sets */
	PathTarget *bare;

	double groups;
	double work; /* for a row */
	int words;	 /* of a group */
	List *distincts;
} Grouping;

static PathTarget *
make_bare_target(const Grouping *self)
{
	const PathTarget *target = self->target;
	PathTarget *bare = create_empty_pathtarget();
	List *others = list_copy(self->having);

	for (int i = 0; i < list_length(target->exprs); i++)
	{
		Index reference = get_pathtarget_sortgroupref(target, i);

		if (reference != 0 &&
			get_sortgroupref_clause_noerr(reference, self->written) != NULL)
			add_column_to_pathtarget(bare, list_nth(target->exprs, i),
									 reference);
		else
			others = lappend(others, list_nth(target->exprs, i));
	}
	add_new_columns_to_pathtarget(
		bare, pull_var_clause((Node *) others, PVC_INCLUDE_AGGREGATES |
												   PVC_RECURSE_WINDOWFUNCS |
												   PVC_INCLUDE_PLACEHOLDERS));
	return set_pathtarget_cost_width(self->root, bare);
}

/*
 * An input that is not fused has computed its expressions, and to the program
 * they are columns.
 */
static Node *
as_column(Node *expression, const HpSupply *supply)
{
	if (supply->is_fused || IsA(expression, Var))
		return expression;
	return (Node *) makeVar(OUTER_VAR, 1, exprType(expression),
							exprTypmod(expression), exprCollation(expression),
							0);
}

/* The keys have been tried, and one set shows what the aggregates can do. */
static void
rehearse_sets(HpAggregation *aggregation)
{
	hp_regroup(aggregation, &(HpGroupingSets){NIL, list_make1(NULL)},
			   hp_draft_on_input(1),
			   hp_column_value(aggregation->input->c, INT4OID, 0,
							   &(HpColumnSurvey){0}, NULL),
			   0);
}

/* NULL if a program can do it. */
static const char *
rehearse(Grouping *self, const HpSupply *supply)
{
	HpRehearsal *rehearsal = hp_rehearse(self->root);
	HpCompiler *c = rehearsal->scope.c;
	HpAggregation *aggregation;
	List *keys = NIL;
	HpWord *copy = NULL;
	ListCell *cell;

	rehearsal->takes_subplans = false;
	if (supply->is_fused)
		hp_rehearse_all(rehearsal, self->input->reltarget->exprs);
	foreach(cell, self->clauses)
	{
		Node *expression =
			get_sortgroupclause_expr(lfirst(cell), self->targets);
		HpValue *key = hp_compile(&rehearsal->scope,
								  (Expr *) as_column(expression, supply));

		keys = lappend(keys, hp_group_key(key, exprCollation(expression)));
		if (hp_comparison_of(lfirst_node(SortGroupClause, cell)->eqop) !=
			HP_SAME)
			hp_refuse(c, "a key is not compared by a built-in equality");
	}

	if (list_length(self->distincts) > 1)
		copy = hp_leaf(HP_OP_FIELD, false, 0, 0);
	aggregation = hp_aggregation_begin(&rehearsal->scope, hp_draft_on_input(0),
									   keys, keys == NIL && self->sets == NULL,
									   self->distincts, copy, 0);
	if (self->sets != NULL)
		rehearse_sets(aggregation);
	foreach(cell, self->bare->exprs)
		if (!IsA(lfirst(cell), Aggref))
			hp_compile(&rehearsal->scope,
					   IsA(lfirst(cell), GroupingFunc) ?
						   lfirst(cell) :
						   (Expr *) as_column(lfirst(cell), supply));
		else if (hp_aggregate(aggregation, lfirst(cell)) == NULL)
			hp_refuse(c, "aggregate %s is not supported in this form",
					  format_procedure(lfirst_node(Aggref, cell)->aggfnoid));

	self->work = hp_rehearsed_work(rehearsal);
	self->words = list_length(aggregation->groups->stage->outputs);
	return c->refusal;
}

static double
count_groups(const Grouping *self, List *clauses, double rows)
{
	return estimate_num_groups(self->root,
							   get_sortgrouplist_exprs(clauses, self->targets),
							   rows, NULL, NULL);
}

static double
count_distinct_groups(const Grouping *self, double rows)
{
	double groups = 0;
	ListCell *cell;

	foreach(cell, self->distincts)
		groups += estimate_num_groups(
			self->root,
			lappend(get_sortgrouplist_exprs(self->clauses, self->targets),
					linitial_node(TargetEntry, lfirst_node(Aggref, cell)->args)
						->expr),
			rows, NULL, NULL);
	return groups;
}

/* On the CPU, every thread may come to have every group. */
static void
add_grouping(const Grouping *self, HpSupply *supply, double rows, double groups)
{
	double copies =
		Min(rows, groups * (hp_is_for_gpu(supply) ?
								1 :
								max_parallel_workers_per_gather + 1));
	double group_bytes = (double) self->words * sizeof(int64) + GROUP_BYTES;
	double passes = hp_count_passes(supply, copies * group_bytes);

	supply->cost = (passes == 0 ? disable_cost : passes * supply->cost) +
				   hp_shared_cost(supply, rows,
								  (groups > 1 ? ROW_NS * passes : 0) +
									  STATE_NS * self->words +
									  2 * hp_miss_work(groups * group_bytes)) +
				   hp_shared_cost(supply, copies, GROUP_NS);
}

/* Each DISTINCT has a copy of every row, and each set one of every group. */
static void
add_groupings(Grouping *self, HpSupply *supply)
{
	double rows = supply->path->rows * Max(list_length(self->distincts), 1);
	ListCell *cell;

	self->groups = count_groups(self, self->clauses, supply->path->rows);
	supply->cost += hp_shared_cost(supply, rows, self->work);
	if (self->distincts != NIL)
	{
		double groups = count_distinct_groups(self, supply->path->rows);

		add_grouping(self, supply, rows, groups);
		rows = groups;
	}
	else if (self->sets != NULL)
	{
		List *sets = hp_list_sets(self->sets);

		add_grouping(self, supply, rows, self->groups);
		rows = self->groups * list_length(sets);
		self->groups = 0;
		foreach(cell, sets)
			self->groups +=
				count_groups(self, lfirst(cell), supply->path->rows);
	}
	add_grouping(self, supply, rows, self->groups);
}

/*
 * Stock nodes need sorted rows for a DISTINCT, and for keys that are constant.
 */
static Path *
make_stock_path(const Grouping *self, Path *input, int *options)
{
	PlannerInfo *root = self->root;
	AggStrategy strategy = self->written == NIL ? AGG_PLAIN :
						   self->distincts != NIL || self->clauses == NIL ?
												  AGG_SORTED :
												  AGG_HASHED;
	AggPath *path;

	options[HP_SORTS_INPUT] = root->group_pathkeys != NIL &&
							  (self->sets ? hp_sets_need_sorting(self->sets) :
											strategy != AGG_HASHED);
	if (options[HP_SORTS_INPUT])
		input = (Path *) create_sort_path(root, self->rel, input,
										  root->group_pathkeys, -1);
	if (self->sets != NULL)
		return hp_copy_sets_path(self->sets, input, self->bare);
	path = create_agg_path(root, self->rel, input, self->bare, strategy,
						   AGGSPLIT_SIMPLE, self->clauses, NIL,
						   &(AggClauseCosts){0}, self->groups);
	path->numGroups = Min(path->numGroups, HP_FIRST_STOCK_GROUPS);
	return &path->path;
}

/* It has no path if a program cannot do the grouping. */
static HpSupply
choose_input(Grouping *self, bool is_forced)
{
	HpSupply supply = hp_note(self->input)->supply;
	const char *refusal = "its input cannot be read twice";

	if (supply.path != NULL && (refusal = rehearse(self, &supply)) != NULL)
		supply.path = NULL;
	supply = hp_choose_supply(self->root, self->input, supply, is_forced);
	if (supply.path != NULL && !supply.is_fused &&
		(refusal = rehearse(self, &supply)) != NULL)
		supply.path = NULL;

	if (supply.path == NULL)
		hp_decline_rel(self->rel, refusal);
	else if (supply.is_fused)
		supply.path = (Path *) create_projection_path(
			self->root, self->input, supply.path, self->input->reltarget);
	return supply;
}

static void
finish_path(const Grouping *self, Path *path)
{
	QualCost having;

	cost_qual_eval(&having, self->having, self->root);
	path->pathtarget = self->target;
	path->rows = clamp_row_est(
		self->groups *
		clauselist_selectivity(self->root, self->having, 0, JOIN_INNER, NULL));
	path->startup_cost += having.startup + path->pathtarget->cost.startup;
	path->total_cost =
		path->startup_cost +
		self->groups * (hp_serial_cost(hp_decoding_work(self->bare->exprs)) +
						having.per_tuple) +
		path->rows * path->pathtarget->cost.per_tuple;
}

/*
 * Any path takes as long to return a group as ours, but is charged a tenth of
 * it.  So what counts is the cost before the first.
 */
static void
drop_stock_groupings(RelOptInfo *grouped, const Path *ours)
{
	ListCell *cell;

	hp_drop_paths_on_our_rows(grouped, ours);
	foreach(cell, grouped->pathlist)
		if (ours->startup_cost < ((Path *) lfirst(cell))->startup_cost)
			grouped->pathlist = foreach_delete_current(grouped->pathlist, cell);
}

/* A few look-ups in pages that are in memory take less time than they cost. */
static bool
would_displace_look_ups(const RelOptInfo *grouped, const Path *ours)
{
	Path *cheapest = linitial(grouped->pathlist);
	double rows = hp_count_look_ups(cheapest);

	return rows > 0 && cheapest->total_cost / LOOK_UP_OVERCHARGE +
							   hp_serial_cost(rows * LOOK_UP_NS) <
						   ours->total_cost;
}

static void
plan_grouping(Grouping *self)
{
	bool is_forced = hp_enable_agg == HP_JOIN_FORCE;
	int options[HP_NUM_FUSED_OPTIONS] = {0};
	const char *obstacle = NULL;
	HpSupply supply;
	CustomPath *path;

	if (!is_forced &&
		(!enable_hashagg ||
		 self->input->cheapest_total_path->total_cost < hp_input_cost()))
		return;
	self->bare = make_bare_target(self);
	self->distincts = hp_find_distincts(self->bare->exprs);
	if (self->sets != NULL)
		obstacle = hp_sets_obstacle(
			get_sortgrouplist_exprs(self->clauses, self->targets),
			self->distincts);
	if (obstacle != NULL)
	{
		hp_decline_rel(self->rel, obstacle);
		return;
	}
	supply = choose_input(self, is_forced);
	if (supply.path == NULL)
		return;
	add_groupings(self, &supply);

	options[HP_FUSES_OUTER] = supply.is_fused;
	path =
		hp_note_path(HP_FUSED_AGG, make_stock_path(self, supply.path, options),
					 options, supply);
	hp_path_expressions(path) = self->having;
	finish_path(self, &path->path);
	if (!is_forced && supply.is_fused && !supply.has_cached &&
		would_displace_look_ups(self->rel, &path->path))
	{
		hp_note(self->rel)->supply.path = NULL;
		hp_decline_rel(self->rel,
					   "index look-ups do as well, and no table is cached");
		return;
	}
	if (supply.is_fused &&
		hp_result_fits(&hp_note(self->rel)->supply, path->path.rows))
		drop_stock_groupings(self->rel, &path->path);
	hp_offer_path(self->rel, is_forced);
}

void
hp_plan_agg(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
			GroupPathExtraData *extra)
{
	Grouping self = {root,
					 input,
					 grouped,
					 .target = grouped->reltarget,
					 .targets = extra->targetList,
					 .written = root->parse->groupClause,
					 .clauses = hp_group_clause(root),
					 .having = (List *) extra->havingQual,
					 .sets = hp_find_sets_path(grouped)};

	if (extra->patype == PARTITIONWISE_AGGREGATE_PARTIAL ||
		(root->parse->groupingSets != NIL && self.sets == NULL))
		hp_decline_rel(grouped, "this kind of grouping is not supported");
	else
		plan_grouping(&self);
}

void
hp_plan_distinct(PlannerInfo *root, RelOptInfo *input, RelOptInfo *distinct)
{
	List *clauses = root->parse->distinctClause;

	if (root->parse->hasDistinctOn || IS_UPPER_REL(input) ||
		!grouping_is_hashable(clauses))
		hp_decline_rel(distinct, "this kind of DISTINCT is not supported");
	else
		plan_grouping(&(Grouping){root, input, distinct,
								  .target = input->reltarget,
								  .targets = root->processed_tlist,
								  .written = clauses, .clauses = clauses});
}
