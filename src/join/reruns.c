/*
 * reruns.c
 *		Foresee whether a join will be run again, and which inputs will change.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "join/reruns.h"

typedef struct Walk
{
	const PlannerInfo *root;
	Index depth; /* in subqueries of the root's query */
} Walk;

bool
hp_query_is_rerun(const PlannerInfo *root)
{
	while ((root = root->parent_root) != NULL)
		if (root->plan_params != NIL || root->non_recursive_path != NULL)
			return true;
	return false;
}

static bool
is_from_outer_query(const PlannerInfo *root, const Param *param)
{
	ListCell *cell;

	while (param->paramkind == PARAM_EXEC && (root = root->parent_root) != NULL)
		foreach(cell, root->plan_params)
			if (lfirst_node(PlannerParamItem, cell)->paramId == param->paramid)
				return true;
	return false;
}

static bool
changes(Node *node, void *context)
{
	Walk *walk = context;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Param:
			return is_from_outer_query(walk->root, (Param *) node);
		case T_Var:
			return ((Var *) node)->varlevelsup > walk->depth;
		case T_RangeTblEntry:
			return ((RangeTblEntry *) node)->self_reference;
		case T_RestrictInfo:
			return changes((Node *) ((RestrictInfo *) node)->clause, walk);
		case T_Query:
		{
			Walk inner = {walk->root, walk->depth + 1};

			return query_tree_walker((Query *) node, changes, &inner,
									 QTW_EXAMINE_RTES_BEFORE);
		}
		default:
			return expression_tree_walker(node, changes, walk);
	}
}

bool
hp_path_changes(PlannerInfo *root, const Path *path)
{
	Walk walk = {root};

	for (int i = -1; (i = bms_next_member(path->parent->relids, i)) >= 0;)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		/* Some members stand for outer joins. */
		if (rel != NULL &&
			(changes((Node *) rel->baserestrictinfo, &walk) ||
			 range_table_entry_walker(root->simple_rte_array[i], changes, &walk,
									  QTW_EXAMINE_RTES_BEFORE)))
			return true;
	}
	return changes((Node *) path->pathtarget->exprs, &walk);
}
