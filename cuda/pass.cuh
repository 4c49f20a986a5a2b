/*
 * pass.cuh
 *		What the host tells the kernels of one pass.
 *
 * A pass groups the rows, stably, by one digit of their partition id; each
 * value of the digit is a bin.  It cuts its input by position, so no skew can
 * unbalance it:
 *
 *		tile	the rows that a block orders in shared memory at one time
 *		span	the tiles that one block scatters; one, unless the input is huge
 *		chunk	the spans that one block counts
 */
#ifndef HASHPART_PASS_CUH
#define HASHPART_PASS_CUH

#include "engine/job.h"

namespace hashpart
{

#ifndef X_ITEMS
#define X_ITEMS 16
#endif
#ifndef X_THREADS
#define X_THREADS 1024
#endif
#ifndef X_BLOCKS
#define X_BLOCKS 1
#endif
constexpr uint32_t WARP_THREADS = 32;
constexpr uint32_t MAX_THREADS = 1024;
constexpr uint32_t ROWS_PER_THREAD = X_ITEMS;
constexpr uint32_t MAX_PASSES = 3;
constexpr uint32_t MAX_RIDERS = 16;

/* Offsets are summed in slices, and the totals of all slices fit in one. */
constexpr uint32_t SLICE_VALUES = 8192;
static_assert(HP_MAX_PARTITIONS / SLICE_VALUES < SLICE_VALUES);

struct Keys
{
	const void *values;
	uint64_t rows;
	HpHash hash;
	HpModulus modulus;
};

struct Digit
{
	uint32_t shift;
	uint32_t mask;
	uint32_t bins;
};

/* A row number for each row, in 4 bytes if all of them fit. */
struct Destinations
{
	void *values;
	uint32_t width;
};

struct Pass
{
	Keys keys;
	Digit digit;

	uint32_t threads; /* of a block that scatters */
	uint32_t span_rows;
	uint32_t spans;
	uint32_t chunk_spans;
	uint32_t chunks;
	uint32_t staged_width;	/* the widest of the key and the riders */
	uint32_t prefetch_rows; /* how far ahead of its tile a block prefetches */
	uint32_t method;
	uint32_t crowd;

	/* Tables with a line of bins for each span or chunk. */
	uint32_t *span_starts;	/* the bin's rows in the chunk's earlier spans */
	uint32_t *chunk_ends;	/* the chunk's rows in this bin and lower ones */
	uint64_t *chunk_starts; /* where the chunk's first row of the bin goes */

	/* Outputs; any may be missing. */
	void *keys_out;
	Destinations destinations;
	uint32_t nriders;
	HpColumn riders[MAX_RIDERS]; /* columns that move with the keys */
};

/* Byte offsets into the shared memory of a block that scatters. */
struct TileLayout
{
	uint32_t order;
	uint32_t bases;
	uint32_t warp_sums;
	uint32_t size;
};

__host__ __device__ inline TileLayout
tile_layout(uint32_t threads, uint32_t bins, uint32_t staged_width)
{
	uint32_t rows = threads * ROWS_PER_THREAD;
	uint32_t counters = threads / (2 * WARP_THREADS) * ((bins + 3) / 4 * 4);
	TileLayout layout;

	layout.order = rows * staged_width;
	layout.bases =
		layout.order + (rows > counters ? rows : counters) * sizeof(uint32_t);
	layout.warp_sums = layout.bases + bins * sizeof(uint64_t);
	layout.size = layout.warp_sums + WARP_THREADS * sizeof(uint32_t);
	return layout;
}

} // namespace hashpart

#endif /* HASHPART_PASS_CUH */
