/*
 * side_reader.h
 *		Read one side's rows in a range of partitions, a chunk at a time.
 *
 * The range's rows are numbered from 0 in the order of their slices, which is
 * the same for every participant.
 */
#ifndef HASHPART_JOIN_SIDE_READER_H
#define HASHPART_JOIN_SIDE_READER_H

#include "join/matcher.h"
#include "spill/cursor.h"

typedef struct HpSideReader
{
	HpBatch *rows;
	uint64 first; /* the number of the first of those rows */
	uint64 next;  /* the number of the first row not yet passed */

	HpCursor *cursor;
	const HpSlice *slice; /* holds row "next"; NULL at the range's end */
	uint32 slice_row;
	Size area_limit;
} HpSideReader;

/* The most rows that this side's reader may hold, in any participant. */
extern uint32 hp_side_reader_limit(const HpJoin *join, HpSide side);

extern void hp_side_reader_init(HpSideReader *reader, const HpJoin *join,
								HpSide side);

/* Stand before the rows of partitions "first" up to but not including "end". */
extern void hp_side_reader_seek(HpSideReader *reader, uint32 first, uint32 end);

/* Pass the rows before number "row" without reading them. */
extern void hp_side_reader_skip(HpSideReader *reader, uint64 row);

/* Replace the reader's rows with as many as fit of those before "end". */
extern void hp_side_reader_load(HpSideReader *reader, uint64 end);

static inline bool
hp_side_reader_at_end(const HpSideReader *reader)
{
	return reader->slice == NULL;
}

#endif /* HASHPART_JOIN_SIDE_READER_H */
