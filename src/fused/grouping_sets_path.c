/*
 * grouping_sets_path.c
 *		What a HashpartAgg needs to be planned for grouping sets.
 *
 * The planner has sorted the sets into rollups for its own paths, and the stock
 * Agg beneath ours is a copy of one of those.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "fused/path.h"

const GroupingSetsPath *
hp_find_sets_path(const RelOptInfo *grouped)
{
	ListCell *cell;

	foreach(cell, grouped->pathlist)
		if (IsA(lfirst(cell), GroupingSetsPath))
			return lfirst(cell);
	return NULL;
}

/* The node above finds a key by its expression, which must be its alone. */
const char *
hp_sets_obstacle(List *keys, List *distincts)
{
	ListCell *cell;

	if (distincts != NIL)
		return "an aggregate of grouping sets has a DISTINCT";
	foreach(cell, keys)
		if (!contain_var_clause(lfirst(cell)))
			return "a key of its grouping sets is constant";
	if (list_length(list_concat_unique(NIL, keys)) < list_length(keys))
		return "its grouping sets have two names for one key";
	return NULL;
}

List *
hp_list_sets(const GroupingSetsPath *path)
{
	List *sets = NIL;
	ListCell *cell;
	ListCell *set;

	foreach(cell, path->rollups)
	{
		const RollupData *rollup = lfirst(cell);

		foreach(set, rollup->gsets)
			sets = lappend(sets, list_truncate(list_copy(rollup->groupClause),
											   list_length(lfirst(set))));
	}
	return sets;
}

Path *
hp_copy_sets_path(const GroupingSetsPath *model, Path *input,
				  PathTarget *target)
{
	GroupingSetsPath *path = palloc(sizeof(GroupingSetsPath));
	ListCell *cell;

	*path = *model;
	path->subpath = input;
	path->path.pathtarget = target;
	path->path.parallel_safe = false;
	path->qual = NIL;
	path->rollups = list_copy(model->rollups);
	foreach(cell, path->rollups)
	{
		RollupData *rollup = palloc(sizeof(RollupData));

		*rollup = *lfirst_node(RollupData, cell);
		rollup->numGroups = Min(rollup->numGroups, HP_FIRST_STOCK_GROUPS);
		lfirst(cell) = rollup;
	}
	return &path->path;
}

bool
hp_sets_need_sorting(const GroupingSetsPath *path)
{
	ListCell *cell;

	foreach(cell, path->rollups)
		if (!lfirst_node(RollupData, cell)->is_hashed)
			return lfirst_node(RollupData, cell)->groupClause != NIL;
	return false;
}
