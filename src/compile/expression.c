/*
 * expression.c
 *		Compile an expression tree.
 *
 * A program is compiled when it is about to run, so parameters and stable
 * functions are constants in it.  Like a Gather, it thus runs its InitPlans
 * before any row needs them.  It does not do so in an arm of a CASE or
 * COALESCE, which is how queries guard what may fail.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "compile/expression.h"
#include "compile/functions.h"

/* A longer list, of texts say, is faster in PostgreSQL's hash table. */
#define MAX_ALTERNATIVES 256

static Oid
base_type(const Expr *expression)
{
	return getBaseType(exprType((const Node *) expression));
}

static HpWord *
compile_word(HpScope *scope, Expr *expression)
{
	return hp_compile(scope, expression)->word;
}

static HpValue *
compile_arm(HpScope *scope, Expr *expression)
{
	HpValue *value;

	scope->arms++;
	value = hp_compile(scope, expression);
	scope->arms--;
	return value;
}

static bool
varies(Node *node, void *ignored)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) ||
		IsA(node, GroupingFunc) || IsA(node, SubPlan) ||
		IsA(node, AlternativeSubPlan) || IsA(node, CaseTestExpr))
		return true;
	return expression_tree_walker(node, varies, ignored);
}

/* NULL unless PostgreSQL may work it out beforehand. */
static HpValue *
evaluate(HpScope *scope, Expr *expression)
{
	HpCompiler *c = scope->c;
	Oid type = base_type(expression);
	bool is_harmless = IsA(expression, SQLValueFunction) ||
					   (IsA(expression, Param) &&
						((Param *) expression)->paramkind == PARAM_EXTERN);
	bool isnull;
	Datum datum;

	if ((scope->arms > 0 && !is_harmless) ||
		varies((Node *) expression, NULL) ||
		contain_volatile_functions((Node *) expression) ||
		expression_returns_set((Node *) expression))
		return NULL;
	if (c->context == NULL)
		return hp_any_constant(c, type);

	datum = ExecEvalExpr(
		ExecInitExprWithParams(expression, c->context->ecxt_param_list_info),
		c->context, &isnull);
	return isnull ? hp_null_value(c, type) :
					hp_constant_value(
						c, type,
						datumCopy(datum, get_typbyval(type), get_typlen(type)));
}

static HpValue *
apply(HpFunctionCall call)
{
	HpValue *value = call.c->refusal ? NULL : hp_translate_call(&call);

	if (value != NULL)
		return value;
	if (OidIsValid(call.op))
		hp_refuse(call.c, "operator %s is not supported",
				  format_operator(call.op));
	else
		hp_refuse(call.c, "function %s is not supported",
				  format_procedure(call.function));
	return hp_null_value(call.c, call.result_type);
}

static HpValue *
compile_call(HpScope *scope, HpFunctionCall call, List *arguments)
{
	ListCell *cell;

	if (arguments == NIL || list_length(arguments) > HP_MAX_CALL_ARGUMENTS)
		hp_refuse(scope->c, "function %s is not supported",
				  format_procedure(call.function));
	else
		foreach(cell, arguments)
			call.arguments[call.count++] = hp_compile(scope, lfirst(cell));
	return apply(call);
}

static HpWord *
apply_test(HpCompiler *c, Oid op, Oid collation, HpValue *x, HpValue *y)
{
	return apply((HpFunctionCall){
					 c, get_opcode(op), op, BOOLOID, collation, 2, {x, y}})
		->word;
}

static HpWord *
compile_chain(HpScope *scope, HpOperator op, List *conditions)
{
	HpWord *word = hp_constant(scope->c, op == HP_OP_AND);
	ListCell *cell;

	foreach(cell, conditions)
		word = hp_binary(scope->c, op, word, compile_word(scope, lfirst(cell)));
	return word;
}

HpWord *
hp_compile_conditions(HpScope *scope, List *conditions)
{
	return compile_chain(scope, HP_OP_AND, conditions);
}

