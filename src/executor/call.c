/*
 * call.c
 *		A call's life and its figures.
 */
#include "postgres.h"

#include "executor/call.h"
#include "executor/progress.h"

static const char *const phase_names[HP_NUM_PHASES] = {
	[HP_PHASE_PLAN] = "plan",			[HP_PHASE_READ] = "read",
	[HP_PHASE_PARTITION] = "partition", [HP_PHASE_STORE] = "store",
	[HP_PHASE_JOIN] = "join",			[HP_PHASE_OUTPUT] = "output"};

static HpCall last_call;

static HpCall *
create_call(HpPhase phase)
{
	HpCall *call = palloc0(sizeof(HpCall));

	call->context = CurrentMemoryContext;
	call->phase = phase;
	INSTR_TIME_SET_CURRENT(call->phase_start);
	return call;
}

static void
leave_progress(void *arg)
{
	HpCall *call = arg;

	hp_progress_release(call->shared.progress_slot);
	call->shared.progress_slot = HP_NO_PROGRESS_SLOT;
}

HpCall *
hp_call_begin(void)
{
	HpCall *call = create_call(HP_PHASE_PLAN);

	call->is_leader = true;
	call->shared.progress_slot = hp_progress_claim();
	call->on_reset.func = leave_progress;
	call->on_reset.arg = call;
	MemoryContextRegisterResetCallback(call->context, &call->on_reset);
	return call;
}

HpCall *
hp_call_begin_unseen(void)
{
	return hp_call_attach(
		&(HpCallShared){.progress_slot = HP_NO_PROGRESS_SLOT});
}

HpCall *
hp_call_attach(const HpCallShared *shared)
{
	HpCall *call = create_call(HP_PHASE_READ);

	call->shared = *shared;
	call->shared.progress_slot = hp_progress_attach(shared->progress_slot);
	return call;
}

HpPhase
hp_call_enter(HpCall *call, HpPhase phase)
{
	HpPhase ended = call->phase;
	instr_time now;
	instr_time elapsed;

	INSTR_TIME_SET_CURRENT(now);
	elapsed = now;
	INSTR_TIME_SUBTRACT(elapsed, call->phase_start);
	call->stats.phase_ms[ended] += INSTR_TIME_GET_MILLISEC(elapsed);
	call->phase = phase;
	call->phase_start = now;
	if (call->is_leader)
		hp_progress_set_phase(call->shared.progress_slot, phase);
	return ended;
}

void
hp_call_resume(HpCall *call)
{
	INSTR_TIME_SET_CURRENT(call->phase_start);
}

void
hp_call_advance(HpCall *call, int64 rows)
{
	call->stats.rows += rows;
	hp_progress_advance(call->shared.progress_slot, rows);
}

void
hp_call_forget_rows(HpCall *call)
{
	hp_call_advance(call, -call->stats.rows);
	call->stats.cached_rows = call->stats.batches = call->stats.gpu_batches = 0;
}

void
hp_call_end(HpCall *call)
{
	hp_call_enter(call, call->phase);
	if (call->scratch != NULL)
		pfree(call->scratch);
	call->scratch = NULL;
	call->scratch_size = 0;

	if (call->is_leader)
	{
		leave_progress(call);
		last_call = *call;
	}
}

void
hp_stats_add(HpStats *total, const HpStats *worker)
{
	total->rows += worker->rows;
	total->batches += worker->batches;
	total->gpu_batches += worker->gpu_batches;
	total->memory_bytes += worker->memory_bytes;
	total->spilled_bytes += worker->spilled_bytes;
}

const char *
hp_phase_name(HpPhase phase)
{
	return phase_names[phase];
}

/* A call that had to finish on the CPU does not count as the GPU's. */
const char *
hp_call_engine_name(const HpCall *call)
{
	if (call->stats.batches == 0)
		return call->shared.use_gpu ? "gpu" : "cpu";
	return call->stats.gpu_batches == call->stats.batches ? "gpu" : "cpu";
}

const char *
hp_call_why_uncached(const HpCall *call)
{
	bool has_all =
		call->stats.rows > 0 && call->stats.rows == call->stats.cached_rows;

	return has_all || call->uncached.text[0] == '\0' ? NULL :
													   call->uncached.text;
}

const HpCall *
hp_last_call(void)
{
	return last_call.is_leader ? &last_call : NULL;
}
