/*
 * rehearsal.c
 *		Compile with made-up columns, to learn whether the executor will manage.
 *
 * It is the executor's own compiler, so the two cannot disagree on what is
 * supported.  Only the data can still prove too much, and then stock nodes run.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "compile/aggregate.h"
#include "compile/long_numbers.h"
#include "fused/path.h"

/* The service lists up to twice as many; see its survey. */
#define ROWS_PER_ENTRY 32
#define FEW_ENTRIES 2048

#define MADE_UP_RANGE 100

#define TERM_NS 0.4
#define DIVISION_NS 5.0
#define TEXT_NS 6.0
#define LIKE_NS 20.0

/* A column that has been made up. */
typedef struct Column
{
	const Expr *leaf;
	HpValue *value;
} Column;

static bool
has_few_values(PlannerInfo *root, Var *var)
{
	VariableStatData statistics;
	bool is_guess;
	double values;
	double rows;
	double entries;

	if (root == NULL)
		return false;
	examine_variable(root, (Node *) var, 0, &statistics);
	values = get_variable_numdistinct(&statistics, &is_guess);
	rows =
		statistics.rel ? Max(statistics.rel->tuples, statistics.rel->rows) : 0;
	entries =
		values *
		(statistics.rel ? statistics.rel->pages / HP_SEGMENT_PAGES + 1 : 1);
	ReleaseVariableStats(statistics);
	return rows <= FEW_ENTRIES ||
		   (!is_guess && values <= HP_MAX_LISTED_VALUES / 2.0 &&
			entries <= Max(FEW_ENTRIES, rows / ROWS_PER_ENTRY));
}

static bool
is_long_column(PlannerInfo *root, const Var *var)
{
	RelOptInfo *rel = root && (int) var->varno < root->simple_rel_array_size ?
						  root->simple_rel_array[var->varno] :
						  NULL;

	return rel != NULL && rel->rtekind == RTE_SUBQUERY && var->varattno > 0 &&
		   bms_is_member(var->varattno, hp_note(rel)->long_columns);
}

static HpValue *
make_up_column(HpRehearsal *self, Expr *leaf)
{
	int32 typmod = exprTypmod((Node *) leaf);
	Oid type = getBaseTypeAndTypmod(exprType((Node *) leaf), &typmod);
	HpColumnSurvey survey = {-MADE_UP_RANGE, MADE_UP_RANGE, .has_nulls = true,
							 .has_one_scale = true};
	HpTextList *list = NULL;

	if (type == NUMERICOID && typmod >= VARHDRSZ)
		survey.scale = Min((typmod - VARHDRSZ) & PG_UINT16_MAX, PG_UINT8_MAX);
	survey.has_scaled = type == NUMERICOID;
	if (hp_is_text_type(type) &&
		(!IsA(leaf, Var) || has_few_values(self->root, (Var *) leaf)))
	{
		list = palloc(sizeof(HpTextList));
		*list = (HpTextList){1, palloc(sizeof(Datum))};
		list->texts[0] = CStringGetTextDatum("");
	}
	return hp_column_value(self->scope.c, type, 0, &survey, list);
}

static HpValue *
rehearse_subplan(HpRehearsal *self, SubPlan *subplan)
{
	OpExpr *equality = hp_equality_of_subplan(subplan);
	HpWord *words[2];

	if (self->takes_scalar_subplans &&
		hp_subplan_cannot_fail(self->root, subplan))
	{
		self->scalar_subplans =
			list_append_unique_ptr(self->scalar_subplans, subplan);
		return hp_column_value(self->scope.c,
							   getBaseType(subplan->firstColType), 0,
							   &(HpColumnSurvey){0}, NULL);
	}
	if (!self->takes_subplans || equality == NULL ||
		!hp_compile_key(&self->scope, &self->scope, equality, words))
		return NULL;
	self->setup_cost += subplan->startup_cost + hp_input_cost();
	return hp_value(BOOLOID, hp_binary(self->scope.c, HP_OP_EQUAL,
									   hp_leaf(HP_OP_HAS_ROW, false, 0, 0),
									   hp_leaf(HP_OP_HAS_ROW, false, 0, 0)));
}

