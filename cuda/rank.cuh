/*
 * rank.cuh
 *		Rank a warp's rows within their bins.
 *
 * A thread holds each of its rows in one word, an item, with a bin in the high
 * half and a number in the low.  Both are kept times four, as byte offsets into
 * arrays of words.  Item i of lane l is the warp's row 32 i + l.  A row's rank
 * is how many of the warp's earlier rows share its bin.
 */
#ifndef HASHPART_RANK_CUH
#define HASHPART_RANK_CUH

#include "block.cuh"

namespace hashpart
{

using Items = uint32_t[ROWS_PER_THREAD];

constexpr uint32_t ITEM_SCALE = sizeof(uint32_t);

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

__device__ inline uint32_t
with_number(uint32_t item, uint32_t number)
{
	return __byte_perm(number, item, 0x7610);
}

__device__ inline uint32_t
lower_lanes_in(uint32_t lanes)
{
	return __popc(lanes & ((1u << lane_index()) - 1));
}

/*
 * A warp's 16-bit counter for each bin.  Atomics are 32 bits wide, so two warps
 * share a line of words, and each has one half of every word.
 */
class WarpCounters
{
  public:
	__device__ WarpCounters(uint32_t *counters, uint32_t bins)
		: words(counters + warp_index() / 2 * bins), half(warp_index() % 2)
	{
	}

	__device__ uint32_t operator[](uint32_t bin) const
	{
		return at_offset(reinterpret_cast<const uint16_t *>(words) + half, bin);
	}

	/*
	 * Count the warp's next 32 rows with an atomic each, and return the item
	 * (bin, rank).  Ranks are right if lanes that hit one counter are served in
	 * lane order.  CUDA does not promise that, so the caller must check.
	 */
	__device__ uint32_t guess_rank(uint32_t bin) const
	{
#ifdef HP_TEST_SCRAMBLED_ATOMICS
		uint32_t item = lane_index() % 2 == 1 ? add(bin, 1) : 0;

		__syncwarp();
		return lane_index() % 2 == 0 ? add(bin, 1) : item;
#else
		return add(bin, 1);
#endif
	}

	/*
	 * The same with one atomic for each distinct bin.  It is always right, and
	 * is the faster of the two when those are few.
	 */
	__device__ uint32_t exact_rank(uint32_t bin) const
	{
		uint32_t peers = __match_any_sync(ALL_LANES, bin);
		uint32_t last_peer = WARP_THREADS - 1 - __clz(peers);
		uint32_t lower_peers = lower_lanes_in(peers);
		uint32_t first = 0;

		if (lane_index() == last_peer)
			first = add(bin, lower_peers + 1);
		__syncwarp();
		return __shfl_sync(ALL_LANES, first, last_peer) +
			   lower_peers * ITEM_SCALE;
	}

	/*
	 * Turn all of a warp's bins into items.  The rows of one hot bin are
	 * counted in a register, and the ranks of the rest are guessed.
	 */
	__device__ __forceinline__ void guess_ranks_around(uint32_t hot,
													   Items &items) const
	{
		uint32_t hot_rows = 0;

#pragma unroll
		for (uint32_t &item : items)
		{
			uint32_t bin = item;
			uint32_t hot_lanes = __ballot_sync(ALL_LANES, bin == hot);

			item = (hot << 16) +
				   (hot_rows + lower_lanes_in(hot_lanes)) * ITEM_SCALE;
			hot_rows += __popc(hot_lanes);
			if (bin != hot)
				item = add(bin, 1);
		}
		if (lane_index() == 0)
			add(hot, hot_rows);
	}

  private:
	uint32_t *words;
	uint32_t half;

	/* Returns the item of the bin and the counter's old value. */
	__device__ uint32_t add(uint32_t bin, uint32_t rows) const
	{
		uint32_t old = atomicAdd(&at_offset(words, bin),
								 rows * (ITEM_SCALE << (16 * half)));

		return __byte_perm(old, bin, half ? 0x5432 : 0x5410);
	}
};

/*
 * Whether so many pairs of lanes share a bin that atomics would queue up.  With
 * four bins or fewer, half the pairs may do so by chance, and guessing still
 * wins then.
 */
__device__ inline bool
is_crowded(uint32_t bin, uint32_t bins)
{
	bool paired = bin == __shfl_xor_sync(ALL_LANES, bin, 1);
	int pairs = __popc(__ballot_sync(ALL_LANES, paired)) / 2;

	return pairs > (bins > 4 ? 8 : 13);
}

/* The bin that most of the first three lanes have. */
__device__ inline uint32_t
commonest(uint32_t bin)
{
	uint32_t first = __shfl_sync(ALL_LANES, bin, 0);

	return __shfl_sync(ALL_LANES, bin,
					   first == __shfl_sync(ALL_LANES, bin, 1) ? 0 : 2);
}

__device__ inline bool
most_lanes(bool vote)
{
	return uint32_t(__popc(__ballot_sync(ALL_LANES, vote))) > WARP_THREADS / 2;
}

} // namespace hashpart

#endif /* HASHPART_RANK_CUH */
