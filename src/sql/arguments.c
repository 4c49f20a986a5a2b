/*
 * arguments.c
 *		Read and check the arguments that the SQL functions share.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "sql/arguments.h"

static const char *const hash_names[] = {
	[HP_HASH_POSTGRES] = "postgres",
	[HP_HASH_MIX64] = "mix64",
	[HP_HASH_IDENTITY] = "identity",
};

Datum
hp_arg_not_null(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("argument \"%s\" must not be null", name)));
	return PG_GETARG_DATUM(number);
}

Oid
hp_arg_type(FunctionCallInfo fcinfo, int number)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, number);

	if (!OidIsValid(type))
		ereport(ERROR, (errcode(ERRCODE_INDETERMINATE_DATATYPE),
						errmsg("could not determine the type of argument %d",
							   number + 1)));
	return type;
}

Oid
hp_arg_collation(FunctionCallInfo fcinfo, int number)
{
	Node *call = fcinfo->flinfo->fn_expr;

	if (call == NULL || !IsA(call, FuncExpr))
		return PG_GET_COLLATION();
	return exprCollation(list_nth(((FuncExpr *) call)->args, number));
}

ArrayType *
hp_arg_array(FunctionCallInfo fcinfo, int number, const char *name)
{
	ArrayType *array;

	if (PG_ARGISNULL(number))
		return construct_empty_array(
			get_base_element_type(hp_arg_type(fcinfo, number)));

	array = PG_GETARG_ARRAYTYPE_P(number);
	if (ARR_NDIM(array) > 1)
		ereport(
			ERROR,
			(errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
			 errmsg("argument \"%s\" must be a one-dimensional array", name),
			 errdetail("It has %d dimensions.", ARR_NDIM(array))));
	return array;
}

uint32
hp_check_partitions(int64 partitions)
{
	if (partitions < 1 || partitions > HP_MAX_PARTITIONS)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("partitions must be between 1 and %d, not %lld",
							   HP_MAX_PARTITIONS, (long long) partitions)));
	return (uint32) partitions;
}

uint32
hp_arg_partitions(FunctionCallInfo fcinfo, int number)
{
	return hp_check_partitions(
		DatumGetInt64(hp_arg_not_null(fcinfo, number, "partitions")));
}

HpHash
hp_arg_hash(FunctionCallInfo fcinfo, int number)
{
	text *name = DatumGetTextPP(hp_arg_not_null(fcinfo, number, "hash"));
	Size length = VARSIZE_ANY_EXHDR(name);

	for (int hash = 0; hash < lengthof(hash_names); hash++)
		if (strlen(hash_names[hash]) == length &&
			memcmp(hash_names[hash], VARDATA_ANY(name), length) == 0)
			return (HpHash) hash;

	ereport(
		ERROR,
		(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		 errmsg("unknown hash \"%s\"", text_to_cstring(name)),
		 errhint("The hashes are \"postgres\", \"mix64\" and \"identity\".")));
}

HpSourceArgument *
hp_arg_source(FunctionCallInfo fcinfo, int number)
{
	Datum source = hp_arg_not_null(fcinfo, number, "source");

	if (getBaseType(hp_arg_type(fcinfo, number)) == REGCLASSOID)
		return hp_source_from_relation(DatumGetObjectId(source));
	return hp_source_from_text(TextDatumGetCString(source));
}

/* NIL unless the text is a list of names. */
static List *
split_names(const char *list)
{
	bool has_call = strchr(list, '(') != NULL && strchr(list, '"') == NULL;
	List *names;

	return !has_call && SplitIdentifierString(pstrdup(list), ',', &names) ?
			   names :
			   NIL;
}

List *
hp_arg_columns(FunctionCallInfo fcinfo, int number)
{
	char *list =
		TextDatumGetCString(hp_arg_not_null(fcinfo, number, "columns"));
	List *names = split_names(list);

	if (names == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME),
			errmsg("columns \"%s\" is not a list of column names", list),
			errhint(
				"Separate names with commas, or pass NULL for all columns."));
	return names;
}

static List *
key_columns(FunctionCallInfo fcinfo, int number)
{
	char *key = TextDatumGetCString(hp_arg_not_null(fcinfo, number, "key"));
	List *names = split_names(key);

	if (names == NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_NAME),
			 errmsg("key \"%s\" is not a list of column names", key),
			 errhint(
				 "To partition on an expression, give it a name in a SELECT source.")));
	if (list_length(names) > PARTITION_MAX_KEYS)
		ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg("key must not have more than %d columns",
							   PARTITION_MAX_KEYS)));
	return names;
}

HpScan *
hp_arg_scan(FunctionCallInfo fcinfo, List *values)
{
	HpSourceArgument *source = hp_arg_source(fcinfo, 0);
	List *key = key_columns(fcinfo, 1);
	HpHash hash = hp_arg_hash(fcinfo, 3);

	return hp_scan_open(hp_call_begin(), source, key, values, hash);
}
