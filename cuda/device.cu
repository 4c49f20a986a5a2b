/*
 * device.cu
 *		The properties of a device that tuning depends on.
 */
#include "gpu.h"

cudaError_t
hp_gpu_describe(HpGpu *gpu)
{
	int device;
	cudaDeviceProp properties;
	cudaError_t status = cudaGetDevice(&device);

	if (status == cudaSuccess)
		status = cudaGetDeviceProperties(&properties, device);
	if (status != cudaSuccess)
		return status;

	gpu->multiprocessors = properties.multiProcessorCount;
	gpu->compute_capability = properties.major * 10 + properties.minor;
	gpu->shared_memory = properties.sharedMemPerBlockOptin;
	return cudaSuccess;
}
