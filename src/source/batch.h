/*
 * batch.h
 *		Gather source rows into batches that an engine can partition.
 */
#ifndef HASHPART_BATCH_H
#define HASHPART_BATCH_H

#include "access/tupdesc.h"
#include "nodes/execnodes.h"

#include "source/key.h"
#include "source/rows.h"

typedef enum HpKeyUse
{
	/* NULL key columns are skipped, as PARTITION BY HASH skips them. */
	HP_KEY_ROUTES,

	/*
	 * The key's 64-bit hash is stored too, after the values.  A row with a NULL
	 * in its key cannot match, and is either dropped or kept with the hash
	 * flagged as NULL.  The entry under that flag is arbitrary, so that such
	 * rows spread over all partitions.
	 */
	HP_KEY_JOINS_DROP_NULLS,
	HP_KEY_JOINS_KEEP_NULLS
} HpKeyUse;

/* What to take from each source row.  Fields count from 0. */
typedef struct HpInput
{
	HpKey *key;
	HpKeyUse key_use;
	const int *key_fields;
	int nvalues;
	const int *value_fields;
	int nused;
	int *used_fields; /* those of both kinds, once each */
	int nfields;	  /* one more than the last of them */
	bool all_byval;

	/* The values, then the key's word unless it is one of the values. */
	HpRowType batch_type;
	HpRowType stored_type; /* the leading columns, which go into runs */
	int word_column;
	bool word_is_hash; /* else it is the key, which the engine hashes */
} HpInput;

extern HpInput *hp_input_create(TupleDesc source, HpKey *key, HpKeyUse key_use,
								const int *key_fields, int nvalues,
								const int *value_fields);

/* One field of several rows. */
typedef struct HpField
{
	const Datum *values;
	const bool *nulls; /* may be NULL if none is */
} HpField;

typedef struct HpBatch HpBatch;

/* Takes batch->rows, and leaves empty rows in their place. */
typedef void (*HpBatchConsumer)(HpBatch *batch);

struct HpBatch
{
	const HpInput *input;
	HpRows *rows;
	Size heap_limit;  /* a batch ends when its heap passes this */
	uint64 order;	  /* this batch's place in the source */
	int64 rows_seen;  /* so far, dropped ones included */
	int64 null_keys;  /* rows so far whose key was all NULL */
	bool may_overlap; /* the reader runs no plan, so it waits on no lock */
	MemoryContext hash_context;
	struct HpPending *pending; /* rows that were added one by one */
	HpBatchConsumer consume;
};

/* All memory is in the current context. */
extern void hp_batch_init(HpBatch *batch, const HpInput *input, uint32 capacity,
						  Size heap_limit, HpBatchConsumer consume);

extern void hp_batch_add(HpBatch *batch, const Datum *fields,
						 const bool *nulls);

/* hp_batch_add() for a few hundred rows, a column at a time. */
extern void hp_batch_add_many(HpBatch *batch, const HpField *fields,
							  uint32 count);

/* Hand over the rows so far, if there are any. */
extern void hp_batch_flush(HpBatch *batch);

/*
 * Add all of a plan's rows, whose columns are the input's fields.  A bare
 * sequential scan, parallel or not, is read a page at a time.
 */
extern void hp_read_plan(HpBatch *batch, PlanState *plan);

/* Add the elements of a flat array: field 0, with their int4 position as 1. */
struct ArrayType;
extern void hp_read_array(HpBatch *batch, struct ArrayType *array);

#endif /* HASHPART_BATCH_H */
