/*
 * pool.c
 *		A bounded set of costly things, which threads take in turn.
 *
 * Only the first waiter may take an entry, so only it is ever woken.  A thing
 * is made outside the mutex, by the thread that has taken its empty entry.
 */
#include "service/pool.h"

/* When memory is short, make do with what there is for this long. */
#define GROWTH_PAUSE_MS 10000

typedef struct HpPoolWaiter
{
	pthread_cond_t turn;
	TAILQ_ENTRY(HpPoolWaiter) link;
} HpPoolWaiter;

void
hp_pool_init(HpPool *pool, HpPoolMaker make, size_t limit)
{
	*pool = (HpPool){.make = make};
	pool->limit = limit < HP_POOL_CAPACITY ? (int) limit : HP_POOL_CAPACITY;
	pthread_mutex_init(&pool->mutex, NULL);
	TAILQ_INIT(&pool->waiters);
	for (int i = 0; i < pool->limit; i++)
		pool->entries[i].number = i;
}

static HpPoolEntry *
find_free(HpPool *pool, HpPoolEntry *preferred)
{
	HpPoolEntry *empty = NULL;

	if (pool->closed)
		return NULL;
	if (preferred != NULL && !preferred->taken && preferred->thing != NULL)
		return preferred;
	for (int i = 0; i < pool->limit; i++)
	{
		HpPoolEntry *entry = &pool->entries[i];

		if (!entry->taken && entry->thing != NULL)
			return entry;
		if (!entry->taken && empty == NULL)
			empty = entry;
	}
	if (pool->made > 0 && hp_clock_ms() < pool->no_growth_until)
		return NULL;
	return empty;
}

static void
wake_first(HpPool *pool)
{
	if (!TAILQ_EMPTY(&pool->waiters))
		pthread_cond_signal(&TAILQ_FIRST(&pool->waiters)->turn);
}

static void
mark_taken(HpPoolEntry *entry)
{
	entry->taken = true;
	entry->taken_at = hp_clock_ms();
}

static HpPoolEntry *
await_turn(HpPool *pool, HpPoolEntry *preferred)
{
	HpPoolWaiter self = {.turn = PTHREAD_COND_INITIALIZER};
	HpPoolEntry *entry = NULL;

	pthread_mutex_lock(&pool->mutex);
	TAILQ_INSERT_TAIL(&pool->waiters, &self, link);
	for (;;)
	{
		if (TAILQ_FIRST(&pool->waiters) == &self)
			entry = find_free(pool, preferred);
		if (entry != NULL)
			break;
		pthread_cond_wait(&self.turn, &pool->mutex);
	}
	TAILQ_REMOVE(&pool->waiters, &self, link);
	mark_taken(entry);
	wake_first(pool);
	pthread_mutex_unlock(&pool->mutex);
	pthread_cond_destroy(&self.turn);
	return entry;
}

/* See that a taken entry has a thing, or else give it back. */
static bool
fill(HpPool *pool, HpPoolEntry *entry, HpText *reason)
{
	void *thing;

	if (entry->thing != NULL)
		return true;
	thing = pool->make(reason);

	pthread_mutex_lock(&pool->mutex);
	entry->thing = thing;
	if (thing != NULL)
		pool->made++;
	else
		pool->no_growth_until = hp_clock_ms() + GROWTH_PAUSE_MS;
	pthread_mutex_unlock(&pool->mutex);

	if (thing == NULL)
		hp_pool_give_back(pool, entry);
	return thing != NULL;
}

HpPoolEntry *
hp_pool_take(HpPool *pool, HpPoolEntry *preferred, HpText *reason)
{
	do
	{
		HpPoolEntry *entry = await_turn(pool, preferred);

		if (fill(pool, entry, reason))
			return entry;
	} while (hp_pool_state(pool).made > 0);
	return NULL;
}

static HpPoolEntry *
take_at_once(HpPool *pool, bool must_be_made)
{
	HpPoolEntry *entry;
	int others = must_be_made ? 0 : -1;

	pthread_mutex_lock(&pool->mutex);
	entry = TAILQ_EMPTY(&pool->waiters) ? find_free(pool, NULL) : NULL;
	if (must_be_made && entry != NULL && entry->thing != NULL)
		others = pool->made - 1;
	for (int i = 0; i < pool->limit && !must_be_made; i++)
		others += !pool->entries[i].taken;

	if (entry != NULL && others > 0)
		mark_taken(entry);
	pthread_mutex_unlock(&pool->mutex);
	return others > 0 ? entry : NULL;
}

HpPoolEntry *
hp_pool_take_spare(HpPool *pool)
{
	HpPoolEntry *entry = take_at_once(pool, false);
	HpText reason;

	return entry != NULL && fill(pool, entry, &reason) ? entry : NULL;
}

HpPoolEntry *
hp_pool_take_surplus(HpPool *pool)
{
	return take_at_once(pool, true);
}

void
hp_pool_give_back(HpPool *pool, HpPoolEntry *entry)
{
	pthread_mutex_lock(&pool->mutex);
	entry->taken = false;
	wake_first(pool);
	pthread_mutex_unlock(&pool->mutex);
}

void
hp_pool_discard(HpPool *pool, HpPoolEntry *entry)
{
	pthread_mutex_lock(&pool->mutex);
	entry->thing = NULL;
	pool->made--;
	pthread_mutex_unlock(&pool->mutex);
	hp_pool_give_back(pool, entry);
}

void
hp_pool_close(HpPool *pool)
{
	pthread_mutex_lock(&pool->mutex);
	pool->closed = true;
	pthread_mutex_unlock(&pool->mutex);
}

HpPoolState
hp_pool_state(HpPool *pool)
{
	HpPoolState state = {0};
	double now = hp_clock_ms();

	pthread_mutex_lock(&pool->mutex);
	state.made = pool->made;
	state.wanted = pool->closed || !TAILQ_EMPTY(&pool->waiters);
	for (int i = 0; i < pool->limit; i++)
	{
		const HpPoolEntry *entry = &pool->entries[i];

		state.taken += entry->taken;
		if (entry->taken && now - entry->taken_at > state.longest_hold_ms)
			state.longest_hold_ms = now - entry->taken_at;
	}
	pthread_mutex_unlock(&pool->mutex);
	return state;
}
