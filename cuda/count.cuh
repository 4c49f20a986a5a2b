/*
 * count.cuh
 *		The count and the scan of a pass.
 *
 * They leave tables from which any tile can tell where its rows go, so blocks
 * of the scatter never wait for one another.
 */
#ifndef HASHPART_COUNT_CUH
#define HASHPART_COUNT_CUH

#include "keys.cuh"

namespace hashpart
{

/* Count a chunk's rows by bin, noting the counts at the start of each tile. */
template <typename Key, typename Hash>
__device__ __forceinline__ void
count_chunk(const Pass &pass, uint32_t *counts, Hash hash)
{
	uint32_t bins = pass.digit.bins;
	uint64_t tile = blockIdx.x * pass.chunk_tiles;
	uint64_t first = tile * pass.tile_rows;
	uint32_t *starts = pass.tile_starts + tile * bins;
	KeyStream<Key> stream(
		static_cast<const Key *>(pass.keys.values) + first,
		rows_from(first, pass.keys.rows, pass.chunk_tiles * pass.tile_rows));

	for (; !stream.at_end(); starts += bins)
	{
#pragma unroll 1
		for (uint32_t bin = threadIdx.x; bin < bins; bin += blockDim.x)
			starts[bin] = counts[bin];
		__syncthreads();
		stream.read_tile(
			[&](Key key)
			{
				uint32_t bin = hash.bin(key, pass.digit);

				atomicAdd(&at_offset(counts, bin), 1);
			});
		__syncthreads();
	}
}

/* One block for each chunk, with a counter in shared memory for each bin. */
template <typename Key>
__global__ void
__launch_bounds__(MAX_TILE_THREADS, 2)
	count_kernel(const __grid_constant__ Pass pass)
{
	__shared__ uint32_t warp_sums[WARP_THREADS];
	uint32_t *counts = dynamic_shared_memory<uint32_t>();
	uint32_t bins = pass.digit.bins;
	uint32_t carry = 0;

	for (uint32_t bin = threadIdx.x; bin < bins; bin += blockDim.x)
		counts[bin] = 0;
	with_hash<Key>(pass.keys,
				   [&](auto hash) { count_chunk<Key>(pass, counts, hash); });

	for (uint32_t first = 0; first < bins; first += blockDim.x)
	{
		uint32_t bin = first + threadIdx.x;
		uint32_t count = bin < bins ? counts[bin] : 0;
		uint32_t start = block_exclusive_sum(count, carry, warp_sums);

		if (bin < bins)
			pass.chunk_ends[blockIdx.x * bins + bin] = start + count;
		__syncthreads();
	}
}

/*
 * Turn chunk_ends into chunk_starts.  A lane takes a bin, and a warp a share
 * of the chunks.  The count has summed across bins already, so no block needs
 * another's result.
 */
static __global__ void
__launch_bounds__(MAX_THREADS) scan_kernel(const __grid_constant__ Pass pass)
{
	/* Each share's rows up to and including the lane's bin, and without it. */
	__shared__ uint64_t through_bin[WARP_THREADS][WARP_THREADS];
	__shared__ uint64_t below_bin[WARP_THREADS][WARP_THREADS];
	const uint32_t *__restrict__ ends = pass.chunk_ends;
	uint64_t *__restrict__ starts = pass.chunk_starts;
	uint32_t bins = pass.digit.bins;
	uint32_t bin = blockIdx.x * WARP_THREADS + lane_index();
	uint32_t warps = blockDim.x / WARP_THREADS;
	uint32_t share = (pass.chunks + warps - 1) / warps;
	uint32_t first = warp_index() * share;
	uint32_t end = bin < bins ? min(first + share, pass.chunks) : 0;
	uint64_t through = 0;
	uint64_t below = 0;
	uint64_t start = 0;

#pragma unroll 8
	for (uint32_t chunk = first; chunk < end; chunk++)
	{
		through += __ldg(&ends[chunk * bins + bin]);
		below += bin > 0 ? __ldg(&ends[chunk * bins + bin - 1]) : 0;
	}
	through_bin[warp_index()][lane_index()] = through;
	below_bin[warp_index()][lane_index()] = below;
	__syncthreads();

	for (uint32_t warp = 0; warp < warps; warp++)
		start += warp < warp_index() ? through_bin[warp][lane_index()] :
									   below_bin[warp][lane_index()];

#pragma unroll 8
	for (uint32_t chunk = first; chunk < end; chunk++)
	{
		uint32_t at = chunk * bins + bin;

		starts[at] = start;
		start += __ldg(&ends[at]) - (bin > 0 ? __ldg(&ends[at - 1]) : 0);
	}
}

} // namespace hashpart

#endif /* HASHPART_COUNT_CUH */
