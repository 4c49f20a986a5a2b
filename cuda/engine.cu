/*
 * engine.cu
 *		The GPU engine behind the interface that it shares with the CPU's.
 *
 * Each thread queues its work on a stream of its own.  Memory comes from CUDA's
 * pool, which keeps what is released until it is trimmed.
 */
#include "pipeline.cuh"

namespace hashpart
{
namespace
{

int device_number;
HpGpu gpu;
cudaMemPool_t pool;

/* This thread's, with its first error since the last finish(). */
Queue &
thread_queue()
{
	thread_local Queue queue = {gpu, cudaStreamPerThread,
								cudaSetDevice(device_number)};

	return queue;
}

void *
allocate(size_t size)
{
	Queue &queue = thread_queue();
	void *memory = nullptr;

	if (queue.status == cudaSuccess)
		queue.status =
			cudaMallocAsync(&memory, size > 0 ? size : 1, queue.stream);
	return queue.status == cudaSuccess ? memory : nullptr;
}

/* This fails only if the context is broken, which the next work will find. */
void
release(void *memory)
{
	cudaFreeAsync(memory, thread_queue().stream);
}

void
trim()
{
	cudaStreamSynchronize(thread_queue().stream);
	cudaMemPoolTrimTo(pool, 0);
}

void
copy(void *to, const void *from, size_t size)
{
	thread_queue().copy(to, from, size);
}

const char *
finish()
{
	Queue &queue = thread_queue();
	cudaError_t first = queue.status;
	cudaError_t last = cudaStreamSynchronize(queue.stream);

	queue.status = cudaSuccess;
	if (first == cudaSuccess && last == cudaSuccess)
		return nullptr;

	/* Or this thread's next kernel launch would seem to have failed. */
	cudaGetLastError();
	return cudaGetErrorString(first != cudaSuccess ? first : last);
}

size_t
job_scratch(const HpJob *job)
{
	return job->kind == HP_JOB_MATCH ?
			   hp_gpu_match_scratch(&gpu, &job->match) :
			   hp_gpu_partition_scratch(&gpu, &job->partition);
}

void
run_job(const HpJob *job, void *scratch)
{
	Queue &queue = thread_queue();

	if (queue.status == cudaSuccess)
		queue.status =
			job->kind == HP_JOB_MATCH ?
				hp_gpu_match(&gpu, &job->match, scratch, queue.stream) :
				hp_gpu_partition(&gpu, &job->partition, scratch, queue.stream);
}

size_t
scratch_of(const HpExecution *execution)
{
	return pipeline_scratch(gpu, *execution);
}

void
count(const HpExecution *execution, uint32_t *counts)
{
	queue_count(thread_queue(), *execution, counts);
}

void
order(const HpExecution *execution, const uint32_t *starts, uint32_t first)
{
	queue_order(thread_queue(), *execution, starts, first);
}

void
emit(const HpExecution *execution, const HpEmit *rows)
{
	queue_emit(thread_queue(), *execution, *rows);
}

const HpEngine gpu_engine = {allocate, release,		trim,	 copy,
							 finish,   job_scratch, run_job, scratch_of,
							 count,	   order,		emit};

} // namespace
} // namespace hashpart

using namespace hashpart;

cudaError_t
hp_gpu_open(int device, const HpEngine **engine)
{
	uint64_t keep_all = UINT64_MAX;
	cudaError_t status = cudaSetDevice(device);

	/* Waiting must not spin: the server has work for every core. */
	if (status == cudaSuccess)
		status = cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
	if (status == cudaSuccess)
		status = hp_gpu_describe(&gpu);
	if (status == cudaSuccess)
		status = cudaDeviceGetDefaultMemPool(&pool, device);
	if (status == cudaSuccess)
		status = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
										 &keep_all);
	device_number = device;
	*engine = &gpu_engine;
	return status;
}
