/*
 * estimates.c
 *		Planner support functions: how many rows each function returns.
 *
 * They take no lock and raise no error.  An argument that is not known yet, or
 * is wrong, leaves the estimate to the function's ROWS.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "join/function.h"
#include "sql/column_list.h"
#include "sql/scan.h"

#define UNKNOWN (-1.0)

typedef struct Call
{
	PlannerInfo *root; /* may be NULL */
	FuncExpr *expression;
} Call;

/* What the catalog says of a relation and all under it. */
typedef struct Family
{
	double leaves;
	double rows; /* UNKNOWN if no leaf has been vacuumed or analyzed */
	int columns;
} Family;

static Datum
answer(FunctionCallInfo fcinfo, double (*estimate)(Call call))
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || !is_funcclause(request->node))
		PG_RETURN_POINTER(NULL);
	request->rows = estimate((Call){request->root, (FuncExpr *) request->node});
	PG_RETURN_POINTER(request->rows >= 0 ? request : NULL);
}

/* NULL if the argument is NULL or not known. */
static const Const *
known_argument(Call call, int number)
{
	Node *argument = list_nth(call.expression->args, number);

	if (call.root != NULL)
		argument = estimate_expression_value(call.root, argument);
	return IsA(argument, Const) && !((Const *) argument)->constisnull ?
			   (Const *) argument :
			   NULL;
}

static double
partitions_argument(Call call, int number)
{
	const Const *argument = known_argument(call, number);

	if (argument == NULL)
		return UNKNOWN;
	return argument->constlen == sizeof(int32) ?
			   DatumGetInt32(argument->constvalue) :
			   (double) DatumGetInt64(argument->constvalue);
}

static double
array_argument(Call call, int number)
{
	const Const *argument = known_argument(call, number);
	Node *expression = list_nth(call.expression->args, number);
	ArrayType *array;

	if (argument == NULL)
		return IsA(expression, ArrayExpr) ?
				   list_length(((ArrayExpr *) expression)->elements) :
				   UNKNOWN;
	array = DatumGetArrayTypeP(argument->constvalue);
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

/* InvalidOid for a query, and for whatever names no relation. */
static Oid
relation_argument(Call call, int number)
{
	const Const *argument = known_argument(call, number);
	List *names;

	if (argument == NULL)
		return InvalidOid;
	if (getBaseType(argument->consttype) == REGCLASSOID)
		return DatumGetObjectId(argument->constvalue);

	if (!SplitIdentifierString(TextDatumGetCString(argument->constvalue), '.',
							   &names) ||
		names == NIL || list_length(names) > 2)
		return InvalidOid;
	if (list_length(names) == 1)
		return RelnameGetRelid(linitial(names));
	return get_relname_relid(lsecond(names),
							 get_namespace_oid(linitial(names), true));
}

static Family
describe_family(Oid relid)
{
	Family family = {UNKNOWN, UNKNOWN, 0};
	ListCell *cell;

	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
		return family;

	family.leaves = 0;
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		HeapTuple tuple =
			SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_class table;

		if (!HeapTupleIsValid(tuple))
			continue;
		table = (Form_pg_class) GETSTRUCT(tuple);
		if (table->relkind != RELKIND_PARTITIONED_TABLE)
		{
			family.leaves++;
			family.columns = table->relnatts;
			if (table->reltuples >= 0)
				family.rows = Max(family.rows, 0) + table->reltuples;
		}
		ReleaseSysCache(tuple);
	}
	return family;
}

/* Of one element of each array in the call's column definition list. */
static double
column_list_width(Call call)
{
	double width = 0;
	ListCell *cell;

	foreach(cell, call.root ? call.root->parse->rtable : NIL)
	{
		const RangeTblEntry *entry = lfirst(cell);
		const RangeTblFunction *function =
			entry->rtekind == RTE_FUNCTION ? linitial(entry->functions) : NULL;

		if (function == NULL || function->funcexpr != (Node *) call.expression)
			continue;
		for (int i = HP_FIRST_ARRAY; i < list_length(function->funccoltypes);
			 i++)
			width += get_typavgwidth(
				get_element_type(list_nth_oid(function->funccoltypes, i)),
				list_nth_int(function->funccoltypmods, i));
	}
	return width;
}

static double
row_for_each_partition(Call call)
{
	return partitions_argument(call, 1);
}

static double
offsets_rows(Call call)
{
	return partitions_argument(call, 2);
}

static double
skew_rows(Call call)
{
	return array_argument(call, 2);
}

/* A row for each partition that is not empty, and more for a large one. */
static double
scan_rows(Call call)
{
	double partitions = partitions_argument(call, 2);
	double rows = describe_family(relation_argument(call, 0)).rows;
	double filled;

	if (partitions < 1 || rows < 1)
		return partitions;
	filled = partitions * (1 - pow(1 - 1 / partitions, rows));
	return filled * Max(1, ceil(rows / filled * column_list_width(call) /
								HP_SCAN_ROW_BYTES));
}

static double
leaf_rows(Call call)
{
	return describe_family(relation_argument(call, 0)).leaves;
}

static double
cache_rows(Call call)
{
	Family family = describe_family(relation_argument(call, 0));
	const Const *columns = known_argument(call, 1);
	List *names;

	if (columns != NULL &&
		SplitIdentifierString(TextDatumGetCString(columns->constvalue), ',',
							  &names))
		family.columns = list_length(names);
	return family.leaves * Max(family.columns, 1);
}

/* As for a join on a foreign key, where each of the many has one match. */
static double
join_rows(Call call)
{
	double left = array_argument(call, 0);
	double right = array_argument(call, 1);

	if (left < 0 || right < 0)
		return UNKNOWN;
	return ceil(Max(left, right) / hp_pairs_in_a_batch((int) Max(left, right)));
}

#define SUPPORT_FUNCTION(name, estimate)                                       \
	PG_FUNCTION_INFO_V1(name);                                                 \
	Datum name(PG_FUNCTION_ARGS)                                               \
	{                                                                          \
		return answer(fcinfo, estimate);                                       \
	}                                                                          \
	extern int no_such_variable

SUPPORT_FUNCTION(hashpart_support, row_for_each_partition);
SUPPORT_FUNCTION(hashpart_offsets_support, offsets_rows);
SUPPORT_FUNCTION(hashpart_skew_support, skew_rows);
SUPPORT_FUNCTION(hashpart_scan_support, scan_rows);
SUPPORT_FUNCTION(hashpart_load_support, leaf_rows);
SUPPORT_FUNCTION(hashpart_cache_support, cache_rows);
SUPPORT_FUNCTION(hashpart_join_support, join_rows);
