/*
 * scatter.cuh
 *		The scatter of a pass.
 *
 * A block stages a tile of keys in shared memory and works out their order: for
 * each slot of the grouped tile, the bin and the row that fill it.  Then it
 * writes the keys slot by slot, so that neighbouring lanes write neighbouring
 * addresses, and stages and writes each rider likewise.
 *
 * The order is stable exactly if its (bin, row) pairs ascend.  That is checked
 * for every tile, which lets ranking take a short cut (see rank.cuh).
 */
#ifndef HASHPART_SCATTER_CUH
#define HASHPART_SCATTER_CUH

#include "keys.cuh"
#include "rank.cuh"

namespace hashpart
{

template <typename Key>
class Tile
{
  public:
	__device__ Tile(const Pass &pass, uint64_t first)
		: pass(pass), first(first), bins(pass.digit.bins),
		  rows(rows_from(first, pass.keys.rows, blockDim.x * ROWS_PER_THREAD)),
		  own(warp_index() * WARP_THREADS * ROWS_PER_THREAD + lane_index())
	{
		TileLayout layout = tile_layout(blockDim.x, bins, pass.staged_width);

		staged = dynamic_shared_memory<char>();
		order = counters = reinterpret_cast<uint32_t *>(staged + layout.order);
		bases = reinterpret_cast<uint64_t *>(staged + layout.bases);
		warp_sums = reinterpret_cast<uint32_t *>(staged + layout.warp_sums);
	}

	__device__ __forceinline__ void scatter()
	{
		Items items;

		stage(pass.keys.values, sizeof(Key));
		prefetch_inputs();
		load_bases();
		for (bool careful = false;; careful = true)
		{
			clear_counters();
			finish_staging();
			rank(careful, items);
			scan_counters(!careful);
			find_slots(items);
			if (exchange(items) || careful)
				break;
		}
		if (pass.keys_out)
			write<Key>(items, pass.keys_out);
		for (uint32_t i = 0; i < pass.nriders; i++)
			move_rider(items, pass.riders[i]);
	}

  private:
	const Pass &pass;
	const uint64_t first; /* the tile's first row in the input */
	const uint32_t bins;
	const uint32_t rows;
	const uint32_t own; /* the thread's first row, and its first slot */

	/* Shared memory.  The order overwrites the counters. */
	char *staged;
	uint32_t *counters;
	uint32_t *order;
	uint64_t *bases; /* for each bin, the output row less the slot */
	uint32_t *warp_sums;

	/* The row, or the slot, of the thread's item i. */
	__device__ uint32_t place(uint32_t i) const
	{
		return own + i * WARP_THREADS;
	}

	__device__ bool is_full() const
	{
		return rows == blockDim.x * ROWS_PER_THREAD;
	}

	__device__ uint32_t counter_words() const
	{
		return blockDim.x / (2 * WARP_THREADS) * bins;
	}

	__device__ void stage(const void *values, uint32_t width) const
	{
		begin_staging(staged, static_cast<const char *>(values) + first * width,
					  rows * width);
	}

	/* Keep memory busy while this block computes. */
	__device__ void prefetch_inputs() const
	{
		uint64_t ahead = first + pass.prefetch_rows;

		if (pass.prefetch_rows == 0)
			return;
		for (uint32_t i = 0; i < pass.nriders; i++)
			prefetch(static_cast<const char *>(pass.riders[i].in) +
						 first * pass.riders[i].width,
					 rows * pass.riders[i].width);
		if (ahead < pass.keys.rows)
			prefetch(static_cast<const char *>(pass.keys.values) +
						 ahead * sizeof(Key),
					 rows_from(ahead, pass.keys.rows, rows) * sizeof(Key));
	}

	__device__ void load_bases() const
	{
		uint32_t chunk = blockIdx.x / pass.chunk_spans;

		for (uint32_t bin = threadIdx.x; bin < bins; bin += blockDim.x)
			bases[bin] = pass.chunk_starts[chunk * bins + bin] +
						 pass.span_starts[blockIdx.x * bins + bin];
	}

	/* The layout leaves room for whole vectors. */
	__device__ void clear_counters() const
	{
		for (uint32_t i = threadIdx.x; 4 * i < counter_words(); i += blockDim.x)
			reinterpret_cast<Vector *>(counters)[i] = Vector{};
	}

	/* Leaves items of (bin, rank in the warp), and counts in the counters. */
	__device__ __forceinline__ void rank(bool careful, Items &items) const
	{
		const Key *keys = reinterpret_cast<const Key *>(staged);
		Items row_bins;

		with_hash(pass.keys,
				  [&](auto id_of)
				  {
#pragma unroll
					  for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
						  row_bins[i] =
							  bin_of(id_of(keys[place(i)]), pass.digit);
				  });

		/* Rows past the input's end take the last slots, which go nowhere. */
		if (!is_full())
#pragma unroll
			for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
				if (place(i) >= rows)
					row_bins[i] = bins - 1;

		rank_rows(pass, row_bins, WarpCounters(counters, bins), careful, items);
		__syncthreads();
	}

