/*
 * grouped.h
 *		A scan's rows in the order of their partitions, piece by piece.
 */
#ifndef HASHPART_GROUPED_H
#define HASHPART_GROUPED_H

#include "executor/scan.h"

/* Some neighbouring rows of one partition.  It is never empty. */
typedef struct HpPiece
{
	uint32 partition;
	const HpBatch *batch; /* of the input's stored_type */
	uint32 first;
	uint32 count;

	/* Arrays may be formed in place, as hp_array_borrow() does. */
	bool may_borrow;
	bool ends_partition; /* false if that is not known */
} HpPiece;

typedef struct HpGrouped HpGrouped;

/*
 * Read the scan, under the active snapshot, which must outlast the result.  The
 * caller would like pieces to end at multiples of "piece_rows" in a partition.
 */
extern HpGrouped *hp_grouped_begin(HpScan *scan, uint32 partitions,
								   uint32 piece_rows);

/* False after the last piece.  Each is valid until the next call. */
extern bool hp_grouped_next(HpGrouped *self, HpPiece *piece);

extern void hp_grouped_end(HpGrouped *self);

#endif /* HASHPART_GROUPED_H */
