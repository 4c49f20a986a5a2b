/*
 * device_cuda.c
 *		The service's device, through the CUDA runtime.
 */
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"
#include "service/device.h"

struct HpLane
{
	cudaStream_t stream;
	cudaEvent_t finished;
	char *memory; /* inputs, outputs, scratch */
	HpLayout layout;
};

const int hp_device_timeout_ms = 30000;

static int device_number;
static HpGpu gpu;

static bool
succeeded(cudaError_t status, const char *action, HpText *reason)
{
	if (status == cudaSuccess)
		return true;

	/* Or this thread's next kernel launch would seem to have failed. */
	cudaGetLastError();
	return hp_fail(reason, "could not %s: %s", action,
				   cudaGetErrorString(status));
}

/* Each thread has a current device of its own. */
static bool
select_device(HpText *reason)
{
	return succeeded(cudaSetDevice(device_number), "use the CUDA device",
					 reason);
}

static bool
find_device(int number, HpText *reason)
{
	int driver = 0;
	int count = 0;
	cudaError_t status = cudaGetDeviceCount(&count);

	cudaDriverGetVersion(&driver);
	if (status == cudaErrorStubLibrary ||
		(status == cudaErrorInsufficientDriver && driver == 0))
		return hp_fail(reason, "no NVIDIA driver is installed");
	if (status == cudaErrorInsufficientDriver)
		return hp_fail(
			reason,
			"the NVIDIA driver is too old: it supports CUDA %d.%d, and hashpart was built with CUDA %d.%d",
			driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
			CUDART_VERSION % 1000 / 10);
	if (status == cudaErrorNoDevice)
		return hp_fail(reason,
					   "no CUDA device is visible to the server's user");
	if (!succeeded(status, "initialize CUDA", reason))
		return false;
	if (number >= count)
		return hp_fail(reason,
					   "there is no CUDA device %d: the last is number %d",
					   number, count - 1);
	return true;
}

bool
hp_device_open(int number, HpText *name, HpText *reason)
{
	struct cudaDeviceProp properties;

	/* Number devices as nvidia-smi does. */
	setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);

	/* Load kernels now, and compile them if need be, not in a timed job. */
	setenv("CUDA_MODULE_LOADING", "EAGER", 0);

	device_number = number;
	if (!find_device(number, reason) || !select_device(reason) ||
		!succeeded(cudaGetDeviceProperties(&properties, number),
				   "query the CUDA device", reason) ||
		!succeeded(hp_gpu_describe(&gpu), "query the CUDA device", reason))
		return false;
	snprintf(name->text, sizeof(name->text), "%s", properties.name);
	return true;
}

bool
hp_device_pin(void *chunk, HpText *reason)
{
	return select_device(reason) &&
		   succeeded(
			   cudaHostRegister(chunk, HP_CHUNK_BYTES, cudaHostRegisterDefault),
			   "pin host memory", reason);
}

/* This fails only if the context is broken, which the next job will find. */
void
hp_device_unpin(void *chunk)
{
	cudaSetDevice(device_number);
	cudaHostUnregister(chunk);
}

HpLane *
hp_lane_create(HpText *reason)
{
	HpLane *lane = calloc(1, sizeof(HpLane));

	if (lane == NULL)
	{
		hp_fail(reason, "out of memory");
		return NULL;
	}

	/* Waiting must not spin: the server has work for every core. */
	if (select_device(reason) &&
		succeeded(
			cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking),
			"create a CUDA stream", reason) &&
		succeeded(cudaEventCreateWithFlags(&lane->finished,
										   cudaEventBlockingSync |
											   cudaEventDisableTiming),
				  "create a CUDA event", reason) &&
		succeeded(cudaMalloc((void **) &lane->memory, HP_LANE_BYTES),
				  "allocate device memory", reason))
		return lane;

	if (lane->finished != NULL)
		cudaEventDestroy(lane->finished);
	if (lane->stream != NULL)
		cudaStreamDestroy(lane->stream);
	free(lane);
	return NULL;
}

static cudaError_t
launch(const HpJob *job, void *scratch, cudaStream_t stream)
{
	if (job->kind == HP_JOB_MATCH)
	{
		if (hp_gpu_match_scratch(&gpu, &job->match) > HP_LANE_SCRATCH_BYTES)
			return cudaErrorMemoryAllocation;
		return hp_gpu_match(&gpu, &job->match, scratch, stream);
	}
	if (hp_gpu_partition_scratch(&gpu, &job->partition) > HP_LANE_SCRATCH_BYTES)
		return cudaErrorMemoryAllocation;
	return hp_gpu_partition(&gpu, &job->partition, scratch, stream);
}

bool
hp_lane_run(HpLane *lane, const HpJobShape *shape, void *chunk, HpText *reason)
{
	HpLayout *layout = &lane->layout;
	char *inputs = lane->memory;
	char *outputs = inputs + HP_CHUNK_BYTES;
	char *scratch = outputs + HP_CHUNK_BYTES;

	hp_lay_out(shape, inputs, outputs, layout);
	return select_device(reason) &&
		   succeeded(cudaMemcpyAsync(inputs, chunk, layout->input_bytes,
									 cudaMemcpyHostToDevice, lane->stream),
					 "copy to the device", reason) &&
		   succeeded(launch(&layout->job, scratch, lane->stream),
					 "launch a kernel", reason) &&
		   succeeded(cudaMemcpyAsync(chunk, outputs, layout->output_bytes,
									 cudaMemcpyDeviceToHost, lane->stream),
					 "copy from the device", reason) &&
		   succeeded(cudaEventRecord(lane->finished, lane->stream),
					 "record a CUDA event", reason) &&
		   succeeded(cudaEventSynchronize(lane->finished),
					 "finish a job on the device", reason);
}