/* The elements of an array as values, or NIL with "is_known" false. */
static List *
list_elements(HpScope *scope, Expr *array, bool *is_known)
{
	HpCompiler *c = scope->c;
	Oid type = get_element_type(base_type(array));
	List *elements = NIL;
	HpValue *whole;
	ArrayIterator iterator;
	ListCell *cell;
	Datum element;
	bool isnull;

	*is_known = true;
	if (IsA(array, ArrayExpr) && !((ArrayExpr *) array)->multidims)
	{
		foreach(cell, ((ArrayExpr *) array)->elements)
			elements = lappend(elements, hp_compile(scope, lfirst(cell)));
		return elements;
	}

	whole = hp_compile(scope, array);
	*is_known = whole->is_constant;
	if (!whole->is_constant)
		return NIL;
	if (c->context == NULL && !IsA(array, Const))
		return list_make1(hp_any_constant(c, getBaseType(type)));

	iterator =
		array_create_iterator(DatumGetArrayTypeP(whole->constant), 0, NULL);
	while (array_iterate(iterator, &element, &isnull))
		elements =
			lappend(elements,
					isnull ? hp_null_value(c, getBaseType(type)) :
							 hp_constant_value(c, getBaseType(type), element));
	return elements;
}

static HpValue *
compile_any(HpScope *scope, const ScalarArrayOpExpr *any)
{
	HpCompiler *c = scope->c;
	HpOperator op = any->useOr ? HP_OP_OR : HP_OP_AND;
	HpValue *x = hp_compile(scope, linitial(any->args));
	bool is_known;
	List *elements = list_elements(scope, lsecond(any->args), &is_known);
	HpWord *word = NULL;
	ListCell *cell;

	if (IsA(lsecond(any->args), Param) && !x->word->may_fault &&
		hp_compile(scope, lsecond(any->args))->word->term.op == HP_OP_NULL)
		return hp_null_value(c, BOOLOID);
	if (!is_known || c->refusal != NULL)
		return NULL;
	if (hp_comparison_of(any->opno) ==
		(any->useOr ? HP_SAME : HP_BELOW | HP_ABOVE))
		word = hp_is_among(c, x, elements, any->inputcollid);
	if (word != NULL)
		return hp_value(BOOLOID, any->useOr ? word : hp_not(c, word));
	if (list_length(elements) > MAX_ALTERNATIVES)
		return NULL;

	word = hp_constant(c, !any->useOr);
	foreach(cell, elements)
		word = hp_binary(
			c, op, word,
			apply_test(c, any->opno, any->inputcollid, x, lfirst(cell)));
	return hp_value(BOOLOID, word);
}

static HpValue *
compile_whens(HpScope *scope, const CaseExpr *expression, int first)
{
	const CaseWhen *when;
	HpWord *condition;
	HpValue *result;

	if (first == list_length(expression->args))
		return compile_arm(scope, expression->defresult);
	check_stack_depth();
	when = list_nth_node(CaseWhen, expression->args, first);
	condition =
		(first == 0 ? hp_compile : compile_arm)(scope, when->expr)->word;
	result = compile_arm(scope, when->result);

	return hp_choose_value(scope->c, condition, result,
						   compile_whens(scope, expression, first + 1));
}

static HpValue *
compile_case(HpScope *scope, const CaseExpr *expression)
{
	HpValue *outer_value = scope->case_value;
	HpValue *result;

	if (expression->arg != NULL)
		scope->case_value = hp_compile(scope, expression->arg);
	result = compile_whens(scope, expression, 0);
	scope->case_value = outer_value;
	return result;
}

static HpWord *
is_null(HpCompiler *c, const HpValue *value)
{
	return hp_unary(c, HP_OP_IS_NULL, value->word);
}

static HpValue *
compile_coalesce(HpScope *scope, List *arguments)
{
	HpValue *result = hp_compile(scope, linitial(arguments));
	ListCell *cell;

	for_each_from(cell, arguments, 1)
		result = hp_choose_value(scope->c, is_null(scope->c, result),
								 compile_arm(scope, lfirst(cell)), result);
	return result;
}

