/*
 * key.c
 *		Hash keys of any type, by the type's own function where need be.
 */
#include "postgres.h"

#include "access/hash.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "source/key.h"
#include "source/row_key.h"

StaticAssertDecl(HP_POSTGRES_SEED == HASH_PARTITION_SEED, "wrong seed");

void
hp_key_check_width(HpHash hash, int ncolumns)
{
	if (hash == HP_HASH_IDENTITY && ncolumns != 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("hash \"identity\" takes one key column, not %d",
							   ncolumns)));
}

HpKey *
hp_key_create(HpHash hash, int ncolumns)
{
	HpKey *key;

	hp_key_check_width(hash, ncolumns);
	key = palloc0(offsetof(HpKey, columns) + ncolumns * sizeof(HpKeyColumn));
	key->hash = hash;
	key->ncolumns = ncolumns;
	return key;
}

/* Recognise the built-in functions that hash a value as one integer. */
static HpWordKind
word_kind(Oid function)
{
	switch (function)
	{
		case F_HASHINT2EXTENDED:
			return HP_WORD_INT16;
		case F_HASHINT4EXTENDED:
		case F_HASHOIDEXTENDED:
		case F_HASHENUMEXTENDED:
			return HP_WORD_INT32;
		case F_HASHINT8EXTENDED:
		case F_TIME_HASH_EXTENDED:
		case F_TIMESTAMP_HASH_EXTENDED:
			return FLOAT8PASSBYVAL ? HP_WORD_INT64 : HP_WORD_NONE;
		default:
			if (HP_IS_DATE_HASH(function))
				return HP_WORD_INT32;
			if (HP_IS_TIMESTAMPTZ_HASH(function) && FLOAT8PASSBYVAL)
				return HP_WORD_INT64;
			return HP_WORD_NONE;
	}
}

void
hp_key_set_function(HpKey *key, int column, Oid function, Oid collation)
{
	HpKeyColumn *target = &key->columns[column];

	*target = (HpKeyColumn){word_kind(function), collation};
	fmgr_info(function, &target->extended_hash);
}

/* These call the default hash functions of the types that a value contains. */
static bool
hashes_contents(Oid function)
{
	return function == F_HASH_ARRAY_EXTENDED ||
		   function == F_HASH_RECORD_EXTENDED ||
		   function == F_HASH_RANGE_EXTENDED ||
		   function == F_HASH_MULTIRANGE_EXTENDED;
}

static Oid
cached_function(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC)
		->hash_extended_proc;
}

/*
 * The type cache is no substitute for the catalog.  It disowns a class whose
 * equality is not the type's usual one, but only if it has looked that up.
 */
static Oid
class_function(Oid base, Oid opclass)
{
	Oid family;
	Oid input;
	Oid function;

	/*
	 * Finding the default class takes a scan, which a built-in type can skip.
	 */
	if (!OidIsValid(opclass) && base < FirstGenbkiObjectId &&
		OidIsValid(cached_function(base)))
		return cached_function(base);

	if (!OidIsValid(opclass))
		opclass = GetDefaultOpClass(base, HASH_AM_OID);
	if (!get_opclass_opfamily_and_input_type(opclass, &family, &input))
		return InvalidOid;
	function = get_opfamily_proc(family, input, input, HASHEXTENDED_PROC);

	/* The cache does know whether the contents can be hashed. */
	return hashes_contents(function) && !OidIsValid(cached_function(base)) ?
			   InvalidOid :
			   function;
}

void
hp_key_set_class(HpKey *key, int column, Oid type, Oid collation, Oid opclass,
				 const char *what)
{
	Oid base = getBaseType(type);
	Oid function = class_function(base, opclass);
	bool is_integer = (base == INT2OID || base == INT4OID || base == INT8OID) &&
					  word_kind(function) != HP_WORD_NONE;

	if (key->hash == HP_HASH_IDENTITY && !is_integer)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("hash \"identity\" cannot take %s of type %s", what,
					format_type_be(type)),
			 errdetail(
				 "It takes smallint, integer or bigint, under the default operator class.")));
	if (!OidIsValid(function))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION),
			 errmsg("cannot hash %s of type %s", what, format_type_be(type)),
			 OidIsValid(opclass) ?
				 errdetail(
					 "The operator class has no extended hash function.") :
				 errdetail("The type has no extended hash function."),
			 errhint("Cast it to a type that PARTITION BY HASH accepts.")));

	hp_key_set_function(key, column, function, collation);

	/* mix64 is defined on the hash of a date, say, and not on its word. */
	if (key->hash == HP_HASH_MIX64 && !is_integer)
		key->columns[column].word = HP_WORD_NONE;
}

void
hp_key_set_type(HpKey *key, int column, Oid type, Oid collation,
				const char *what)
{
	if (type == RECORDOID && key->hash != HP_HASH_IDENTITY)
		key->columns[column].row = hp_row_key_create(key->hash);
	else if (type == UNKNOWNOID)
	{
		hp_key_set_class(key, column, TEXTOID, DEFAULT_COLLATION_OID,
						 InvalidOid, what);
		key->columns[column].is_literal = true;
	}
	else
		hp_key_set_class(key, column, type, collation, InvalidOid, what);
}

