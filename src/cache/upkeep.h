/*
 * upkeep.h
 *		The background workers that keep the cache as it is wished for.
 */
#ifndef HASHPART_UPKEEP_H
#define HASHPART_UPKEEP_H

/*
 * For the supervisor: start the next worker if it is due.  Returns the
 * milliseconds after which to call again.
 */
extern long hp_upkeep_schedule(bool is_wanted_soon);

/*
 * In such a worker, exit if anyone is waiting for it.  Elsewhere, do nothing.
 */
extern void hp_upkeep_yield(void);

#endif /* HASHPART_UPKEEP_H */
