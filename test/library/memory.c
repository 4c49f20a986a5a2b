/*
 * memory.c
 *		Either engine's memory, and running a call to its end.
 */
#include <stdio.h>
#include <stdlib.h>

#include "call.h"

void
bail_out(const char *reason)
{
	printf("Bail out! %s\n", reason);
	exit(EXIT_FAILURE);
}

void *
allocate(size_t size)
{
	void *memory = calloc(size > 0 ? size : 1, 1);

	if (memory == NULL)
		bail_out("out of memory");
	return memory;
}

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>

#define ON_ENGINE(call, on_cpu, on_gpu)                                        \
	((call)->engine == HASHPART_GPU ? must(on_gpu) : (void) (on_cpu))

static void
must(cudaError_t status)
{
	if (status != cudaSuccess)
		bail_out(cudaGetErrorString(status));
}

/* Half of the calls go through a graph, where a wait or allocation fails. */
static hashpart_result
invoke_on_gpu(Call *call)
{
	bool is_captured = random_below(call->random, 2);
	hashpart_result result;
	cudaStream_t stream;

	must(cudaDeviceSynchronize());
	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	call->own_context.stream = stream;
	if (is_captured)
		must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	result = enqueue(call);
	if (is_captured)
	{
		cudaGraph_t graph;
		cudaGraphExec_t runnable;

		must(cudaStreamEndCapture(stream, &graph));
		must(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
		must(cudaGraphLaunch(runnable, stream));
		must(cudaStreamSynchronize(stream));
		must(cudaGraphExecDestroy(runnable));
		must(cudaGraphDestroy(graph));
	}
	must(cudaStreamSynchronize(stream));
	must(cudaStreamDestroy(stream));
	call->own_context.stream = NULL;
	return result;
}
#else
#define ON_ENGINE(call, on_cpu, on_gpu) ((void) (on_cpu))
#endif

hashpart_result
invoke(Call *call)
{
#ifdef WITH_CUDA
	if (call->engine == HASHPART_GPU)
		return invoke_on_gpu(call);
#endif
	return enqueue(call);
}

/*
 * Takes over the contents, which are random if NULL.  On the CPU the memory is
 * aligned only as far as is promised.
 */
void *
give(Call *call, Role role, void *contents, size_t size, size_t alignment)
{
	Buffer *buffer = &call->buffers[role];
	size_t margin = call->engine == HASHPART_CPU ? alignment : 0;
	void *memory;

	release(call, role);
	if (contents == NULL)
		random_fill(call->random, contents = allocate(size), size);
	*buffer = (Buffer){NULL, contents, allocate(size), size, margin};
	if (size == 0)
		return NULL;

	ON_ENGINE(call, memory = allocate(margin + size),
			  cudaMalloc(&memory, size));
	buffer->memory = (char *) memory + margin;
	ON_ENGINE(call, memcpy(buffer->memory, contents, size),
			  cudaMemcpy(buffer->memory, contents, size, cudaMemcpyDefault));
	return buffer->memory;
}

void *
fetch(Call *call, Role role)
{
	Buffer *buffer = &call->buffers[role];

	if (buffer->size > 0)
		ON_ENGINE(call, memcpy(buffer->after, buffer->memory, buffer->size),
				  cudaMemcpy(buffer->after, buffer->memory, buffer->size,
							 cudaMemcpyDefault));
	return buffer->after;
}

bool
is_untouched(Call *call, Role role)
{
	Buffer *buffer = &call->buffers[role];

	return buffer->size == 0 ||
		   memcmp(fetch(call, role), buffer->before, buffer->size) == 0;
}

void
release(Call *call, Role role)
{
	Buffer *buffer = &call->buffers[role];

	if (buffer->memory != NULL)
		ON_ENGINE(call, free(buffer->memory - buffer->margin),
				  cudaFree(buffer->memory));
	free(buffer->before);
	free(buffer->after);
	*buffer = (Buffer){0};
}
