/*
 * threads.h
 *		The helper threads that queries share.
 */
#ifndef HASHPART_THREADS_H
#define HASHPART_THREADS_H

#include <stdint.h>

/* As many as PostgreSQL allows workers, and their leader. */
#define HP_MAX_THREADS 1025

/* This thread's loops get no helper while so many are busy, in any query. */
extern void hp_limit_helpers(uint32_t limit);

/*
 * An HpParallelFor.  The caller works too, and never waits for a free helper.
 */
extern void hp_parallel_for(int threads, uint32_t count,
							void (*task)(void *argument, uint32_t i),
							void *argument);

#endif /* HASHPART_THREADS_H */
