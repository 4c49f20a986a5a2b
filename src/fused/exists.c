/*
 * exists.c
 *		Have an EXISTS that is no join planned as the hash table it will be.
 *
 * PostgreSQL plans it both to be run for each row and to be hashed once.  It
 * goes by the first until the plan is finished, and only then chooses.  But if
 * hashing costs less than one run, as it may in a program, the choice is plain.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/plancat.h"

#include "cache/wishes.h"
#include "fused/path.h"
#include "settings.h"

static get_relation_info_hook_type previous_hook;

static bool
put_hashed_first(Node *node, void *ignored)
{
	if (node != NULL && IsA(node, AlternativeSubPlan))
	{
		AlternativeSubPlan *choice = (AlternativeSubPlan *) node;
		SubPlan *repeated = linitial(choice->subplans);
		SubPlan *hashed = lsecond(choice->subplans);

		if (hashed->useHashTable &&
			hashed->startup_cost + hashed->per_call_cost <
				repeated->per_call_cost)
			choice->subplans = list_make2(hashed, repeated);
	}
	return expression_tree_walker(node, put_hashed_first, ignored);
}

/* No other hook comes between a query's subplans and its first costs. */
static void
settle_choices(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
	if (previous_hook != NULL)
		previous_hook(root, relid, is_parent, rel);
	if (root->hasAlternativeSubPlans && !IS_OTHER_REL(rel) &&
		hp_enable_join != HP_JOIN_OFF && hp_wishes_exist())
		put_hashed_first((Node *) root->parse->jointree, NULL);
}

void
hp_register_exists(void)
{
	previous_hook = get_relation_info_hook;
	get_relation_info_hook = settle_choices;
}
