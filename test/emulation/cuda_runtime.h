/*
 * cuda_runtime.h
 *		As much of CUDA as cuda/program uses, for the host's compiler.
 *
 * A kernel's threads run one after another, in a scrambled order, and each is a
 * warp.  That tests what they compute and which memory they touch, but not how
 * they race or work together.
 */
#ifndef HASHPART_TEST_CUDA_RUNTIME_H
#define HASHPART_TEST_CUDA_RUNTIME_H

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <utility>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's */
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ __thread
#define __threadfence()
#define __popc(bits) __builtin_popcount(bits)
#define __ffs(bits) __builtin_ffs(bits)
#define __syncwarp()
#define __any_sync(lanes, vote) bool(vote)
#define __ballot_sync(lanes, vote)                                             \
	uint32_t                                                                   \
	{                                                                          \
		bool(vote)                                                             \
	}
#define __match_any_sync(lanes, value) ((void) (value), 1U)
#define __shfl_sync(lanes, value, from) ((void) (from), value)
/* NOLINTEND(bugprone-reserved-identifier) */

enum cudaError_t
{
	cudaSuccess
};

enum
{
	cudaMemcpyDefault,
	cudaStreamPerThread,
	cudaDevAttrMultiProcessorCount
};

struct dim3
{
	unsigned x;

	constexpr dim3(unsigned size = 1) : x(size) {}
};

struct cudaLaunchConfig_t
{
	dim3 gridDim;
	dim3 blockDim;
	size_t dynamicSmemBytes;
	int stream;
};

inline thread_local dim3 threadIdx, blockIdx, blockDim;

namespace hashpart::program
{
constexpr uint32_t WARP_LANES = 1;
constexpr size_t EMULATED_SHARED_BYTES = 48 * 1024;

inline __thread int64_t shared_words[EMULATED_SHARED_BYTES / sizeof(int64_t)];
} // namespace hashpart::program

template <typename... Parameters, typename... Arguments>
cudaError_t
cudaLaunchKernelEx(const cudaLaunchConfig_t *config,
				   void (*kernel)(Parameters...), const Arguments &...arguments)
{
	const uint64_t prime = 4294967311; /* above any count */

	assert(config->gridDim.x > 0 && config->gridDim.x <= INT32_MAX);
	assert(config->blockDim.x > 0 && config->blockDim.x <= 1024);
	assert(config->dynamicSmemBytes <=
		   hashpart::program::EMULATED_SHARED_BYTES);
	memset(hashpart::program::shared_words, 0xA5, config->dynamicSmemBytes);
	blockDim = config->blockDim;
	for (uint64_t block = 1; block <= config->gridDim.x; block++)
		for (unsigned thread = 0; thread < blockDim.x; thread++)
		{
			blockIdx = block * prime % config->gridDim.x;
			threadIdx = thread * prime % blockDim.x;
			kernel(arguments...);
		}
	return cudaSuccess;
}

inline cudaError_t
cudaMemcpyAsync(void *to, const void *from, size_t size, int, int)
{
	memcpy(to, from, size);
	return cudaSuccess;
}

inline cudaError_t
cudaMemsetAsync(void *memory, int byte, size_t size, int)
{
	memset(memory, byte, size);
	return cudaSuccess;
}

inline cudaError_t
cudaStreamSynchronize(int)
{
	return cudaSuccess;
}

inline cudaError_t
cudaGetDevice(int *device)
{
	*device = 0;
	return cudaSuccess;
}

/* With one multiprocessor, even a small table takes several kernels. */
inline cudaError_t
cudaDeviceGetAttribute(int *multiprocessors, int, int)
{
	*multiprocessors = 1;
	return cudaSuccess;
}

inline const char *
cudaGetErrorString(cudaError_t)
{
	return "no error";
}

/* Store a word of any type, as the device's atomics do. */
template <typename T, typename Change>
T
emulate_atomic(T *word, const Change &change)
{
	T old;

	memcpy(&old, word, sizeof(T));

	T changed = change(old);

	memcpy(word, &changed, sizeof(T));
	return old;
}

template <typename T>
T
atomicAdd(T *word, T value)
{
	return emulate_atomic(word, [=](T old) { return old + value; });
}

template <typename T>
T
atomicCAS(T *word, T expected, T value)
{
	return emulate_atomic(word,
						  [=](T old) { return old == expected ? value : old; });
}

template <typename T>
T
atomicMin(T *word, T value)
{
	return emulate_atomic(word, [=](T old) { return std::min(old, value); });
}

template <typename T>
T
atomicMax(T *word, T value)
{
	return emulate_atomic(word, [=](T old) { return std::max(old, value); });
}

#endif /* HASHPART_TEST_CUDA_RUNTIME_H */
