/*
 * pass.cuh
 *		What the host tells the kernels of one pass.
 *
 * A pass groups the rows, stably, by one digit of their partition id; each
 * value of the digit is a bin.  It cuts its input by position, so no skew can
 * unbalance it.  A tile is the rows that one block scatters, and a chunk is the
 * tiles that one block counts.
 */
#ifndef HASHPART_PASS_CUH
#define HASHPART_PASS_CUH

#include "lib/job.h"

namespace hashpart
{

constexpr uint32_t WARP_THREADS = 32;
constexpr uint32_t MAX_PASSES = 3;
constexpr uint32_t ONE_PASS_PARTITIONS = 256; /* on any device */
constexpr uint32_t MAX_RIDERS = 16;
constexpr uint32_t MAX_MOVED_COLUMNS = 64; /* in one launch */

/* What any device gives a block without being asked. */
constexpr size_t PORTABLE_SHARED_MEMORY = 48 << 10;

constexpr uint32_t ROWS_PER_THREAD = 32;
constexpr uint32_t BINS_PER_THREAD = 4;

/* Two warps share a line of counters, and four times a row fits 16 bits. */
constexpr uint32_t MIN_TILE_THREADS = 2 * WARP_THREADS;
constexpr uint32_t MAX_TILE_THREADS = (1 << 14) / ROWS_PER_THREAD;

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

/* An id, rotated right and masked, gives four times its bin. */
struct Digit
{
	uint32_t rotation;
	uint32_t mask;
	uint32_t bins; /* rounded up to a multiple of BINS_PER_THREAD */
};

/* For each row of a pass's input, its row in the output. */
struct Destinations
{
	void *values;
	uint32_t width; /* 4, or 8 if the rows are too many */
};

/* Byte offsets into a tile's shared memory.  The staged values come first. */
struct TileLayout
{
	uint32_t order;
	uint32_t bases;
	uint32_t warp_sums;
	uint32_t arrival;
	uint32_t size;
};

struct Pass
{
	Keys keys;
	Digit digit;

	uint32_t threads; /* of a block that counts or scatters */
	uint32_t tile_rows;
	uint32_t tiles;
	uint32_t chunk_tiles;
	uint32_t chunks;
	uint32_t prefetch_tiles; /* how far ahead of its tile a block prefetches */
	bool has_scan;			 /* if not, each block sums chunk_ends for itself */
	TileLayout layout;

	/* Tables with a line of bins for each tile or chunk. */
	uint32_t *tile_starts;	/* the bin's rows in the chunk's earlier tiles */
	uint32_t *chunk_ends;	/* the chunk's rows in this bin and lower ones */
	uint64_t *chunk_starts; /* where the chunk's first row of the bin goes */

	/* Outputs; any may be missing. */
	uint64_t *offsets; /* only if bins are partitions */
	void *keys_out;
	Destinations destinations;
	uint32_t nriders;
	HpColumn riders[MAX_RIDERS]; /* columns that move with the keys */
};

} // namespace hashpart

#endif /* HASHPART_PASS_CUH */
