/*
 * run.h
 *		Check a program, and run it on either engine.
 */
#ifndef HASHPART_PROGRAM_RUN_H
#define HASHPART_PROGRAM_RUN_H

#include "lib/engine.h"
#include "lib/program/program.h"

/* Its arrays are in host memory, and its vectors' data in the engine's. */
typedef struct HpProgramInput
{
	HpPipelineInput rows;

	/*
	 * For each of its vectors, the number of each entry among the column's
	 * different values.  NULL for a column whose values are not numbered.
	 */
	const uint32_t *const *codes;
} HpProgramInput;

typedef enum HpVerdict
{
	HP_VERDICT_DONE,
	HP_VERDICT_FAULT,
	HP_VERDICT_NO_MEMORY,
	HP_VERDICT_STOPPED,
	HP_VERDICT_TOO_WIDE, /* a row has more values at a time than a GPU holds */
	HP_VERDICT_BROKEN	 /* the device has failed */
} HpVerdict;

typedef struct HpProgramRun
{
	const struct HpInterpreter *interpreter;
	const HpProgram *program;
	const HpProgramInput *inputs;
	size_t memory; /* the most to take of the engine's, for the result too */
	int threads;
	HpParallelFor parallel_for;

	/* The engine's memory, or NULL. */
	void *(*allocate)(void *caller, size_t size);
	void (*release)(void *caller, void *memory, size_t size);

	/* Any thread asks this every millisecond or so. */
	bool (*goes_on)(void *caller);

	/*
	 * Gets host memory for the result, or NULL.  That is the last stage's rows,
	 * and then their texts, each on a multiple of 8 bytes.  A text has its
	 * offset for an address.
	 */
	void *(*allocate_result)(void *caller, size_t size);
	void *caller;

	/* These are set by the run. */
	HpStageFigures *figures; /* the caller's, zeroed, for each stage */
	uint64_t result_rows;
	size_t peak_memory;
	const char *failure; /* if it is broken */
} HpProgramRun;

/* A program that passes touches no memory that is not its own. */
extern bool hp_program_is_sound(const HpProgram *program,
								const HpProgramInput *inputs, uint32_t ninputs);

extern const struct HpInterpreter hp_cpu_interpreter;

extern HpVerdict hp_run_program(HpProgramRun *run);

#endif /* HASHPART_PROGRAM_RUN_H */
