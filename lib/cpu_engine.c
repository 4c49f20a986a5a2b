/*
 * cpu_engine.c
 *		The CPU engine behind the interface that it shares with the GPU's.
 */
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/cpu.h"
#include "lib/cpu_pipeline.h"

#define HUGE_PAGE_BYTES ((uintptr_t) 2 << 20)

static _Thread_local const char *failure;

/*
 * Rows are fetched from all over their segments, which small pages make twice
 * as slow.  Neighbouring allocations share the huge pages at either end.
 */
static void *
allocate(size_t size)
{
	char *memory = malloc(size > 0 ? size : 1);
	size_t before = (uintptr_t) memory % HUGE_PAGE_BYTES;

	if (memory == NULL)
		failure = "out of memory";
	else if (size >= HUGE_PAGE_BYTES / 16)
		madvise(memory - before,
				(before + size + HUGE_PAGE_BYTES - 1) & -HUGE_PAGE_BYTES,
				MADV_HUGEPAGE);
	return memory;
}

static void
trim(void)
{
	malloc_trim(0);
}

static void
copy(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

static const char *
finish(void)
{
	const char *result = failure;

	failure = NULL;
	return result;
}

static size_t
job_scratch(const HpJob *job)
{
	return job->kind == HP_JOB_MATCH ?
			   hp_cpu_match_scratch(&job->match) :
			   hp_cpu_partition_scratch(&job->partition);
}

static void
run_job(const HpJob *job, void *scratch)
{
	if (job->kind == HP_JOB_MATCH)
		hp_cpu_match(&job->match, scratch);
	else
		hp_cpu_partition(&job->partition, scratch);
}

const HpEngine hp_cpu_engine = {.allocate = allocate,
								.release = free,
								.trim = trim,
								.copy = copy,
								.finish = finish,
								.job_scratch = job_scratch,
								.run_job = run_job,
								.pipeline_scratch = hp_cpu_pipeline_scratch,
								.count = hp_cpu_count,
								.order = hp_cpu_order,
								.emit = hp_cpu_emit};
