/*
 * pool.h
 *		A bounded set of costly things, which threads take in turn.
 *
 * Things are made when first needed.  Takers are served in order of arrival.
 */
#ifndef HASHPART_POOL_H
#define HASHPART_POOL_H

#include <pthread.h>
#include <sys/queue.h>

#include "protocol/protocol.h"

#define HP_POOL_CAPACITY HP_MAX_CHUNKS

typedef void *(*HpPoolMaker)(HpText *reason);

typedef struct HpPoolEntry
{
	void *thing; /* NULL until made */
	int number;
	bool taken;
	double taken_at;
} HpPoolEntry;

typedef struct HpPool
{
	HpPoolMaker make;
	int limit;

	pthread_mutex_t mutex; /* guards the rest */
	TAILQ_HEAD(, HpPoolWaiter) waiters;
	int made;
	double no_growth_until; /* since making a thing failed */
	bool closed;
	HpPoolEntry entries[HP_POOL_CAPACITY];
} HpPool;

typedef struct HpPoolState
{
	int made;
	int taken;
	bool wanted; /* someone waits for what is taken */
	double longest_hold_ms;
} HpPoolState;

extern void hp_pool_init(HpPool *pool, HpPoolMaker make, size_t limit);

/*
 * Wait for an entry, which is "preferred" if that is free.  NULL only if the
 * pool is empty and nothing can be made.
 */
extern HpPoolEntry *hp_pool_take(HpPool *pool, HpPoolEntry *preferred,
								 HpText *reason);

/* The same, but NULL rather than wait, or take the last that is left. */
extern HpPoolEntry *hp_pool_take_spare(HpPool *pool);

/* Take a thing that is idle, unless it is the only one. */
extern HpPoolEntry *hp_pool_take_surplus(HpPool *pool);

extern void hp_pool_give_back(HpPool *pool, HpPoolEntry *entry);

/* Give back an entry whose thing the caller has destroyed. */
extern void hp_pool_discard(HpPool *pool, HpPoolEntry *entry);

/* From now on, takers wait for ever. */
extern void hp_pool_close(HpPool *pool);

extern HpPoolState hp_pool_state(HpPool *pool);

#endif /* HASHPART_POOL_H */
