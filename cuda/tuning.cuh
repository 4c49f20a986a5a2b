/*
 * tuning.cuh
 *		Tile shapes and pass thresholds.
 *
 * A large tile makes long runs of output, which memory likes; a small one lets
 * more blocks share a multiprocessor and fill one another's waits.  So tiles
 * grow with the bins.  The first row was measured on an H200; the others follow
 * it as far as their shared memory allows.
 */
#ifndef HASHPART_TUNING_CUH
#define HASHPART_TUNING_CUH

#include "gpu.h"

namespace hashpart
{

struct TileShape
{
	uint32_t bins;			 /* for passes with up to this many */
	uint32_t narrow_threads; /* if all that is staged has up to 4 bytes */
	uint32_t wide_threads;
};

struct Tuning
{
	size_t shared_memory;	   /* for devices that give a block this much */
	uint32_t single_pass_bits; /* ids of up to this many bits take one pass */
	uint32_t digit_bits;	   /* longer ones are split into such digits */
	uint32_t count_threads;	   /* launched for each multiprocessor */
	uint32_t prefetch_rows;	   /* kept on their way for each multiprocessor */
	TileShape shapes[4];
};

/* clang-format off */
constexpr Tuning TUNINGS[] = {
	{227 << 10, 11, 10, 2048, 4096, {{32, 256, 192}, {256, 256, 256}, {1024, 384, 512}, {2048, 512, 512}}},
	{163 << 10, 10, 10, 2048, 0,	{{64, 128, 128}, {256, 256, 192}, {1024, 256, 384}}},
	{ 99 << 10,  9,  9, 2048, 0,	{{64, 128, 128}, {256, 128, 256}, {512, 320, 192}}},
	{ 64 << 10,  9,  8, 2048, 0,	{{64, 64, 64}, {512, 192, 128}}},
	{		 0,  8,  8, 2048, 0,	{{256, 64, 64}}},
};
/* clang-format on */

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
