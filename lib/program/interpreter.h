/*
 * interpreter.h
 *		What a run asks of an engine's interpreter, and what it offers in turn.
 *
 * run.c decides which part of which table is made when.  An interpreter makes
 * one part of one table at a time, in a machine of its own design.
 */
#ifndef HASHPART_PROGRAM_INTERPRETER_H
#define HASHPART_PROGRAM_INTERPRETER_H

#include <pthread.h>

#include "lib/program/run.h"

#define HP_NO_TABLE UINT32_MAX

/* What a stage leaves. */
typedef struct HpStageTable
{
	struct HpRunState *state;
	const HpStage *stage;
	HpStageFigures *figures;

	uint32_t parts;
	uint32_t part; /* the current one */
	bool is_made;
	bool needs_rows;  /* else only whether a key is there */
	bool needs_pairs; /* else any one row of a key stands for all */
	bool needs_null_keys;

	/* These are the interpreter's to set. */
	uint32_t indexed_rows;
	void *machine; /* from begin() to drop() */

	size_t bytes; /* with its stage's scratch */
} HpStageTable;

/* A run, as all of its stages and threads see it. */
typedef struct HpRunState
{
	HpProgramRun *run;
	HpStageTable *tables;
	HpVerdict verdict;

	pthread_mutex_t mutex;
	size_t memory_used;
	HpStageTable *largest; /* when memory ran out, or NULL */
} HpRunState;

/* Once a run has stopped, only drop() is called. */
typedef struct HpInterpreter
{
	void (*begin)(HpStageTable *table);

	/* Pass the stage's rows through the other tables' current parts. */
	void (*sweep_source)(HpStageTable *table);

	/*
	 * The same for what a step returns of its table.  Until then the step
	 * remembers the matches of all sweeps, and afterwards none.
	 */
	void (*sweep_epilogue)(HpStageTable *table, uint32_t step);

	void (*finish)(HpStageTable *table);
	void (*export_result)(HpStageTable *table);
	void (*drop)(HpStageTable *table);
} HpInterpreter;

/* The stage whose table a source is, or HP_NO_TABLE. */
static inline uint32_t
hp_table_of_source(const HpStage *stage, uint32_t source)
{
	if (source == 0)
		return stage->header.takes_stage ? stage->header.from : HP_NO_TABLE;
	return hp_step_is_join((HpStepKind) stage->steps[source - 1].kind) ?
			   stage->steps[source - 1].table :
			   HP_NO_TABLE;
}

static inline bool
hp_can_sieve(const HpStageTable *table)
{
	return table->is_made && table->parts == 1 &&
		   table->stage->header.sink == HP_SINK_INDEX;
}

/* A NULL key is in the first part.  Each table has a hash of its own. */
HP_INLINE uint32_t
hp_part_of(HpCell key, uint32_t table, uint32_t parts)
{
	uint64_t hash = hp_stir(hp_stir(0, table + 1), key.word) >> 32;

	return key.marks != 0 ? 0 : (uint32_t) (hash * parts >> 32);
}

static inline bool
hp_has_stopped(const HpRunState *state)
{
	return __atomic_load_n(&state->verdict, __ATOMIC_RELAXED) !=
		   HP_VERDICT_DONE;
}

/* state.c */

/* The first verdict stands, and all threads stop soon after it. */
extern void hp_stop(HpRunState *state, HpVerdict verdict);

/* Stop if the caller has left. */
extern void hp_ask_caller(HpRunState *state);

/* Stop, and ask for the largest table to be split. */
extern void hp_run_out_of_memory(HpStageTable *table);

/* Each of these two stops the run if there is too little. */
extern bool hp_count_memory(HpStageTable *owner, size_t size);
extern void *hp_take_memory(HpStageTable *owner, size_t size);

extern void hp_give_back_memory(HpStageTable *owner, void *memory, size_t size);

#endif /* HASHPART_PROGRAM_INTERPRETER_H */
