/*
 * workload.cuh
 *		The benchmark's inputs and outputs, and its clock.
 */
#ifndef HASHPART_BENCH_WORKLOAD_CUH
#define HASHPART_BENCH_WORKLOAD_CUH

#include <algorithm>
#include <vector>

#include "api/hashpart.h"
#include "device_array.cuh"

inline void
check(hashpart_result result)
{
	if (result == HASHPART_OK)
		return;
	fprintf(stderr, "%s\n", hashpart_message());
	exit(EXIT_FAILURE);
}

enum class Spread
{
	UNIFORM,
	EQUAL,
	MOSTLY_EQUAL,
	ZIPF,
	SORTED,
	SORTED_RUNS
};

constexpr const char *SPREAD_NAMES[] = {"uniform",	   "all equal",
										"99% one key", "Zipf 1.0",
										"sorted",	   "sorted in 100s"};

struct Workload
{
	uint64_t rows;
	uint32_t key_width;
	uint32_t partitions;
	uint32_t value_width = 0;
	Spread spread = Spread::UNIFORM;
};

/* Key k of 2^20 has weight 1/k; the first k weigh ln(k + 1/2) + gamma. */
__device__ inline uint64_t
zipf_key(uint64_t random)
{
	constexpr double GAMMA = 0.5772156649;
	double weight = (log(0x1p20 + 0.5) + GAMMA) * (random * 0x1p-64);

	return ceil(exp(weight - GAMMA) - 0.5);
}

__device__ inline uint64_t
make_key(Spread spread, uint64_t row)
{
	uint64_t random = hp_mix64_combine(1, row);

	switch (spread)
	{
		case Spread::EQUAL:
			return 42;
		case Spread::MOSTLY_EQUAL:
			return hp_mix64_combine(0, random) % 100 ? 42 : random;
		case Spread::ZIPF:
			return zipf_key(random);
		case Spread::SORTED:
			return row;
		case Spread::SORTED_RUNS:
			return row / 100;
		default:
			return random;
	}
}

struct Input
{
	DeviceArray keys;
	DeviceArray values;

	explicit Input(const Workload &work)
		: keys(work.rows * work.key_width), values(work.rows * work.value_width)
	{
		fill(work);
	}

	void fill(Workload work) const
	{
		uint32_t *narrow = keys.as<uint32_t>();
		uint64_t *wide = keys.as<uint64_t>();
		uint64_t *words = values.as<uint64_t>();

		for_each(work.rows,
				 [=] __device__(uint64_t row)
				 {
					 if (work.key_width == 4)
						 narrow[row] = make_key(work.spread, row);
					 else
						 wide[row] = make_key(work.spread, row);
				 });
		for_each(values.size / 8, [=] __device__(uint64_t i)
				 { words[i] = hp_mix64_combine(0, ~i); });
	}
};

inline bool
are_equal(const DeviceArray &left, const DeviceArray &right)
{
	const uint64_t *a = left.as<uint64_t>();
	const uint64_t *b = right.as<uint64_t>();

	return for_all(left.size / 8,
				   [=] __device__(uint64_t i) { return a[i] == b[i]; });
}

/* Output arrays, and the job that fills them. */
struct Output
{
	DeviceArray keys;
	DeviceArray values;
	DeviceArray offsets;
	HpColumn column;
	HpPartitionJob job = {};

	Output(const Workload &work, const Input &input)
		: keys(input.keys.size), values(input.values.size),
		  offsets((work.partitions + 1) * sizeof(uint64_t)),
		  column{input.values.as(), values.as(), work.value_width}
	{
		job.rows = work.rows;
		job.partitions = work.partitions;
		job.hash = HP_HASH_POSTGRES;
		job.key_width = work.key_width;
		job.ncolumns = work.value_width > 0;
		job.keys = input.keys.as();
		job.columns = &column;
		job.keys_out = keys.as();
		job.offsets = offsets.as<uint64_t>();
	}

	void spoil() const
	{
		keys.spoil();
		values.spoil();
		offsets.spoil();
	}

	bool operator==(const Output &other) const
	{
		return are_equal(keys, other.keys) && are_equal(values, other.values) &&
			   are_equal(offsets, other.offsets);
	}
};

/* The median time, after a warm-up, from before the first launch to the end. */
template <typename Work>
double
median_ms(int runs, Work work)
{
	std::vector<float> times(runs);
	cudaEvent_t start;
	cudaEvent_t stop;

	check(cudaEventCreate(&start));
	check(cudaEventCreate(&stop));
	work();
	check(cudaDeviceSynchronize());
	for (float &time : times)
	{
		check(cudaEventRecord(start));
		work();
		check(cudaEventRecord(stop));
		check(cudaEventSynchronize(stop));
		check(cudaEventElapsedTime(&time, start, stop));
	}
	check(cudaEventDestroy(start));
	check(cudaEventDestroy(stop));
	std::sort(times.begin(), times.end());
	return times[runs / 2];
}

#endif /* HASHPART_BENCH_WORKLOAD_CUH */
