/*
 * workers.c
 *		Let a function do some work with a team of its own.
 *
 * The team has a segment apart from the parallel context's, which must be gone
 * before the function returns its first row.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"

#include "executor/workers.h"
#include "settings.h"

#define LAUNCH_KEY 1

typedef struct WorkerUsage
{
	BufferUsage buffers;
	WalUsage wal;
} WorkerUsage;

/* In the parallel context's segment, followed by the statement's text. */
typedef struct Launch
{
	dsm_handle team;
	NameData work;
	WorkerUsage usage[FLEXIBLE_ARRAY_MEMBER];
} Launch;

/* In the team's segment, followed by an HpTeam and the caller's state. */
typedef struct HpWorkersShared
{
	int processes;
	bool has_store;
} HpWorkersShared;

extern PGDLLEXPORT void hp_worker_main(dsm_segment *segment, shm_toc *toc);

static HpTeam *
team_of(const HpMember *member)
{
	return (HpTeam *) ((char *) member->shared +
					   MAXALIGN(sizeof(HpWorkersShared)));
}

static Size
state_offset(int processes)
{
	return MAXALIGN(sizeof(HpWorkersShared)) + hp_team_size(processes);
}

static char *
statement_text(Launch *launch, int processes)
{
	return (char *) &launch->usage[processes - 1];
}

HpMember *
hp_workers_create(HpCall *call, int processes, Size state_size,
				  const HpStoreBudget *budget)
{
	HpMember *leader = palloc0(sizeof(HpMember));

	leader->call = call;
	if (processes > 1 && IsUnderPostmaster && !IsInParallelMode())
		leader->segment = dsm_create(state_offset(processes) + state_size,
									 DSM_CREATE_NULL_IF_MAXSEGMENTS);
	if (leader->segment == NULL)
	{
		leader->processes = 1;
		leader->state =
			palloc_extended(state_size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
		leader->store = budget ? hp_store_create(call, *budget) : NULL;
		return leader;
	}

	leader->processes = processes;
	leader->shared = dsm_segment_address(leader->segment);
	*leader->shared = (HpWorkersShared){processes, budget != NULL};
	leader->state = (char *) leader->shared + state_offset(processes);
	memset(leader->state, 0, state_size);
	if (budget != NULL)
	{
		HpStoreShared *store = hp_team_store(team_of(leader));

		hp_store_init_shared(store, leader->segment, processes, *budget);
		leader->store = hp_store_attach(call, store, 0);
	}
	return leader;
}

static ParallelContext *
launch_workers(HpMember *leader, const char *name)
{
	int workers = leader->processes - 1;
	const char *text = debug_query_string ? debug_query_string : "";
	Size size = offsetof(Launch, usage) + workers * sizeof(WorkerUsage) +
				strlen(text) + 1;
	ParallelContext *parallel =
		CreateParallelContext(HP_LIBRARY, "hp_worker_main", workers);
	Launch *launch;

	shm_toc_estimate_chunk(&parallel->estimator, size);
	shm_toc_estimate_keys(&parallel->estimator, 1);
	InitializeParallelDSM(parallel);

	launch = memset(shm_toc_allocate(parallel->toc, size), 0, size);
	launch->team = dsm_segment_handle(leader->segment);
	namestrcpy(&launch->work, name);
	memcpy(statement_text(launch, leader->processes), text, strlen(text));
	shm_toc_insert(parallel->toc, LAUNCH_KEY, launch);

	hp_team_begin(team_of(leader), leader->call);
	LaunchParallelWorkers(parallel);
	return parallel;
}

static void
await_workers(HpMember *leader, ParallelContext *parallel)
{
	Launch *launch = shm_toc_lookup(parallel->toc, LAUNCH_KEY, false);
	HpStats *stats = &leader->call->stats;
	HpStats total;

	hp_call_enter(leader->call, HP_PHASE_READ);
	WaitForParallelWorkersToFinish(parallel);
	for (int i = 0; i < parallel->nworkers_launched; i++)
		InstrAccumParallelQuery(&launch->usage[i].buffers,
								&launch->usage[i].wal);

	hp_team_total(team_of(leader), &total);
	hp_stats_add(stats, &total);
	stats->workers = Max(stats->workers, parallel->nworkers_launched);
	DestroyParallelContext(parallel);
}

void
hp_workers_run_named(HpMember *leader, HpWork work, const char *name)
{
	ParallelContext *parallel;

	if (leader->shared == NULL)
	{
		work(leader);
		return;
	}

	EnterParallelMode();
	parallel = launch_workers(leader, name);
	if (parallel_leader_participation || parallel->nworkers_launched == 0)
		work(leader);
	await_workers(leader, parallel);
	ExitParallelMode();
}

void
hp_workers_end(HpMember *leader)
{
	if (leader->store != NULL)
		hp_store_close(leader->store);
	if (leader->segment != NULL)
		dsm_detach(leader->segment);
	else
		pfree(leader->state);
	pfree(leader);
}

void
hp_worker_main(dsm_segment *segment, shm_toc *toc)
{
	Launch *launch = shm_toc_lookup(toc, LAUNCH_KEY, false);
	WorkerUsage *usage = &launch->usage[ParallelWorkerNumber];
	HpWork work = (HpWork) load_external_function(
		HP_LIBRARY, NameStr(launch->work), true, NULL);
	HpMember self = {.segment = dsm_attach(launch->team)};

	if (self.segment == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not map dynamic shared memory segment"));
	self.shared = dsm_segment_address(self.segment);
	self.processes = self.shared->processes;
	self.state = (char *) self.shared + state_offset(self.processes);
	self.call = hp_team_attach_call(team_of(&self));
	if (self.shared->has_store)
		self.store = hp_store_attach(self.call, hp_team_store(team_of(&self)),
									 ParallelWorkerNumber + 1);

	debug_query_string = statement_text(launch, self.processes);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	InstrStartParallelQuery();
	work(&self);
	InstrEndParallelQuery(&usage->buffers, &usage->wal);

	hp_team_report(team_of(&self), self.call);
	if (self.store != NULL)
		hp_store_close(self.store);
	dsm_detach(self.segment);
}
