/*
 * search.c
 *		Where in the planner's search for a join order the node is offered.
 *
 * With hashpart.enable_join = on, the planner first searches without the node.
 * Then it plans again just the joins that its best paths are made of, and the
 * node competes with those among them that use no index.  So
 *
 *	- a cheaper join cannot tempt it into an order that only a wrong estimate
 *	  makes look good;
 *	- an index look-up, which it overprices when pages are cached, is not lost
 *	  to a scan;
 *	- the added planning grows with the tables, and not with their orders.
 *
 * If another library leads the search, the node is offered for every join.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/geqo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "join/plan.h"
#include "join/search.h"
#include "settings.h"

/*
 * In units of cpu_operator_cost, a few milliseconds.  A cheaper join could not
 * repay being planned twice.
 */
#define MIN_RIVAL_COST 400000

/* One way in which a best path makes a join relation. */
typedef struct Step
{
	RelOptInfo *joinrel;
	RelOptInfo *inputs[2];
	HpOffers offers;
	const char *reason; /* if there are none */
} Step;

typedef struct Search
{
	PlannerInfo *root;
	List *initial_rels;
	List *steps;
	HpOffers offers; /* for the current step; none before the first */
} Search;

static join_search_hook_type previous_hook;
static const Search *current_search;

HpOffers
hp_search_offers(const PlannerInfo *root)
{
	if (current_search != NULL && current_search->root == root)
		return current_search->offers;
	return (HpOffers){true, true};
}

/* A join of partitions is planned along with that of their tables. */
static RelOptInfo *
whole_relation(PlannerInfo *root, RelOptInfo *rel)
{
	int relid;

	if (!IS_OTHER_REL(rel))
		return rel;
	if (bms_get_singleton_member(rel->top_parent_relids, &relid))
		return find_base_rel(root, relid);
	return find_join_rel(root, rel->top_parent_relids);
}

/* The relation and, at all levels, the partitions that it has. */
static List *
with_partitions(List *rels, RelOptInfo *rel)
{
	check_stack_depth();
	rels = lappend(rels, rel);
	for (int i = 0; rel->part_rels != NULL && i < rel->nparts; i++)
		if (rel->part_rels[i] != NULL)
			rels = with_partitions(rels, rel->part_rels[i]);
	return rels;
}

static bool
has_custom_path(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
		if (IsA(lfirst(cell), CustomPath))
			return true;
	return false;
}

/* Others who make paths need not make them a second time. */
static bool
can_plan_again(const Search *search, RelOptInfo *rel)
{
	ListCell *cell;

	if (rel == NULL || list_member_ptr(search->initial_rels, rel) ||
		IS_DUMMY_REL(rel))
		return false;
	foreach(cell, with_partitions(NIL, rel))
	{
		const RelOptInfo *part = lfirst(cell);

		if (part->fdw_private != NULL || has_custom_path(part->pathlist) ||
			has_custom_path(part->partial_pathlist))
			return false;
	}
	return true;
}

static Step *
find_step(Search *search, RelOptInfo *joinrel, const JoinPath *path)
{
	RelOptInfo *outer =
		whole_relation(search->root, path->outerjoinpath->parent);
	RelOptInfo *inner =
		whole_relation(search->root, path->innerjoinpath->parent);
	ListCell *cell;
	Step *step;

	foreach(cell, search->steps)
	{
		step = lfirst(cell);
		if (step->joinrel == joinrel &&
			(step->inputs[0] == outer || step->inputs[0] == inner))
			return step;
	}
	if (!can_plan_again(search, joinrel))
		return NULL;

	step = palloc(sizeof(Step));
	*step = (Step){joinrel, {outer, inner}};
	search->steps = lappend(search->steps, step);
	return step;
}

static bool
names_no_column(List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
		if (lfirst_node(RestrictInfo, cell)->pseudoconstant)
			return true;
	return false;
}

bool
hp_is_blind_loop(const Path *path)
{
	return IsA(path, NestPath) && path->param_info == NULL &&
		   ((const JoinPath *) path)->innerjoinpath->param_info == NULL &&
		   ((const JoinPath *) path)->joinrestrictinfo != NIL;
}

static bool
is_look_up_loop(const Path *path)
{
	return IsA(path, NestPath) && !hp_is_blind_loop(path);
}

static Cost
cost_with_workers(const Path *path)
{
	return path->total_cost +
		   (path->parallel_workers > 0 ? parallel_setup_cost : 0);
}

/*
 * The best serial path and the best parallel one need not be of one kind.  With
 * more than two tables, the number of look-ups is too much of a guess.
 */
static bool
loses_to_look_ups(const Path *join)
{
	const RelOptInfo *rel = join->parent;
	const Path *bests[] = {
		rel->cheapest_total_path,
		rel->partial_pathlist ? linitial(rel->partial_pathlist) : NULL};

	if (bms_num_members(rel->relids) > 2)
		return false;
	for (size_t i = 0; i < lengthof(bests); i++)
		if (bests[i] != NULL && is_look_up_loop(bests[i]) &&
			cost_with_workers(bests[i]) < cost_with_workers(join))
			return true;
	return false;
}

/* NULL if the node is to compete with this join. */
static const char *
why_not_rival(const JoinPath *join)
{
	if (join->path.total_cost < MIN_RIVAL_COST * cpu_operator_cost)
		return "the join is too small to gain";
	if (is_look_up_loop(&join->path) || loses_to_look_ups(&join->path) ||
		join->path.param_info != NULL)
		return "the planner prefers a nested loop";
	if (!HP_CUSTOM_JOINS_ARE_GATED && names_no_column(join->joinrestrictinfo))
		return HP_UNGATED_REASON;
	return NULL;
}

