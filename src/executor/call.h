/*
 * call.h
 *		One SQL call or join node: its engine, its figures and its progress.
 *
 * Calls nest, since a source may itself call hashpart, and interleave, since
 * join nodes return rows in turn.  Each process of a parallel call has its own
 * HpCall.
 */
#ifndef HASHPART_CALL_H
#define HASHPART_CALL_H

#include "portability/instr_time.h"

#include "protocol/protocol.h"

typedef enum HpPhase
{
	HP_PHASE_PLAN,
	HP_PHASE_READ,
	HP_PHASE_PARTITION, /* in the engine, or waiting for it */
	HP_PHASE_STORE,		/* writing runs to memory or to files */
	HP_PHASE_JOIN,
	HP_PHASE_OUTPUT
} HpPhase;

#define HP_NUM_PHASES (HP_PHASE_OUTPUT + 1)

/* Plain data, so that workers can hand it over in shared memory. */
typedef struct HpStats
{
	int64 rows;			 /* rows read */
	int64 cached_rows;	 /* those of them that came from the cache */
	int64 checked_pages; /* heap pages looked at, to see if they had changed */
	int64 batches;		 /* jobs done by either engine */
	int64 gpu_batches;	 /* those of them done by the GPU */
	int64 memory_bytes;	 /* runs held in memory */
	int64 spilled_bytes; /* runs written to temporary files */
	int workers;		 /* parallel workers that were launched */
	double phase_ms[HP_NUM_PHASES];
} HpStats;

typedef enum HpWorkKind
{
	HP_WORK_COUNT, /* ids or offsets; no row moves */
	HP_WORK_MOVE,
	HP_WORK_JOIN
} HpWorkKind;

/* What hashpart.engine = auto chooses by. */
typedef struct HpWorkload
{
	HpWorkKind kind;
	double rows; /* an estimate */
	uint32 partitions;
	int processes;
} HpWorkload;

/* What a leader tells its workers.  Plain data. */
typedef struct HpCallShared
{
	bool use_gpu;
	bool gpu_required; /* a failure is an error, not a fallback */
	int progress_slot; /* -1 for none */
} HpCallShared;

typedef struct HpCall
{
	HpCallShared shared;
	HpStats stats;
	HpPhase phase;
	instr_time phase_start;
	bool is_leader;
	HpText uncached; /* why some rows did not come from the cache, or empty */

	MemoryContext context; /* holds this struct, and the scratch */
	MemoryContextCallback on_reset;
	void *scratch; /* the CPU engine's, kept from job to job */
	Size scratch_size;
} HpCall;

/*
 * Begin in HP_PHASE_PLAN.  The call shows in hashpart_progress until
 * hp_call_end(), or until the current memory context goes away.
 */
extern HpCall *hp_call_begin(void);

/* For work that shows neither there nor in hashpart_last_run(). */
extern HpCall *hp_call_begin_unseen(void);

/* A worker's part in its leader's call, from HP_PHASE_READ on. */
extern HpCall *hp_call_attach(const HpCallShared *shared);

/*
 * Apply hashpart.engine, and set the rows that progress expects.  This may
 * start the GPU service, so do it before parallel workers take the slots.
 */
extern void hp_call_choose_engine(HpCall *call, const HpWorkload *workload);

/* Charge the time so far to the phase that ends, and return that phase. */
extern HpPhase hp_call_enter(HpCall *call, HpPhase phase);

/*
 * Go on after returning a row.  The time since the last phase began is not
 * ours.
 */
extern void hp_call_resume(HpCall *call);

/* Count rows as read, in the figures and in hashpart_progress. */
extern void hp_call_advance(HpCall *call, int64 rows);

/* Take back the rows and batches so far, which are to be done again. */
extern void hp_call_forget_rows(HpCall *call);

/*
 * Close the last phase.  A leader's figures become hashpart_last_run().  The
 * call may still be read, and ended again.
 */
extern void hp_call_end(HpCall *call);

/* Add a worker's counts.  Times stay the leader's, which sum to the whole. */
extern void hp_stats_add(HpStats *total, const HpStats *worker);

extern const char *hp_phase_name(HpPhase phase);

/* Why some of its rows did not come from the cache, or NULL. */
extern const char *hp_call_why_uncached(const HpCall *call);

/* "gpu" or "cpu": the engine that did, or for no rows would do, the work. */
extern const char *hp_call_engine_name(const HpCall *call);

/* The figures of this process's latest finished call, or NULL. */
extern const HpCall *hp_last_call(void);

#endif /* HASHPART_CALL_H */
