/*
 * match.cu
 *		The match job: one table, which is filled and searched region by region.
 *
 * A slot holds a key and the head of its chain, so a search reads one sector,
 * and duplicates take no further slots.  A large table has a region for each
 * partition of the keys, and keys are partitioned before they visit it.  All
 * threads at work then use a few regions, which stay in the L2 cache.  Work is
 * divided by position, so a heavy key unbalances nothing.
 */
#include <algorithm>

#include "launch.cuh"
#include "plan.cuh"

namespace hashpart
{
namespace
{

constexpr uint32_t SLOTS_PER_ROW = 2;

/* A table of so many rows is one region.  A larger one has regions of 4 MB. */
constexpr uint32_t CACHED_ROWS = 1 << 20;
constexpr uint32_t REGION_ROWS = 1 << 17;

struct alignas(16) Slot
{
	uint64_t key;
	uint32_t head;	/* a build row, or HP_NO_MATCH */
	uint32_t owner; /* the place of the key that claimed it */

	/* Sets both at once if it is free.  Returns the owner that it had. */
	__device__ uint32_t claim(uint32_t row, unsigned long long place)
	{
		return atomicCAS(reinterpret_cast<unsigned long long *>(&head),
						 UINT64_MAX, place << 32 | row) >>
			   32;
	}
};

/* Open addressing.  Even an empty region has a free slot, to end a search. */
struct Region
{
	Slot *slots;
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
};

struct Table
{
	Slot *slots;
	uint64_t
		*offsets; /* of the build side's partitions, if there are several */
	HpModulus modulus;
	uint32_t rows;

	size_t size() const
	{
		return size_t{rows} * SLOTS_PER_ROW + modulus.partitions;
	}

