/*
 * key.c
 *		Hash keys of any type, by the type's own function where need be.
 */
#include "postgres.h"

#include "access/hash.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "source/key.h"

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

	target->word = word_kind(function);
	target->collation = collation;
	fmgr_info(function, &target->extended_hash);
}

void
hp_key_set_type(HpKey *key, int column, Oid type, Oid collation,
				const char *what)
{
	Oid base = getBaseType(type);
	bool is_integer = base == INT2OID || base == INT4OID || base == INT8OID;
	Oid function = lookup_type_cache(base, TYPECACHE_HASH_EXTENDED_PROC)
					   ->hash_extended_proc;

	if (!OidIsValid(function))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION),
			 errmsg("cannot hash %s of type %s", what, format_type_be(type)),
			 errdetail("The type has no extended hash function."),
			 errhint("Cast it to a type that PARTITION BY HASH accepts.")));
	if (key->hash == HP_HASH_IDENTITY && !is_integer)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("hash \"identity\" cannot take %s of type %s",
							   what, format_type_be(type)),
						errdetail("It takes smallint, integer or bigint.")));

	hp_key_set_function(key, column, function, collation);

	/* mix64 is defined on the hash of a date, say, and not on its word. */
	if (key->hash == HP_HASH_MIX64 && !is_integer)
		key->columns[column].word = HP_WORD_NONE;
}

HpKeyMethod
hp_key_method(const HpKey *key, int column, Oid type)
{
	const HpKeyColumn *source = &key->columns[column];
	Oid function = source->extended_hash.fn_oid;
	Oid base = getBaseType(type);

	if (source->word != HP_WORD_NONE && key->hash != HP_HASH_POSTGRES)
		return HP_KEY_RAW;
	if (word_kind(function) != HP_WORD_NONE || base == BOOLOID)
		return HP_KEY_INTEGER;
	if (base == BYTEAOID)
		return HP_KEY_TEXT;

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
		uint64 hash = hp_key_call_function(key, column, value);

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
