/*
 * cost.c
 *		What a HashpartJoin costs, in the planner's units.
 *
 * The figures are CPU times, divided by the time for which the planner charges
 * one cpu_operator_cost in a stock hash join whose table is in the cache.  It
 * charges the same for a larger table, which is several times as slow.  That is
 * not ours to mend, and errs on the side of the stock join.  The suite
 * "planner" of "make bench-sql" shows both joins' time for each unit of cost.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "join/join.h"
#include "join/plan.h"
#include "join/reruns.h"
#include "settings.h"
#include "source/pages.h"

/* In units of cpu_operator_cost */
#define START_COST 2000.0
#define SLOT_COST 0.35		 /* taking a row from a slot rather than a page */
#define WORD_KEY_COST 0.05	 /* hashing a key that is an integer */
#define CALLED_KEY_COST 0.5	 /* hashing any other, and comparing it */
#define COPY_BYTE_COST 0.008 /* copying a byte into a batch */
#define STORE_ROW_COST 0.3	 /* partitioning, storing and gathering a row */
#define STORE_BYTE_COST 0.02
#define ENTER_COST 0.5	 /* entering a row in a table */
#define LOOK_UP_COST 0.2 /* in a table that is in the cache */
#define PAIR_COST 0.3	 /* returning a row */

/* Making shared memory and meeting at barriers, beside starting workers. */
#define PARALLEL_SETUP_SHARE 0.1

/* The planner's own guess at the rounds of a recursion. */
#define RERUNS 10

/* As the planner reckons it: a leader with many workers has no time to help. */
double
hp_parallel_divisor(const Path *path)
{
	double leader_share = 1.0 - 0.3 * path->parallel_workers;

	if (path->parallel_workers == 0)
		return 1;
	return path->parallel_workers +
		   (parallel_leader_participation ? Max(leader_share, 0) : 0);
}

static bool
returns_only_columns(const Path *scan)
{
	ListCell *cell;

	foreach(cell, scan->pathtarget->exprs)
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno == 0)
			return false;
	return true;
}

/* What taking a path's rows adds to its own cost, which may be less than 0. */
static Cost
reading_cost(const Path *path, double divisor)
{
	Cost cost = 0;
	ListCell *cell;

	check_stack_depth();
	if (path->pathtype == T_SeqScan && returns_only_columns(path))
		return path->parent->tuples / divisor * cpu_tuple_cost *
			   (HP_PAGE_READER_SHARE - 1);
	if (!IsA(path, AppendPath))
		return path->parent->rows / divisor * cpu_operator_cost * SLOT_COST;

	foreach(cell, ((const AppendPath *) path)->subpaths)
		cost += reading_cost(lfirst(cell), divisor);
	return cost;
}

static bool
is_word(const HpPathKey *key)
{
	return get_typbyval(exprType((Node *) key->expressions[HP_PROBE]));
}

/* Running a side, and getting one participant's rows of it into batches. */
static Cost
input_cost(const HpJoinPath *join, HpSide side)
{
	const Path *input = list_nth(join->custom.custom_paths, side);
	double row = COPY_BYTE_COST * input->pathtarget->width;
	Cost reading = reading_cost(input, hp_parallel_divisor(input));
	ListCell *cell;

	foreach(cell, join->keys)
		row += is_word(lfirst(cell)) ? WORD_KEY_COST : CALLED_KEY_COST;

	/* A Parallel Append may be priced below the sum of its children. */
	reading = Max(reading, (input->total_cost - input->startup_cost) *
							   (HP_PAGE_READER_SHARE - 1));
	return input->total_cost + reading + input->rows * row * cpu_operator_cost;
}

static Cost
storing_cost(const HpJoinEstimate *sizes, HpSide side)
{
	return sizes->rows[side] * cpu_operator_cost *
		   (STORE_ROW_COST + STORE_BYTE_COST * sizes->row_bytes[side]);
}

/* Temporary files are written once and read once. */
static Cost
spill_cost(const HpJoinEstimate *sizes, int participants)
{
	HpStoreBudget budget = hp_join_budget(sizes, participants);

	return Max(budget.expected - budget.limit, 0) / BLCKSZ * 2 * seq_page_cost;
}

/*
 * How many pairs of rows with equal keys one participant finds.  They are
 * counted as for the stock join, which would otherwise always look the cheaper.
 * That is too few if the build side is partial, or is known to be unique.
 */