static List *
contained_types(Oid base)
{
	TupleDesc columns;
	List *types = NIL;

	if (type_is_range(base))
		return list_make1_oid(get_range_subtype(base));
	if (type_is_multirange(base))
		return list_make1_oid(get_multirange_range(base));
	if (!type_is_rowtype(base))
		return list_make1_oid(get_element_type(base));

	columns = lookup_rowtype_tupdesc(base, -1);
	for (int i = 0; i < columns->natts; i++)
		if (!TupleDescAttr(columns, i)->attisdropped)
			types = lappend_oid(types, TupleDescAttr(columns, i)->atttypid);
	ReleaseTupleDesc(columns);
	return types;
}

static char
parallel_hazard(Oid function, Oid type)
{
	char worst = func_parallel(function);
	ListCell *cell;

	foreach(cell, hashes_contents(function) ?
					  contained_types(getBaseType(type)) :
					  NIL)
	{
		Oid inner = lfirst_oid(cell);

		worst = hp_worse_hazard(worst,
								parallel_hazard(cached_function(inner), inner));
	}
	return worst;
}

char
hp_key_parallel_hazard(const HpKey *key, int column, Oid type)
{
	Assert(key->columns[column].row == NULL);
	return parallel_hazard(key->columns[column].extended_hash.fn_oid, type);
}

HpKeyMethod
hp_key_method(const HpKey *key, int column, Oid type)
{
	const HpKeyColumn *source = &key->columns[column];
	Oid function = source->extended_hash.fn_oid;
	Oid base = getBaseType(type);

	if (source->word != HP_WORD_NONE && key->hash != HP_HASH_POSTGRES)
		return HP_KEY_RAW;
	if (word_kind(function) != HP_WORD_NONE)
		return HP_KEY_INTEGER;
	if ((base == BOOLOID || base == BYTEAOID) &&
		function == cached_function(base))
		return base == BOOLOID ? HP_KEY_INTEGER : HP_KEY_TEXT;

	switch (function)
	{
		case F_HASHFLOAT4EXTENDED:
			return HP_KEY_FLOAT4;
		case F_HASHFLOAT8EXTENDED:
			return FLOAT8PASSBYVAL ? HP_KEY_FLOAT8 : HP_KEY_OTHER;
		case F_UUID_HASH_EXTENDED:
			return HP_KEY_FIXED;
		case F_HASH_NUMERIC_EXTENDED:
			return HP_KEY_NUMERIC;
		case F_HASHTEXTEXTENDED:
		case F_HASHBPCHAREXTENDED:
			if (!OidIsValid(source->collation) ||
				!get_collation_isdeterministic(source->collation))
				return HP_KEY_OTHER;
			return function == F_HASHTEXTEXTENDED ? HP_KEY_TEXT :
													HP_KEY_PADDED_TEXT;
		default:
			return HP_KEY_OTHER;
	}
}

static inline int64
word_of(HpWordKind kind, Datum value)
{
	if (kind == HP_WORD_INT16)
		return DatumGetInt16(value);
	if (kind == HP_WORD_INT32)
		return DatumGetInt32(value);
	return DatumGetInt64(value);
}

uint64
hp_key_call_function(HpKey *key, int column, Datum value)
{
	HpKeyColumn *source = &key->columns[column];

	return DatumGetUInt64(
		FunctionCall2Coll(&source->extended_hash, source->collation, value,
						  UInt64GetDatum(hp_hash_seed(key->hash))));
}

uint64
hp_key_combine(HpKey *key, int column, uint64 row_hash, Datum value)
{
	HpKeyColumn *source = &key->columns[column];
	int64 word;

	if (source->word == HP_WORD_NONE)
	{
		uint64 hash;

		if (source->row != NULL)
			return hp_row_key_combine(source->row, row_hash, value);
		if (source->is_literal)
			value = CStringGetTextDatum(DatumGetCString(value));
		hash = hp_key_call_function(key, column, value);
		return key->hash == HP_HASH_MIX64 ? hp_mix64_combine(row_hash, hash) :
											hp_postgres_combine(row_hash, hash);
	}

	word = word_of(source->word, value);
	if (key->hash == HP_HASH_POSTGRES)
		return hp_postgres_combine(
			row_hash, hp_postgres_word_hash(hp_postgres_fold(word)));
	if (key->hash == HP_HASH_MIX64)
		return hp_mix64_combine(row_hash, word);
	return word;
}

void
hp_key_combine_many(HpKey *key, int column, uint64 *row_hashes,
					const Datum *values, const bool *nulls, uint32 count)
{
	HpWordKind word = key->columns[column].word;

	if (column == 0)
	{
		uint64 start = key->start;

		for (uint32 i = 0; i < count; i++)
			row_hashes[i] = start;
	}

	/* The usual key of a join is worth a loop without calls. */
	if (key->hash == HP_HASH_MIX64 && word != HP_WORD_NONE && nulls == NULL)
	{
		for (uint32 i = 0; i < count; i++)
			row_hashes[i] =
				hp_mix64_combine(row_hashes[i], word_of(word, values[i]));
		return;
	}

	for (uint32 i = 0; i < count; i++)
		if (nulls == NULL || !nulls[i])
			row_hashes[i] =
				hp_key_combine(key, column, row_hashes[i], values[i]);
}
