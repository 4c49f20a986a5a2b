/*
 * feeder.h
 *		Hand each full batch to the call's engine.
 *
 * What is asked of the engine, and what becomes of the answer, is up to the
 * struct that has the feeder as its first member.
 */
#ifndef HASHPART_FEEDER_H
#define HASHPART_FEEDER_H

#include "buffer.h"
#include "executor/dispatch.h"
#include "source/batch.h"

typedef struct HpFeeder HpFeeder;

typedef struct HpFeederMethods
{
	/* Complete feeder->job, whose keys and rows are set. */
	void (*prepare)(HpFeeder *feeder, int step);

	/* Take the finished job's output. */
	void (*absorb)(HpFeeder *feeder, int step);
} HpFeederMethods;

typedef struct HpFeederPlan
{
	const HpFeederMethods *methods;
	int steps;		   /* jobs for each batch */
	uint32 partitions; /* the most in any job */
	Size memory;	   /* for batches */
	double expected_rows;
} HpFeederPlan;

struct HpFeeder
{
	HpBatch batch; /* being filled */
	HpCall *call;
	HpFeederPlan plan;
	MemoryContext context; /* holds the feeder and all that it allocates */
	uint32 max_rows;
	int64 rows_reported;

	/* The batch that the engine has, or last had */
	HpRows *sent;
	uint64 sent_order;
	HpPartitionJob job;
	HpTask *task; /* NULL unless the job is running */
	HpBuffer hashes;
};

/* Allocate a zeroed struct of "size" bytes, and enter HP_PHASE_READ. */
extern HpFeeder *hp_feeder_begin(Size size, HpCall *call, const HpInput *input,
								 HpFeederPlan plan);

/* Absorb the last rows, and free the feeder. */
extern void hp_feeder_end(HpFeeder *feeder);

/* Whether a job is better off with offsets than with an id for each row. */
static inline bool
hp_job_is_dense(const HpPartitionJob *job)
{
	return job->partitions <= job->rows;
}

#endif /* HASHPART_FEEDER_H */
