/*
 * id.c
 *		hashpart_id(), hashpart_id_using() and hashpart_hash(), of one key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/primnodes.h"

#include "sql/arguments.h"
#include "sql/variadic.h"
#include "source/key.h"

/* What a call site keeps from row to row. */
typedef struct CallSite
{
	HpVariadic *arguments;
	HpKey *keys[HP_HASH_IDENTITY + 1]; /* for each hash, once it is used */
	HpModulus modulus;
	bool hash_is_known;
	HpNamedHash hash;
} CallSite;

static HpKey *
make_key(FunctionCallInfo fcinfo, const HpVariadic *arguments, HpHash hash)
{
	HpKey *key = hp_key_create(hash, arguments->ntypes);

	for (int i = 0; i < arguments->ntypes; i++)
	{
		Oid type = arguments->types[i];

		/* A bare NULL suits every hash. */
		if (type == UNKNOWNOID && hash == HP_HASH_IDENTITY &&
			PG_ARGISNULL(arguments->first + i))
			type = INT4OID;
		hp_key_set_type(key, i, type, arguments->collations[i],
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

/* The first argument.  A constant is read once, but a parameter may change. */
static HpNamedHash
hash_argument(FunctionCallInfo fcinfo, int first_key)
{
	CallSite *site = fcinfo->flinfo->fn_extra;
	const FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;
	HpNamedHash hash;

	if (likely(site != NULL && site->hash_is_known))
		return site->hash;

	hash = hp_arg_hash(fcinfo, 0);
	site = prepare_call_site(fcinfo, hash.kind, first_key);
	site->hash = hash;
	site->hash_is_known =
		IsA(call, FuncExpr) && IsA(linitial(call->args), Const);
	return hash;
}

static uint64
hash_arguments(FunctionCallInfo fcinfo, CallSite *site, HpNamedHash hash)
{
	HpVariadic *arguments = site->arguments;
	uint64 row_hash = hash.start;

	hp_variadic_read(arguments, fcinfo);
	hp_key_check_width(hash.kind, arguments->count);
	for (int i = 0; i < arguments->count; i++)
		if (!arguments->nulls[i])
			row_hash = hp_key_combine(site->keys[hash.kind],
									  hp_variadic_type_index(arguments, i),
									  row_hash, arguments->values[i]);
	return row_hash;
}

/* The number of partitions is the argument before the key. */
static int32
partition_of_arguments(FunctionCallInfo fcinfo, HpNamedHash hash, int first_key)
{
	uint32 partitions = hp_arg_partitions(fcinfo, first_key - 1);
	CallSite *site = prepare_call_site(fcinfo, hash.kind, first_key);

	if (site->modulus.partitions != partitions)
		site->modulus = hp_modulus(partitions);
	return (int32) hp_partition_of(hp_key_remainder_kind(site->keys[hash.kind]),
								   (int64) hash_arguments(fcinfo, site, hash),
								   site->modulus);
}

PG_FUNCTION_INFO_V1(hashpart_id);
Datum
hashpart_id(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(
		partition_of_arguments(fcinfo, (HpNamedHash){HP_HASH_POSTGRES}, 1));
}

PG_FUNCTION_INFO_V1(hashpart_id_using);
Datum
hashpart_id_using(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(
		partition_of_arguments(fcinfo, hash_argument(fcinfo, 2), 2));
}

PG_FUNCTION_INFO_V1(hashpart_hash);
Datum
hashpart_hash(PG_FUNCTION_ARGS)
{
	HpNamedHash hash = hash_argument(fcinfo, 1);

	PG_RETURN_INT64((int64) hash_arguments(
		fcinfo, prepare_call_site(fcinfo, hash.kind, 1), hash));
}
