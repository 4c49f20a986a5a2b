/*
 * cpu_pass.h
 *		One stable counting-sort pass, planned once and applied to each column.
 */
#ifndef HASHPART_CPU_PASS_H
#define HASHPART_CPU_PASS_H

#include "lib/cpu_ids.h"

typedef struct HpPass
{
	uint64_t rows;
	int rank_bits; /* a chunk has 2^rank_bits rows */
	uint32_t fanout;
	uint64_t *bases; /* for each chunk and digit; NULL if tags are places */
	uint32_t *tags;	 /* for each row */
} HpPass;

/* A multiple of 8, to which the memory must be aligned. */
extern size_t hp_pass_size(uint64_t rows, uint32_t fanout);

/*
 * Plan to sort the rows by their digits, which are below fanout.  The pass
 * provides results and counters.  offsets is NULL or gets fanout + 1 entries.
 */
extern HpPass hp_pass_plan(HpIdsJob digits, uint32_t fanout, uint64_t *offsets,
						   void *memory);

/* Optional: it costs about what it saves on one move. */
extern void hp_pass_resolve(HpPass *pass);

extern void hp_pass_move(const HpPass *pass, HpColumn column);

#endif /* HASHPART_CPU_PASS_H */
