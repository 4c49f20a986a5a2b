/*
 * cpu_pass.h
 *		One stable counting-sort pass, planned once and applied to each column.
 */
#ifndef HASHPART_CPU_PASS_H
#define HASHPART_CPU_PASS_H

#include "engine/job.h"

/* As many output streams as the second-level cache and TLB can follow. */
#define HP_PASS_MAX_FANOUT 4096

/* Digits are added so many at a time, except for the last ones. */
#define HP_PASS_BLOCK_ROWS 512

typedef struct HpPass
{
	uint64_t rows;
	uint32_t fanout;
	uint64_t *bases;	/* for each chunk of rows and each digit */
	uint32_t *next_tag; /* for each digit */
	uint32_t *tags;		/* for each row */
} HpPass;

/* A multiple of 8, to which the memory must be aligned. */
extern size_t hp_pass_size(uint64_t rows, uint32_t fanout);
extern HpPass hp_pass_create(uint64_t rows, uint32_t fanout, void *memory);

/* Give every row's digit, in order.  They may lie in the rows' own tags. */
extern void hp_pass_add(const HpPass *pass, uint64_t first_row,
						const uint32_t *digits, uint32_t count);

/* Then, once.  offsets is NULL, or gets fanout + 1 entries. */
extern void hp_pass_finish(const HpPass *pass, uint64_t *offsets);

extern void hp_pass_move(const HpPass *pass, HpColumn column);

#endif /* HASHPART_CPU_PASS_H */