	__device__ Region region_of(uint64_t key) const
	{
		if (modulus.partitions == 1)
			return {slots, rows * SLOTS_PER_ROW + 1};

		uint32_t id = hp_partition_of(HP_HASH_MIX64, key, modulus);
		uint32_t count = offsets[id + 1] - offsets[id];

		return {slots + offsets[id] * SLOTS_PER_ROW + id,
				count * SLOTS_PER_ROW + 1};
	}
};

__device__ inline uint32_t
own_place()
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void
number_rows(uint32_t *numbers, uint32_t rows)
{
	if (own_place() < rows)
		numbers[own_place()] = own_place();
}

/* Without "rows", each key's place is its row.  A slot's key may come late. */
__global__ void
insert_keys(Table table, const uint64_t *keys, const uint32_t *rows,
			uint32_t *next_match)
{
	uint32_t place = own_place();

	if (place >= table.rows)
		return;

	uint64_t key = keys[place];
	uint32_t row = rows ? rows[place] : place;
	Region region = table.region_of(key);

	for (uint32_t at = region.home(key);; at = region.after(at))
	{
		Slot &slot = region.slots[at];
		uint32_t owner = slot.claim(row, place);

		if (owner == HP_NO_MATCH)
			slot.key = key;
		else if (keys[owner] == key)
			next_match[row] = atomicExch(&slot.head, row);
		else
			continue;
		return;
	}
}

__global__ void
find_keys(Table table, const uint64_t *keys, uint32_t count, uint32_t *heads)
{
	if (own_place() >= count)
		return;

	uint64_t key = __ldcs(&keys[own_place()]);
	Region region = table.region_of(key);

	for (uint32_t at = region.home(key);; at = region.after(at))
	{
		Slot slot = region.slots[at];

		if (slot.head == HP_NO_MATCH || slot.key == key)
			return __stcs(&heads[own_place()], slot.head);
	}
}

/* Neighbouring rows went to the same few runs, so these reads share sectors. */
__global__ void
fetch_heads(const uint32_t *heads, uint32_t *places, uint32_t count)
{
	if (own_place() < count)
		places[own_place()] = heads[places[own_place()]];
}

/* Any address but 0, at which an output would seem not to be wanted. */
Arena
arena_at(void *memory)
{
	return {memory ? reinterpret_cast<uintptr_t>(memory) :
					 HP_GPU_SCRATCH_ALIGNMENT,
			0};
}

Table
take_table(Arena &arena, uint32_t rows)
{
	/* Odd, lest it share a factor with an earlier partitioning. */
	uint32_t partitions =
		rows <= CACHED_ROWS ?
			1 :
			std::min(rows / REGION_ROWS, ONE_PASS_PARTITIONS - 1) | 1;
	Table table = {nullptr, arena.take<uint64_t>(partitions + 1),
				   hp_modulus(partitions), rows};

	table.slots = arena.take<Slot>(table.size());
	return table;
}

HpPartitionJob
partition_job(const Table &table, const uint64_t *keys, uint32_t rows,
			  Arena &arena)
{
	HpPartitionJob job = {};

	job.rows = rows;
	job.partitions = table.modulus.partitions;
	job.hash = HP_HASH_MIX64;
	job.key_width = sizeof(uint64_t);
	job.keys = keys;
	job.keys_out = arena.take<uint64_t>(rows);
	return job;
}

/* Each of the halves returns the size of its scratch, and may have no queue. */
size_t
build(const HpGpu &gpu, const HpMatchJob &job, const Table &table, Arena arena,
	  Queue *queue)
{
	const uint64_t *keys = job.build_keys;
	uint32_t *rows = nullptr;

	if (table.modulus.partitions > 1)
	{
		HpPartitionJob step = partition_job(table, keys, table.rows, arena);
		HpColumn numbers = {job.next_match, arena.take<uint32_t>(table.rows),
							sizeof(uint32_t)};

		step.columns = &numbers;
		step.ncolumns = 1;
		step.offsets = table.offsets;
		keys = static_cast<uint64_t *>(step.keys_out);
		rows = static_cast<uint32_t *>(numbers.out);

		void *scratch = arena.take(hp_gpu_partition_scratch(&gpu, &step));

		if (queue)
		{
			queue->launch(number_rows, thread_for_each(table.rows),
						  job.next_match, table.rows);
			queue_partition(*queue, step, scratch);
		}
	}
	if (queue)
	{
		queue->fill(table.slots, UINT8_MAX, table.size() * sizeof(Slot));
		queue->fill(job.next_match, UINT8_MAX, table.rows * sizeof(uint32_t));
		queue->launch(insert_keys, thread_for_each(table.rows), table, keys,
					  rows, job.next_match);
	}
	return arena.used;
}

size_t
probe(const HpGpu &gpu, const HpMatchJob &job, const Table &table, Arena arena,
	  Queue *queue)
{
	Shape shape = thread_for_each(job.probe_rows);

	/* Fewer keys would seldom find what another has brought into the cache. */
	if (table.modulus.partitions == 1 || job.probe_rows < table.rows)
	{
		if (queue)
			queue->launch(find_keys, shape, table, job.probe_keys,
						  job.probe_rows, job.first_match);
		return arena.used;
	}

	HpPartitionJob step =
		partition_job(table, job.probe_keys, job.probe_rows, arena);
	uint32_t *heads = arena.take<uint32_t>(job.probe_rows);
	void *scratch = arena.take(hp_gpu_partition_scratch(&gpu, &step));

	if (queue)
	{
		queue_partition(*queue, step, scratch, job.first_match);
		queue->launch(find_keys, shape, table,
					  static_cast<uint64_t *>(step.keys_out), job.probe_rows,
					  heads);
		queue->launch(fetch_heads, shape, heads, job.first_match,
					  job.probe_rows);
	}
	return arena.used;
}

size_t
match(const HpGpu &gpu, const HpMatchJob &job, void *scratch, Queue *queue)
{
	Arena arena = arena_at(scratch);
	Table table = take_table(arena, job.build_rows);
	size_t for_build = build(gpu, job, table, arena, queue);

	return std::max(for_build, probe(gpu, job, table, arena, queue));
}

Table
table_at(void *memory, const HpMatchJob &job)
{
	Arena arena = arena_at(memory);

	return take_table(arena, job.build_rows);
}

} // namespace
} // namespace hashpart

using namespace hashpart;

size_t
hp_gpu_match_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return match(*gpu, *job, nullptr, nullptr);
}

cudaError_t
hp_gpu_match(const HpGpu *gpu, const HpMatchJob *job, void *scratch,
			 cudaStream_t stream)
{
	Queue queue = {*gpu, stream};

	match(*gpu, *job, scratch, &queue);
	return queue.status;
}

size_t
hp_gpu_table_size(const HpMatchJob *job)
{
	Arena arena = arena_at(nullptr);

	take_table(arena, job->build_rows);
	return arena.used;
}

size_t
hp_gpu_build_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return build(*gpu, *job, table_at(nullptr, *job), arena_at(nullptr),
				 nullptr);
}

cudaError_t
hp_gpu_build(const HpGpu *gpu, const HpMatchJob *job, void *table,
			 void *scratch, cudaStream_t stream)
{
	Queue queue = {*gpu, stream};

	build(*gpu, *job, table_at(table, *job), arena_at(scratch), &queue);
	return queue.status;
}

size_t
hp_gpu_probe_scratch(const HpGpu *gpu, const HpMatchJob *job)
{
	return probe(*gpu, *job, table_at(nullptr, *job), arena_at(nullptr),
				 nullptr);
}

cudaError_t
hp_gpu_probe(const HpGpu *gpu, const HpMatchJob *job, void *table,
			 void *scratch, cudaStream_t stream)
{
	Queue queue = {*gpu, stream};

	probe(*gpu, *job, table_at(table, *job), arena_at(scratch), &queue);
	return queue.status;
}