static double
count_pairs(PlannerInfo *root, const HpJoinPath *join, List *key_clauses)
{
	const Path *probe = list_nth(join->custom.custom_paths, HP_PROBE);
	const Path *build = list_nth(join->custom.custom_paths, HP_BUILD);
	const bool *once = hp_join_rules[join->kind].matches_once;
	SpecialJoinInfo *inner = makeNode(SpecialJoinInfo);
	double pairs;

	if (join->matched_share >= 0)
		return probe->rows * join->matched_share;

	inner->jointype = JOIN_INNER;
	inner->min_lefthand = inner->syn_lefthand = probe->parent->relids;
	inner->min_righthand = inner->syn_righthand = build->parent->relids;
	pairs = probe->rows * build->rows *
			clauselist_selectivity(root, key_clauses, 0, JOIN_INNER, inner);

	if (once[HP_PROBE] || once[HP_BUILD])
		return Min(pairs, probe->rows + build->rows);
	return pairs;
}

static Cost
pairs_cost(PlannerInfo *root, const HpJoinPath *join)
{
	List *key_clauses = NIL;
	ListCell *cell;
	QualCost cost;

	foreach(cell, join->keys)
		key_clauses =
			lappend(key_clauses, ((HpPathKey *) lfirst(cell))->clause);
	cost_qual_eval(&cost, list_concat_copy(join->join_filter, join->filter),
				   root);
	return cost.startup + count_pairs(root, join, key_clauses) *
							  (cost.per_tuple + cpu_operator_cost * PAIR_COST);
}

/*
 * The planner prices one run of a join that is run many times.  Add what later
 * runs waste on a side that has not changed, and that a hash join would keep.
 */
static Cost
rerun_cost(PlannerInfo *root, const HpJoinPath *join, bool streams,
		   const Cost *input_costs)
{
	List *inputs = join->custom.custom_paths;

	if (!hp_query_is_rerun(root))
		return 0;
	if (!hp_path_changes(root, list_nth(inputs, HP_BUILD)))
		return streams && !join->custom.path.parallel_aware ?
				   0 :
				   (RERUNS - 1) * input_costs[HP_BUILD];
	if (!hp_path_changes(root, list_nth(inputs, HP_PROBE)))
		return (RERUNS - 1) * input_costs[HP_PROBE];
	return 0;
}

void
hp_cost_join(PlannerInfo *root, HpJoinPath *join)
{
	Path *path = &join->custom.path;
	const Path *probe = list_nth(join->custom.custom_paths, HP_PROBE);
	const Path *build = list_nth(join->custom.custom_paths, HP_BUILD);
	double divisor = hp_parallel_divisor(path);
	int participants = path->parallel_workers + 1;
	Cost inputs[HP_NUM_SIDES];
	HpJoinEstimate sizes;
	Cost entering;
	Cost start;
	Cost run;
	bool streams;

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		const Path *input = list_nth(join->custom.custom_paths, side);

		sizes.rows[side] = join->rows[side];
		sizes.row_bytes[side] = hp_join_row_bytes(input->pathtarget->width);
		inputs[side] = input_cost(join, side);
		hp_inherit_disabled_nodes(path, input);
	}
	sizes.favours_streaming = join->favours_streaming =
		path->parent->consider_startup || hp_query_is_rerun(root);
	streams = hp_join_streams(&sizes, participants, hp_run_memory());
	entering = sizes.rows[HP_BUILD] * cpu_operator_cost * ENTER_COST;

	start = cpu_operator_cost * START_COST + inputs[HP_BUILD] +
			storing_cost(&sizes, HP_BUILD) / hp_parallel_divisor(build) +
			rerun_cost(root, join, streams, inputs);
	if (path->parallel_aware)
		start += parallel_setup_cost * PARALLEL_SETUP_SHARE;
	run =
		probe->rows * cpu_operator_cost * LOOK_UP_COST + pairs_cost(root, join);
	if (streams)
	{
		start += entering + probe->startup_cost;
		run += inputs[HP_PROBE] - probe->startup_cost;
	}
	else
	{
		start += inputs[HP_PROBE] + (storing_cost(&sizes, HP_PROBE) +
									 spill_cost(&sizes, participants)) /
										divisor;
		run += entering / divisor;
	}

	/* Such a join returns nothing until it has seen all probe rows. */
	if (hp_join_rules[join->kind].matches_once[HP_BUILD])
	{
		start += run;
		run = 0;
	}

	path->rows = clamp_row_est(path->parent->rows / divisor);
	path->startup_cost = start + path->pathtarget->cost.startup;
	path->total_cost = path->startup_cost + run +
					   path->pathtarget->cost.per_tuple * path->rows;
}
