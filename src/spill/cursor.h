/*
 * cursor.h
 *		Read a set of runs back, partition by partition.
 *
 * A slice is one run's rows of one partition, and is never empty.  Slices come
 * by partition and then in source order, which makes partitioning stable.
 */
#ifndef HASHPART_CURSOR_H
#define HASHPART_CURSOR_H

#include "source/batch.h"
#include "spill/store.h"

typedef struct HpCursor HpCursor;

typedef struct HpSlice
{
	uint32 partition;
	uint32 rows;
	Size bytes;
	uint64 order; /* its run's */
} HpSlice;

/*
 * Open a cursor on all partitions, in the current memory context, which alone
 * frees it.  "memory" is for buffering runs that are in files.
 */
extern HpCursor *hp_cursor_open(HpStore *store, int set, const HpRowType *type,
								Size memory);

/* Start again, on the partitions from "first" up to but not including "end". */
extern void hp_cursor_seek(HpCursor *cursor, uint32 first, uint32 end);

/* Step to the next slice, without touching its rows.  NULL after the last. */
extern const HpSlice *hp_cursor_next(HpCursor *cursor);

/* The current slice's rows: read-only, and valid until the cursor moves. */
extern const HpBatch *hp_cursor_rows(HpCursor *cursor);

#endif /* HASHPART_CURSOR_H */
