/*
 * device.cuh
 *		Memory, launches and atomics, as the interpreter uses them.
 *
 * No warp here waits for its block, and none depends on its number of lanes. So
 * a kernel is as right with one thread at a time, which is how the tests run it
 * on a machine without a GPU.
 */
#ifndef HASHPART_PROGRAM_DEVICE_CUH
#define HASHPART_PROGRAM_DEVICE_CUH

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>
#include <vector>

#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <cuda_runtime.h>

extern "C"
{
#include "cuda/program/gpu_program.h"
#include "lib/program/aggregates.h"
}

namespace hashpart::program
{

namespace cg = cooperative_groups;

#ifdef __CUDACC__
constexpr uint32_t WARP_LANES = 32;
#endif

constexpr uint32_t ALL_LANES = UINT32_MAX;

/* What only makes a table faster may take this share of a run's memory. */
constexpr uint64_t SPARE_MEMORY_DIVISOR = 16;

/* Thrown once the run has its verdict. */
struct Stopped
{
};

struct Broken
{
	cudaError_t status;
};

inline void
check(cudaError_t status)
{
	if (status != cudaSuccess)
		throw Broken{status};
}

[[noreturn]] inline void
stop(const HpStageTable *table, HpVerdict verdict)
{
	hp_stop(table->state, verdict);
	throw Stopped{};
}

inline void
stop_if_caller_left(const HpStageTable *table)
{
	hp_ask_caller(table->state);
	if (hp_has_stopped(table->state))
		throw Stopped{};
}

/* Pageable memory of the host has been read by the time this returns. */
template <typename T>
void
queue_copy(T *to, const T *from, size_t count)
{
	if (count > 0)
		check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault,
							  cudaStreamPerThread));
}

inline void
await_device()
{
	check(cudaStreamSynchronize(cudaStreamPerThread));
}

/* Device memory, which counts as a table's.  It goes in the stream's order. */
template <typename T>
class Array
{
  public:
	Array() = default;

	Array(HpStageTable *table, size_t length) : owner(table), count(length)
	{
		items = static_cast<T *>(hp_take_memory(owner, count * sizeof(T)));
		if (items == nullptr)
			throw Stopped{};
	}

	Array(HpStageTable *table, const std::vector<T> &values)
		: Array(table, values.size())
	{
		queue_copy(items, values.data(), count);
	}

	Array(Array &&other) noexcept { *this = std::move(other); }

	Array &operator=(Array &&other) noexcept
	{
		std::swap(owner, other.owner);
		std::swap(items, other.items);
		std::swap(count, other.count);
		return *this;
	}

	~Array()
	{
		if (items != nullptr)
			hp_give_back_memory(owner, items, count * sizeof(T));
	}

	T *data() const { return items; }
	size_t size() const { return count; }

	void fill_bytes(uint8_t byte) const
	{
		if (count > 0)
			check(cudaMemsetAsync(items, byte, count * sizeof(T),
								  cudaStreamPerThread));
	}

	/* Waits for all that has been queued. */
	std::vector<T> download() const
	{
		std::vector<T> values(count);

		queue_copy(values.data(), items, count);
		await_device();
		return values;
	}

  private:
	HpStageTable *owner = nullptr;
	T *items = nullptr;
	size_t count = 0;
};

template <typename T>
Array<T>
zeroes(HpStageTable *table, size_t count)
{
	Array<T> array(table, count);

	array.fill_bytes(0);
	return array;
}

inline uint32_t
count_multiprocessors()
{
	int device;
	int count;

	check(cudaGetDevice(&device));
	check(
		cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
	return count;
}

/* With at least "count" threads. */
template <typename... Parameters, typename... Arguments>
void
launch(void (*kernel)(Parameters...), uint64_t count, uint32_t block_threads,
	   size_t shared_memory, const Arguments &...arguments)
{
	cudaLaunchConfig_t config = {};

	config.gridDim = dim3((count + block_threads - 1) / block_threads);
	config.blockDim = dim3(block_threads);
	config.dynamicSmemBytes = shared_memory;
	config.stream = cudaStreamPerThread;
	if (count > 0)
		check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__device__ inline uint64_t
thread_number()
{
	return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline uint32_t
lane()
{
	return threadIdx.x % WARP_LANES;
}

/* How many of some lanes are below this one. */
__device__ inline uint32_t
rank_among(uint32_t lanes)
{
	return __popc(lanes & ((1U << lane()) - 1));
}

template <typename Task>
__global__ void
do_tasks(uint64_t count, Task task)
{
	if (thread_number() < count)
		task(thread_number());
}

/* Queue task(i) for each i below "count". */
template <typename Task>
void
for_each(uint64_t count, const Task &task)
{
	launch(do_tasks<Task>, count, 256, 0, count, task);
}

/* For a word that other threads of the same kernel may store. */
template <typename T>
__device__ T
peek(const T *word)
{
	return *static_cast<const volatile T *>(word);
}

template <typename T>
__device__ void
post(T *word, T value)
{
	*static_cast<volatile T *>(word) = value;
}

/* CUDA's atomics know 64 bits only as long long. */
template <typename T>
__device__ T
fetch_add(T *word, T value)
{
	if constexpr (sizeof(T) == sizeof(unsigned long long))
		return atomicAdd(reinterpret_cast<unsigned long long *>(word),
						 static_cast<unsigned long long>(value));
	else
		return atomicAdd(word, value);
}

/* Fill a slot if it is 0, and return what it had. */
template <typename T>
__device__ T
claim(T *slot, T value)
{
	T old = peek(slot);

	if constexpr (sizeof(T) == sizeof(unsigned long long))
		return old != 0 ?
				   old :
				   atomicCAS(reinterpret_cast<unsigned long long *>(slot), 0ULL,
							 static_cast<unsigned long long>(value));
	else
		return old != 0 ? old : atomicCAS(slot, T{0}, value);
}

__device__ inline void
lower_to(int64_t *word, int64_t value)
{
	if (value < peek(word))
		atomicMin(reinterpret_cast<long long *>(word),
				  static_cast<long long>(value));
}

__device__ inline void
raise_to(int64_t *word, int64_t value)
{
	if (value > peek(word))
		atomicMax(reinterpret_cast<long long *>(word),
				  static_cast<long long>(value));
}

/* fetch_add() of 1, with one atomic for a warp.  All must name one counter. */
template <typename T>
__device__ T
take_place(T *counter)
{
	cg::coalesced_group lanes = cg::coalesced_threads();
	T first = 0;

	if (lanes.thread_rank() == 0)
		first = fetch_add<T>(counter, lanes.size());
	return lanes.shfl(first, 0) + lanes.thread_rank();
}

/* The same for any amounts. */
template <typename T>
__device__ T
take_places(T *counter, T amount)
{
	cg::coalesced_group lanes = cg::coalesced_threads();
	uint32_t last = lanes.size() - 1;
	T end = cg::inclusive_scan(lanes, amount);
	T first = 0;

	if (lanes.thread_rank() == last)
		first = fetch_add(counter, end);
	return lanes.shfl(first, last) + end - amount;
}

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_DEVICE_CUH */
