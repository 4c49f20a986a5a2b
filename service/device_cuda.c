/*
 * device_cuda.c
 *		The service's device, through the CUDA runtime.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cuda/gpu.h"
#include "service/device.h"

#define TIMEOUT_MS 30000

static int device_number;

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
hp_device_open(int number, HpDevice *device, HpText *reason)
{
	struct cudaDeviceProp properties;

	/* Number devices as nvidia-smi does. */
	setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);

	/* Load kernels now, and compile them if need be, not in a timed job. */
	setenv("CUDA_MODULE_LOADING", "EAGER", 0);

	device_number = number;
	if (!find_device(number, reason) ||
		!succeeded(hp_gpu_open(number, &device->engine), "use the CUDA device",
				   reason) ||
		!succeeded(cudaGetDeviceProperties(&properties, number),
				   "query the CUDA device", reason))
		return false;
	snprintf(device->name.text, sizeof(device->name.text), "%s",
			 properties.name);
	device->interpreter = &hp_gpu_interpreter;
	device->move = hp_gpu_move;
	device->memory = properties.totalGlobalMem;
	device->timeout_ms = TIMEOUT_MS;
	return true;
}

bool
hp_device_pin(void *memory, size_t size, HpText *reason)
{
	/* Each thread has a current device of its own. */
	return succeeded(cudaSetDevice(device_number), "use the CUDA device",
					 reason) &&
		   succeeded(cudaHostRegister(memory, size, cudaHostRegisterDefault),
					 "pin host memory", reason);
}

/* This fails only if the context is broken, which the next job will find. */
void
hp_device_unpin(void *memory)
{
	cudaSetDevice(device_number);
	cudaHostUnregister(memory);
}
