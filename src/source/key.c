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

#define MIX64_SEED 1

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

static inline int64
word_of(HpWordKind kind, Datum value)
{
	if (kind == HP_WORD_INT16)
		return DatumGetInt16(value);
	if (kind == HP_WORD_INT32)
		return DatumGetInt32(value);
	return DatumGetInt64(value);
}

static uint64
call_hash_function(HpKeyColumn *column, Datum value, uint64 seed)
{
	return DatumGetUInt64(FunctionCall2Coll(&column->extended_hash,
											column->collation, value,
											UInt64GetDatum(seed)));
}

uint64
hp_key_combine(HpKey *key, int column, uint64 row_hash, Datum value)
{
	HpKeyColumn *source = &key->columns[column];
	int64 word;

	if (source->word == HP_WORD_NONE)
	{
		if (key->hash == HP_HASH_MIX64)
			return hp_mix64_combine(
				row_hash, call_hash_function(source, value, MIX64_SEED));
		return hp_postgres_combine(
			row_hash, call_hash_function(source, value, HASH_PARTITION_SEED));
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
