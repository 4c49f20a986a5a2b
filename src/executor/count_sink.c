/*
 * count_sink.c
 *		Count a scan's rows in each partition, without moving any.
 *
 * The service counts the rows that it has cached, while a team counts the
 * others.  Each process keeps counts of its own, and workers add theirs to
 * shared ones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"

#include "cache/count.h"
#include "executor/count_sink.h"
#include "executor/driver.h"
#include "settings.h"

/* Past this, a container's shared memory might not hold the counts. */
#define MAX_SHARED_COUNTS (2 * 1024 * 1024)

typedef struct CountSink
{
	HpSink sink;
	const uint32 *candidates;
	int64 **rows; /* for each candidate */
	HpBuffer output;
} CountSink;

typedef struct SharedCounts
{
	int ncandidates;
	Size ncounts;
	double expected_rows;
	uint32 candidates[HP_MAX_CANDIDATES];
	int64 *leader_rows; /* in the leader's memory */
	pg_atomic_uint64 null_keys;
	pg_atomic_uint64 rows[FLEXIBLE_ARRAY_MEMBER]; /* if there are workers */
} SharedCounts;

extern PGDLLEXPORT void hp_count_work(HpMember *member);

static void
prepare_count(HpSink *sink, HpBatchJob *work)
{
	CountSink *self = (CountSink *) sink;
	HpPartitionJob *job = &work->job;

	job->partitions = self->candidates[work->number];
	if (hp_job_is_dense(job))
		job->offsets = hp_buffer_reserve(&self->output, (job->partitions + 1) *
															sizeof(uint64));
	else
		job->ids = hp_buffer_reserve(&self->output, job->rows * sizeof(uint32));
}

static void
absorb_count(HpSink *sink, const HpBatchJob *work)
{
	const HpPartitionJob *job = &work->job;
	int64 *rows = ((CountSink *) sink)->rows[work->number];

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

void
hp_count_work(HpMember *member)
{
	SharedCounts *shared = hp_scan_state(member);
	bool is_leader = member->call->is_leader;
	int64 *rows =
		is_leader ? shared->leader_rows : allocate_counts(shared->ncounts);
	HpSource *source = hp_scan_source(member);
	CountSink sink = {{prepare_count, absorb_count, shared->ncandidates, 1},
					  shared->candidates,
					  palloc(shared->ncandidates * sizeof(int64 *)),
					  hp_buffer()};

	for (Size i = 0, start = 0; i < shared->ncandidates;
		 start += shared->candidates[i++])
		sink.rows[i] = rows + start;
	hp_drive(member->call, source, &sink.sink,
			 (HpShare){hp_batch_memory(member->processes),
					   shared->expected_rows / member->processes});

	pg_atomic_fetch_add_u64(&shared->null_keys, source->null_keys);
	for (Size i = 0; i < shared->ncounts && !is_leader; i++)
		if (rows[i] != 0)
			pg_atomic_fetch_add_u64(&shared->rows[i], rows[i]);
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

static void
count_uncached(HpScan *scan, HpCounts *counts)
{
	int processes = limit_processes(hp_scan_processes(scan), counts->ncounts);
	Size nshared = processes > 1 ? counts->ncounts : 0;
	HpMember *leader;
	SharedCounts *shared;

	hp_call_choose_engine(scan->call,
						  &(HpWorkload){HP_WORK_COUNT, scan->expected_rows,
										counts->candidates[0], processes});
	leader = hp_scan_team(
		scan,
		(HpScanTeamPlan){processes, offsetof(SharedCounts, rows) +
										nshared * sizeof(pg_atomic_uint64)});
	shared = hp_scan_state(leader);
	shared->ncandidates = counts->ncandidates;
	shared->ncounts = counts->ncounts;
	shared->expected_rows = hp_scan_rows_to_read(scan);
	memcpy(shared->candidates, counts->candidates,
		   counts->ncandidates * sizeof(uint32));
	shared->leader_rows = counts->rows;
	pg_atomic_init_u64(&shared->null_keys, 0);
	for (Size i = 0; i < nshared; i++)
		pg_atomic_init_u64(&shared->rows[i], 0);

	hp_workers_run(leader, hp_count_work);

	for (Size i = 0; i < nshared; i++)
		counts->rows[i] += (int64) pg_atomic_read_u64(&shared->rows[i]);
	counts->null_keys += (int64) pg_atomic_read_u64(&shared->null_keys);
	hp_workers_end(leader);
}

HpCounts
hp_count_scan(HpScan *scan, const uint32 *candidates, int ncandidates)
{
	HpCounts counts = {candidates, ncandidates};
	HpCacheUse *cached;

	for (int i = 0; i < ncandidates; i++)
		counts.ncounts += candidates[i];
	Assert(ncandidates <= HP_MAX_CANDIDATES);
	Assert(counts.ncounts > 0 && counts.ncounts <= HP_MAX_COUNTS);
	counts.rows = allocate_counts(counts.ncounts);

	cached = hp_start_cached_count(scan, &counts);
	if (cached == NULL || scan->ranges.blocks > 0)
		count_uncached(scan, &counts);
	if (cached != NULL && !hp_finish_cached_count(cached, &counts))
	{
		pfree(counts.rows);
		counts.rows = allocate_counts(counts.ncounts);
		counts.null_keys = 0;
		count_uncached(scan, &counts);
	}
	return counts;
}
