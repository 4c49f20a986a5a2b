/*
 * match.cu
 *		The match job: partition both sides again, then join in shared memory.
 *
 * Keys move with their row numbers into partitions so small that one block
 * builds a table of the build side in shared memory and probes it.  A slot
 * holds the head of one key's chain, so duplicates take no further slots and
 * lengthen no search.  A partition that is too large all the same, as that of a
 * heavy key is, has its table in scratch instead.
 */
#include <algorithm>

#include "gpu.h"

namespace
{

constexpr uint32_t THREADS = 512;
constexpr uint32_t SLOTS_PER_ROW = 2;
constexpr uint32_t SHARED_ROWS = 2048; /* 32 KB, which every device has */
constexpr uint32_t MEAN_BUILD_ROWS = SHARED_ROWS / 2;
constexpr uint32_t MEAN_PROBE_ROWS = 8 * THREADS;

/* One side of the job, partitioned. */
struct Side
{
	uint64_t *keys;
	uint32_t *rows;
	uint64_t *offsets;
};

/* Open addressing; a slot is HP_NO_MATCH or an index into keys. */
struct Table
{
	const uint64_t *keys;
	uint32_t *slots;
	uint32_t size;

	/* The seed makes the slot independent of the partition. */
	__device__ uint32_t home(uint64_t key) const
	{
		return __umulhi(hp_mix64_combine(0x2545f4914f6cdd1d, key) >> 32, size);
	}

	__device__ uint32_t after(uint32_t slot) const
	{
		return slot + 1 < size ? slot + 1 : 0;
	}

	/* Returns the old head.  A slot's key never changes, so this is safe. */
	__device__ uint32_t push(uint32_t index) const
	{
		uint64_t key = keys[index];

		for (uint32_t slot = home(key);; slot = after(slot))
		{
			uint32_t head = atomicCAS(&slots[slot], HP_NO_MATCH, index);

			if (head == HP_NO_MATCH)
				return head;
			if (keys[head] == key)
				return atomicExch(&slots[slot], index);
		}
	}

	__device__ uint32_t find(uint64_t key) const
	{
		for (uint32_t slot = home(key);; slot = after(slot))
		{
			uint32_t head = slots[slot];

			if (head == HP_NO_MATCH || keys[head] == key)
				return head;
		}
	}
};

/* Inlined once for each kind of memory that a table may be in. */
__device__ __forceinline__ void
build_and_probe(const HpMatchJob &job, const Side &build, const Side &probe,
				Table table, uint32_t build_rows)
{
	const uint32_t *rows = build.rows + build.offsets[blockIdx.x];
	uint32_t probe_end = probe.offsets[blockIdx.x + 1];
	auto row_of = [rows](uint32_t index)
	{ return index == HP_NO_MATCH ? index : rows[index]; };

	for (size_t slot = threadIdx.x; slot < table.size; slot += THREADS)
		table.slots[slot] = HP_NO_MATCH;
	__syncthreads();

	for (uint32_t i = threadIdx.x; i < build_rows; i += THREADS)
		job.next_match[rows[i]] = row_of(table.push(i));
	__syncthreads();

	for (uint32_t i = probe.offsets[blockIdx.x] + threadIdx.x; i < probe_end;
		 i += THREADS)
		job.first_match[probe.rows[i]] = row_of(table.find(probe.keys[i]));
}

__global__ void
match_partition(HpMatchJob job, Side build, Side probe, uint32_t *spare_slots)
{
	__shared__ uint64_t keys[SHARED_ROWS];
	__shared__ uint32_t slots[SHARED_ROWS * SLOTS_PER_ROW];
	uint64_t first = build.offsets[blockIdx.x];
	uint32_t rows = build.offsets[blockIdx.x + 1] - first;

	if (rows > SHARED_ROWS)
	{
		Table table = {build.keys + first, spare_slots + first * SLOTS_PER_ROW,
					   rows * SLOTS_PER_ROW};

		build_and_probe(job, build, probe, table, rows);
		return;
	}
	for (uint32_t i = threadIdx.x; i < rows; i += THREADS)
		keys[i] = build.keys[first + i];
	build_and_probe(job, build, probe,
					{keys, slots, SHARED_ROWS * SLOTS_PER_ROW}, rows);
}

__global__ void
number_rows(uint32_t *numbers, uint32_t rows)
{
	uint32_t row = blockIdx.x * THREADS + threadIdx.x;

	if (row < rows)
		numbers[row] = row;
}

/* The job's steps, and where in scratch their arrays are. */
class Plan
{
  public:
	Plan(const HpGpu *gpu, const HpMatchJob &job, uintptr_t scratch)
		: gpu(gpu), job(job), start(scratch), end(scratch)
	{
		/* Odd, lest it share a factor with an earlier partitioning. */
		partitions = std::max(job.build_rows / MEAN_BUILD_ROWS,
							  job.probe_rows / MEAN_PROBE_ROWS) |
					 1;
		most_rows = std::max(job.build_rows, job.probe_rows);
		numbers = take<uint32_t>(most_rows);
		build = take_side(job.build_rows);
		probe = take_side(job.probe_rows);
		spare_slots = take<uint32_t>(size_t{job.build_rows} * SLOTS_PER_ROW);
		partition_scratch =
			take<char>(std::max(scratch_for(build, job.build_rows),
								scratch_for(probe, job.probe_rows)));
	}

