/*
 * launch.cuh
 *		Queue work on a stream, and stop at the first error.
 */
#ifndef HASHPART_LAUNCH_CUH
#define HASHPART_LAUNCH_CUH

#include "gpu.h"
#include "pass.cuh"

namespace hashpart
{

struct Shape
{
	uint64_t blocks;
	uint32_t threads;
	size_t shared_memory = 0;
	uint32_t layers = 1; /* the grid's second dimension */
};

/* A launch may not be empty, so there are always threads to spare. */
inline Shape
thread_for_each(uint64_t things)
{
	constexpr uint32_t THREADS = 256;

	return {things / THREADS + 1, THREADS};
}

struct Queue
{
	const HpGpu &gpu;
	cudaStream_t stream;
	cudaError_t status = cudaSuccess;

	template <typename... Parameters, typename... Arguments>
	void launch(void (*kernel)(Parameters...), Shape shape,
				const Arguments &...arguments)
	{
		cudaLaunchConfig_t config = {};

		config.gridDim = dim3(shape.blocks, shape.layers);
		config.blockDim = shape.threads;
		config.dynamicSmemBytes = shape.shared_memory;
		config.stream = stream;

		/* All threads share this limit, so all must set the same one. */
		if (status == cudaSuccess &&
			shape.shared_memory > PORTABLE_SHARED_MEMORY)
			status = cudaFuncSetAttribute(
				kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
				gpu.shared_memory);
		if (status == cudaSuccess)
			status = cudaLaunchKernelEx(&config, kernel, arguments...);
	}

	void copy(void *to, const void *from, size_t size)
	{
		if (status == cudaSuccess)
			status = cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream);
	}

	void fill(void *memory, uint8_t byte, size_t size)
	{
		if (status == cudaSuccess && size > 0)
			status = cudaMemsetAsync(memory, byte, size, stream);
	}

	void clear(void *memory, size_t size) { fill(memory, 0, size); }
};

/* A job of one pass can also tell where each of its rows went. */
void queue_partition(Queue &queue, const HpPartitionJob &job, void *scratch,
					 uint32_t *destinations = nullptr);

} // namespace hashpart

#endif /* HASHPART_LAUNCH_CUH */