	/* Replace each count with the first slot of that warp's rows of the bin. */
	__device__ void scan_counters(bool settle_bases) const
	{
		uint32_t words = counter_words();
		uint32_t carry = 0;

		for (uint32_t low = 0; low < bins; low += blockDim.x)
		{
			uint32_t bin = low + threadIdx.x;
			uint32_t start = bin < bins ? bin : words;
			uint32_t halves = 0;

#pragma unroll 4
			for (uint32_t at = start; at < words; at += bins)
				halves += counters[at];

			uint32_t count = sum_of_halves(halves);
			uint32_t slot = block_exclusive_sum(count, carry, warp_sums);

			if (bin < bins && settle_bases)
				settle_base(bin, slot, count);
#pragma unroll 4
			for (uint32_t at = start; at < words; at += bins)
			{
				halves = counters[at];
				counters[at] = slot | (slot + halves) << 16;
				slot += sum_of_halves(halves);
			}
			__syncthreads();
		}
	}

	__device__ static uint32_t sum_of_halves(uint32_t word)
	{
		return (word & 0xffff) + (word >> 16);
	}

	__device__ void settle_base(uint32_t bin, uint32_t slot,
								uint32_t count) const
	{
		bases[bin] -= slot;

		/* The span's next tile goes on where this one ends. */
		if (pass.span_rows > blockDim.x * ROWS_PER_THREAD)
			pass.span_starts[blockIdx.x * bins + bin] += count;
	}

	/* Turn items of (bin, rank in the warp) into items of (bin, slot). */
	__device__ __forceinline__ void find_slots(Items &items) const
	{
		WarpCounters first_slots(counters, bins);

#pragma unroll
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
			items[i] += first_slots[item_bin(items[i])];

		if (pass.destinations.values && pass.destinations.width == 4)
			note_destinations<uint32_t>(items);
		else if (pass.destinations.values)
			note_destinations<uint64_t>(items);
		__syncthreads();
	}

	template <typename RowNumber>
	__device__ __forceinline__ void note_destinations(const Items &items) const
	{
		RowNumber *out =
			static_cast<RowNumber *>(pass.destinations.values) + first + own;

#pragma unroll
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
			if (place(i) < rows)
				out[i * WARP_THREADS] =
					bases[item_bin(items[i])] + item_number(items[i]);
	}

	/*
	 * Trade the (bin, slot) of the thread's rows for the (bin, row) of its
	 * slots.  Returns whether the whole tile's order is stable.
	 */
	__device__ __forceinline__ bool exchange(Items &items) const
	{
		bool ascending = true;

#pragma unroll
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
			order[item_number(items[i])] = (items[i] & 0xffff0000) | place(i);
		__syncthreads();

#pragma unroll
		for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
		{
			items[i] = order[place(i)];
			if (i > 0 || own > 0)
				ascending &= (order + place(i))[-1] < items[i];
		}
		return __syncthreads_and(ascending);
	}

	template <typename Value>
	__device__ __forceinline__ void write(const Items &items, void *out) const
	{
		const Value *values = reinterpret_cast<const Value *>(staged);
		Value *own_out = static_cast<Value *>(out) + own;
		auto write_item = [&](uint32_t i, uint32_t item)
		{
			(own_out + bases[item_bin(item)])[i * WARP_THREADS] =
				values[item_number(item)];
		};

		if (is_full())
#pragma unroll
			for (uint32_t i = 0; i < ROWS_PER_THREAD; i++)
				write_item(i, items[i]);
		else
#pragma unroll 1
			for (uint32_t i = 0; i < ROWS_PER_THREAD && place(i) < rows; i++)
				write_item(i, order[place(i)]);
	}

	__device__ __forceinline__ void move_rider(const Items &items,
											   const HpColumn &rider) const
	{
		__syncthreads();
		stage(rider.in, rider.width);
		finish_staging();
		if (rider.width == 8)
			write<uint64_t>(items, rider.out);
		else if (rider.width == 4)
			write<uint32_t>(items, rider.out);
		else if (rider.width == 2)
			write<uint16_t>(items, rider.out);
		else
			write<uint8_t>(items, rider.out);
	}
};

/*
 * One block for each span.  Blocks start in order, so the ends of neighbouring
 * tiles' runs meet in L2 and reach memory as whole sectors.
 */
template <typename Key>
__global__ void
__launch_bounds__(X_THREADS, X_BLOCKS)
	scatter_kernel(const __grid_constant__ Pass pass)
{
	uint64_t first = uint64_t{blockIdx.x} * pass.span_rows;
	uint32_t rows = rows_from(first, pass.keys.rows, pass.span_rows);

#ifdef X_NOSPAN
	Tile<Key>(pass, first).scatter();
	return;
#endif
	for (uint32_t done = 0; done < rows; done += blockDim.x * ROWS_PER_THREAD)
	{
		if (done > 0)
			__syncthreads();
		Tile<Key>(pass, first + done).scatter();
	}
}

} // namespace hashpart

#endif /* HASHPART_SCATTER_CUH */