	size_t scratch_size() const { return end - start; }

	cudaError_t queue(cudaStream_t stream) const
	{
		number_rows<<<most_rows / THREADS + 1, THREADS, 0, stream>>>(numbers,
																	 most_rows);
		cudaError_t status = cudaGetLastError();

		if (status == cudaSuccess)
			status = partition(build, job.build_keys, job.build_rows, stream);
		if (status == cudaSuccess)
			status = partition(probe, job.probe_keys, job.probe_rows, stream);
		if (status != cudaSuccess)
			return status;
		match_partition<<<partitions, THREADS, 0, stream>>>(job, build, probe,
															spare_slots);
		return cudaGetLastError();
	}

  private:
	template <typename T>
	T *take(size_t count)
	{
		uintptr_t array = end;

		end += (count * sizeof(T) + HP_GPU_SCRATCH_ALIGNMENT - 1) &
			   -HP_GPU_SCRATCH_ALIGNMENT;
		return reinterpret_cast<T *>(array);
	}

	Side take_side(uint32_t rows)
	{
		return {take<uint64_t>(rows), take<uint32_t>(rows),
				take<uint64_t>(partitions + 1)};
	}

	HpPartitionJob partition_job(const Side &side, const uint64_t *keys,
								 uint32_t rows, HpColumn *column) const
	{
		HpPartitionJob result = {};

		*column = {numbers, side.rows, sizeof(uint32_t)};
		result.rows = rows;
		result.partitions = partitions;
		result.hash = HP_HASH_MIX64;
		result.key_width = sizeof(uint64_t);
		result.ncolumns = 1;
		result.keys = keys;
		result.columns = column;
		result.keys_out = side.keys;
		result.offsets = side.offsets;
		return result;
	}

	size_t scratch_for(const Side &side, uint32_t rows) const
	{
		HpColumn column;
		HpPartitionJob step = partition_job(side, side.keys, rows, &column);

		return hp_gpu_partition_scratch(gpu, &step);
	}

	cudaError_t partition(const Side &side, const uint64_t *keys, uint32_t rows,
						  cudaStream_t stream) const
	{
		HpColumn column;
		HpPartitionJob step = partition_job(side, keys, rows, &column);

		return hp_gpu_partition(gpu, &step, partition_scratch, stream);
	}

	const HpGpu *gpu;
	HpMatchJob job;
	uintptr_t start;
	uintptr_t end;
	uint32_t partitions;
	uint32_t most_rows;
	uint32_t *numbers;
	Side build;
	Side probe;
	uint32_t *spare_slots;
	char *partition_scratch;
};

} // namespace

size_t
hp_gpu_match_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	/* Any address but 0, at which an output would seem not to be wanted. */
	return Plan(gpu, *job, HP_GPU_SCRATCH_ALIGNMENT).scratch_size();
}

cudaError_t
hp_gpu_match(const HpGpu *gpu, const HpMatchJob *job, void *scratch,
			 cudaStream_t stream)
{
	return Plan(gpu, *job, reinterpret_cast<uintptr_t>(scratch)).queue(stream);
}
