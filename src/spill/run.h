/*
 * run.h
 *		The layout of a run: one batch's rows, grouped by partition.
 *
 * A run is a directory with an entry for each partition that has rows, then a
 * slice for each entry.  A slice is
 *
 *		for each column, a byte that says whether it has NULLs
 *		for each column, its entries, then its null flags if it has any
 *		the area, to whose start the entries of its values are relative
 *
 * with each part padded to MAXALIGN.  Runs never outlive a statement.
 */
#ifndef HASHPART_RUN_H
#define HASHPART_RUN_H

#include "source/batch.h"

/* With fewer rows than this, finding a slice costs more than copying it. */
#define HP_ROWS_PER_SLICE 128

typedef struct HpRunEntry
{
	uint32 partition;
	uint32 rows;
	uint64 end; /* of the slice, from the start of the run */
} HpRunEntry;

/* No run of these rows with this many slices is larger. */
extern Size hp_run_size_bound(const HpBatch *rows, uint32 slices);

/* Write some of the rows as a slice, and return its size. */
extern Size hp_slice_write(char *slice, const HpBatch *rows, uint32 first,
						   uint32 count);

/* Point a view at the rows in a slice. */
extern void hp_slice_view(HpBatch *view, const char *slice, Size size,
						  uint32 count);

#endif /* HASHPART_RUN_H */
