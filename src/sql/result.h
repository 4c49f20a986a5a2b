/*
 * result.h
 *		Return a set of rows from a function.
 */
#ifndef HASHPART_RESULT_H
#define HASHPART_RESULT_H

#include "funcapi.h"

/* Set up the result's tuplestore and its descriptor, setDesc. */
extern ReturnSetInfo *hp_result_begin(FunctionCallInfo fcinfo);

/* Add a row.  "nulls" may be NULL if there are none. */
extern void hp_result_put(ReturnSetInfo *result, Datum *values, bool *nulls);

#endif /* HASHPART_RESULT_H */
