/*
 * pregroup.c
 *		Group by what a key is made of, if a program cannot compute the key.
 *
 *		SELECT to_char(day, 'YYYY-MM'), count(*) FROM t GROUP BY 1
 * becomes
 *		SELECT to_char(day, 'YYYY-MM'), sum(n)::bigint
 *		FROM (SELECT day, count(*) AS n FROM t GROUP BY day) GROUP BY 1
 * so that PostgreSQL calls the function once for each day.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "fused/path.h"
#include "fused/rewrite.h"

typedef struct Split
{
	Query *inner;
	List *parts; /* the expressions that it groups by */
	bool has_failed;
} Split;

static bool
can_compute(Node *expression)
{
	HpRehearsal *rehearsal = hp_rehearse(NULL);

	rehearsal->takes_subplans = rehearsal->takes_any_column = false;
	hp_compile(&rehearsal->scope, (Expr *) expression);
	return rehearsal->scope.c->refusal == NULL;
}

/* The planner may inline a function as a CASE, or fold a call to NULL. */
static bool
evaluates_arguments(Oid function, List *arguments)
{
	ListCell *cell;

	foreach(cell, arguments)
		if (IsA(lfirst(cell), Const) ? lfirst_node(Const, cell)->constisnull :
									   !contain_var_clause(lfirst(cell)))
			return false;
	return function < FirstGenbkiObjectId || func_strict(function);
}

static bool
evaluates_children(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	const OpExpr *op = (const OpExpr *) node;

	if (IsA(node, FuncExpr))
		return evaluates_arguments(call->funcid, call->args);
	if (IsA(node, OpExpr))
		return evaluates_arguments(get_opcode(op->opno), op->args);
	return IsA(node, List) || IsA(node, RelabelType) || IsA(node, CoerceViaIO);
}

/* What may not be evaluated might fail, so of that only columns are taken. */
static bool
add_parts(Node *node, Split *self)
{
	if (node == NULL || !contain_var_clause(node))
		return false;
	if (IsA(node, Var) ||
		(!IsA(node, List) && hp_has_one_form(node) && can_compute(node)))
		self->parts = list_append_unique(self->parts, node);
	else if (evaluates_children(node))
		expression_tree_walker(node, add_parts, self);
	else
		self->parts =
			list_concat_unique(self->parts, pull_vars_of_level(node, 0));
	return false;
}

static Node *
output_of_inner(Split *self, Node *expression)
{
	List **targets = &self->inner->targetList;
	TargetEntry *target = tlist_member((Expr *) expression, *targets);

	if (target == NULL)
	{
		target = makeTargetEntry((Expr *) copyObject(expression),
								 list_length(*targets) + 1, "part", false);
		*targets = lappend(*targets, target);
	}
	return (Node *) makeVarFromTargetEntry(1, target);
}

static Node *
key_of_inner(Split *self, Node *part)
{
	Query *inner = self->inner;
	int before = list_length(inner->targetList);
	Node *column = output_of_inner(self, part);

	if (list_length(inner->targetList) > before)
	{
		inner->groupClause =
			lappend(inner->groupClause,
					hp_clause_for(llast(inner->targetList), inner->targetList));
		self->has_failed |=
			llast(inner->groupClause) == NULL || !hp_has_one_form(part);
	}
	return column;
}

/* The parser finds the function for the argument's type. */
static Node *
analyze(Node *raw)
{
	ParseState *parser = make_parsestate(NULL);
	Node *expression = transformExpr(parser, raw, EXPR_KIND_SELECT_TARGET);

	assign_expr_collations(parser, expression);
	free_parsestate(parser);
	return expression;
}

static Node *
raw_call(char *name, Node *argument)
{
	return (Node *) makeFuncCall(SystemFuncName(name), list_make1(argument),
								 COERCE_EXPLICIT_CALL, -1);
}

/* The sum of what another aggregate gives for the same argument. */
static Node *
raw_total(Split *self, char *name, const Aggref *model)
{
	Node *argument = (Node *) linitial_node(TargetEntry, model->args)->expr;
	Aggref *other = castNode(
		Aggref,
		analyze(raw_call(name, (Node *) makeVar(1, 1, exprType(argument), -1,
												InvalidOid, 0))));

	other->args = model->args;
	other->aggfilter = model->aggfilter;
	return raw_call("sum", output_of_inner(self, (Node *) other));
}