static void add_steps(Search *search, Path *path, bool is_partial);

static void
add_steps_of_all(Search *search, List *paths, bool is_partial)
{
	ListCell *cell;

	foreach(cell, paths)
		add_steps(search, lfirst(cell), is_partial);
}

static void
add_join_steps(Search *search, JoinPath *join, bool is_partial)
{
	Step *step = find_step(
		search, whole_relation(search->root, join->path.parent), join);

	if (step == NULL)
		return;
	step->reason = why_not_rival(join);
	if (step->reason == NULL && is_partial)
		step->offers.parallel = true;
	else if (step->reason == NULL)
		step->offers.serial = true;

	add_steps(search, join->outerjoinpath, is_partial);
	add_steps(search, join->innerjoinpath,
			  IsA(join, HashPath) && join->path.parallel_aware);
}

static void
add_steps(Search *search, Path *path, bool is_partial)
{
	check_stack_depth();
	if (!IS_JOIN_REL(path->parent))
		return;

	switch (nodeTag(path))
	{
		case T_NestPath:
		case T_MergePath:
		case T_HashPath:
			add_join_steps(search, (JoinPath *) path, is_partial);
			break;
		case T_GatherPath:
			add_steps(search, ((GatherPath *) path)->subpath, true);
			break;
		case T_GatherMergePath:
			add_steps(search, ((GatherMergePath *) path)->subpath, true);
			break;
		case T_SortPath:
		case T_IncrementalSortPath:
			add_steps(search, ((SortPath *) path)->subpath, is_partial);
			break;
		case T_MaterialPath:
			add_steps(search, ((MaterialPath *) path)->subpath, is_partial);
			break;
		case T_UniquePath:
			add_steps(search, ((UniquePath *) path)->subpath, is_partial);
			break;
		case T_AppendPath:
			add_steps_of_all(search, ((AppendPath *) path)->subpaths,
							 is_partial);
			break;
		case T_MergeAppendPath:
			add_steps_of_all(search, ((MergeAppendPath *) path)->subpaths,
							 false);
			break;
		default:
			/* Its relation keeps the paths that it has. */
			break;
	}
}

/* Inputs come before their joins, and a relation's steps stay together. */
static int
compare_steps(const ListCell *left, const ListCell *right)
{
	Relids a = ((Step *) lfirst(left))->joinrel->relids;
	Relids b = ((Step *) lfirst(right))->joinrel->relids;
	int larger = bms_num_members(a) - bms_num_members(b);

	return larger != 0 ? larger : bms_compare(a, b);
}

/* They are not freed, since a path that is kept may be made of them. */
static void
forget_paths(RelOptInfo *joinrel)
{
	ListCell *cell;

	foreach(cell, with_partitions(NIL, joinrel))
	{
		RelOptInfo *rel = lfirst(cell);

		if (!IS_DUMMY_REL(rel))
			rel->pathlist = rel->partial_pathlist = NIL;
	}
}

static void
plan_again(Search *search, RelOptInfo *top)
{
	PlannerInfo *root = search->root;

	list_sort(search->steps, compare_steps);
	for (int i = 0; i < list_length(search->steps);)
	{
		RelOptInfo *rel = ((Step *) list_nth(search->steps, i))->joinrel;
		const Step *step;

		forget_paths(rel);
		for (; i < list_length(search->steps) &&
			   (step = list_nth(search->steps, i))->joinrel == rel;
			 i++)
		{
			search->offers = step->offers;
			make_join_rel(root, step->inputs[0], step->inputs[1]);
		}

		generate_partitionwise_join_paths(root, rel);
		if (hp_search_gathers(root, rel, top))
			generate_useful_gather_paths(root, rel, false);
		set_cheapest(rel);
	}
}

static void
offer_along_best_paths(Search *search, RelOptInfo *top)
{
	bool has_offers = false;
	ListCell *cell;

	foreach(cell, with_partitions(NIL, top))
	{
		RelOptInfo *rel = lfirst(cell);

		add_steps_of_all(search, rel->pathlist, false);
		add_steps_of_all(search, rel->partial_pathlist, true);
	}
	foreach(cell, search->steps)
	{
		const Step *step = lfirst(cell);

		if (step->offers.serial || step->offers.parallel)
			has_offers = true;
		else
			hp_report_join(search->root, step->joinrel, step->reason, NULL);
	}
	if (has_offers)
		plan_again(search, top);
}

static RelOptInfo *
stock_search(PlannerInfo *root, int levels, List *initial_rels)
{
	if (enable_geqo && levels >= geqo_threshold)
		return geqo(root, levels, initial_rels);
	return standard_join_search(root, levels, initial_rels);
}

static RelOptInfo *
search_joins(PlannerInfo *root, int levels, List *initial_rels)
{
	const Search *outer_search = current_search;
	Search search = {root, initial_rels};
	RelOptInfo *volatile top = NULL;

	if (previous_hook != NULL)
		return previous_hook(root, levels, initial_rels);
	if (hp_enable_join != HP_JOIN_ON || !enable_hashjoin)
		return stock_search(root, levels, initial_rels);

	current_search = &search;
	PG_TRY();
	{
		top = stock_search(root, levels, initial_rels);
		offer_along_best_paths(&search, top);
	}
	PG_FINALLY();
	{
		current_search = outer_search;
	}
	PG_END_TRY();
	return top;
}

void
hp_install_join_search(void)
{
	previous_hook = join_search_hook;
	join_search_hook = search_joins;
}
