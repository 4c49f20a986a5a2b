/*
 * comparison.c
 *		Compare a column with a constant, in all rows of a page.
 */
#include "postgres.h"

#include "access/transam.h"
#include "fmgr.h"
#include "utils/lsyscache.h"

#include "relabel.h"
#include "source/comparison.h"

struct HpComparison
{
	FmgrInfo function;
	FunctionCallInfo call; /* with the constant in place */
	int argument;		   /* the column's */
	int field;
};

bool
hp_split_comparison(Node *condition, Var **column, Expr **other)
{
	const OpExpr *op = (OpExpr *) condition;
	int argument;

	if (!IsA(condition, OpExpr) || list_length(op->args) != 2 ||
		op->opfuncid >= FirstGenbkiObjectId)
		return false;
	argument = !IsA(hp_without_relabels(linitial(op->args)), Var);
	*column = (Var *) hp_without_relabels(list_nth(op->args, argument));
	*other = list_nth(op->args, 1 - argument);
	return IsA(*column, Var) && get_func_leakproof(op->opfuncid) &&
		   func_strict(op->opfuncid);
}

HpComparison *
hp_comparison_create(Node *condition, const AttrNumber *attnums)
{
	const OpExpr *op = (OpExpr *) condition;
	HpComparison *self;
	Var *column;
	Expr *other;

	if (!hp_split_comparison(condition, &column, &other) ||
		!IsA(other, Const) || ((Const *) other)->constisnull)
		return NULL;

	self = palloc0(sizeof(HpComparison));
	fmgr_info(op->opfuncid, &self->function);
	fmgr_info_set_expr(condition, &self->function);
	self->call = palloc0(SizeForFunctionCallInfo(2));
	InitFunctionCallInfoData(*self->call, &self->function, 2, op->inputcollid,
							 NULL, NULL);
	self->argument = linitial(op->args) == other;
	self->call->args[1 - self->argument].value = ((Const *) other)->constvalue;
	if (attnums == NULL)
		self->field = column->varattno - 1;
	while (attnums != NULL && attnums[self->field] != column->varattno)
		self->field++;
	return self;
}

static int
keep_rows(const HpComparison *self, HpField field, int count, uint16 *rows)
{
	FunctionCallInfo call = self->call;
	Datum *argument = &call->args[self->argument].value;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		uint16 row = rows[i];
		bool holds;

		if (field.nulls != NULL && field.nulls[row])
			continue;
		*argument = field.values[row];
		call->isnull = false;
		holds = DatumGetBool(FunctionCallInvoke(call));
		rows[kept] = row;
		kept += holds & !call->isnull;
	}
	return kept;
}

int
hp_compare_rows(List *comparisons, const HpField *fields, int count,
				uint16 *rows)
{
	ListCell *cell;

	for (int row = 0; row < count; row++)
		rows[row] = (uint16) row;
	foreach(cell, comparisons)
	{
		const HpComparison *self = lfirst(cell);

		count = keep_rows(self, fields[self->field], count, rows);
	}
	return count;
}
