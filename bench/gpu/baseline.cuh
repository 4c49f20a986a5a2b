/*
 * baseline.cuh
 *		Hash + CUB: the same job, done with CUB's radix sort.
 */
#ifndef HASHPART_BENCH_BASELINE_CUH
#define HASHPART_BENCH_BASELINE_CUH

#include "gpu.h"

/* The ways to bring a column along.  The benchmark takes the fastest. */
enum class Way
{
	SORT_BOTH,	   /* sort the keys by id, and then the values */
	GATHER_VALUES, /* sort the keys, and row numbers to fetch the values by */
	GATHER_BOTH	   /* sort only row numbers */
};

/*
 * The job has PostgreSQL's hash, keys_out and offsets, and a multiple of 4 rows
 * below 2^31.  With up to 65,536 partitions it may have one column of 8 or 64
 * bytes.  Work goes on the default stream.
 */
size_t baseline_scratch(const HpPartitionJob &job);
void baseline_partition(const HpPartitionJob &job, Way way, char *scratch,
						size_t scratch_size);

#endif /* HASHPART_BENCH_BASELINE_CUH */
