/*
 * counter.c
 *		Count a source's rows in each partition, without moving any.
 *
 * Each process keeps its own counts, and workers add theirs to shared ones when
 * they finish.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"

#include "executor/counter.h"
#include "executor/feeder.h"
#include "settings.h"

/* Past this, a container's shared memory might not hold the counts. */
#define MAX_SHARED_COUNTS (2 * 1024 * 1024)

typedef struct Counter
{
	HpFeeder feeder;
	const uint32 *candidates;
	int64 **rows; /* for each candidate */
	HpBuffer output;
} Counter;

typedef struct SharedCounts
{
	int ncandidates;
	Size ncounts;
	pg_atomic_uint64 null_keys;
	pg_atomic_uint64 rows[FLEXIBLE_ARRAY_MEMBER]; /* then the candidates */
} SharedCounts;

extern PGDLLEXPORT void hp_count_worker_main(dsm_segment *segment,
											 shm_toc *toc);

static void
prepare_count(HpFeeder *feeder, int step)
{
	Counter *counter = (Counter *) feeder;
	HpPartitionJob *job = &feeder->job;

	job->partitions = counter->candidates[step];
	if (hp_job_is_dense(job))
		job->offsets = hp_buffer_reserve(
			&counter->output, (job->partitions + 1) * sizeof(uint64));
	else
		job->ids =
			hp_buffer_reserve(&counter->output, job->rows * sizeof(uint32));
}

static void
absorb_count(HpFeeder *feeder, int step)
{
	const HpPartitionJob *job = &feeder->job;
	int64 *rows = ((Counter *) feeder)->rows[step];

	if (job->offsets != NULL)
		for (uint32 i = 0; i < job->partitions; i++)
			rows[i] += (int64) (job->offsets[i + 1] - job->offsets[i]);
	else
		for (uint64 i = 0; i < job->rows; i++)
			rows[job->ids[i]]++;
}

/* Cleared in steps, since it may be long enough to delay a cancel. */
static int64 *
allocate_counts(Size ncounts)
{
	const Size step = 1024 * 1024;
	int64 *rows = palloc(ncounts * sizeof(int64));

	for (Size done = 0; done < ncounts; done += step)
	{
		CHECK_FOR_INTERRUPTS();
		memset(rows + done, 0, Min(step, ncounts - done) * sizeof(int64));
	}
	return rows;
}

static HpCounts
count_own_part(HpScan *scan, const uint32 *candidates, int ncandidates,
			   Size ncounts)
{
	static const HpFeederMethods methods = {prepare_count, absorb_count};
	HpCounts counts = {allocate_counts(ncounts), 0};
	Counter *counter = (Counter *) hp_feeder_begin(
		sizeof(Counter), scan->call, scan->input,
		(HpFeederPlan){&methods, ncandidates, 1,
					   hp_batch_memory(scan->processes),
					   scan->expected_rows / scan->processes});
	MemoryContext caller = MemoryContextSwitchTo(counter->feeder.context);
	int64 *next = counts.rows;

	counter->candidates = candidates;
	counter->output = hp_buffer();
	counter->rows = palloc(ncandidates * sizeof(int64 *));
	for (int i = 0; i < ncandidates; next += candidates[i++])
		counter->rows[i] = next;
	MemoryContextSwitchTo(caller);

	hp_scan_read(scan, &counter->feeder.batch);
	hp_batch_flush(&counter->feeder.batch);
	counts.null_keys = counter->feeder.batch.null_keys;
	hp_feeder_end(&counter->feeder);
	return counts;
}

static uint32 *
shared_candidates(SharedCounts *shared)
{
	return (uint32 *) &shared->rows[shared->ncounts];
}

void
hp_count_worker_main(dsm_segment *segment, shm_toc *toc)
{
	void *state;
	HpScan *scan = hp_scan_attach(toc, &state);
	SharedCounts *shared = state;
	HpCounts counts = count_own_part(scan, shared_candidates(shared),
									 shared->ncandidates, shared->ncounts);

	for (Size i = 0; i < shared->ncounts; i++)
		if (counts.rows[i] != 0)
			pg_atomic_fetch_add_u64(&shared->rows[i], counts.rows[i]);
	pg_atomic_fetch_add_u64(&shared->null_keys, counts.null_keys);
	hp_scan_detach(scan);
}

static SharedCounts *
share_counts(HpScan *scan, const uint32 *candidates, int ncandidates,
			 Size ncounts)
{
	SharedCounts *shared = hp_scan_share(
		scan, "hp_count_worker_main",
		offsetof(SharedCounts, rows) + ncounts * sizeof(pg_atomic_uint64) +
			ncandidates * sizeof(uint32));

	if (shared == NULL)
		return NULL;

	shared->ncandidates = ncandidates;
	shared->ncounts = ncounts;
	pg_atomic_init_u64(&shared->null_keys, 0);
	for (Size i = 0; i < ncounts; i++)
		pg_atomic_init_u64(&shared->rows[i], 0);
	memcpy(shared_candidates(shared), candidates, ncandidates * sizeof(uint32));
	return shared;
}

/* No more than have room for their counts beside the shared ones. */
static int
limit_processes(int processes, Size ncounts)
{
	Size copies = hp_run_memory() / sizeof(int64) / Max(ncounts, 1);

	if (ncounts > MAX_SHARED_COUNTS || copies < 2)
		return 1;
	return (int) Min((Size) processes, copies - 1);
}

HpCounts
hp_count_source(HpScan *scan, const uint32 *candidates, int ncandidates)
{
	Size ncounts = 0;
	SharedCounts *shared;
	HpCounts counts;

	for (int i = 0; i < ncandidates; i++)
		ncounts += candidates[i];
	Assert(ncounts > 0 && ncounts <= HP_MAX_COUNTS);

	scan->processes = limit_processes(scan->processes, ncounts);
	hp_call_choose_engine(scan->call,
						  &(HpWorkload){HP_WORK_COUNT, scan->expected_rows,
										candidates[0], scan->processes});
	shared = share_counts(scan, candidates, ncandidates, ncounts);
	counts = count_own_part(scan, candidates, ncandidates, ncounts);
	hp_scan_wait(scan);

	if (shared != NULL)
	{
		for (Size i = 0; i < ncounts; i++)
			counts.rows[i] += (int64) pg_atomic_read_u64(&shared->rows[i]);
		counts.null_keys += (int64) pg_atomic_read_u64(&shared->null_keys);
	}
	hp_scan_close(scan);
	return counts;
}