/* GREATEST and LEAST skip NULLs, and keep the first of equal values. */
static HpValue *
compile_extreme(HpScope *scope, const MinMaxExpr *extreme)
{
	HpCompiler *c = scope->c;
	const TypeCacheEntry *type = lookup_type_cache(
		extreme->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid beats = extreme->op == IS_LEAST ? type->lt_opr : type->gt_opr;
	HpValue *result = hp_compile(scope, linitial(extreme->args));
	ListCell *cell;

	if (!OidIsValid(beats))
		return NULL;
	for_each_from(cell, extreme->args, 1)
	{
		HpValue *next = hp_compile(scope, lfirst(cell));
		HpWord *wins = apply_test(c, beats, extreme->inputcollid, next, result);

		result = hp_choose_value(
			c, hp_binary(c, HP_OP_COALESCE, wins, is_null(c, result)), next,
			result);
	}
	return result;
}

/* For IS DISTINCT FROM and NULLIF, which have an operator's fields. */
static HpValue *
compile_sameness(HpScope *scope, const OpExpr *test)
{
	HpCompiler *c = scope->c;
	HpValue *x = hp_compile(scope, linitial(test->args));
	HpValue *y = hp_compile(scope, lsecond(test->args));
	HpWord *equal = apply_test(c, test->opno, test->inputcollid, x, y);

	if (IsA(test, NullIfExpr))
		return hp_choose_value(c, equal, hp_null_value(c, x->type), x);
	return hp_value(BOOLOID, hp_binary(c, HP_OP_COALESCE, hp_not(c, equal),
									   hp_binary(c, HP_OP_XOR, is_null(c, x),
												 is_null(c, y))));
}

static HpWord *
compile_boolean_test(HpScope *scope, const BooleanTest *test)
{
	HpCompiler *c = scope->c;
	BoolTestType kind = test->booltesttype;
	HpWord *word = compile_word(scope, test->arg);

	if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
		word = hp_unary(c, HP_OP_IS_NULL, word);
	else
		word = hp_binary(
			c, HP_OP_COALESCE,
			kind == IS_TRUE || kind == IS_NOT_TRUE ? word : hp_not(c, word),
			hp_constant(c, false));
	return kind == IS_TRUE || kind == IS_FALSE || kind == IS_UNKNOWN ?
			   word :
			   hp_not(c, word);
}

static HpValue *
compile_null_test(HpScope *scope, const NullTest *test)
{
	HpWord *word = is_null(scope->c, hp_compile(scope, test->arg));

	if (test->argisrow)
		return NULL;
	return hp_value(
		BOOLOID, test->nulltesttype == IS_NULL ? word : hp_not(scope->c, word));
}

static HpValue *
compile_relabel(HpScope *scope, const RelabelType *relabel)
{
	HpValue *value = hp_copy_value(hp_compile(scope, relabel->arg));
	Oid type = getBaseType(relabel->resulttype);

	if (get_typtype(type) == TYPTYPE_PSEUDO)
		return value;
	if (hp_value(type, NULL)->form != hp_value(value->type, NULL)->form)
		return NULL;
	value->type = type;
	return value;
}

static HpValue *
compile_logic(HpScope *scope, const BoolExpr *logic)
{
	return hp_value(
		BOOLOID,
		logic->boolop == NOT_EXPR ?
			hp_not(scope->c, compile_word(scope, linitial(logic->args))) :
			compile_chain(scope,
						  logic->boolop == AND_EXPR ? HP_OP_AND : HP_OP_OR,
						  logic->args));
}

/* NULL for what has no terms. */
static HpValue *
compile_node(HpScope *scope, Expr *node)
{
	HpCompiler *c = scope->c;
	const Const *constant = (Const *) node;
	const FuncExpr *function = (FuncExpr *) node;
	const OpExpr *op = (OpExpr *) node;

	switch (nodeTag(node))
	{
		case T_Var:
		case T_Aggref:
		case T_GroupingFunc:
		case T_SubPlan:
			return scope->resolve(scope, node);
		case T_AlternativeSubPlan:
			return hp_compile(
				scope, linitial(((AlternativeSubPlan *) node)->subplans));
		case T_PlaceHolderVar:
			return hp_compile(scope, ((PlaceHolderVar *) node)->phexpr);
		case T_Const:
			return constant->constisnull ?
					   hp_null_value(c, base_type(node)) :
					   hp_constant_value(c, base_type(node),
										 constant->constvalue);
		case T_RelabelType:
			return compile_relabel(scope, (RelabelType *) node);
		case T_FuncExpr:
			return compile_call(scope,
								(HpFunctionCall){c, function->funcid,
												 InvalidOid, base_type(node),
												 function->inputcollid},
								function->args);
		case T_OpExpr:
			return compile_call(scope,
								(HpFunctionCall){c, get_opcode(op->opno),
												 op->opno, base_type(node),
												 op->inputcollid},
								op->args);
		case T_DistinctExpr:
		case T_NullIfExpr:
			return compile_sameness(scope, op);
		case T_ScalarArrayOpExpr:
			return compile_any(scope, (ScalarArrayOpExpr *) node);
		case T_BoolExpr:
			return compile_logic(scope, (BoolExpr *) node);
		case T_NullTest:
			return compile_null_test(scope, (NullTest *) node);
		case T_BooleanTest:
			return hp_value(BOOLOID,
							compile_boolean_test(scope, (BooleanTest *) node));
		case T_CaseExpr:
			return compile_case(scope, (CaseExpr *) node);
		case T_CaseTestExpr:
			return scope->case_value;
		case T_MinMaxExpr:
			return compile_extreme(scope, (MinMaxExpr *) node);
		case T_CoalesceExpr:
			return compile_coalesce(scope, ((CoalesceExpr *) node)->args);
		default:
			return NULL;
	}
}

static const char *
describe(const Expr *node)
{
	switch (nodeTag(node))
	{
		case T_Var:
			return "a whole row, a record or a system column";
		case T_Aggref:
			return format_procedure(((const Aggref *) node)->aggfnoid);
		case T_SubPlan:
			return "this kind of subquery";
		case T_Param:
			return "a subquery's result within CASE or COALESCE";
		case T_ScalarArrayOpExpr:
			return "this kind of list or array";
		default:
			return psprintf("this kind of expression of type %s",
							format_type_be(base_type(node)));
	}
}

HpValue *
hp_compile(HpScope *scope, Expr *expression)
{
	HpCompiler *c = scope->c;
	HpValue *value = NULL;

	check_stack_depth();
	if (c->refusal != NULL)
		return hp_null_value(c, base_type(expression));

	/* As terms, a constant that fails does so only for rows that get to it. */
	value = compile_node(scope, expression);
	if (value == NULL || c->refusal != NULL)
	{
		const char *refusal = c->refusal;

		c->refusal = NULL;
		if ((value = evaluate(scope, expression)) == NULL)
			c->refusal = refusal;
	}

	if (value == NULL && c->refusal == NULL)
		hp_refuse(c, "%s is not supported", describe(expression));
	return c->refusal ? hp_null_value(c, base_type(expression)) : value;
}

bool
hp_compile_key(HpScope *left, HpScope *right, const OpExpr *equality,
			   HpWord **words)
{
	HpValue *x = hp_compile(left, linitial(equality->args));
	HpValue *y = hp_compile(right, lsecond(equality->args));

	return hp_comparison_of(equality->opno) == HP_SAME &&
		   hp_comparable_words(left->c, x, y, equality->inputcollid, words,
							   NULL);
}

static Node *
replace_output(Node *node, int *parameter)
{
	const Param *param = (Param *) node;

	if (node == NULL || !IsA(node, Param) || param->paramkind != PARAM_EXEC ||
		param->paramid != *parameter)
		return expression_tree_mutator(node, replace_output, parameter);
	return (Node *) makeVar(OUTER_VAR, 1, param->paramtype, param->paramtypmod,
							param->paramcollid, 0);
}

OpExpr *
hp_equality_of_subplan(const SubPlan *subplan)
{
	int parameter;

	if (!subplan->useHashTable || subplan->parParam != NIL ||
		!IsA(subplan->testexpr, OpExpr) || list_length(subplan->paramIds) != 1)
		return NULL;
	parameter = linitial_int(subplan->paramIds);
	return (OpExpr *) replace_output(subplan->testexpr, &parameter);
}
