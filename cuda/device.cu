/*
 * device.cu
 *		The properties of a device that tuning depends on.
 */
#include "gpu.h"

/* The library asks in every call, for which all properties would be slow. */
cudaError_t
hp_gpu_describe(HpGpu *gpu)
{
	int device;
	cudaError_t status = cudaGetDevice(&device);
	auto ask = [&](cudaDeviceAttr attribute)
	{
		int value = 0;

		if (status == cudaSuccess)
			status = cudaDeviceGetAttribute(&value, attribute, device);
		return value;
	};

	gpu->multiprocessors = ask(cudaDevAttrMultiProcessorCount);
	gpu->compute_capability = ask(cudaDevAttrComputeCapabilityMajor) * 10 +
							  ask(cudaDevAttrComputeCapabilityMinor);
	gpu->shared_memory = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin);
	return status;
}
