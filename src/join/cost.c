/*
 * cost.c
 *		What a HashpartJoin costs, in the planner's units.
 *
 * The factors are set against the stock hash join's, so that the node is chosen
 * where it was measured to be faster: docs/joins.md has the crossovers.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "join/join.h"
#include "join/plan.h"
#include "settings.h"

/* In units of cpu_operator_cost. */
#define START_COST 400000.0 /* buffers, and their first touch */
#define KEY_COST 0.5		/* hashing one key of a row */
#define BYTE_COST 0.025		/* partitioning, storing and gathering a byte */
#define BUILD_ROW_COST 1.0	/* entering a row in a table */
#define PAIR_COST 1.5		/* returning a row */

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

/* Temporary files are written once and read once. */
static Cost
spill_cost(const HpJoinEstimate *estimate)
{
	HpStoreBudget budget = hp_join_budget(estimate);

	return Max(budget.expected - budget.limit, 0) / BLCKSZ * 2 * seq_page_cost;
}

/* How many pairs of rows have equal keys. */
static double
count_candidates(PlannerInfo *root, const CustomPath *path, List *key_clauses)
{
	const HpJoinPath *join = linitial(path->custom_private);
	const Path *probe = linitial(path->custom_paths);
	const Path *build = lsecond(path->custom_paths);
	SpecialJoinInfo *inner = makeNode(SpecialJoinInfo);

	inner->jointype = JOIN_INNER;
	inner->min_lefthand = inner->syn_lefthand = probe->parent->relids;
	inner->min_righthand = inner->syn_righthand = build->parent->relids;
	return join->rows[HP_PROBE] * join->rows[HP_BUILD] *
		   clauselist_selectivity(root, key_clauses, 0, JOIN_INNER, inner);
}

static Cost
evaluation_cost(PlannerInfo *root, List *clauses, double rows)
{
	QualCost cost;

	cost_qual_eval(&cost, clauses, root);
	return cost.startup + cost.per_tuple * rows;
}

/* The work that follows reading, in all participants together. */
static Cost
matching_cost(PlannerInfo *root, const CustomPath *path)
{
	const HpJoinPath *join = linitial(path->custom_private);
	const HpJoinRule *rule = &hp_join_rules[join->kind];
	double results = path->path.parent->rows;
	List *key_clauses = NIL;
	ListCell *cell;
	double candidates;

	foreach(cell, join->keys)
		key_clauses =
			lappend(key_clauses, ((HpPathKey *) lfirst(cell))->clause);
	candidates = count_candidates(root, path, key_clauses);
	for (int side = 0; side < HP_NUM_SIDES; side++)
		if (rule->matches_once[side])
			candidates = Min(candidates, join->rows[side]);

	return cpu_operator_cost * BUILD_ROW_COST * join->rows[HP_BUILD] +
		   evaluation_cost(root, list_concat(key_clauses, join->join_filter),
						   candidates) +
		   evaluation_cost(root, join->filter, Max(candidates, results)) +
		   cpu_operator_cost * PAIR_COST * results;
}

void
hp_cost_join(PlannerInfo *root, CustomPath *custom)
{
	const HpJoinPath *join = linitial(custom->custom_private);
	Path *path = &custom->path;
	double divisor = hp_parallel_divisor(path);
	HpJoinEstimate estimate;

	path->rows = clamp_row_est(path->parent->rows / divisor);
	path->startup_cost = path->pathtarget->cost.startup;

	/* With no stock rival, it would only blur the choice among these paths. */
	if (hp_enable_join != HP_JOIN_FORCE)
		path->startup_cost += cpu_operator_cost * START_COST;

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		const Path *input = list_nth(custom->custom_paths, side);

		estimate.rows[side] = join->rows[side];
		estimate.row_bytes[side] = hp_join_row_bytes(input->pathtarget->width);
		path->startup_cost +=
			input->total_cost + input->rows * cpu_operator_cost *
									(KEY_COST * list_length(join->keys) +
									 BYTE_COST * input->pathtarget->width);
		hp_inherit_disabled_nodes(path, input);
	}
	path->startup_cost += spill_cost(&estimate) / divisor;

	path->total_cost = path->startup_cost +
					   matching_cost(root, custom) / divisor +
					   path->pathtarget->cost.per_tuple * path->rows;
}
