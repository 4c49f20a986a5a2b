/*
 * rank.cuh
 *		Rank a warp's rows within their bins.
 *
 * A thread holds each of its rows as an item: the bin in the high 16 bits and a
 * number in the low 16.  Item i of lane l is the warp's row 32 i + l.  Ranking
 * sets the number to how many of the warp's earlier rows share the bin.
 */
#ifndef HASHPART_RANK_CUH
#define HASHPART_RANK_CUH

#include "block.cuh"

namespace hashpart
{

using Items = uint32_t[ROWS_PER_THREAD];

__device__ inline uint32_t
item_bin(uint32_t item)
{
	return item >> 16;
}

__device__ inline uint32_t
item_number(uint32_t item)
{
	return item & 0xffff;
}

/*
 * A warp's 16-bit counter for each bin.  Atomics are 32 bits wide, so two warps
 * share a line of words, and each has one half of every word.
 */
struct WarpCounters
{
	uint32_t *words;
	uint32_t half;

	__device__ WarpCounters(uint32_t *counters, uint32_t bins)
		: words(counters + warp_index() / 2 * bins), half(warp_index() % 2)
	{
	}

	/* Returns the item of the bin and the counter's old value. */
	__device__ uint32_t add(uint32_t bin, uint32_t rows) const
	{
		uint32_t old = atomicAdd(&words[bin], rows << (16 * half));

		return __byte_perm(old, bin, half ? 0x5432 : 0x5410);
	}

	__device__ uint32_t operator[](uint32_t bin) const
	{
		return reinterpret_cast<const uint16_t *>(words)[2 * bin + half];
	}
};

/*
 * One atomic for each row.  The ranks are right if lanes that hit one counter
 * are served in lane order.  CUDA does not promise that, so the caller checks.
 */
__device__ __forceinline__ void
rank_by_atomics(const Items &bins, WarpCounters counters, Items &items)
{
#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
		items[i] = counters.add(bins[i], 1);
}

/* One atomic for each group of lanes with the same bin.  Always right. */
template <typename Peers>
__device__ __forceinline__ void
rank_by_groups(const Items &bins, WarpCounters counters, Items &items,
			   Peers peers_of)
{
	uint32_t lower_lanes = (1u << lane_index()) - 1;

#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
	{
		uint32_t peers = peers_of(bins[i]);
		uint32_t leader = 31 - __clz(peers);
		uint32_t lower_peers = __popc(peers & lower_lanes);
		uint32_t first = 0;

		if (lane_index() == leader)
			first = counters.add(bins[i], lower_peers + 1);
		__syncwarp();
		items[i] = __shfl_sync(ALL_LANES, first, leader) + lower_peers;
	}
}

/* Rows of the hot bin are counted in a register. */
__device__ __forceinline__ void
rank_around(uint32_t hot, const Items &bins, WarpCounters counters,
			Items &items)
{
	uint32_t lower_lanes = (1u << lane_index()) - 1;
	uint32_t next = hot << 16;

#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
	{
		uint32_t peers = __ballot_sync(ALL_LANES, bins[i] == hot);

		items[i] = next + __popc(peers & lower_lanes);
		next += __popc(peers);
		if (bins[i] != hot)
			items[i] = counters.add(bins[i], 1);
	}
	if (lane_index() == 0)
		counters.add(hot, item_number(next));
}

__device__ __forceinline__ void
rank_rows(const Pass &pass, const Items &bins, WarpCounters counters,
		  bool careful, Items &items)
{
	uint32_t method = careful ? 2 : pass.method;
	uint32_t hot = 0;

	if (method == 0 || method == 4)
	{
		uint32_t crowded = __ballot_sync(
			ALL_LANES,
			__popc(__match_any_sync(ALL_LANES, bins[0])) >= pass.crowd);

		hot = __shfl_sync(ALL_LANES, bins[0], __ffs(crowded) - 1);
		method = !crowded ? 1 : method == 0 ? 2 : 4;
	}
	if (method == 1)
		rank_by_atomics(bins, counters, items);
	else if (method == 2)
		rank_by_groups(bins, counters, items,
					   [](uint32_t bin)
					   { return __match_any_sync(ALL_LANES, bin); });
	else if (method == 4)
		rank_around(hot, bins, counters, items);
	else if (method == 3)
		rank_by_groups(bins, counters, items,
					   [](uint32_t bin)
					   {
						   uint32_t peers = ALL_LANES;
#pragma unroll
						   for (int b = 0; b < 3; b++)
						   {
							   bool set = bin >> b & 1;
							   uint32_t v = __ballot_sync(ALL_LANES, set);
							   peers &= set ? v : ~v;
						   }
						   return peers;
					   });
}

} // namespace hashpart

#endif /* HASHPART_RANK_CUH */
