/*
 * dispatch.h
 *		Run a job on a call's engine.
 *
 * If the GPU fails, auto redoes the job on the CPU and stays there for the
 * rest of the call; gpu raises an error.  A job's arrays are in the caller's
 * memory.
 */
#ifndef HASHPART_DISPATCH_H
#define HASHPART_DISPATCH_H

#include "executor/call.h"
#include "lib/job.h"

/*
 * The most that a job's inputs may add up to, and likewise its outputs.  Such
 * a job always fits the GPU service, and is too short to delay a cancel.
 */
#define HP_MAX_JOB_BYTES (12 * 1024 * 1024)

extern void hp_partition(HpCall *call, const HpPartitionJob *job);
extern void hp_match(HpCall *call, const HpMatchJob *job);

/*
 * hp_partition() in two halves, so that the caller can read on while the GPU
 * works.  The job and its arrays must stay as they are in between.  Other jobs
 * may be run meanwhile, and an error may abandon this one.
 */
typedef struct HpTask HpTask;

extern HpTask *hp_partition_start(HpCall *call, const HpPartitionJob *job);
extern void hp_partition_finish(HpTask *task); /* frees the task */

#endif /* HASHPART_DISPATCH_H */
