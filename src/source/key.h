/*
 * key.h
 *		Hash keys of any type, by the type's own function where need be.
 */
#ifndef HASHPART_KEY_H
#define HASHPART_KEY_H

#include "catalog/pg_proc.h"
#include "fmgr.h"

#include "lib/pipeline.h"

/* How a column's value becomes the integer that its hash function hashes. */
typedef enum HpWordKind
{
	HP_WORD_NONE, /* it does not: call the function */
	HP_WORD_INT16,
	HP_WORD_INT32,
	HP_WORD_INT64
} HpWordKind;

typedef struct HpKeyColumn
{
	HpWordKind word;
	Oid collation;
	FmgrInfo extended_hash;
	bool is_literal;	  /* its values are C strings, to be hashed as text */
	struct HpRowKey *row; /* set instead of the above for anonymous rows */
} HpKeyColumn;

typedef struct HpKey
{
	HpHash hash;
	uint64 start; /* of a row hash; the engines know only 0 */
	int ncolumns;
	HpKeyColumn columns[FLEXIBLE_ARRAY_MEMBER];
} HpKey;

/* A hash as the SQL functions name it. */
typedef struct HpNamedHash
{
	HpHash kind;
	uint64 start;
} HpNamedHash;

/* The start of 'mix64:N'. */
static inline uint64
hp_mix64_start(uint64 level)
{
	return hp_mix64(level);
}

/* Raise an error unless the hash takes keys of this many columns. */
extern void hp_key_check_width(HpHash hash, int ncolumns);

/*
 * The caller sets every column, with one of the next three functions, and may
 * set "start".
 */
extern HpKey *hp_key_create(HpHash hash, int ncolumns);

/*
 * Hash a column as PARTITION BY HASH would under an operator class, or under
 * the type's default for InvalidOid.  "what" names it in the error for a type
 * that cannot be hashed, as in: column "x".
 */
extern void hp_key_set_class(HpKey *key, int column, Oid type, Oid collation,
							 Oid opclass, const char *what);

/*
 * The same under the default class, except that an untyped literal is text and
 * an anonymous row is its columns.
 */
extern void hp_key_set_type(HpKey *key, int column, Oid type, Oid collation,
							const char *what);

/*
 * Hash a column consistently with an operator family's extended hash function.
 * Integer-like values are taken as words.  For HP_HASH_MIX64 that makes the
 * hash of a one-column key exact: equal hashes mean equal keys.
 */
extern void hp_key_set_function(HpKey *key, int column, Oid function,
								Oid collation);

/* How a pipeline hashes a column that hp_key_set_class() gave this type. */
extern HpKeyMethod hp_key_method(const HpKey *key, int column, Oid type);

/* The worst PROPARALLEL label among the functions that hash such a column. */
extern char hp_key_parallel_hazard(const HpKey *key, int column, Oid type);

static inline char
hp_worse_hazard(char one, char other)
{
	if (one == PROPARALLEL_SAFE || other == PROPARALLEL_UNSAFE)
		return other;
	return one;
}

/* What the column's own hash function gives for a value that is not NULL. */
extern uint64 hp_key_call_function(HpKey *key, int column, Datum value);

/* Add a value that is not NULL to a row hash, which begins as key->start. */
extern uint64 hp_key_combine(HpKey *key, int column, uint64 row_hash,
							 Datum value);

/*
 * hp_key_combine() for several rows, whose hashes column 0 begins.  "nulls" may
 * be NULL.  Hash functions may leak into the current context.
 */
extern void hp_key_combine_many(HpKey *key, int column, uint64 *row_hashes,
								const Datum *values, const bool *nulls,
								uint32 count);

/* The engine's hash for keys that are row hashes. */
static inline HpHash
hp_key_remainder_kind(const HpKey *key)
{
	return key->hash == HP_HASH_IDENTITY ? HP_HASH_IDENTITY :
										   HP_HASH_PRECOMPUTED;
}

#endif /* HASHPART_KEY_H */
