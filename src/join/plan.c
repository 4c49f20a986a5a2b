/*
 * plan.c
 *		Turn a HashpartJoin path into a CustomScan, and read that back.
 *
 * Plans are copied and sent to workers, so an HpJoinPlan travels as lists of
 * nodes: its expressions in custom_exprs, and the rest in custom_private.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "join/plan.h"
#include "planner/conditions.h"

static bool
is_same_value(const Node *a, const Node *b)
{
	if (IsA(a, Var) && IsA(b, Var))
		return ((Var *) a)->varno == ((Var *) b)->varno &&
			   ((Var *) a)->varattno == ((Var *) b)->varattno;
	if (IsA(a, PlaceHolderVar) && IsA(b, PlaceHolderVar))
		return ((PlaceHolderVar *) a)->phid == ((PlaceHolderVar *) b)->phid;
	return equal(a, b);
}

int
hp_find_value(List *expressions, Node *value)
{
	ListCell *cell;

	foreach(cell, expressions)
		if (is_same_value(lfirst(cell), value))
			return foreach_current_index(cell);
	return -1;
}

/*
 * Add an expression's values to the scan tuple's columns, and spell each as its
 * column does.  From PostgreSQL 16 on, a Var says which outer joins have nulled
 * it, and setrefs.c insists that all uses of a column agree.
 */
static Node *
bind_to_columns(Node *node, List **columns)
{
	if (node == NULL)
		return NULL;
	if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
		return expression_tree_mutator(node, bind_to_columns, columns);

	if (hp_find_value(*columns, node) < 0)
		*columns = lappend(*columns, node);
	return copyObject(list_nth(*columns, hp_find_value(*columns, node)));
}

static int
require_field(List *fields, Node *value)
{
	int field = hp_find_value(fields, value);

	if (field < 0)
		elog(ERROR, "value not found in the target lists of a join's inputs");
	return field;
}

static List *
write_side(const HpJoinPath *join, HpSide side, List *fields)
{
	List *key_fields = NIL;
	List *hash_functions = NIL;
	ListCell *cell;

	foreach(cell, join->keys)
	{
		HpPathKey *key = lfirst(cell);

		key_fields = lappend_int(
			key_fields, require_field(fields, (Node *) key->expressions[side]));
		hash_functions = lappend_oid(hash_functions, key->hash_functions[side]);
	}
	return list_make3(makeFloat(psprintf("%.1f", join->rows[side])), key_fields,
					  hash_functions);
}

static void
read_side(List *list, HpSidePlan *side)
{
	side->rows = floatVal(linitial(list));
	side->key_fields = lsecond(list);
	side->hash_functions = lthird(list);
}

/*
 * An empty probe side spares reading the build side, and the other way round.
 * Like the stock join, ask first the one that can answer sooner.
 */
static bool
should_peek(const HpJoinPath *join)
{
	const bool *keeps = hp_join_rules[join->kind].returns_unmatched;
	const Path *probe = list_nth(join->custom.custom_paths, HP_PROBE);
	const Path *build = list_nth(join->custom.custom_paths, HP_BUILD);

	return !keeps[HP_BUILD] &&
		   (keeps[HP_PROBE] || probe->startup_cost < build->total_cost);
}

static List *
write_private(const HpJoinPath *join, List *columns, List *children)
{
	List *fields[HP_NUM_SIDES];
	List *column_sides = NIL;
	List *column_fields = NIL;
	ListCell *cell;

	for (int side = 0; side < HP_NUM_SIDES; side++)
		fields[side] = get_tlist_exprs(
			((Plan *) list_nth(children, side))->targetlist, true);

	foreach(cell, columns)
	{
		HpSide side = hp_find_value(fields[HP_PROBE], lfirst(cell)) >= 0 ?
						  HP_PROBE :
						  HP_BUILD;

		column_sides = lappend_int(column_sides, side);
		column_fields = lappend_int(column_fields,
									require_field(fields[side], lfirst(cell)));
	}

	return list_make4(list_make4_int(join->kind, should_peek(join),
									 join->build_is_partial,
									 join->favours_streaming),
					  list_make2(write_side(join, HP_PROBE, fields[HP_PROBE]),
								 write_side(join, HP_BUILD, fields[HP_BUILD])),
					  column_sides, column_fields);
}

void
hp_join_plan_read(const CustomScan *scan, HpJoinPlan *plan)
{
	List *choices = linitial(scan->custom_private);

	plan->kind = linitial_int(choices);
	plan->peeks = lsecond_int(choices);
	plan->build_is_partial = lthird_int(choices);
	plan->favours_streaming = lfourth_int(choices);
	for (int side = 0; side < HP_NUM_SIDES; side++)
		read_side(list_nth(lsecond(scan->custom_private), side),
				  &plan->sides[side]);
	plan->column_sides = lthird(scan->custom_private);
	plan->column_fields = lfourth(scan->custom_private);
	plan->key_clauses = linitial(scan->custom_exprs);
	plan->join_filter = lsecond(scan->custom_exprs);
}

/*
 * The planner may yet put another target list in place of this one, but it too
 * is made of the join's outputs.
 */
static Plan *
create_join_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
				 List *target_list, List *scan_clauses, List *children)
{
	const HpJoinPath *join = (HpJoinPath *) path;
	CustomScan *scan = makeNode(CustomScan);
	List *columns = list_copy(join->outputs);
	List *key_clauses = NIL;
	ListCell *cell;

	foreach(cell, join->keys)
		key_clauses =
			lappend(key_clauses, ((HpPathKey *) lfirst(cell))->clause->clause);

	scan->scan.plan.targetlist = target_list;
	scan->scan.plan.qual = (List *) bind_to_columns(
		(Node *) hp_order_conditions(root, join->filter), &columns);
	scan->custom_exprs = (List *) bind_to_columns(
		(Node *) list_make2(key_clauses,
							hp_order_conditions(root, join->join_filter)),
		&columns);
	scan->custom_scan_tlist = add_to_flat_tlist(NIL, columns);
	scan->custom_private = write_private(
		join, get_tlist_exprs(scan->custom_scan_tlist, true), children);
	scan->custom_plans = children;
	scan->flags = path->flags;
	scan->methods = &hp_join_scan_methods;
	return &scan->scan.plan;
}

const CustomPathMethods hp_join_path_methods = {
	.CustomName = HP_JOIN_NODE_NAME, .PlanCustomPath = create_join_plan};
