/*
 * tables.h
 *		Read the heaps of a bare plan, in ranges of blocks.
 */
#ifndef HASHPART_TABLES_H
#define HASHPART_TABLES_H

#include "source/batch.h"

/* One piece of memory without pointers, which processes may share. */
typedef struct HpTables HpTables;

/*
 * The tables behind a plan of nothing but bare scans, in its order; else NULL.
 * The plan has been started, which checked privileges and locked them.
 */
extern HpTables *hp_tables_of_plan(PlanState *plan, int nfields);

extern Size hp_tables_size(const HpTables *tables);

/* The workers that the server's settings give to reading these tables. */
extern int hp_tables_workers(const HpTables *tables);

/*
 * Copy the tables to shared memory, where this many processes will read.  The
 * caller would like no range to be less than "least_share" of the whole.
 */
extern void hp_tables_share(HpTables *shared, const HpTables *tables,
							int processes, double least_share);

/* Claim ranges and read them, until none is left. */
extern void hp_tables_read(HpTables *tables, HpBatch *batch);

#endif /* HASHPART_TABLES_H */
