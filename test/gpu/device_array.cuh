/*
 * device_array.cuh
 *		Device memory for the GPU tests and the benchmark.  Errors are fatal.
 */
#ifndef HASHPART_DEVICE_ARRAY_CUH
#define HASHPART_DEVICE_ARRAY_CUH

#include <cstdio>
#include <cstdlib>

#include "gpu.h"

inline void
check(cudaError_t status)
{
	if (status == cudaSuccess)
		return;
	fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
	exit(EXIT_FAILURE);
}

/* Starts out full of rubbish, so that a missed write shows. */
class DeviceArray
{
  public:
	explicit DeviceArray(size_t size) : size(size)
	{
		if (size == 0)
			return;
		check(cudaMallocAsync(&memory, size, nullptr));
		spoil();
	}

	DeviceArray(const DeviceArray &) = delete;

	~DeviceArray()
	{
		if (memory)
			check(cudaFreeAsync(memory, nullptr));
	}

	void spoil() const
	{
		if (memory)
			check(cudaMemset(memory, 0xa5, size));
	}

	/* NULL if the array is empty. */
	template <typename T = char>
	T *as() const
	{
		return static_cast<T *>(memory);
	}

	const size_t size;

  private:
	void *memory = nullptr;
};

template <typename Body>
__global__ void
for_each_kernel(uint64_t count, Body body)
{
	uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;

	if (i < count)
		body(i);
}

/* Call body(i) on the device for each i below the count. */
template <typename Body>
void
for_each(uint64_t count, Body body)
{
	for_each_kernel<<<count / 256 + 1, 256>>>(count, body);
	check(cudaGetLastError());
}

/* Whether holds(i) for each i below the count. */
template <typename Predicate>
bool
for_all(uint64_t count, Predicate holds)
{
	DeviceArray flag(1);
	char *on_device = flag.as();
	char all;

	for_each(count,
			 [=] __device__(uint64_t i)
			 {
				 if (!holds(i))
					 *on_device = 0;
			 });
	check(cudaMemcpy(&all, on_device, 1, cudaMemcpyDeviceToHost));
	return all != 0;
}

#endif /* HASHPART_DEVICE_ARRAY_CUH */
