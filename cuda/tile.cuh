/*
 * tile.cuh
 *		The rows that a block scatters, and its shared memory.
 *
 * A row is a place in the tile as it is read, and a slot is a place in the tile
 * once it is grouped by bin.
 */
#ifndef HASHPART_TILE_CUH
#define HASHPART_TILE_CUH

#include "rank.cuh"

namespace hashpart
{

/* A value for each of the bins that one thread looks after. */
template <typename T>
struct alignas(Vector) BinGroup
{
	T of[BINS_PER_THREAD];
};

struct Tile
{
	const Pass &pass;
	const uint64_t first; /* the tile's first row in the input */
	const uint32_t rows;

	__device__ explicit Tile(const Pass &pass)
		: pass(pass), first(uint64_t{blockIdx.x} * pass.tile_rows),
		  rows(rows_from(first, pass.keys.rows, pass.tile_rows))
	{
	}

	__device__ bool is_full() const { return rows == pass.tile_rows; }

	/* The thread's row i, and also its slot i. */
	__device__ static uint32_t own(uint32_t i)
	{
		return (warp_index() * ROWS_PER_THREAD + i) * WARP_THREADS +
			   lane_index();
	}

	/* How many BinGroups make a line of counters, and all lines. */
	__device__ uint32_t line_groups() const
	{
		return pass.digit.bins / BINS_PER_THREAD;
	}

	__device__ uint32_t counter_groups() const
	{
		return pass.threads / MIN_TILE_THREADS * line_groups();
	}

	template <typename T>
	__device__ static T *shared(uint32_t offset)
	{
		return &at_offset(dynamic_shared_memory<T>(), offset);
	}

	/* For each row, its key, and later its value in each rider. */
	template <typename T>
	__device__ static T *staged()
	{
		return shared<T>(0);
	}

	/* For each slot, the item (bin, row) that fills it. */
	__device__ uint32_t *order() const
	{
		return shared<uint32_t>(pass.layout.order);
	}

	/* Until the order is known, its memory holds the counters. */
	__device__ BinGroup<uint32_t> *counters() const
	{
		return shared<BinGroup<uint32_t>>(pass.layout.order);
	}

	__device__ WarpCounters warp_counters() const
	{
		return WarpCounters(order(), pass.digit.bins);
	}

	/* For each bin, what turns one of its slots into a row of the output. */
	__device__ BinGroup<uint64_t> *bases() const
	{
		return shared<BinGroup<uint64_t>>(pass.layout.bases);
	}

	__device__ uint64_t base_of(uint32_t item) const
	{
		return at_offset(shared<uint64_t>(pass.layout.bases),
						 2 * item_bin(item));
	}
};

} // namespace hashpart

#endif /* HASHPART_TILE_CUH */
