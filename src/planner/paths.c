/*
 * paths.c
 *		Look into a tree of paths, for which PostgreSQL has no walker.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "fused/path.h"
#include "join/plan.h"
#include "planner/paths.h"

#define ONE_INPUT(type)                                                        \
	case T_##type:                                                             \
		return list_make1(((type *) path)->subpath)

List *
hp_path_inputs(Path *path)
{
	switch (nodeTag(path))
	{
		ONE_INPUT(AggPath);
		ONE_INPUT(GatherMergePath);
		ONE_INPUT(GatherPath);
		ONE_INPUT(GroupingSetsPath);
		ONE_INPUT(GroupPath);
		ONE_INPUT(LimitPath);
		ONE_INPUT(LockRowsPath);
		ONE_INPUT(MaterialPath);
		ONE_INPUT(MemoizePath);
		ONE_INPUT(ModifyTablePath);
		ONE_INPUT(ProjectionPath);
		ONE_INPUT(ProjectSetPath);
		ONE_INPUT(SortPath);
		ONE_INPUT(SubqueryScanPath);
		ONE_INPUT(UniquePath);
		ONE_INPUT(UpperUniquePath);
		ONE_INPUT(WindowAggPath);
		case T_IncrementalSortPath:
			return list_make1(((SortPath *) path)->subpath);
		case T_SetOpPath:
			return hp_set_operation_inputs((SetOpPath *) path);
		case T_RecursiveUnionPath:
			return list_make2(((RecursiveUnionPath *) path)->leftpath,
							  ((RecursiveUnionPath *) path)->rightpath);
		case T_HashPath:
		case T_MergePath:
		case T_NestPath:
			return list_make2(((JoinPath *) path)->outerjoinpath,
							  ((JoinPath *) path)->innerjoinpath);
		case T_AppendPath:
			return ((AppendPath *) path)->subpaths;
		case T_MergeAppendPath:
			return ((MergeAppendPath *) path)->subpaths;
		case T_CustomPath:
			return hp_is_fused_path(path) ?
					   hp_path_inputs(
						   linitial(((CustomPath *) path)->custom_paths)) :
					   ((CustomPath *) path)->custom_paths;
		default:
			return NIL;
	}
}

bool
hp_is_our_path(const Path *path)
{
	return hp_is_fused_path(path) ||
		   (IsA(path, CustomPath) &&
			((const CustomPath *) path)->methods == &hp_join_path_methods);
}

/* Those that a Memoize repeats are not fetched again. */
static double
rows_looked_up(const JoinPath *loop)
{
	const Path *inner = loop->innerjoinpath;

	if (inner->param_info == NULL)
		return 0;
	if (IsA(inner, MemoizePath))
		return inner->rows * Max(((const MemoizePath *) inner)->est_entries, 1);
	return inner->rows * loop->outerjoinpath->rows;
}

double
hp_count_look_ups(Path *path)
{
	double rows = IsA(path, NestPath) ? rows_looked_up((JoinPath *) path) : 0;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, hp_path_inputs(path))
		rows += hp_count_look_ups(lfirst(cell));
	return rows;
}
