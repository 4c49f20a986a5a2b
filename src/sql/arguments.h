/*
 * arguments.h
 *		Read and check the arguments that the SQL functions share.
 *
 * The functions are not strict.  "name" is an argument's name in SQL.
 */
#ifndef HASHPART_ARGUMENTS_H
#define HASHPART_ARGUMENTS_H

#include "fmgr.h"
#include "utils/array.h"

#include "executor/scan.h"

extern Datum hp_arg_not_null(FunctionCallInfo fcinfo, int number,
							 const char *name);
extern Oid hp_arg_type(FunctionCallInfo fcinfo, int number);

/* The argument's own collation, which need not be the call's. */
extern Oid hp_arg_collation(FunctionCallInfo fcinfo, int number);

/* An array of at most one dimension.  NULL gives an empty one. */
extern ArrayType *hp_arg_array(FunctionCallInfo fcinfo, int number,
							   const char *name);

static inline int
hp_array_length(const ArrayType *array)
{
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

/* For an array whose type is the result's: int2vector has rules of its own. */
extern void hp_arg_refuse_vector(FunctionCallInfo fcinfo, int number,
								 const char *name);

extern uint32 hp_check_partitions(int64 partitions);
extern uint32 hp_arg_partitions(FunctionCallInfo fcinfo, int number);
extern HpNamedHash hp_arg_hash(FunctionCallInfo fcinfo, int number);

/* Either form: text or regclass. */
extern HpSourceArgument *hp_arg_source(FunctionCallInfo fcinfo, int number);
extern HpKeyArgument *hp_arg_key(FunctionCallInfo fcinfo, int number,
								 const HpSourceArgument *source);

/*
 * Begin a call whose arguments are (source, key, partitions, hash), and open a
 * scan of its key and of the named values.
 */
extern HpScan *hp_arg_scan(FunctionCallInfo fcinfo, List *values);

/* Names of columns, as C strings, of the relation in the argument before. */
extern List *hp_arg_columns(FunctionCallInfo fcinfo, int number);

#endif /* HASHPART_ARGUMENTS_H */
