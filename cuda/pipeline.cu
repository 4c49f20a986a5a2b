/*
 * pipeline.cu
 *		Pipelines on the GPU.
 *
 * A kernel decodes a row's key, hashes it and feeds the sink, with nothing
 * written in between.  Partitioning moves no value: a stripe of rows at a time,
 * the partition kernels group the rows' numbers by id, and those are placed in
 * the window.  Emitting fetches the values by those numbers.
 */
#include <algorithm>

#include "block.cuh"
#include "pipeline.cuh"
#include "plan.cuh"

namespace hashpart
{
namespace
{

constexpr uint32_t THREADS = 256;
constexpr uint32_t COUNT_THREADS = 512;
constexpr uint32_t COUNT_BLOCKS_PER_MULTIPROCESSOR = 4;
constexpr uint32_t ID_ROWS_PER_THREAD = 8;
constexpr uint32_t MIN_STRIPE_ROWS = 1 << 16;
constexpr uint32_t MAX_STRIPE_ROWS = 1 << 23;
constexpr uint32_t NO_ID = UINT32_MAX;

struct Hasher
{
	HpPipelineInput input;
	HpKeyStep key;
	HpModulus modulus;

	/* A thread's rows ascend, so it keeps its span from one to the next. */
	__device__ uint32_t id_of(uint32_t number, const HpSpan *&span,
							  uint32_t &null_keys) const
	{
		HpHash hash = HpHash(key.hash);
		uint64_t row_hash = 0;
		bool is_null = true;

		if (number >= span[1].start)
			span = hp_find_span(&input, number);

		const HpVector *vectors = hp_span_vectors(&input, span);
		uint32_t row = span->row + (number - span->start);

		for (uint32_t k = 0; k < key.count; k++)
		{
			const HpVector *vector = &vectors[key.columns[k]];

			if (hp_vector_is_null(vector, row))
				continue;
			row_hash = hp_add_key_column(row_hash, vector, row,
										 HpKeyMethod(key.methods[k]), hash);
			is_null = false;
		}
		null_keys += is_null;
		return hash == HP_HASH_IDENTITY ?
				   hp_signed_remainder(row_hash, modulus) :
				   hp_remainder(row_hash, modulus);
	}
};

/* A block for each segment. */
__global__ void
dictionary_kernel(HpPipelineInput input, const __grid_constant__ HpKeyStep key)
{
	for (uint32_t k = 0; k < key.count; k++)
	{
		const HpVector *vector =
			&input
				 .vectors[size_t(blockIdx.x) * input.ncolumns + key.columns[k]];

		if (vector->hashes == nullptr || vector->hashes_are_given)
			continue;
		for (uint32_t i = threadIdx.x; i < vector->header.entries;
			 i += blockDim.x)
			vector->hashes[i] = hp_entry_hash(
				vector, i, HpKeyMethod(key.methods[k]), HpHash(key.hash));
	}
}

/* Lanes with one id add once, or a heavy key would take them in turn. */
__device__ void
count_in_device_memory(uint32_t *counts, uint32_t id)
{
	uint32_t peers = __match_any_sync(ALL_LANES, id);

	if (id != NO_ID && threadIdx.x % WARP_THREADS == uint32_t(__ffs(peers) - 1))
		atomicAdd(&counts[id], __popc(peers));
}

/* "null_keys" may be NULL. */
template <bool IN_SHARED_MEMORY>
__global__ void
__launch_bounds__(COUNT_THREADS)
	tally_kernel(const __grid_constant__ Hasher hasher, uint32_t block_rows,
				 uint32_t *counts, uint32_t *null_keys)
{
	extern __shared__ uint32_t block_counts[];
	uint32_t nshared = IN_SHARED_MEMORY ? hasher.modulus.partitions : 0;
	uint32_t first = blockIdx.x * block_rows;
	uint32_t rows = min(block_rows, hasher.input.rows - first);
	const HpSpan *span = hasher.input.spans;
	uint32_t nulls = 0;

	for (uint32_t i = threadIdx.x; i < nshared; i += COUNT_THREADS)
		block_counts[i] = 0;
	__syncthreads();

	for (uint32_t done = 0; done < rows; done += COUNT_THREADS)
	{
		uint32_t i = done + threadIdx.x;
		uint32_t id = i < rows ? hasher.id_of(first + i, span, nulls) : NO_ID;

		if (!IN_SHARED_MEMORY)
			count_in_device_memory(counts, id);
		else if (id != NO_ID)
			atomicAdd(&block_counts[id], 1);
	}
	__syncthreads();

	for (uint32_t i = threadIdx.x; i < nshared; i += COUNT_THREADS)
		if (block_counts[i] > 0)
			atomicAdd(&counts[i], block_counts[i]);
	if (nulls > 0 && null_keys != nullptr)
		atomicAdd(null_keys, nulls);
}

__global__ void
__launch_bounds__(THREADS)
	identify_kernel(const __grid_constant__ Hasher hasher, uint32_t first,
					uint32_t rows, uint32_t *ids, uint32_t *numbers)
{
	uint32_t start = blockIdx.x * THREADS * ID_ROWS_PER_THREAD;
	uint32_t end = min(start + THREADS * ID_ROWS_PER_THREAD, rows);
	const HpSpan *span = hasher.input.spans;
	uint32_t nulls = 0;

	for (uint32_t i = start + threadIdx.x; i < end; i += THREADS)
	{
		ids[i] = hasher.id_of(first + i, span, nulls);
		numbers[i] = first + i;
	}
}

/* The parts of a partitioning pipeline's scratch. */
struct Ordering
{
	uint32_t stripe_rows;
	uint32_t window_rows;
	uint32_t *window;
	uint32_t *cursors; /* the next stripe's first place in each partition */
	uint32_t *ids, *grouped_ids;
	uint32_t *numbers, *grouped_numbers;
	uint64_t *offsets; /* of the stripe's partitions */
	void *job_scratch;
	size_t size;
};

__global__ void
place_kernel(Ordering ordering, uint32_t rows, uint32_t first)
{
	uint32_t i = blockIdx.x * THREADS + threadIdx.x;

	if (i >= rows)
		return;

	uint32_t id = ordering.grouped_ids[i];
	uint32_t place =
		ordering.cursors[id] + (i - uint32_t(ordering.offsets[id])) - first;

	if (place < ordering.window_rows)
		ordering.window[place] = ordering.grouped_numbers[i];
}

__global__ void
advance_kernel(Ordering ordering, uint32_t partitions)
{
	uint32_t id = blockIdx.x * THREADS + threadIdx.x;

	if (id < partitions)
		ordering.cursors[id] += ordering.offsets[id + 1] - ordering.offsets[id];
}

/* The grid has a layer for each column. */
__global__ void
emit_kernel(HpPipelineInput input, HpEmit emit, const uint32_t *window)
{
	uint32_t place = blockIdx.x * THREADS + threadIdx.x;
	HpOutputColumn column = emit.columns[blockIdx.y];

	if (place >= emit.count ||
		(emit.only_measure && column.type.storage != HP_IN_AREA))
		return;

	uint32_t number = window[emit.first + place];

	hp_emit_value(&input, &emit, blockIdx.y, column,
				  hp_find_span(&input, number), number, place);
}

HpPartitionJob
grouping_job(const Ordering &ordering, uint32_t rows, uint32_t partitions,
			 HpColumn *numbers)
{
	*numbers = {ordering.numbers, ordering.grouped_numbers, sizeof(uint32_t)};
	return {rows,
			partitions,
			HP_HASH_IDENTITY,
			sizeof(uint32_t),
			1,
			ordering.ids,
			numbers,
			ordering.grouped_ids,
			ordering.offsets,
			nullptr};
}

/* Without scratch this only measures, and the addresses are made up. */
Ordering
lay_out(const HpGpu &gpu, const HpExecution &execution)
{
	uint32_t rows = execution.input.rows;
	uint32_t partitions = execution.pipeline->partitions[0];
	Arena arena = {execution.scratch ?
					   reinterpret_cast<uintptr_t>(execution.scratch) :
					   HP_GPU_SCRATCH_ALIGNMENT,
				   0};
	Ordering ordering;

	ordering.window_rows = execution.window;
	ordering.stripe_rows =
		std::min(rows, std::clamp(execution.window / 4, MIN_STRIPE_ROWS,
								  MAX_STRIPE_ROWS));
	ordering.window = arena.take<uint32_t>(execution.window);
	ordering.cursors = arena.take<uint32_t>(partitions);
	ordering.offsets = arena.take<uint64_t>(partitions + 1);
	for (uint32_t **array : {&ordering.ids, &ordering.grouped_ids,
							 &ordering.numbers, &ordering.grouped_numbers})
		*array = arena.take<uint32_t>(ordering.stripe_rows);

	size_t job_size = 0;

	for (uint32_t count : {ordering.stripe_rows, rows % ordering.stripe_rows})
	{
		HpColumn numbers;
		HpPartitionJob job =
			grouping_job(ordering, count, partitions, &numbers);

		job_size = std::max(job_size, hp_gpu_partition_scratch(&gpu, &job));
	}
	ordering.job_scratch = arena.take<char>(job_size);
	ordering.size = arena.used;
	return ordering;
}

Hasher
make_hasher(const HpExecution &execution, uint32_t candidate)
{
	return {execution.input, execution.pipeline->key,
			hp_modulus(execution.pipeline->partitions[candidate])};
}

} // namespace

size_t
pipeline_scratch(const HpGpu &gpu, const HpExecution &execution)
{
	return execution.pipeline->sink == HP_SINK_PARTITION ?
			   lay_out(gpu, execution).size :
			   0;
}

void
queue_count(Queue &queue, const HpExecution &execution, uint32_t *counts)
{
	const HpPipeline &pipeline = *execution.pipeline;
	size_t ncounters = hp_pipeline_counters(&pipeline);
	uint32_t *null_keys = counts + ncounters - 1;
	uint32_t block_rows =
		COUNT_THREADS *
		divide_up(execution.input.rows, COUNT_THREADS *
											COUNT_BLOCKS_PER_MULTIPROCESSOR *
											queue.gpu.multiprocessors);
	Shape shape = {divide_up(execution.input.rows, block_rows), COUNT_THREADS};

	queue.clear(counts, ncounters * sizeof(uint32_t));
	queue.launch(dictionary_kernel, {execution.input.nsegments, THREADS},
				 execution.input, pipeline.key);
	for (uint32_t i = 0; i < pipeline.ncandidates; i++)
	{
		size_t size = pipeline.partitions[i] * sizeof(uint32_t);
		bool is_shared = size <= PORTABLE_SHARED_MEMORY;

		shape.shared_memory = is_shared ? size : 0;
		queue.launch(is_shared ? tally_kernel<true> : tally_kernel<false>,
					 shape, make_hasher(execution, i), block_rows, counts,
					 i == 0 ? null_keys : nullptr);
		counts += pipeline.partitions[i];
	}
}

void
queue_order(Queue &queue, const HpExecution &execution, const uint32_t *starts,
			uint32_t first)
{
	Ordering ordering = lay_out(queue.gpu, execution);
	Hasher hasher = make_hasher(execution, 0);
	uint32_t partitions = hasher.modulus.partitions;

	queue.copy(ordering.cursors, starts, partitions * sizeof(uint32_t));
	for (uint32_t done = 0, rows; done < execution.input.rows; done += rows)
	{
		rows = std::min(ordering.stripe_rows, execution.input.rows - done);

		HpColumn numbers;
		HpPartitionJob job = grouping_job(ordering, rows, partitions, &numbers);

		queue.launch(identify_kernel,
					 {divide_up(rows, THREADS * ID_ROWS_PER_THREAD), THREADS},
					 hasher, done, rows, ordering.ids, ordering.numbers);
		if (queue.status == cudaSuccess)
			queue.status = hp_gpu_partition(&queue.gpu, &job,
											ordering.job_scratch, queue.stream);
		queue.launch(place_kernel, {divide_up(rows, THREADS), THREADS},
					 ordering, rows, first);
		queue.launch(advance_kernel, {divide_up(partitions, THREADS), THREADS},
					 ordering, partitions);
	}
}

void
queue_emit(Queue &queue, const HpExecution &execution, const HpEmit &emit)
{
	queue.launch(emit_kernel,
				 {divide_up(emit.count, THREADS), THREADS, 0, emit.ncolumns},
				 execution.input, emit, lay_out(queue.gpu, execution).window);
}

} // namespace hashpart
