/*
 * gpu.c
 *		The GPU engine, for the suite: as the device is, and as a small one.
 */
#include <stdlib.h>

#include "suite.h"

enum
{
	WHOLE_GPU,
	SMALL_GPU,
	VARIANTS
};

#ifdef WITH_CUDA
#include "gpu.h"

static HpGpu gpus[VARIANTS];
static cudaStream_t stream;

static void
check(cudaError_t status)
{
	if (status != cudaSuccess)
		bail_out(cudaGetErrorString(status));
}

static void *
device_allocate(size_t size)
{
	void *memory;

	check(cudaMalloc(&memory, size));
	return memory;
}

static void
device_release(void *memory)
{
	check(cudaFree(memory));
}

static void *
device_copy(void *to, const void *from, size_t size)
{
	if (size > 0)
	{
		check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
		check(cudaStreamSynchronize(stream));
	}
	return to;
}

static size_t
partition_scratch(const Engine *engine, const HpPartitionJob *job)
{
	return hp_gpu_partition_scratch(&gpus[engine->variant], job);
}

static void
partition(const Engine *engine, const HpPartitionJob *job, void *scratch)
{
	check(hp_gpu_partition(&gpus[engine->variant], job, scratch, stream));
}

static size_t
match_scratch(const Engine *engine, const HpMatchJob *job)
{
	return hp_gpu_match_scratch(&gpus[engine->variant], job);
}

static void
match(const Engine *engine, const HpMatchJob *job, void *scratch)
{
	check(hp_gpu_match(&gpus[engine->variant], job, scratch, stream));
}

static const EngineMethods methods = {
	.array_alignment = 16,
	.scratch_alignment = 256,
	.row_bits = 20,
	.allocate = device_allocate,
	.release = device_release,
	.copy = device_copy,
	.partition_scratch = partition_scratch,
	.partition = partition,
	.match_scratch = match_scratch,
	.match = match,
};

static Engine
open_gpu(void)
{
	cudaError_t status = hp_gpu_describe(&gpus[WHOLE_GPU]);

	if (status != cudaSuccess)
		return (Engine){.skip_reason = cudaGetErrorString(status)};

	/* Work that strays to the default stream is then not waited for. */
	check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

	/* With few multiprocessors, a block has many tiles even in a small case. */
	gpus[SMALL_GPU] = gpus[WHOLE_GPU];
	gpus[SMALL_GPU].multiprocessors = 3;
	gpus[SMALL_GPU].shared_memory = 65536;
	return (Engine){.methods = &methods};
}
#else
static Engine
open_gpu(void)
{
	return (Engine){.skip_reason = "built without CUDA"};
}
#endif

int
list_engines(Engine *engines)
{
	static const char *const names[] = {"gpu", "gpu with 64 KB"};
	const char *require = getenv("HASHPART_REQUIRE_GPU");
	Engine engine = open_gpu();

	engine.required = require && strcmp(require, "1") == 0;
	for (engine.variant = 0; engine.variant < VARIANTS; engine.variant++)
	{
		engine.name = names[engine.variant];
		engines[engine.variant] = engine;
	}
	return VARIANTS;
}
