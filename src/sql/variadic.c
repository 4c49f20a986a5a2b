/*
 * variadic.c
 *		Read a key that is given as VARIADIC "any".
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "sql/arguments.h"
#include "sql/variadic.h"

HpVariadic *
hp_variadic_create(FunctionCallInfo fcinfo, int first)
{
	HpVariadic *key = palloc0(sizeof(HpVariadic));

	key->first = first;
	key->is_array = get_fn_expr_variadic(fcinfo->flinfo);
	key->ntypes = PG_NARGS() - first;
	key->types = palloc(key->ntypes * sizeof(Oid));
	key->collations = palloc(key->ntypes * sizeof(Oid));
	for (int i = 0; i < key->ntypes; i++)
	{
		key->types[i] = hp_arg_type(fcinfo, first + i);
		key->collations[i] = hp_arg_collation(fcinfo, first + i);
	}

	if (key->is_array)
	{
		key->types[0] = get_base_element_type(key->types[0]);
		get_typlenbyvalalign(key->types[0], &key->element_length,
							 &key->element_byval, &key->element_align);
	}
	else
	{
		key->count = key->ntypes;
		key->values = palloc(key->count * sizeof(Datum));
		key->nulls = palloc(key->count * sizeof(bool));
	}
	return key;
}

void
hp_variadic_read(HpVariadic *key, FunctionCallInfo fcinfo)
{
	if (key->is_array)
	{
		deconstruct_array(hp_arg_array(fcinfo, key->first, "key"),
						  key->types[0], key->element_length,
						  key->element_byval, key->element_align, &key->values,
						  &key->nulls, &key->count);
		return;
	}

	for (int i = 0; i < key->count; i++)
	{
		key->values[i] = PG_GETARG_DATUM(key->first + i);
		key->nulls[i] = PG_ARGISNULL(key->first + i);
	}
}
