/*
 * state.c
 *		A run's verdict, and the count of its memory.
 */
#include "lib/program/interpreter.h"

void
hp_stop(HpRunState *state, HpVerdict verdict)
{
	HpVerdict running = HP_VERDICT_DONE;

	__atomic_compare_exchange_n(&state->verdict, &running, verdict, false,
								__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void
hp_ask_caller(HpRunState *state)
{
	if (!state->run->goes_on(state->run->caller))
		hp_stop(state, HP_VERDICT_STOPPED);
}

void
hp_run_out_of_memory(HpStageTable *table)
{
	HpRunState *state = table->state;

	pthread_mutex_lock(&state->mutex);
	for (uint32_t i = 0; i < state->run->program->nstages; i++)
		if (state->tables[i].bytes > table->bytes)
			table = &state->tables[i];
	if (state->largest == NULL)
		state->largest = table;
	pthread_mutex_unlock(&state->mutex);
	hp_stop(state, HP_VERDICT_NO_MEMORY);
}

bool
hp_count_memory(HpStageTable *owner, size_t size)
{
	HpRunState *state = owner->state;
	bool fits;

	pthread_mutex_lock(&state->mutex);
	fits = size <= state->run->memory - state->memory_used;
	state->memory_used += fits ? size : 0;
	owner->bytes += size;
	if (state->memory_used > state->run->peak_memory)
		state->run->peak_memory = state->memory_used;
	pthread_mutex_unlock(&state->mutex);

	if (!fits)
		hp_run_out_of_memory(owner);
	return fits;
}

void *
hp_take_memory(HpStageTable *owner, size_t size)
{
	HpProgramRun *run = owner->state->run;
	void *memory =
		hp_count_memory(owner, size) ? run->allocate(run->caller, size) : NULL;

	if (memory == NULL)
		hp_run_out_of_memory(owner);
	return memory;
}

void
hp_give_back_memory(HpStageTable *owner, void *memory, size_t size)
{
	HpRunState *state = owner->state;

	pthread_mutex_lock(&state->mutex);
	state->memory_used -= size;
	owner->bytes -= size;
	pthread_mutex_unlock(&state->mutex);
	state->run->release(state->run->caller, memory, size);
}