static Node *
combine(Split *self, Aggref *aggregate)
{
	char *name = get_func_name(aggregate->aggfnoid);
	bool adds = strcmp(name, "count") == 0 || strcmp(name, "sum") == 0;
	Node *raw = NULL;
	Node *result;

	if (aggregate->aggfnoid >= FirstGenbkiObjectId ||
		aggregate->agglevelsup > 0 || aggregate->aggdistinct != NIL ||
		aggregate->aggorder != NIL)
		raw = NULL;
	else if (strcmp(name, "avg") == 0 && aggregate->aggtype == NUMERICOID)
		raw = (Node *) makeA_Expr(AEXPR_OP, SystemFuncName("/"),
								  raw_total(self, "sum", aggregate),
								  raw_total(self, "count", aggregate), -1);
	else if (adds || strcmp(name, "min") == 0 || strcmp(name, "max") == 0 ||
			 strcmp(name, "bool_and") == 0 || strcmp(name, "bool_or") == 0)
		raw = raw_call(adds ? "sum" : name,
					   output_of_inner(self, (Node *) aggregate));

	self->has_failed |= raw == NULL;
	if (self->has_failed)
		return (Node *) aggregate;
	result = analyze(raw);
	return coerce_to_target_type(NULL, result, exprType(result),
								 aggregate->aggtype, -1, COERCION_EXPLICIT,
								 COERCE_IMPLICIT_CAST, -1);
}

/* A column that is no part depends on a primary key, which is one. */
static Node *
refer_to_inner(Node *node, Split *self)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Aggref))
		return combine(self, (Aggref *) node);
	if (list_member(self->parts, node) ||
		(IsA(node, Var) && ((Var *) node)->varlevelsup == 0))
		return key_of_inner(self, node);
	self->has_failed |= IsA(node, GroupingFunc);
	return expression_tree_mutator(node, refer_to_inner, self);
}

static bool
has_key_to_split(Query *query)
{
	ListCell *cell;

	/* Without an aggregate, an EXISTS would not compute its keys. */
	if (!query->hasAggs || query->groupClause == NIL ||
		query->groupingSets != NIL || query->hasTargetSRFs ||
		query->hasModifyingCTE)
		return false;
	foreach(cell, get_sortgrouplist_exprs(
					  query->groupClause,
					  (List *) hp_with_group_exprs(query, query->targetList)))
		if (!IsA(lfirst(cell), Var) && !can_compute(lfirst(cell)))
			return true;
	return false;
}

/* It takes over FROM, WHERE and WITH. */
static Query *
begin_inner(const Query *query)
{
	Query *inner = makeNode(Query);

	inner->commandType = CMD_SELECT;
	inner->canSetTag = true;
	inner->hasAggs = true;
	inner->hasSubLinks = query->hasSubLinks;
	inner->hasRecursive = query->hasRecursive;
	inner->hasRowSecurity = query->hasRowSecurity;
	inner->cteList = query->cteList;
	inner->rtable = query->rtable;
	inner->jointree = query->jointree;
	return inner;
}

static bool
split_grouping(Query *query)
{
	Split self = {NULL};
	List *above;

	if (!has_key_to_split(query))
		return false;
	above = list_make2(hp_with_group_exprs(query, query->targetList),
					   hp_with_group_exprs(query, query->havingQual));
	if (contain_volatile_functions((Node *) above) ||
		checkExprHasSubLink((Node *) list_make4(
			above, query->windowClause, query->limitCount, query->limitOffset)))
		return false;

	self.inner = begin_inner(query);
	add_parts(
		(Node *) get_sortgrouplist_exprs(query->groupClause, linitial(above)),
		&self);
	above = (List *) refer_to_inner((Node *) above, &self);
	if (self.has_failed || self.inner->groupClause == NIL)
		return false;

	hp_hand_over_range_table(query, self.inner);
	IncrementVarSublevelsUp((Node *) self.inner, 1, 1);
	query->targetList = linitial(above);
	query->havingQual = lsecond(above);
	query->hasRecursive = false;
	query->cteList = query->rtable = NIL;
	query->jointree = makeFromExpr(NIL, NULL);
	hp_add_to_from_list(query, self.inner);
	return true;
}

const HpRewrite hp_pregrouping = {has_key_to_split, split_grouping,
								  .least_gain = 1.5};
