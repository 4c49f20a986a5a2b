/*
 * join.cu
 *		The library's build and probe, a global table, and a sort-merge by CUB.
 *
 * They differ in how a probe row finds its matches, and share the kernel that
 * writes the pairs.
 */
#include "join.cuh"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/thread/thread_search.cuh>

#include "workload.cuh"

namespace
{

constexpr uint32_t THREADS = 256;
constexpr int RUNS = 9;

/*
 * One atomic for each block.  Only a row with several matches searches twice.
 */
template <typename Finder>
__global__ void
pairs_kernel(Join join, Finder finder)
{
	using Scan = cub::BlockScan<uint32_t, THREADS>;
	__shared__ typename Scan::TempStorage storage;
	__shared__ uint32_t block_start;
	uint32_t i = blockIdx.x * THREADS + threadIdx.x;
	uint32_t count = 0;
	uint32_t place;
	uint32_t total;
	Pair last = {};

	if (i < join.probe_rows)
		finder(i,
			   [&](Pair pair)
			   {
				   last = pair;
				   count++;
			   });
	Scan(storage).ExclusiveSum(count, place, total);
	if (threadIdx.x == 0)
		block_start = atomicAdd(join.npairs, total);
	__syncthreads();

	place += block_start;
	if (count == 1)
		join.pairs[place] = last;
	else if (count > 1)
		finder(i, [&](Pair pair) { join.pairs[place++] = pair; });
}

uint32_t
blocks_of(const Join &join)
{
	return (join.probe_rows + THREADS - 1) / THREADS;
}

template <typename Finder>
void
write_pairs(const Join &join, Finder finder)
{
	check(cudaMemsetAsync(join.npairs, 0, sizeof(uint32_t)));
	pairs_kernel<<<blocks_of(join), THREADS>>>(join, finder);
	check(cudaGetLastError());
}

struct Chains
{
	uint32_t *first;
	uint32_t *next;

	template <typename Visit>
	__device__ void operator()(uint32_t row, Visit visit) const
	{
		for (uint32_t match = first[row]; match != HASHPART_NO_MATCH;
			 match = next[match])
			visit({match, row});
	}
};

/* Linear probing, at most half full.  A key and its row come in one load. */
struct GlobalTable
{
	struct alignas(16) Slot
	{
		int64_t key;
		uint32_t row;
	};

	Slot *slots;
	uint32_t mask;
	const int64_t *probe_keys;

	__device__ uint32_t home(int64_t key) const { return hp_mix64(key) & mask; }

	__device__ void insert(int64_t key, uint32_t row) const
	{
		uint32_t at = home(key);

		while (atomicCAS(&slots[at].row, HASHPART_NO_MATCH, row) !=
			   HASHPART_NO_MATCH)
			at = (at + 1) & mask;
		slots[at].key = key;
	}

	template <typename Visit>
	__device__ void operator()(uint32_t row, Visit visit) const
	{
		int64_t key = probe_keys[row];

		for (uint32_t at = home(key);; at = (at + 1) & mask)
		{
			Slot slot = slots[at];

			if (slot.row == HASHPART_NO_MATCH)
				return;
			if (slot.key == key)
				visit({slot.row, row});
		}
	}
};

struct Sorted
{
	uint64_t *keys;
	uint32_t *rows;
};

/* A block's keys are neighbours, so it searches only between two fences. */
struct Merge
{
	Sorted build;
	Sorted probe;
	uint32_t build_rows;
	uint32_t *fences; /* where each block's first key is, and the last key */

