/*
 * ranges.h
 *		Ranges of some heaps' blocks, as a source that processes share.
 */
#ifndef HASHPART_RANGES_H
#define HASHPART_RANGES_H

#include "buffer.h"
#include "source/source.h"
#include "source/tables.h"

typedef struct HpRange
{
	int table;
	BlockNumber first;
	BlockNumber count;
	bool stands_apart; /* other rows come between it and the range before */
	uint64 order;	   /* the number of blocks in the ranges before */
} HpRange;

/* The blocks that are to be read, in source order. */
typedef struct HpRanges
{
	const HpTables *tables;
	int count;
	uint64 blocks;
	HpBuffer ranges;	 /* of HpRange */
	bool is_interrupted; /* the next range is to stand apart */
} HpRanges;

extern HpRanges hp_no_ranges(const HpTables *tables);
extern HpRanges hp_whole_tables(const HpTables *tables);
extern void hp_ranges_add(HpRanges *ranges, int table, BlockNumber first,
						  BlockNumber count);

/* One piece of memory without pointers, from which processes claim blocks. */
typedef struct HpSharedRanges HpSharedRanges;

extern Size hp_ranges_shared_size(const HpRanges *ranges);

/* The caller would like no claim to be less than "least_share" of the whole. */
extern void hp_ranges_share(HpSharedRanges *shared, const HpRanges *ranges,
							int processes, double least_share);

/* This process's part, under the active snapshot. */
extern HpSource *hp_ranges_source(const HpInput *input, HpSharedRanges *shared);

#endif /* HASHPART_RANGES_H */
