/*
 * driver.h
 *		Pull a source's batches through the call's engine into a sink.
 */
#ifndef HASHPART_DRIVER_H
#define HASHPART_DRIVER_H

#include "executor/dispatch.h"
#include "source/source.h"

/* One of the jobs that a batch is put through. */
typedef struct HpBatchJob
{
	const HpBatch *batch;
	uint64 order; /* the batch's place in the source */
	int number;	  /* among the batch's jobs */
	HpPartitionJob job;
} HpBatchJob;

typedef struct HpSink HpSink;

/* The methods run in a memory context that lasts until hp_drive() returns. */
struct HpSink
{
	/* Complete the job, whose keys and rows are set. */
	void (*prepare)(HpSink *sink, HpBatchJob *work);

	/* Take the finished job's output. */
	void (*absorb)(HpSink *sink, const HpBatchJob *work);

	int jobs;		   /* for each batch */
	uint32 partitions; /* the most that rows are moved to */
};

/* What this process may use for batches, and the rows that it expects. */
typedef struct HpShare
{
	Size memory;
	double rows;
} HpShare;

/* Read the source to its end, and count its rows in the call. */
extern void hp_drive(HpCall *call, HpSource *source, HpSink *sink,
					 HpShare share);

/* Whether a job is better off with offsets than with an id for each row. */
static inline bool
hp_job_is_dense(const HpPartitionJob *job)
{
	return job->partitions <= job->rows;
}

#endif /* HASHPART_DRIVER_H */
