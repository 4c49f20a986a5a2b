/*
 * tuning.cuh
 *		Tile shapes and pass thresholds.
 */
#ifndef HASHPART_TUNING_CUH
#define HASHPART_TUNING_CUH

#include "gpu.h"

namespace hashpart
{

struct Tuning
{
	size_t shared_memory;	/* for devices that give a block this much */
	uint32_t digit_bits;	/* the most that one pass takes */
	uint32_t few_bins;		/* up to here, tiles are small */
	uint32_t small_threads; /* a tile has ROWS_PER_THREAD rows for each */
	uint32_t large_threads;
	uint32_t count_threads;
	uint32_t chunks_per_multiprocessor;
	uint32_t prefetch_rows_per_multiprocessor;
	uint32_t span_counters; /* the most that the table of spans may hold */
	uint32_t method;
	uint32_t crowd;
};

constexpr Tuning TUNINGS[] = {
	{208 << 10, 10, 256, 512, 1024, 256, 4, 8192, 16 << 20, 0, 8},
	{0, 9, 256, 256, 512, 256, 4, 0, 16 << 20, 0, 8},
};

inline const Tuning &
tuning_for(const HpGpu &gpu)
{
	const Tuning *tuning = TUNINGS;

	while (tuning->shared_memory > gpu.shared_memory)
		tuning++;
	return *tuning;
}

} // namespace hashpart

#endif /* HASHPART_TUNING_CUH */
