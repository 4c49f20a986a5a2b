/*
 * pushdown.c
 *		Find the conditions that thin out a scan's heap rows as they are read.
 *
 * A row that they drop is not encoded, sent or held.  The program still tests
 * all conditions, since the cached rows have passed none.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "compile/functions.h"
#include "fused/path.h"
#include "fused/pushdown.h"
#include "planner/conditions.h"
#include "source/comparison.h"

/* To order texts takes longer than to encode them. */
static bool
is_pushable(Node *condition, Expr **constant)
{
	Var *column;

	return hp_split_comparison(condition, &column, constant) &&
		   (get_typbyval(column->vartype) ||
			hp_comparison_of(((OpExpr *) condition)->opno) == HP_SAME) &&
		   !contain_var_clause((Node *) *constant) &&
		   !contain_subplans((Node *) *constant);
}

/* A row must still reach a condition that could raise an error for it. */
static List *
pushable_conditions(List *conditions)
{
	List *pushable = NIL;
	Expr *constant;
	ListCell *cell;

	foreach(cell, conditions)
		if (is_pushable(lfirst(cell), &constant))
			pushable = lappend(pushable, lfirst(cell));
		else if (hp_may_fail(lfirst(cell), NIL))
			break;
	return pushable;
}

double
hp_share_past_pushdown(PlannerInfo *root, const RelOptInfo *rel)
{
	List *conditions = hp_order_conditions(
		root, extract_actual_clauses(rel->baserestrictinfo, false));

	return clauselist_selectivity(root, pushable_conditions(conditions), 0,
								  JOIN_INNER, NULL);
}

static Node *
expand_references(Node *node, List *targets)
{
	const Var *var = (Var *) node;

	if (node != NULL && IsA(node, Var) && var->varno == INDEX_VAR)
		return copyObject(
			(Node *) list_nth_node(TargetEntry, targets, var->varattno - 1)
				->expr);
	return expression_tree_mutator(node, expand_references, targets);
}

/* NULL if it is NULL, or if only the program is to compute it. */
static Const *
evaluate(HpScope *scope, Expr *expression)
{
	const HpValue *value = hp_compile(scope, expression);
	bool is_word = value->form == HP_FORM_WORD && hp_is_constant(value->word);

	if (scope->c->refusal != NULL || !(value->is_constant || is_word))
		return NULL;
	return makeConst(value->type, -1, exprCollation((Node *) expression),
					 get_typlen(value->type),
					 is_word ? (Datum) value->word->term.a : value->constant,
					 false, get_typbyval(value->type));
}

List *
hp_push_down(HpScope *scope, const CustomScan *scan)
{
	List *conditions = pushable_conditions((List *) expand_references(
		(Node *) scan->custom_exprs, scan->custom_scan_tlist));
	ListCell *cell;

	foreach(cell, conditions)
	{
		OpExpr *comparison = lfirst(cell);
		Expr *operand;
		Var *column;
		Const *constant;

		hp_split_comparison((Node *) comparison, &column, &operand);
		if ((constant = evaluate(scope, operand)) == NULL)
			return list_truncate(conditions, foreach_current_index(cell));
		comparison->args = linitial(comparison->args) == operand ?
							   list_make2(constant, column) :
							   list_make2(column, constant);
	}
	return conditions;
}
