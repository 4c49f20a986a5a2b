/*
 * common_rows.c
 *		Convert arrays of anonymous rows to one row type, to be joined.
 *
 * This does for each column what the parser does for anycompatiblearray
 * arguments.  The parser cannot, as only the rows themselves know their types.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "source/row_shape.h"
#include "sql/common_rows.h"

#define CONSTRUCT "hashpart_join"

static void
collect_shapes(HpRowShapes *shapes, ArrayType *array)
{
	ArrayIterator rows = array_create_iterator(array, 0, NULL);
	Datum row;
	bool isnull;

	while (array_iterate(rows, &row, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull)
			hp_read_row(shapes, row);
	}
	array_free_iterator(rows);
}

static int
common_width(List *shapes)
{
	int width = shapes ? ((HpRowShape *) linitial(shapes))->ncolumns : 0;
	ListCell *cell;

	foreach(cell, shapes)
		if (((HpRowShape *) lfirst(cell))->ncolumns != width)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("cannot join keys of %d and of %d columns", width,
						   ((HpRowShape *) lfirst(cell))->ncolumns));
	return width;
}

/* Stands for a column's value in an expression. */
static Node *
placeholder(const HpRowShape *shape, int column)
{
	CaseTestExpr *value = makeNode(CaseTestExpr);

	value->typeId = shape->columns[column]->atttypid;
	value->typeMod = -1;
	value->collation = shape->columns[column]->attcollation;
	return (Node *) value;
}

static TupleDesc
common_type(List *shapes)
{
	TupleDesc row = CreateTemplateTupleDesc(common_width(shapes));

	for (int i = 0; i < row->natts; i++)
	{
		AttrNumber number = (AttrNumber) (i + 1);
		List *values = NIL;
		Oid collation;
		ListCell *cell;

		foreach(cell, shapes)
			values = lappend(values, placeholder(lfirst(cell), i));
		TupleDescInitEntry(row, number, NULL,
						   select_common_type(NULL, values, CONSTRUCT, NULL),
						   -1, 0);
		collation = select_common_collation(NULL, values, false);
		if (OidIsValid(collation))
			TupleDescInitEntryCollation(row, number, collation);
	}
	return BlessTupleDesc(row);
}

/* The parser converts an unknown only if it is a constant. */
static Node *
read_literal_as(Node *literal, Form_pg_attribute column)
{
	CoerceViaIO *conversion = makeNode(CoerceViaIO);

	conversion->arg = (Expr *) literal;
	conversion->resulttype = column->atttypid;
	conversion->resultcollid = column->attcollation;
	conversion->location = -1;
	return (Node *) conversion;
}

static ExprState *
prepare_conversion(Node *value, Form_pg_attribute column)
{
	Node *conversion =
		exprType(value) == UNKNOWNOID ?
			read_literal_as(value, column) :
			coerce_to_common_type(NULL, value, column->atttypid, CONSTRUCT);

	if (contain_mutable_functions(conversion))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot convert key column %d from %s to %s",
					   column->attnum, format_type_be(exprType(value)),
					   format_type_be(column->atttypid)),
				errdetail("The conversion is not immutable."),
				errhint("Cast the column to one type on both sides."));
	return ExecInitExpr(expression_planner((Expr *) conversion), NULL);
}

/* Not until a row needs them: the NULL in ROW(1, NULL) is never converted. */
static ExprState **
conversions_of(HpRowShapes *shapes, HpRowShape *shape, TupleDesc type)
{
	if (shape->extra == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(shapes->context);
		ExprState **conversions = palloc(type->natts * sizeof(ExprState *));

		for (int i = 0; i < type->natts; i++)
			conversions[i] = prepare_conversion(placeholder(shape, i),
												TupleDescAttr(type, i));
		shape->extra = conversions;
		MemoryContextSwitchTo(caller);
	}
	return shape->extra;
}

/* Returns whether the row is whole, and so has been converted. */
static bool
convert_row(HpRowShapes *shapes, Datum *row, TupleDesc type,
			ExprContext *context)
{
	HpRowShape *shape = hp_read_row(shapes, *row);
	ExprState **conversions;

	if (memchr(shape->nulls, true, shape->ncolumns) != NULL)
		return false;

	conversions = conversions_of(shapes, shape, type);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		context->caseValue_datum = shape->values[i];
		context->caseValue_isNull = false;
		shape->values[i] =
			ExecEvalExpr(conversions[i], context, &shape->nulls[i]);
		if (shape->nulls[i])
			return false;
	}
	*row =
		HeapTupleGetDatum(heap_form_tuple(type, shape->values, shape->nulls));
	return true;
}

static ArrayType *
convert_rows(HpRowShapes *shapes, ArrayType *array, TupleDesc type)
{
	ArrayBuildState *result =
		initArrayResult(RECORDOID, CurrentMemoryContext, true);
	ArrayIterator rows = array_create_iterator(array, 0, NULL);
	ExprContext *context = CreateStandaloneExprContext();
	MemoryContext caller =
		MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	Datum row;
	bool isnull;

	while (array_iterate(rows, &row, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		isnull = isnull || !convert_row(shapes, &row, type, context);
		accumArrayResult(result, row, isnull, RECORDOID, caller);
		ResetExprContext(context);
	}
	MemoryContextSwitchTo(caller);
	FreeExprContext(context, true);
	array_free_iterator(rows);
	return DatumGetArrayTypeP(makeArrayResult(result, caller));
}

TupleDesc
hp_make_rows_common(ArrayType **arrays, int count)
{
	HpRowShapes shapes = {CurrentMemoryContext};
	TupleDesc type;

	for (int i = 0; i < count; i++)
		collect_shapes(&shapes, arrays[i]);
	type = common_type(shapes.seen);
	for (int i = 0; i < count; i++)
		arrays[i] = convert_rows(&shapes, arrays[i], type);
	return type;
}
