/*
 * cost.c
 *		What a HashpartJoin costs, in the planner's units.
 *
 * The planner charges a stock hash join the same for each row however large its
 * table is, although a table that outgrows the cache makes a row several times
 * as slow.  That cost is not ours to raise, so for such a join the node's own
 * handling of rows is discounted instead.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "join/join.h"
#include "join/plan.h"
#include "settings.h"

/* In units of cpu_operator_cost, which stands for about 10 ns. */
#define START_COST                                                             \
	400000.0		   /* more than it takes, to leave small joins alone       \
						*/
#define KEY_COST 0.5   /* hashing one key of a row */
#define SLOT_COST 2.0  /* taking a row from a slot rather than from a page */
#define BYTE_COST 0.12 /* partitioning, storing and gathering a byte */
#define BUILD_ROW_COST 1.0 /* entering a row in a table */
#define PAIR_COST 1.5	   /* returning a row */

#define CACHE_BYTES (1024.0 * 1024.0)
#define STOCK_BYTES_PER_ROW 64 /* a bucket, and the start of a tuple */
#define MIN_HANDLING_SHARE 0.1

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

/* Getting one participant's rows of a side into runs, and out again. */
static Cost
handling_cost(const Path *input, int keys)
{
	bool is_bare_scan =
		input->pathtype == T_SeqScan && input->parent->baserestrictinfo == NIL;

	return input->rows * cpu_operator_cost *
		   (KEY_COST * keys + BYTE_COST * input->pathtarget->width +
			(is_bare_scan ? 0 : SLOT_COST));
}

/* The share of that to charge.  The stock join would build its smaller side. */
static double
handling_share(const HpJoinEstimate *estimate)
{
	double rows = Min(estimate->rows[HP_PROBE], estimate->rows[HP_BUILD]);
	double share = CACHE_BYTES / (Max(rows, 1) * STOCK_BYTES_PER_ROW);

	return Min(Max(share, MIN_HANDLING_SHARE), 1);
}

/* Temporary files are written once and read once. */
static Cost
spill_cost(const HpJoinEstimate *estimate)
{
	HpStoreBudget budget = hp_join_budget(estimate);

	return Max(budget.expected - budget.limit, 0) / BLCKSZ * 2 * seq_page_cost;
}

/*
 * How many pairs of rows with equal keys one participant finds.  In parallel
 * this is too few, since it meets only its share of each side; but so it is for
 * the stock join, which would otherwise always look the cheaper.
 */
static double
count_pairs(PlannerInfo *root, const CustomPath *path, List *key_clauses)
{
	const HpJoinPath *join = linitial(path->custom_private);
	const Path *probe = linitial(path->custom_paths);
	const Path *build = lsecond(path->custom_paths);
	const bool *once = hp_join_rules[join->kind].matches_once;
	SpecialJoinInfo *inner = makeNode(SpecialJoinInfo);
	double pairs;

	inner->jointype = JOIN_INNER;
	inner->min_lefthand = inner->syn_lefthand = probe->parent->relids;
	inner->min_righthand = inner->syn_righthand = build->parent->relids;
	pairs = probe->rows * build->rows *
			clauselist_selectivity(root, key_clauses, 0, JOIN_INNER, inner);

	if (once[HP_PROBE])
		return Min(pairs, probe->rows);
	return once[HP_BUILD] ? Min(pairs, build->rows) : pairs;
}

static Cost
pairs_cost(PlannerInfo *root, const CustomPath *path)
{
	const HpJoinPath *join = linitial(path->custom_private);
	List *clauses = NIL;
	ListCell *cell;
	double pairs;
	QualCost cost;

	foreach(cell, join->keys)
		clauses = lappend(clauses, ((HpPathKey *) lfirst(cell))->clause);
	pairs = count_pairs(root, path, clauses);

	clauses =
		list_concat(list_concat(clauses, join->join_filter), join->filter);
	cost_qual_eval(&cost, clauses, root);
	return cost.startup +
		   pairs * (cost.per_tuple + cpu_operator_cost * PAIR_COST);
}

void
hp_cost_join(PlannerInfo *root, CustomPath *custom)
{
	const HpJoinPath *join = linitial(custom->custom_private);
	Path *path = &custom->path;
	double divisor = hp_parallel_divisor(path);
	HpJoinEstimate estimate;
	Cost handling = 0;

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
		handling += handling_cost(input, list_length(join->keys));
		path->startup_cost += input->total_cost;
		hp_inherit_disabled_nodes(path, input);
	}
	path->startup_cost +=
		handling * handling_share(&estimate) + spill_cost(&estimate) / divisor;

	path->total_cost =
		path->startup_cost + pairs_cost(root, custom) +
		cpu_operator_cost * BUILD_ROW_COST * join->rows[HP_BUILD] / divisor +
		path->pathtarget->cost.per_tuple * path->rows;
}