	template <typename Visit>
	__device__ void operator()(uint32_t i, Visit visit) const
	{
		uint64_t key = probe.keys[i];
		uint32_t at = fences[blockIdx.x];

		at +=
			cub::LowerBound(build.keys + at, fences[blockIdx.x + 1] - at, key);
		for (; at < build_rows && build.keys[at] == key; at++)
			visit({build.rows[at], probe.rows[i]});
	}
};

void
fill_table(const Join &join, GlobalTable table)
{
	for_each(join.build_rows, [=] __device__(uint32_t row)
			 { table.insert(join.build_keys[row], row); });
}

void
number_rows(uint32_t *numbers, uint32_t rows)
{
	for_each(rows, [=] __device__(uint32_t row) { numbers[row] = row; });
}

void
set_fences(const Join &join, Merge merge)
{
	for_each(blocks_of(join) + 1,
			 [=] __device__(uint32_t block)
			 {
				 uint32_t i = min(block * THREADS, join.probe_rows - 1);

				 merge.fences[block] = cub::LowerBound(
					 merge.build.keys, merge.build_rows, merge.probe.keys[i]);
			 });
}

} // namespace

double
time_library_join(const Join &join)
{
	DeviceArray first(join.probe_rows * sizeof(uint32_t));
	DeviceArray next(join.build_rows * sizeof(uint32_t));
	Chains chains = {first.as<uint32_t>(), next.as<uint32_t>()};
	hashpart_context gpu = {HASHPART_GPU, true, nullptr, nullptr, 0};
	hashpart_table table = {};
	auto match = [&]
	{
		check(hashpart_build(&gpu, join.build_keys, join.build_rows, &table,
							 chains.next));
		check(hashpart_probe(&gpu, join.probe_keys, join.probe_rows, &table,
							 chains.first));
	};

	match();

	DeviceArray scratch(gpu.scratch_size);
	DeviceArray memory(table.size);

	gpu = {HASHPART_GPU, false, nullptr, scratch.as(), scratch.size};
	table.memory = memory.as();
	return median_ms(RUNS,
					 [&]
					 {
						 match();
						 write_pairs(join, chains);
					 });
}

double
time_global_table_join(const Join &join)
{
	uint32_t nslots = 2;

	while (nslots < 2 * join.build_rows)
		nslots *= 2;

	DeviceArray slots(nslots * sizeof(GlobalTable::Slot));
	GlobalTable table = {slots.as<GlobalTable::Slot>(), nslots - 1,
						 join.probe_keys};

	return median_ms(RUNS,
					 [&]
					 {
						 check(cudaMemsetAsync(slots.as(), 0xff, slots.size));
						 fill_table(join, table);
						 write_pairs(join, table);
					 });
}

/* CUB sorts on only the bits that keys have. */
double
time_sort_merge_join(const Join &join)
{
	size_t rows = size_t{join.build_rows} + join.probe_rows;
	uint32_t most_rows = std::max(join.build_rows, join.probe_rows);
	DeviceArray keys(rows * sizeof(uint64_t));
	DeviceArray sources(rows * sizeof(uint32_t));
	DeviceArray numbers(most_rows * sizeof(uint32_t));
	DeviceArray fences((blocks_of(join) + 1) * sizeof(uint32_t));
	DeviceArray scratch(size_t{most_rows} * 24 + (1 << 20)); /* generous */
	Sorted build = {keys.as<uint64_t>(), sources.as<uint32_t>()};
	Merge merge = {build,
				   {build.keys + join.build_rows, build.rows + join.build_rows},
				   join.build_rows,
				   fences.as<uint32_t>()};
	auto sort = [&](const int64_t *in, uint32_t count, Sorted out)
	{
		size_t size = scratch.size;

		check(cub::DeviceRadixSort::SortPairs(
			scratch.as(), size, reinterpret_cast<const uint64_t *>(in),
			out.keys, numbers.as<uint32_t>(), out.rows, int(count), 0,
			join.key_bits));
	};

	return median_ms(RUNS,
					 [&]
					 {
						 number_rows(numbers.as<uint32_t>(), most_rows);
						 sort(join.build_keys, join.build_rows, merge.build);
						 sort(join.probe_keys, join.probe_rows, merge.probe);
						 set_fences(join, merge);
						 write_pairs(join, merge);
					 });
}
