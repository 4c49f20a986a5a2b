/*
 * source.h
 *		A source yields the next batch of rows when it is asked.
 */
#ifndef HASHPART_SOURCE_H
#define HASHPART_SOURCE_H

#include "executor/execdesc.h"
#include "utils/array.h"

#include "source/input.h"

typedef struct HpSource HpSource;

struct HpSource
{
	/*
	 * Add rows to an empty batch of the input's batch_type.  It stays empty
	 * only when the source has ended, and has let go of what it held.
	 */
	void (*next)(HpSource *source, HpBatch *batch);

	const HpInput *input;
	bool may_block;	 /* it runs a plan, which may wait for a lock */
	uint64 order;	 /* the latest batch's place among all processes' */
	int64 rows;		 /* so far, dropped ones included */
	int64 null_keys; /* rows so far whose key was all NULL */
};

/* The elements of a flat array: field 0, with their int4 position as 1. */
extern HpSource *hp_array_source(const HpInput *input, ArrayType *array);

/*
 * A running plan's node, whose columns are the input's fields.  Sequential
 * scans and Appends of them, parallel or not, are read a page at a time.  No
 * more rows are computed than a batch has room for.
 */
extern HpSource *hp_plan_source(const HpInput *input, PlanState *plan);

/* Compute at most one row of such a source, which its next batch will have. */
extern bool hp_plan_source_has_rows(HpSource *source);

/* A started query, with the workers that its plan has.  The source ends it. */
extern HpSource *hp_query_source(const HpInput *input, QueryDesc *query);

#endif /* HASHPART_SOURCE_H */
