/*
 * dispatch.c
 *		Choose a call's engine, and run its jobs there.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "executor/dispatch.h"
#include "executor/progress.h"
#include "client/client.h"
#include "lib/cpu.h"
#include "settings.h"

/* The crossovers that auto follows.  docs/performance.md has the figures. */
#define GPU_MIN_ROWS 1e6
#define GPU_MIN_PARTITIONS 8192

struct HpTask
{
	HpCall *call;
	bool on_gpu;
	HpTicket ticket;
};

/*
 * A GPU job costs two copies in host memory.  Only moving rows to many
 * partitions repays them, and only where one core would have to do it all.
 */
static bool
gpu_pays(const HpWorkload *workload)
{
	return workload->kind == HP_WORK_MOVE && workload->processes == 1 &&
		   workload->rows >= GPU_MIN_ROWS &&
		   workload->partitions >= GPU_MIN_PARTITIONS;
}

static HpResolve
resolve_of(const HpCall *call)
{
	return call->shared.gpu_required ? HP_INSIST : HP_IF_HANDY;
}

void
hp_call_choose_engine(HpCall *call, const HpWorkload *workload)
{
	HpCallShared *shared = &call->shared;
	HpText reason;

	hp_progress_expect(shared->progress_slot, workload->rows);
	shared->gpu_required = hp_engine == HP_ENGINE_GPU;
	shared->use_gpu = hp_engine == HP_ENGINE_AUTO ? gpu_pays(workload) :
													hp_engine != HP_ENGINE_CPU;
	if (!shared->use_gpu || hp_client_connect(resolve_of(call), &reason))
		return;
	if (shared->gpu_required)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("GPU is not available: %s", reason.text),
				errhint("Set hashpart.engine to \"auto\" to use the CPU."));
	shared->use_gpu = false;
}

static void
leave_gpu(HpCall *call, const HpText *reason)
{
	if (call->shared.gpu_required)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("GPU job failed: %s", reason->text),
				errhint("Set hashpart.engine to \"auto\" to use the CPU."));
	ereport(LOG, errmsg("hashpart continues on the CPU: %s", reason->text),
			errhidestmt(true));
	call->shared.use_gpu = false;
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
run_on_cpu(HpCall *call, const HpJob *job)
{
	hp_cpu_engine.run_job(job,
						  cpu_scratch(call, hp_cpu_engine.job_scratch(job)));
}

/* Both engines are held to the GPU's limits, so that either can take over. */
static void
check_job(const HpJob *job)
{
	HpJobShape shape;
	HpText reason;

	if (job->kind == HP_JOB_PARTITION &&
		job->partition.ncolumns > HP_MAX_COLUMNS)
		elog(ERROR, "job has %u columns", job->partition.ncolumns);
	hp_job_shape(job, &shape);
	if (!hp_shape_check(&shape, &reason))
		elog(ERROR, "%s", reason.text);
}

static void
start_task(HpTask *task, HpCall *call, HpJob job)
{
	CHECK_FOR_INTERRUPTS();
	check_job(&job);
	task->call = call;
	task->on_gpu = call->shared.use_gpu;
	task->ticket = (HpTicket){.job = job, .resolve = resolve_of(call)};

	/* The CPU starts at once, while the inputs are in its cache. */
	if (task->on_gpu)
		hp_client_submit(&task->ticket);
	else
		run_on_cpu(call, &job);
}

static void
finish_task(HpTask *task)
{
	HpCall *call = task->call;

	if (task->on_gpu && hp_client_collect(&task->ticket))
		call->stats.gpu_batches++;
	else if (task->on_gpu)
	{
		leave_gpu(call, &task->ticket.reason);
		run_on_cpu(call, &task->ticket.job);
	}
	call->stats.batches++;
}

void
hp_partition(HpCall *call, const HpPartitionJob *job)
{
	hp_partition_finish(hp_partition_start(call, job));
}

void
hp_match(HpCall *call, const HpMatchJob *job)
{
	HpTask task;

	start_task(&task, call, (HpJob){HP_JOB_MATCH, .match = *job});
	finish_task(&task);
}

HpTask *
hp_partition_start(HpCall *call, const HpPartitionJob *job)
{
	HpTask *task = MemoryContextAlloc(call->context, sizeof(HpTask));

	start_task(task, call, (HpJob){HP_JOB_PARTITION, .partition = *job});
	return task;
}

void
hp_partition_finish(HpTask *task)
{
	finish_task(task);
	pfree(task);
}
