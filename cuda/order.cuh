/*
 * order.cuh
 *		Work out the order that groups a tile's keys by bin.
 */
#ifndef HASHPART_ORDER_CUH
#define HASHPART_ORDER_CUH

#include "keys.cuh"
#include "tile.cuh"

namespace hashpart
{

template <typename T>
__device__ inline BinGroup<T>
own_bins(const Tile &tile, const T *table, size_t line)
{
	return reinterpret_cast<const BinGroup<T> *>(
		table)[line * tile.line_groups() + threadIdx.x];
}

/* What the scan would have left for this chunk and the thread's bins. */
__device__ inline BinGroup<uint64_t>
sum_chunk_ends(const Tile &tile, uint32_t own_chunk)
{
	const Pass &pass = tile.pass;
	const uint32_t *own_ends = pass.chunk_ends + threadIdx.x * BINS_PER_THREAD;
	BinGroup<uint64_t> starts = {};

#pragma unroll 8
	for (uint32_t chunk = 0; chunk < pass.chunks; chunk++)
	{
		BinGroup<uint32_t> ends = own_bins(tile, pass.chunk_ends, chunk);
		uint32_t below =
			threadIdx.x > 0 ? (own_ends - 1)[chunk * pass.digit.bins] : 0;

#pragma unroll
		for (uint32_t k = 0; k < BINS_PER_THREAD; k++)
		{
			starts.of[k] += chunk < own_chunk ? ends.of[k] : below;
			below = ends.of[k];
		}
	}
	return starts;
}

/* Clear the counters, and set each base to the tile's first row of the bin. */
__device__ inline void
reset_tables(const Tile &tile)
{
	const Pass &pass = tile.pass;

#pragma unroll 1
	for (uint32_t i = threadIdx.x; i < tile.counter_groups(); i += blockDim.x)
		tile.counters()[i] = {};
	if (threadIdx.x >= tile.line_groups())
		return;

	uint32_t chunk = blockIdx.x / pass.chunk_tiles;
	BinGroup<uint32_t> in_chunk = own_bins(tile, pass.tile_starts, blockIdx.x);
	BinGroup<uint64_t> starts = pass.has_scan ?
									own_bins(tile, pass.chunk_starts, chunk) :
									sum_chunk_ends(tile, chunk);

#pragma unroll
	for (uint32_t k = 0; k < BINS_PER_THREAD; k++)
		starts.of[k] += in_chunk.of[k];
	tile.bases()[threadIdx.x] = starts;
}

/*
 * The usual case, in one loop so that the atomics overlap with the hashing.  No
 * load can pass an atomic, so keys are loaded a few rows ahead.
 */
template <typename Key, typename Hash>
__device__ __forceinline__ void
hash_and_guess_ranks(const Tile &tile, Hash hash, Items &items)
{
	constexpr uint32_t AHEAD = 4;
	WarpCounters counters = tile.warp_counters();
	Key keys[ROWS_PER_THREAD];

#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD + AHEAD; i++)
	{
		if (i < ROWS_PER_THREAD)
			keys[i] = tile.staged<Key>()[tile.own(i)];
		if (i >= AHEAD)
			items[i - AHEAD] =
				counters.guess_rank(hash.bin(keys[i - AHEAD], tile.pass.digit));
	}
}

/* Rows past the input's end get the last bin, and so the last slots. */
template <typename Key>
__device__ __forceinline__ void
find_bins(const Tile &tile, Items &bins)
{
	Digit digit = tile.pass.digit;

	with_hash<Key>(tile.pass.keys,
				   [&](auto hash)
				   {
#pragma unroll
					   for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
						   bins[i] =
							   hash.bin(tile.staged<Key>()[tile.own(i)], digit);
				   });
	if (tile.is_full())
		return;
#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
		if (tile.own(i) >= tile.rows)
			bins[i] = (digit.bins - 1) * ITEM_SCALE;
}

/* Leave items of (bin, rank in the warp), and each warp's counts. */
template <typename Key>
__device__ __forceinline__ void
rank_rows(const Tile &tile, bool may_guess, Items &items)
{
	const Keys &keys = tile.pass.keys;
	Digit digit = tile.pass.digit;
	WarpCounters counters = tile.warp_counters();
	uint32_t sample = hp_partition_of(
		keys.hash, tile.staged<Key>()[tile.own(0)], keys.modulus);
	bool guess =
		!is_crowded(bin_offset(sample, digit), digit.bins) && may_guess;

	if (guess && tile.is_full())
	{
		with_hash<Key>(keys, [&](auto hash)
					   { hash_and_guess_ranks<Key>(tile, hash, items); });
		return;
	}

	find_bins<Key>(tile, items);

	/* A crowd that lasts is a heavy key; one that passes is a sorted run. */
	uint32_t hot = commonest(items[0]);

	if (may_guess && most_lanes(items[ROWS_PER_THREAD - 1] == hot))
		counters.guess_ranks_around(hot, items);
	else if (guess)
#pragma unroll
		for (uint32_t &item : items)
			item = counters.guess_rank(item);
	else
#pragma unroll
		for (uint32_t &item : items)
			item = counters.exact_rank(item);
}

__device__ inline uint32_t
sum_of_halves(uint32_t word)
{
	return (word & 0xffff) + (word >> 16);
}

/* The rows in each of the thread's bins, summed over all warps. */
__device__ inline BinGroup<uint32_t>
sum_counters(const Tile &tile)
{
	BinGroup<uint32_t> sums = {};

#pragma unroll 2
	for (uint32_t at = threadIdx.x; at < tile.counter_groups();
		 at += tile.line_groups())
	{
		BinGroup<uint32_t> words = tile.counters()[at];

#pragma unroll
		for (uint32_t k = 0; k < BINS_PER_THREAD; k++)
			sums.of[k] += words.of[k];
	}
#pragma unroll
	for (uint32_t &sum : sums.of)
		sum = sum_of_halves(sum);
	return sums;
}

/*
 * The first slot of each of the thread's bins.  Few warps have any bins, and
 * unlike in block_exclusive_sum() the others do no work.
 */
__device__ inline BinGroup<uint32_t>
find_first_slots(const Tile &tile)
{
	uint32_t *warp_sums = tile.shared<uint32_t>(tile.pass.layout.warp_sums);
	BinGroup<uint32_t> slots = {};
	uint32_t before = 0;

	if (warp_index() * WARP_THREADS < tile.line_groups())
	{
		uint32_t sum = 0;

		if (threadIdx.x < tile.line_groups())
			slots = sum_counters(tile);
#pragma unroll
		for (uint32_t &slot : slots.of)
		{
			sum += slot;
			slot = sum - slot;
		}
		before = warp_inclusive_sum(sum) - sum;
		if (lane_index() == WARP_THREADS - 1)
			warp_sums[warp_index()] = before + sum;
	}
	if (tile.line_groups() > WARP_THREADS)
		__syncthreads();
	if (threadIdx.x < tile.line_groups())
#pragma unroll 1
		for (uint32_t warp = 0; warp < warp_index(); warp++)
			before += warp_sums[warp];
#pragma unroll
	for (uint32_t &slot : slots.of)
		slot += before;
	return slots;
}

/*
 * Replace each count with the first slot of that warp's rows of the bin, and
 * take each bin's first slot from its base.
 */
__device__ inline void
scan_counters(const Tile &tile)
{
	BinGroup<uint32_t> slots = find_first_slots(tile);

	if (threadIdx.x >= tile.line_groups())
		return;

	BinGroup<uint64_t> bases = tile.bases()[threadIdx.x];

#pragma unroll
	for (uint32_t k = 0; k < BINS_PER_THREAD; k++)
		bases.of[k] -= slots.of[k] / ITEM_SCALE;
	tile.bases()[threadIdx.x] = bases;

#pragma unroll 2
	for (uint32_t at = threadIdx.x; at < tile.counter_groups();
		 at += tile.line_groups())
	{
		BinGroup<uint32_t> words = tile.counters()[at];

#pragma unroll
		for (uint32_t k = 0; k < BINS_PER_THREAD; k++)
		{
			uint32_t counts = words.of[k];

			words.of[k] =
				with_number((slots.of[k] + counts) << 16, slots.of[k]);
			slots.of[k] += sum_of_halves(counts);
		}
		tile.counters()[at] = words;
	}
}

/*
 * Fill the tile's order from its staged keys and freshly reset tables, and
 * leave the (bin, slot) of the thread's rows in the items.  If it may guess,
 * rows still get slots of the right bin, but perhaps not the stable ones.
 */
template <typename Key>
__device__ __forceinline__ void
find_order(const Tile &tile, bool may_guess, Items &items)
{
	WarpCounters first_slots = tile.warp_counters();

	rank_rows<Key>(tile, may_guess, items);
	__syncthreads();

	scan_counters(tile);
	__syncthreads();

#pragma unroll
	for (uint32_t &item : items)
		item += first_slots[item_bin(item)];
	__syncthreads();

#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
		at_offset(tile.order(), item_number(items[i])) =
			with_number(items[i], tile.own(0) * ITEM_SCALE) +
			i * WARP_THREADS * ITEM_SCALE;
	__syncthreads();
}

} // namespace hashpart

#endif /* HASHPART_ORDER_CUH */
