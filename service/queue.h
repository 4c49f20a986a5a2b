/*
 * queue.h
 *		Let large programs have the CPU's cores in turn.
 */
#ifndef HASHPART_SERVICE_QUEUE_H
#define HASHPART_SERVICE_QUEUE_H

#include "lib/program/run.h"

/* As hp_run_program(), once it is its turn.  Its caller may leave sooner. */
extern HpVerdict hp_run_in_turn(HpProgramRun *run, uint64_t input_rows,
								uint32_t max_helpers);

#endif /* HASHPART_SERVICE_QUEUE_H */
