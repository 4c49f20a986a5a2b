/*
 * program_case.h
 *		Random inputs and programs, for the fuzzer.
 *
 * Every array is an allocation of its own and of the exact size, so that the
 * sanitizer sees any step beyond it.
 */
#ifndef HASHPART_PROGRAM_CASE_H
#define HASHPART_PROGRAM_CASE_H

#include "lib/program/run.h"
#include "random.h"

#define CASE_INPUTS 3
#define CASE_COLUMNS 8

/* Allocations that are freed together. */
typedef struct Heap
{
	void **pieces;
	size_t count;
} Heap;

static inline bool
one_in(Random *random, uint64_t times)
{
	return random_below(random, times) == 0;
}

/* program_inputs.c */

/* Zeroes, if "bytes" is NULL. */
extern void *heap_copy(Heap *heap, const void *bytes, size_t size);
extern void heap_clear(Heap *heap);

/* Mostly small, and otherwise at the edge of some range. */
extern int64_t random_number(Random *random);

/* Mostly from an alphabet so small that texts and patterns meet. */
extern void random_text(Random *random, uint8_t *bytes, size_t size);

/* It is one that the service would let in. */
extern HpProgramInput random_input(Random *random, Heap *heap,
								   uint32_t max_rows);

/* program_maker.c */

/* It is sound until it has had so many mutations. */
extern HpProgram random_program(Random *random, Heap *heap,
								const HpProgramInput *inputs, int mutations);

/* Are its rows the same on any processor, and in any order of work? */
extern bool stage_is_determinate(const HpStage *stage);

/* program_digest.c */

/* Has a run that came to its end had only one right result? */
extern bool run_is_determinate(const HpProgramRun *run);

/* Of the result's rows in any order, and of the figures. */
extern uint64_t digest_run(const HpProgramRun *run, const char *result);

/* test/emulation/device.c, or test/gpu/program_device.c */

/* Only its memory is used.  If there is none, the test ends here. */
extern const HpEngine *open_device(void);

#endif /* HASHPART_PROGRAM_CASE_H */
