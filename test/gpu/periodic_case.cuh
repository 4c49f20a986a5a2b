/*
 * periodic_case.cuh
 *		A partition job of any size, checked row by row on the device.
 *
 * The keys repeat one period of random values.  The sequential reference
 * partitions that period, and the right place of every row follows from it.
 * Values do not repeat, so a row that lands in another period's place shows.
 */
#ifndef HASHPART_PERIODIC_CASE_CUH
#define HASHPART_PERIODIC_CASE_CUH

#include <vector>

#include "gpu.h"

struct PeriodicCase
{
	uint32_t period;
	uint32_t partitions;
	uint32_t key_width;
	std::vector<uint32_t> widths = {}; /* of the columns */
	bool wants_keys = true;
	uint32_t repeats = 1;

	uint64_t rows() const { return uint64_t{period} * repeats; }
};

/* Prints a TAP comment if not. */
bool is_partitioned_right(const HpGpu &gpu, const PeriodicCase &c);

#endif /* HASHPART_PERIODIC_CASE_CUH */
