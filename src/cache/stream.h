/*
 * stream.h
 *		A scan's cached rows, as the service partitions and streams them.
 */
#ifndef HASHPART_CACHE_STREAM_H
#define HASHPART_CACHE_STREAM_H

#include "executor/grouped.h"
#include "spill/cursor.h"

typedef struct HpCachedStream HpCachedStream;

typedef enum HpStreamAnswer
{
	HP_STREAM_PIECE,
	HP_STREAM_NONE, /* no cached row is left that comes before the slice */
	HP_STREAM_LOST	/* the scan has all of its tables to read again */
} HpStreamAnswer;

/*
 * NULL if the service gets no rows.  Otherwise the scan is left with the
 * other rows, and *memory with what the service does not take of it.
 */
extern HpCachedStream *hp_cached_stream_begin(HpScan *scan, uint32 partitions,
											  uint32 piece_rows, Size *memory);

/* "slice" is the next of those other rows, or NULL. */
extern HpStreamAnswer hp_cached_stream_next(HpCachedStream *self,
											const HpSlice *slice,
											HpPiece *piece);

extern void hp_cached_stream_end(HpCachedStream *self);

#endif /* HASHPART_CACHE_STREAM_H */
