/*
 * scatter.cuh
 *		The scatter of a pass.
 *
 * A block stages a tile of keys in shared memory and works out their order.
 * Then it writes the keys slot by slot, so that neighbouring lanes write
 * neighbouring addresses, and stages and writes each rider likewise.
 *
 * An order is the stable one exactly if its (bin, row) pairs ascend.  That is
 * checked as the keys are written, which lets ranking guess (see rank.cuh).
 * After a wrong guess the block ranks exactly and writes the same places again.
 */
#ifndef HASHPART_SCATTER_CUH
#define HASHPART_SCATTER_CUH

#include "order.cuh"
#include "stager.cuh"

namespace hashpart
{

__device__ inline void
begin_staging(const Tile &tile, Stager &stager, const void *in, uint32_t width)
{
	stager.begin(tile.staged<char>(),
				 static_cast<const char *>(in) + tile.first * width,
				 tile.rows * width);
}

/* Keep memory busy while this block computes. */
template <typename Key>
__device__ inline void
prefetch_later_tile(const Pass &pass)
{
	size_t later = blockIdx.x + pass.prefetch_tiles;

	if (threadIdx.x > 0 || later == blockIdx.x || later + 1 >= pass.tiles)
		return;
	prefetch(static_cast<const Key *>(pass.keys.values) +
				 later * pass.tile_rows,
			 pass.tile_rows * sizeof(Key));
	prefetch(pass.tile_starts + later * pass.digit.bins,
			 pass.digit.bins * sizeof(uint32_t));
}

/* The first tile's rows come first in each bin. */
__device__ inline void
write_offsets(const Tile &tile)
{
	const Pass &pass = tile.pass;
	const uint64_t *starts = tile.shared<uint64_t>(pass.layout.bases);
	uint32_t partitions = pass.keys.modulus.partitions;

#pragma unroll 1
	for (uint32_t id = threadIdx.x; id <= partitions; id += blockDim.x)
		pass.offsets[id] = id < partitions ? starts[id] : pass.keys.rows;
}

template <typename RowNumber>
__device__ __forceinline__ void
note_destinations(const Tile &tile, const Items &items)
{
	RowNumber *out = static_cast<RowNumber *>(tile.pass.destinations.values) +
					 tile.first + tile.own(0);

#pragma unroll
	for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
		if (tile.own(i) < tile.rows)
			out[i * WARP_THREADS] =
				tile.base_of(items[i]) + item_number(items[i]) / ITEM_SCALE;
}

template <typename Value>
__device__ inline Value
staged_value(uint32_t item)
{
	constexpr uint32_t WIDTH = sizeof(Value);
	uint32_t offset = WIDTH >= ITEM_SCALE ?
						  item_number(item) * (WIDTH / ITEM_SCALE) :
						  item_number(item) * WIDTH / ITEM_SCALE;

	return at_offset(Tile::staged<Value>(), offset);
}

/*
 * Write the staged values of the thread's slots, if there is an output.
 * Returns whether each of those slots follows the one before it in order.
 */
template <typename Value>
__device__ __forceinline__ bool
write_slots(const Tile &tile, void *out)
{
	const uint32_t *items = tile.order() + tile.own(0);
	Value *own_out = static_cast<Value *>(out) + tile.own(0);
	bool ascending = true;
	auto visit = [&](uint32_t i, bool write)
	{
		const uint32_t *item = items + i * WARP_THREADS;

		ascending &= (i == 0 && threadIdx.x == 0) || item[-1] < *item;
		if (write)
			(own_out + tile.base_of(*item))[i * WARP_THREADS] =
				staged_value<Value>(*item);
	};

	/* Hide the sum, or the compiler works it out again for every slot. */
	asm("" : "+l"(own_out));
	__builtin_assume(__isGlobal(own_out));

	if (out && tile.is_full())
#pragma unroll
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
			visit(i, true);
	else
#pragma unroll 4
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
			visit(i, out && tile.own(i) < tile.rows);
	return ascending;
}

/* Returns whether the order was the stable one. */
template <typename Key>
__device__ __forceinline__ bool
scatter_keys(const Tile &tile, bool may_guess)
{
	Destinations destinations = tile.pass.destinations;
	Items items;

	find_order<Key>(tile, may_guess, items);
	if (destinations.width == sizeof(uint32_t))
		note_destinations<uint32_t>(tile, items);
	else if (destinations.width == sizeof(uint64_t))
		note_destinations<uint64_t>(tile, items);
	return __syncthreads_and(write_slots<Key>(tile, tile.pass.keys_out));
}

/* Out of line, so that it costs the usual path no registers. */
template <typename Key>
__device__ __noinline__ void
scatter_keys_again(const Pass &pass)
{
	Tile tile(pass);

	reset_tables(tile);
	__syncthreads();
	scatter_keys<Key>(tile, false);
}

__device__ __forceinline__ void
scatter_rider(const Tile &tile, Stager &stager, const HpColumn &rider)
{
	begin_staging(tile, stager, rider.in, rider.width);
	stager.finish();
	if (rider.width == 8)
		write_slots<uint64_t>(tile, rider.out);
	else if (rider.width == 4)
		write_slots<uint32_t>(tile, rider.out);
	else if (rider.width == 2)
		write_slots<uint16_t>(tile, rider.out);
	else
		write_slots<uint8_t>(tile, rider.out);
	__syncthreads();
}

/*
 * One block for each tile.  Blocks start in order, so the ends of neighbouring
 * tiles' runs meet in L2 and reach memory as whole sectors.  The bounds leave
 * registers for as many blocks as fit in shared memory.
 */
template <typename Key>
__global__ void __launch_bounds__(768, 1)
	scatter_kernel(const __grid_constant__ Pass pass)
{
	Tile tile(pass);
	Stager stager(tile.shared<uint64_t>(pass.layout.arrival));

	begin_staging(tile, stager, pass.keys.values, sizeof(Key));
	prefetch_later_tile<Key>(pass);
	reset_tables(tile);
	stager.finish();

	if (pass.offsets && blockIdx.x == 0)
		write_offsets(tile);
	if (!scatter_keys<Key>(tile, true))
		scatter_keys_again<Key>(pass);
	for (uint32_t i = 0; i < pass.nriders; i++)
		scatter_rider(tile, stager, pass.riders[i]);
}

} // namespace hashpart

#endif /* HASHPART_SCATTER_CUH */
