/*
 * arguments.c
 *		Read and check the arguments that the SQL functions share.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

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

void
hp_arg_refuse_vector(FunctionCallInfo fcinfo, int number, const char *name)
{
	Oid type = hp_arg_type(fcinfo, number);
	Oid array = get_array_type(get_base_element_type(type));

	if (getBaseType(type) != array)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot return %s as type %s", name, format_type_be(type)),
			errhint("Cast the argument to %s.", format_type_be(array)));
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

/* Part of a text argument. */
typedef struct Span
{
	const char *start;
	const char *end;
} Span;

static Span
trim(const char *start, const char *end)
{
	while (start < end && scanner_isspace(*start))
		start++;
	while (start < end && scanner_isspace(end[-1]))
		end--;
	return (Span){start, end};
}

static bool
is_word(Span span, const char *word)
{
	Size length = span.end - span.start;

	return strlen(word) == length &&
		   pg_strncasecmp(span.start, word, length) == 0;
}

/* The N of 'mix64:N', or a negative number if that is not what it is. */
static int64
read_level(Span digits)
{
	int64 level = digits.start < digits.end ? 0 : -1;

	for (const char *c = digits.start; c < digits.end; c++)
		if (*c < '0' || *c > '9' || pg_mul_s64_overflow(level, 10, &level) ||
			pg_add_s64_overflow(level, *c - '0', &level))
			return -1;
	return level;
}

/* This may run for each row of hashpart_id_using(), and copies nothing. */
HpNamedHash
hp_arg_hash(FunctionCallInfo fcinfo, int number)
{
	text *name = DatumGetTextPP(hp_arg_not_null(fcinfo, number, "hash"));
	const char *start = VARDATA_ANY(name);
	const char *end = start + VARSIZE_ANY_EXHDR(name);
	const char *colon = memchr(start, ':', end - start);
	Span kind = trim(start, colon ? colon : end);

	if (colon == NULL)
	{
		for (int hash = 0; hash < lengthof(hash_names); hash++)
			if (is_word(kind, hash_names[hash]))
				return (HpNamedHash){hash};
	}
	else if (is_word(kind, hash_names[HP_HASH_MIX64]))
	{
		int64 level = read_level(trim(colon + 1, end));

		if (level >= 0)
			return (HpNamedHash){HP_HASH_MIX64, hp_mix64_start(level)};
	}

	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("unknown hash \"%s\"", text_to_cstring(name)),
		errhint(
			"The hashes are \"postgres\", \"identity\", \"mix64\", and \"mix64:N\" for N from 0 to 2^63 - 1."));
}

HpSourceArgument *
hp_arg_source(FunctionCallInfo fcinfo, int number)
{
	Datum source = hp_arg_not_null(fcinfo, number, "source");

	if (getBaseType(hp_arg_type(fcinfo, number)) == REGCLASSOID)
		return hp_source_from_relation(DatumGetObjectId(source));
	return hp_source_from_text(TextDatumGetCString(source));
}

HpKeyArgument *
hp_arg_key(FunctionCallInfo fcinfo, int number, const HpSourceArgument *source)
{
	return hp_key_from_text(
		source, TextDatumGetCString(hp_arg_not_null(fcinfo, number, "key")));
}

List *
hp_arg_columns(FunctionCallInfo fcinfo, int number)
{
	Datum relation = hp_arg_not_null(fcinfo, number - 1, "relation");

	return hp_columns_from_text(
		hp_source_from_relation(DatumGetObjectId(relation)),
		TextDatumGetCString(hp_arg_not_null(fcinfo, number, "columns")));
}

HpScan *
hp_arg_scan(FunctionCallInfo fcinfo, List *values)
{
	HpSourceArgument *source = hp_arg_source(fcinfo, 0);
	HpNamedHash hash = hp_arg_hash(fcinfo, 3);
	HpCall *call = hp_call_begin();

	return hp_scan_open(call, source, hp_arg_key(fcinfo, 1, source), values,
						hash);
}