/* It has been planned, and only the form of its result is in question. */
static HpValue *
make_up_aggregate(HpRehearsal *self, Aggref *aggregate)
{
	HpValue *value = make_up_column(self, (Expr *) aggregate);
	bool is_average;

	if (aggregate->aggtype != NUMERICOID || aggregate->args == NIL)
		return value;
	if (hp_spread_of(aggregate) != 0)
		return NULL;
	is_average = strcmp(get_func_name(aggregate->aggfnoid), "avg") == 0;
	if (hp_is_long(
			hp_compile(&hp_rehearse(self->root)->scope,
					   linitial_node(TargetEntry, aggregate->args)->expr)))
		return is_average ? NULL : hp_lengthen(self->scope.c, value);
	return is_average ? hp_lengthen(self->scope.c, value) : value;
}

static HpValue *
resolve(HpScope *scope, Expr *leaf)
{
	HpRehearsal *self = (HpRehearsal *) scope;
	const Var *var = (Var *) leaf;
	Column *column;
	ListCell *cell;

	if (IsA(leaf, SubPlan))
		return rehearse_subplan(self, (SubPlan *) leaf);

	/* EXPLAIN finds the fields of a record only by way of stock nodes. */
	if (IsA(leaf, Var) && (var->vartype == RECORDOID ||
						   (var->varattno <= 0 && !self->takes_any_column)))
		return NULL;

	foreach(cell, self->columns)
		if (equal(((Column *) lfirst(cell))->leaf, leaf))
			return ((Column *) lfirst(cell))->value;
	column = palloc(sizeof(Column));
	if (IsA(leaf, Var) && var->varno == OUTER_VAR)
		*column =
			(Column){leaf, hp_column_value(scope->c, getBaseType(var->vartype),
										   0, &(HpColumnSurvey){0}, NULL)};
	else if (IsA(leaf, Aggref))
		*column = (Column){leaf, make_up_aggregate(self, (Aggref *) leaf)};
	else if (IsA(leaf, Var) && is_long_column(self->root, var))
		*column =
			(Column){leaf, hp_lengthen(scope->c, make_up_column(self, leaf))};
	else
		*column = (Column){leaf, make_up_column(self, leaf)};
	self->columns = lappend(self->columns, column);
	return column->value;
}

HpRehearsal *
hp_rehearse(PlannerInfo *root)
{
	HpRehearsal *self = palloc(sizeof(HpRehearsal));

	*self = (HpRehearsal){{hp_compiler_create(NULL), resolve},
						  root,
						  .takes_subplans = true,
						  .takes_any_column = true};
	return self;
}

void
hp_rehearse_all(HpRehearsal *self, List *expressions)
{
	ListCell *cell;

	foreach(cell, expressions)
		hp_compile(&self->scope, IsA(lfirst(cell), RestrictInfo) ?
									 lfirst_node(RestrictInfo, cell)->clause :
									 lfirst(cell));
}

static double
work_of(const HpWord *word)
{
	HpOperator op = word->term.op;

	if (hp_is_leaf(op))
		return 0;
	if (op == HP_OP_LIKE)
		return LIKE_NS;
	if (word->arguments[0]->term.is_text)
		return TEXT_NS;
	return op >= HP_OP_DIVIDE && op <= HP_OP_LEADING_GROUP ? DIVISION_NS :
															 TERM_NS;
}

double
hp_rehearsed_work(const HpRehearsal *self)
{
	double work = list_length(self->columns) * TERM_NS;
	ListCell *cell;

	foreach(cell, self->scope.c->words)
		work += work_of(lfirst(cell));
	return work;
}
