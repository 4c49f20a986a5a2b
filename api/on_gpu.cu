/*
 * on_gpu.cu
 *		Hand a call to the GPU engine.
 *
 * Nothing here allocates or waits, so that a graph can capture the call.
 */
#include "api/call.h"
#include "launch.cuh"
#include "plan.cuh"

namespace
{

constexpr uint32_t HASH_THREADS = 256;

__global__ void
hash_kernel(const __grid_constant__ HpHashJob job)
{
	uint64_t row = uint64_t{blockIdx.x} * HASH_THREADS + threadIdx.x;

	if (row < job.rows)
		hp_hash_row(&job, row);
}

bool
succeeds(HpCall *call, cudaError_t status,
		 hashpart_result failure = HASHPART_CUDA_ERROR)
{
	if (status == cudaSuccess)
		return true;

	/* A static link shares this with the caller, who has now been told. */
	cudaGetLastError();
	return hp_refuse(call, failure, "%s", cudaGetErrorString(status));
}

bool
describe(HpCall *call, HpGpu *gpu)
{
	int devices;

	return succeeds(call, cudaGetDeviceCount(&devices), HASHPART_NO_GPU) &&
		   succeeds(call, hp_gpu_describe(gpu));
}

/* A kernel that followed a host pointer would break the caller's context. */
bool
can_reach(HpCall *call, const HpArray &array, int device)
{
	cudaPointerAttributes where;

	if (!succeeds(call, cudaPointerGetAttributes(&where, array.start)))
		return false;
	if (where.type == cudaMemoryTypeUnregistered)
		return hp_refuse(call, HASHPART_BAD_ARGUMENT,
						 "%s is not in device, managed or pinned memory",
						 array.name);
	if (where.type == cudaMemoryTypeDevice && where.device != device)
		return hp_refuse(call, HASHPART_BAD_ARGUMENT,
						 "%s is on device %d, but the current one is %d",
						 array.name, where.device, device);
	return true;
}

bool
can_reach_all(HpCall *call, cudaStream_t stream)
{
	cudaStreamCaptureStatus capture;
	int device;

	if (!succeeds(call, cudaGetDevice(&device)) ||
		!succeeds(call, cudaStreamIsCapturing(stream, &capture)))
		return false;

	/* A graph's own allocations do not exist until it runs. */
	if (capture != cudaStreamCaptureStatusNone)
		return true;
	for (int i = 0; i < call->narrays; i++)
		if (!can_reach(call, call->arrays[i], device))
			return false;
	return true;
}

cudaError_t
queue_call(const HpGpu &gpu, const HpCall &call, cudaStream_t stream)
{
	void *scratch = call.context->scratch;
	hashpart::Queue queue = {gpu, stream};

	if (call.kind == HP_CALL_PARTITION)
		return hp_gpu_partition(&gpu, &call.partition, scratch, stream);
	if (call.kind == HP_CALL_BUILD)
		return hp_gpu_build(&gpu, &call.match, call.table, scratch, stream);
	if (call.kind == HP_CALL_PROBE)
		return hp_gpu_probe(&gpu, &call.match, call.table, scratch, stream);
	if (call.hash.rows > 0)
		queue.launch(
			hash_kernel,
			{hashpart::divide_up(call.hash.rows, HASH_THREADS), HASH_THREADS},
			call.hash);
	return queue.status;
}

} // namespace

bool
hp_measure_on_gpu(HpCall *call, HpNeeds *needs)
{
	HpGpu gpu;

	if (!describe(call, &gpu))
		return false;
	if (call->kind == HP_CALL_PARTITION)
		needs->scratch = hp_gpu_partition_scratch(&gpu, &call->partition);
	else if (call->kind == HP_CALL_BUILD)
		*needs = {hp_gpu_build_scratch(&gpu, &call->match),
				  hp_gpu_table_size(&call->match)};
	else if (call->kind == HP_CALL_PROBE)
		*needs = {hp_gpu_probe_scratch(&gpu, &call->match),
				  hp_gpu_table_size(&call->match)};
	return true;
}

bool
hp_run_on_gpu(HpCall *call)
{
	cudaStream_t stream = static_cast<cudaStream_t>(call->context->stream);
	HpGpu gpu;

	return describe(call, &gpu) && can_reach_all(call, stream) &&
		   succeeds(call, queue_call(gpu, *call, stream));
}
