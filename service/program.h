/*
 * program.h
 *		Gather a program's inputs, and run it.
 */
#ifndef HASHPART_SERVICE_PROGRAM_H
#define HASHPART_SERVICE_PROGRAM_H

#include "lib/program/run.h"
#include "protocol/program.h"
#include "service/input.h"

typedef struct HpInputs
{
	uint32_t count;
	HpQuery *queries[HP_MAX_INPUTS]; /* which hold their memory */
	HpProgramInput inputs[HP_MAX_INPUTS];
} HpInputs;

extern bool hp_serve_input(HpClient *client);
extern bool hp_serve_program(HpClient *client);

/*
 * Make the entries of some of a query's vectors readable on the host, though
 * not their codes.  False if there is too little memory.
 */
extern bool hp_fetch_entries(HpQuery *query, HpVector *vectors, uint32_t count);

/* What the client's inputs leave of so much. */
extern size_t hp_memory_left(const HpClient *client, size_t memory);

/* Let go of the client's inputs, if it has any. */
extern void hp_end_inputs(HpClient *client);

#endif /* HASHPART_SERVICE_PROGRAM_H */
