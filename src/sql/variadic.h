/*
 * variadic.h
 *		Read a key that is given as VARIADIC "any".
 *
 * Unlike extract_variadic_args(), this finds each argument's own collation and
 * looks types up only once.
 */
#ifndef HASHPART_VARIADIC_H
#define HASHPART_VARIADIC_H

#include "fmgr.h"

typedef struct HpVariadic
{
	int first;	   /* the first variadic argument */
	bool is_array; /* VARIADIC was written: each element is a column */

	/*
	 * One entry for each argument, or one for all elements.  An untyped literal
	 * is UNKNOWNOID, and its value a C string.
	 */
	int ntypes;
	Oid *types;
	Oid *collations;
	int16 element_length;
	bool element_byval;
	char element_align;

	/* The key of the latest hp_variadic_read() */
	int count;
	Datum *values;
	bool *nulls;
} HpVariadic;

/* The result is in the current context, and good for all of a site's calls. */
extern HpVariadic *hp_variadic_create(FunctionCallInfo fcinfo, int first);

/* A NULL array is an empty one.  May leak into the current context. */
extern void hp_variadic_read(HpVariadic *key, FunctionCallInfo fcinfo);

/* The entry of types and collations that describes a column. */
static inline int
hp_variadic_type_index(const HpVariadic *key, int column)
{
	return key->is_array ? 0 : column;
}

#endif /* HASHPART_VARIADIC_H */
