/*
 * dispatch.c
 *		Run a job on a call's engine.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "call/dispatch.h"
#include "call/progress.h"
#include "engine/cpu.h"

struct HpTask
{
	HpCall *call;
	const HpPartitionJob *job;
};

void
hp_call_choose_engine(HpCall *call, const HpWorkload *workload)
{
	hp_progress_expect(call->shared.progress_slot, workload->rows);
}

/* Scratch is kept for the call's next job, since a first touch is costly. */
static void *
cpu_scratch(HpCall *call, Size size)
{
	if (call->scratch == NULL || size > call->scratch_size)
	{
		if (call->scratch != NULL)
			pfree(call->scratch);
		call->scratch = NULL;
		call->scratch_size = size + size / 4;
		call->scratch =
			MemoryContextAllocHuge(call->context, call->scratch_size);
	}
	return call->scratch;
}

static void
check_job_size(uint64 in, uint64 out)
{
	if (Max(in, out) > HP_MAX_JOB_BYTES)
		elog(ERROR, "job of " UINT64_FORMAT " bytes is too large",
			 Max(in, out));
}

void
hp_partition(HpCall *call, const HpPartitionJob *job)
{
	uint64 width = 0;

	CHECK_FOR_INTERRUPTS();
	for (uint32 i = 0; i < job->ncolumns; i++)
		width += job->columns[i].width;
	check_job_size(job->rows * (job->key_width + width),
				   job->rows * (width + (job->keys_out ? job->key_width : 0) +
								(job->ids ? 4 : 0)) +
					   (job->offsets ? (job->partitions + 1) * 8 : 0));
	hp_cpu_partition(job, cpu_scratch(call, hp_cpu_partition_scratch(job)));
	call->stats.batches++;
}

void
hp_match(HpCall *call, const HpMatchJob *job)
{
	CHECK_FOR_INTERRUPTS();
	check_job_size(((uint64) job->build_rows + job->probe_rows) * 8, 0);
	hp_cpu_match(job, cpu_scratch(call, hp_cpu_match_scratch(job)));
	call->stats.batches++;
}

HpTask *
hp_partition_start(HpCall *call, const HpPartitionJob *job)
{
	HpTask *task = MemoryContextAlloc(call->context, sizeof(HpTask));

	task->call = call;
	task->job = job;
	hp_partition(call, job);
	return task;
}

void
hp_partition_finish(HpTask *task)
{
	pfree(task);
}
