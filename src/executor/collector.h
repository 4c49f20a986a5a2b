/*
 * collector.h
 *		Turn each batch of rows into a partitioned run in a store.
 */
#ifndef HASHPART_COLLECTOR_H
#define HASHPART_COLLECTOR_H

#include "source/batch.h"
#include "spill/store.h"

/* The runs of one input form a set. */
typedef struct HpRunSet
{
	int id; /* the caller's choice, unique in the store */
	uint32 partitions;
} HpRunSet;

/*
 * Return a batch for a reader to fill.  "memory" is what this process may use
 * for batches, outside the store's limit.  The call is in HP_PHASE_READ until
 * hp_collector_end(), and counts the rows.
 */
extern HpBatch *hp_collector_begin(HpCall *call, HpStore *store,
								   const HpInput *input, HpRunSet set,
								   Size memory, double expected_rows);

/* Store the last rows, and free the batch. */
extern void hp_collector_end(HpBatch *batch);

#endif /* HASHPART_COLLECTOR_H */
