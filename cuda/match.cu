/*
 * match.cu
 *		The match job: partition both sides again, then join in shared memory.
 *
 * Keys move with their row numbers into partitions so small that one block
 * builds a table of the build side in shared memory and probes it.  A slot
 * holds the head of one key's chain, so duplicates take no further slots and
 * lengthen no search.  A partition that is too large all the same, as that of a
 * heavy key is, has its table in scratch instead.
 *
 * A build alone leaves the partitions and their slots in the caller's table,
 * from which a probe's blocks fetch them again.
 */
#include <algorithm>

#include "launch.cuh"
#include "plan.cuh"

namespace hashpart
{
namespace
{

constexpr uint32_t THREADS = 512;
constexpr uint32_t SLOTS_PER_ROW = 2;
constexpr uint32_t SHARED_ROWS = 2048; /* 32 KB, which every device has */
constexpr uint32_t MEAN_BUILD_ROWS = SHARED_ROWS / 2;
constexpr uint32_t MEAN_PROBE_ROWS = 8 * THREADS;
constexpr uint32_t MAX_LAYERS = 65535; /* of a grid */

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

__device__ __forceinline__ uint32_t
row_of(const uint32_t *rows, uint32_t index)
{
	return index == HP_NO_MATCH ? index : rows[index];
}

/* These are inlined once for each kind of memory that a table may be in. */
__device__ __forceinline__ void
fill_table(const HpMatchJob &job, Table table, const uint32_t *rows,
		   uint32_t count)
{
	for (size_t slot = threadIdx.x; slot < table.size; slot += THREADS)
		table.slots[slot] = HP_NO_MATCH;
	__syncthreads();

	for (uint32_t i = threadIdx.x; i < count; i += THREADS)
		job.next_match[rows[i]] = row_of(rows, table.push(i));
	__syncthreads();
}

/* The block is one of several layers that share the partition's probe rows. */
__device__ __forceinline__ void
search_table(const HpMatchJob &job, Table table, const uint32_t *rows,
			 const Side &probe, uint32_t layer, uint32_t layers)
{
	uint32_t end = probe.offsets[blockIdx.x + 1];

	for (uint32_t i = probe.offsets[blockIdx.x] + layer * THREADS + threadIdx.x;
		 i < end; i += layers * THREADS)
		job.first_match[probe.rows[i]] =
			row_of(rows, table.find(probe.keys[i]));
}

__device__ __forceinline__ void
build_and_probe(const HpMatchJob &job, const Side &build, const Side &probe,
				Table table, uint32_t build_rows)
{
	const uint32_t *rows = build.rows + build.offsets[blockIdx.x];

	fill_table(job, table, rows, build_rows);
	search_table(job, table, rows, probe, 0, 1);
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

/* The block's part of a kept table.  Even an empty one has a slot to search. */
struct KeptPartition
{
	Table table;
	const uint32_t *rows;
	uint32_t count;

	__device__ KeptPartition(const Side &build, uint32_t *slots)
	{
		uint64_t first = build.offsets[blockIdx.x];

		rows = build.rows + first;
		count = build.offsets[blockIdx.x + 1] - first;
		table = {build.keys + first, slots + first * SLOTS_PER_ROW + blockIdx.x,
				 count * SLOTS_PER_ROW + 1};
	}
};

template <typename T>
__device__ void
copy_array(T *to, const T *from, uint32_t count)
{
	for (uint32_t i = threadIdx.x; i < count; i += THREADS)
		to[i] = from[i];
}

__global__ void
build_partition(HpMatchJob job, Side build, uint32_t *kept_slots)
{
	__shared__ uint64_t keys[SHARED_ROWS];
	__shared__ uint32_t slots[SHARED_ROWS * SLOTS_PER_ROW + 1];
	KeptPartition kept(build, kept_slots);

	if (kept.count > SHARED_ROWS)
		return fill_table(job, kept.table, kept.rows, kept.count);
	copy_array(keys, kept.table.keys, kept.count);
	fill_table(job, {keys, slots, kept.table.size}, kept.rows, kept.count);
	copy_array(kept.table.slots, slots, kept.table.size);
}

__global__ void
probe_partition(HpMatchJob job, Side build, Side probe, uint32_t *kept_slots)
{
	__shared__ uint64_t keys[SHARED_ROWS];
	__shared__ uint32_t slots[SHARED_ROWS * SLOTS_PER_ROW + 1];
	KeptPartition kept(build, kept_slots);

	if (kept.count > SHARED_ROWS)
		return search_table(job, kept.table, kept.rows, probe, blockIdx.y,
							gridDim.y);
	copy_array(keys, kept.table.keys, kept.count);
	copy_array(slots, kept.table.slots, kept.table.size);
	__syncthreads();
	search_table(job, {keys, slots, kept.table.size}, kept.rows, probe,
				 blockIdx.y, gridDim.y);
}

__global__ void
number_rows(uint32_t *numbers, uint32_t rows)
{
	uint32_t row = blockIdx.x * THREADS + threadIdx.x;

	if (row < rows)
		numbers[row] = row;
}

enum class Part
{
	WHOLE,
	BUILD,
	PROBE
};

/* The steps of a job or a half, and where their arrays are. */
class MatchPlan
{
  public:
	/* Without memory, the plan is good only for its sizes. */
	MatchPlan(const HpGpu *gpu, const HpMatchJob &job, Part part,
			  void *table = nullptr, void *scratch = nullptr)
		: gpu(gpu), job(job), part(part), kept(arena_at(table)),
		  spare(arena_at(scratch))
	{
		bool is_whole = part == Part::WHOLE;
		Arena &home = is_whole ? spare : kept;

		build_rows = part == Part::PROBE ? 0 : job.build_rows;
		probe_rows = part == Part::BUILD ? 0 : job.probe_rows;

		/* Odd, lest it share a factor with an earlier partitioning. */
		partitions = std::max(job.build_rows / MEAN_BUILD_ROWS,
							  is_whole ? probe_rows / MEAN_PROBE_ROWS : 0) |
					 1;
		numbers = spare.take<uint32_t>(std::max(build_rows, probe_rows));
		build = take_side(home, job.build_rows);
		probe = take_side(spare, probe_rows);
		slots = home.take<uint32_t>(size_t{job.build_rows} * SLOTS_PER_ROW +
									(is_whole ? 0 : partitions));
		partition_scratch = spare.take(std::max(
			scratch_for(build, build_rows), scratch_for(probe, probe_rows)));
	}

	size_t table_size() const { return kept.used; }
	size_t scratch_size() const { return spare.used; }

	cudaError_t queue(cudaStream_t stream) const
	{
		Queue queue = {*gpu, stream};
		uint32_t most_rows = std::max(build_rows, probe_rows);
		uint32_t layers = std::clamp(probe_rows / partitions / MEAN_PROBE_ROWS,
									 1u, MAX_LAYERS);

		queue.launch(number_rows, {most_rows / THREADS + 1, THREADS}, numbers,
					 most_rows);
		if (part != Part::PROBE)
			partition(queue, build, job.build_keys, build_rows);
		if (part != Part::BUILD)
			partition(queue, probe, job.probe_keys, probe_rows);

		if (part == Part::WHOLE)
			queue.launch(match_partition, {partitions, THREADS}, job, build,
						 probe, slots);
		else if (part == Part::BUILD)
			queue.launch(build_partition, {partitions, THREADS}, job, build,
						 slots);
		else
			queue.launch(probe_partition, {partitions, THREADS, 0, layers}, job,
						 build, probe, slots);
		return queue.status;
	}

  private:
	/* Any address but 0, at which an output would seem not to be wanted. */
	static Arena arena_at(void *memory)
	{
		return {memory ? reinterpret_cast<uintptr_t>(memory) :
						 HP_GPU_SCRATCH_ALIGNMENT,
				0};
	}

	Side take_side(Arena &arena, uint32_t rows) const
	{
		return {arena.take<uint64_t>(rows), arena.take<uint32_t>(rows),
				arena.take<uint64_t>(partitions + 1)};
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

	void partition(Queue &queue, const Side &side, const uint64_t *keys,
				   uint32_t rows) const
	{
		HpColumn column;
		HpPartitionJob step = partition_job(side, keys, rows, &column);

		if (queue.status == cudaSuccess)
			queue.status =
				hp_gpu_partition(gpu, &step, partition_scratch, queue.stream);
	}

	const HpGpu *gpu;
	HpMatchJob job;
	Part part;
	Arena kept;			 /* the table */
	Arena spare;		 /* the scratch */
	uint32_t build_rows; /* to be partitioned in this part */
	uint32_t probe_rows;
	uint32_t partitions;
	uint32_t *numbers;
	Side build;
	Side probe;
	uint32_t *slots;
	char *partition_scratch;
};

} // namespace
} // namespace hashpart

using namespace hashpart;

size_t
hp_gpu_match_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return MatchPlan(gpu, *job, Part::WHOLE).scratch_size();
}

cudaError_t
hp_gpu_match(const HpGpu *gpu, const HpMatchJob *job, void *scratch,
			 cudaStream_t stream)
{
	return MatchPlan(gpu, *job, Part::WHOLE, nullptr, scratch).queue(stream);
}

size_t
hp_gpu_table_size(const HpGpu *gpu, const HpMatchJob *job)
{
	return MatchPlan(gpu, *job, Part::BUILD).table_size();
}

size_t
hp_gpu_build_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return MatchPlan(gpu, *job, Part::BUILD).scratch_size();
}

cudaError_t
hp_gpu_build(const HpGpu *gpu, const HpMatchJob *job, void *table,
			 void *scratch, cudaStream_t stream)
{
	return MatchPlan(gpu, *job, Part::BUILD, table, scratch).queue(stream);
}

size_t
hp_gpu_probe_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return MatchPlan(gpu, *job, Part::PROBE).scratch_size();
}

cudaError_t
hp_gpu_probe(const HpGpu *gpu, const HpMatchJob *job, void *table,
			 void *scratch, cudaStream_t stream)
{
	return MatchPlan(gpu, *job, Part::PROBE, table, scratch).queue(stream);
}
