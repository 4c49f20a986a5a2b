/*
 * best_path.c
 *		For ORDER BY ... LIMIT, bring back only the rows that can qualify.
 *
 * A program keeps those that are best by the first sort key, and all that tie
 * with them.  A stock Sort does the rest.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "compile/functions.h"
#include "fused/path.h"

/* In ns, to test a row's key against the best so far. */
#define ROW_NS 1.0

static int64
constant_count(const Node *count, int64 if_none)
{
	if (count == NULL ||
		(IsA(count, Const) && ((const Const *) count)->constisnull))
		return if_none;
	return IsA(count, Const) ?
			   Min(DatumGetInt64(((const Const *) count)->constvalue),
				   PG_INT32_MAX) :
			   -1;
}

/* 0 unless it is known, and few enough. */
static int
count_wanted_rows(const Query *query)
{
	int64 limit = constant_count(query->limitCount, -1);
	int64 offset = constant_count(query->limitOffset, 0);

	return limit <= 0 || offset < 0 || limit + offset > HP_MAX_BEST_ROWS ||
				   query->hasTargetSRFs ?
			   0 :
			   (int) (limit + offset);
}

/* Dropped rows must have no expression that PostgreSQL might fail on. */
static bool
may_drop_rows(const CustomPath *fused, const PathTarget *target,
			  const Node *key)
{
	const Path *stock = linitial(fused->custom_paths);
	ListCell *cell;

	foreach(cell, target->exprs)
		if (!list_member(stock->pathtarget->exprs, lfirst(cell)) &&
			!equal(lfirst(cell), key) && hp_may_fail(lfirst(cell), NIL))
			return false;
	return true;
}

/* Its place in the target, from 1; or 0 if a program cannot order by it. */
static int
find_key(PlannerInfo *root, const PathTarget *target,
		 const SortGroupClause *order, Node *key)
{
	const TypeCacheEntry *type =
		lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	HpRehearsal *rehearsal = hp_rehearse(root);
	HpCompiler *c = rehearsal->scope.c;
	ListCell *cell;

	rehearsal->takes_subplans = false;
	if ((order->sortop != type->lt_opr && order->sortop != type->gt_opr) ||
		!hp_ordering_word(c, hp_compile(&rehearsal->scope, (Expr *) key)) ||
		c->refusal != NULL)
		return 0;
	foreach(cell, target->exprs)
		if (equal(lfirst(cell), key))
			return foreach_current_index(cell) + 1;
	return 0;
}

static Path *
copy_with_best(const CustomPath *fused, PathTarget *target,
			   const SortGroupClause *order, int column, int wanted)
{
	CustomPath *best =
		memcpy(palloc(sizeof(CustomPath)), fused, sizeof(*fused));
	Oid type = exprType(list_nth(target->exprs, column - 1));
	List *options = list_copy(hp_path_options(fused));

	list_nth_cell(options, HP_BEST_ROWS)->int_value = wanted;
	list_nth_cell(options, HP_BEST_COLUMN)->int_value = column;
	list_nth_cell(options, HP_BEST_DESCENDS)->int_value =
		order->sortop == lookup_type_cache(type, TYPECACHE_GT_OPR)->gt_opr;
	list_nth_cell(options, HP_BEST_NULLS_FIRST)->int_value = order->nulls_first;
	best->custom_private = list_make2(options, hp_path_expressions(fused));
	best->path.pathtarget = target;
	return &best->path;
}

/* Its rows are those of the relation, since a Limit is costed by their share.
 */
static Path *
sort_best(PlannerInfo *root, RelOptInfo *ordered, const HpSupply *supply,
		  Path *best, double kept)
{
	Cost returning = (best->total_cost - best->startup_cost) / best->rows;
	Path *path;

	best->startup_cost += hp_shared_cost(supply, best->rows, ROW_NS);
	best->total_cost = best->startup_cost + kept * returning;
	best->rows = clamp_row_est(kept);
	path = (Path *) create_sort_path(root, ordered, best, root->sort_pathkeys,
									 root->limit_tuples);
	path->rows = supply->path->rows;
	return apply_projection_to_path(root, ordered, path,
									root->upper_targets[UPPERREL_FINAL]);
}

/* A GPU chooses only when it has all rows. */
static bool
fits(const HpSupply *supply, double kept)
{
	double words = list_length(supply->path->pathtarget->exprs) + 2;

	return hp_result_fits(supply, kept) &&
		   (!hp_is_for_gpu(supply) ||
			hp_count_passes(supply, 2 * supply->path->rows * words *
										sizeof(int64)) == 1);
}

void
hp_plan_best(PlannerInfo *root, RelOptInfo *input, RelOptInfo *ordered)
{
	const HpSupply *supply = &hp_note(input)->supply;
	const CustomPath *fused = (CustomPath *) supply->path;
	PathTarget *target = input->cheapest_total_path->pathtarget;
	SortGroupClause *order = linitial(root->parse->sortClause);
	Node *key = get_sortgroupclause_expr(order, root->processed_tlist);
	int wanted = count_wanted_rows(root->parse);
	double kept = wanted;
	int column;
	Path *path;

	if (wanted == 0 || fused == NULL || !hp_is_fused_path(supply->path) ||
		!(supply->has_cached || IS_UPPER_REL(input)) ||
		root->sort_pathkeys == NIL || !may_drop_rows(fused, target, key) ||
		(column = find_key(root, target, order, key)) == 0)
		return;

	/* Some versions take a key for constant though a grouping set lacks it. */
	if (root->parse->groupingSets != NIL &&
		list_length(root->sort_pathkeys) < list_length(root->parse->sortClause))
		return;

	/* Nothing is known of the ties among aggregates. */
	if (!IS_UPPER_REL(input))
		kept += fused->path.rows / estimate_num_groups(root, list_make1(key),
													   fused->path.rows, NULL,
													   NULL);
	kept = Min(kept, fused->path.rows);
	if (!fits(supply, kept))
		return;

	path =
		sort_best(root, ordered, supply,
				  copy_with_best(fused, target, order, column, wanted), kept);
	hp_drop_paths_on_our_rows(ordered, path);
	add_path(ordered, path);
}
