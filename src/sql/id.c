/*
 * id.c
 *		hashpart_id() and hashpart_id_using(): the partition of one key.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "sql/arguments.h"
#include "sql/variadic.h"
#include "source/key.h"

/* What a call site keeps from row to row. */
typedef struct CallSite
{
	HpVariadic *arguments;
	HpKey *keys[HP_HASH_IDENTITY + 1]; /* for each hash, once it is used */
	HpModulus modulus;
} CallSite;

static HpKey *
make_key(FunctionCallInfo fcinfo, const HpVariadic *arguments, HpHash hash)
{
	HpKey *key = hp_key_create(hash, arguments->ntypes);

	for (int i = 0; i < arguments->ntypes; i++)
	{
		Oid type = arguments->types[i];
		Oid collation = arguments->collations[i];

		/* An untyped literal is text, but a bare NULL suits every hash. */
		if (type == UNKNOWNOID)
		{
			type = PG_ARGISNULL(arguments->first + i) ? INT4OID : TEXTOID;
			collation = DEFAULT_COLLATION_OID;
		}
		hp_key_set_type(key, i, type, collation,
						psprintf("key column %d", i + 1));
	}
	return key;
}

static CallSite *
prepare_call_site(FunctionCallInfo fcinfo, HpHash hash, int first_key)
{
	CallSite *site = fcinfo->flinfo->fn_extra;
	MemoryContext caller;

	if (likely(site != NULL && site->keys[hash] != NULL))
		return site;

	caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	if (site == NULL)
	{
		site = palloc0(sizeof(CallSite));
		site->arguments = hp_variadic_create(fcinfo, first_key);
		fcinfo->flinfo->fn_extra = site;
	}
	site->keys[hash] = make_key(fcinfo, site->arguments, hash);
	MemoryContextSwitchTo(caller);
	return site;
}

static uint64
hash_arguments(HpKey *key, const HpVariadic *arguments)
{
	uint64 row_hash = 0;

	hp_key_check_width(key->hash, arguments->count);
	for (int i = 0; i < arguments->count; i++)
	{
		int column = hp_variadic_type_index(arguments, i);
		Datum value = arguments->values[i];

		if (arguments->nulls[i])
			continue;
		if (arguments->types[column] == UNKNOWNOID)
			value = CStringGetTextDatum(DatumGetCString(value));
		row_hash = hp_key_combine(key, column, row_hash, value);
	}
	return row_hash;
}

/* The number of partitions is the argument before the key. */
static int32
partition_of_arguments(FunctionCallInfo fcinfo, HpHash hash, int first_key)
{
	uint32 partitions = hp_arg_partitions(fcinfo, first_key - 1);
	CallSite *site = prepare_call_site(fcinfo, hash, first_key);
	HpKey *key = site->keys[hash];

	if (site->modulus.partitions != partitions)
		site->modulus = hp_modulus(partitions);
	hp_variadic_read(site->arguments, fcinfo);
	return (int32) hp_partition_of(hp_key_remainder_kind(key),
								   (int64) hash_arguments(key, site->arguments),
								   site->modulus);
}

PG_FUNCTION_INFO_V1(hashpart_id);
Datum
hashpart_id(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(partition_of_arguments(fcinfo, HP_HASH_POSTGRES, 1));
}

PG_FUNCTION_INFO_V1(hashpart_id_using);
Datum
hashpart_id_using(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(partition_of_arguments(fcinfo, hp_arg_hash(fcinfo, 0), 2));
}
