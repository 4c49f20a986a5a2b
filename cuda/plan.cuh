/*
 * plan.cuh
 *		The passes of a job, and where their data lie.
 */
#ifndef HASHPART_PLAN_CUH
#define HASHPART_PLAN_CUH

#include "gpu.h"
#include "pass.cuh"

namespace hashpart
{

enum class OffsetsFrom
{
	NOWHERE, /* none are wanted */
	PASS,	 /* the only pass has a bin for each partition */
	SEARCH,	 /* in the grouped keys */
	TALLY	 /* a count of their own */
};

struct Plan
{
	Keys keys;
	uint32_t npasses; /* 0 if no row has to move */
	Pass passes[MAX_PASSES];
	OffsetsFrom offsets_from;
	uint64_t *slice_totals; /* for a tally of more than one slice */
	size_t scratch_size;
};

/* Without scratch, the plan is good only for its figures. */
Plan make_plan(const HpGpu &gpu, const HpPartitionJob &job, void *scratch);

/* Whether a wanted column rides with the keys, given how many before it do. */
inline bool
rides(const HpColumn &column, uint32_t riders)
{
	return riders < MAX_RIDERS && (column.width == 1 || column.width == 2 ||
								   column.width == 4 || column.width == 8);
}

constexpr uint64_t
divide_up(uint64_t dividend, uint64_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

/* Hands out pieces of the scratch. */
struct Arena
{
	uintptr_t base;
	size_t used;

	template <typename T = char>
	T *take(size_t count)
	{
		uintptr_t piece = base + used;

		used += divide_up(count * sizeof(T), 256) * 256;
		return reinterpret_cast<T *>(piece);
	}
};

} // namespace hashpart

#endif /* HASHPART_PLAN_CUH */
