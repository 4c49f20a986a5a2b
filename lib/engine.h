/*
 * engine.h
 *		What the CPU engine and the GPU engine both do.
 *
 * An engine runs jobs on plain arrays, and pipelines on segments.  All of these
 * are in its own memory, as is scratch, which the caller allocates.  Calls may
 * only queue their work: a thread's calls take effect in order, and finish()
 * waits for them and says whether any failed.
 */
#ifndef HASHPART_ENGINE_H
#define HASHPART_ENGINE_H

#include "lib/pipeline.h"

/* Call task(argument, i) for each i below "count", on up to so many threads. */
typedef void (*HpParallelFor)(int threads, uint32_t count,
							  void (*task)(void *argument, uint32_t i),
							  void *argument);

/* A pipeline at work.  Its scratch must be left alone from call to call. */
typedef struct HpExecution
{
	const HpPipeline *pipeline; /* in host memory */
	HpPipelineInput input;		/* of at least one row */
	uint32_t window;			/* how many rows are put in order at a time */
	int threads;
	HpParallelFor parallel_for;
	void *scratch;
} HpExecution;

typedef struct HpEngine
{
	/* NULL if there is too little; finish() then says so. */
	void *(*allocate)(size_t size);
	void (*release)(void *memory);

	/* Let the system have what was released. */
	void (*trim)(void);

	/* Either side may be in host memory. */
	void (*copy)(void *to, const void *from, size_t size);

	/* NULL, or what went wrong since the last finish(). */
	const char *(*finish)(void);

	size_t (*job_scratch)(const HpJob *job);
	void (*run_job)(const HpJob *job, void *scratch);

	size_t (*pipeline_scratch)(const HpExecution *execution);

	/* This comes first.  It sets hp_pipeline_counters() counts. */
	void (*count)(const HpExecution *execution, uint32_t *counts);

	/*
	 * Move the window to the partitioned rows from "first" on.  "starts" is the
	 * running sum of the counts.
	 */
	void (*order)(const HpExecution *execution, const uint32_t *starts,
				  uint32_t first);

	void (*emit)(const HpExecution *execution, const HpEmit *emit);
} HpEngine;

#endif /* HASHPART_ENGINE_H */
