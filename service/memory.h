/*
 * memory.h
 *		An engine's memory, counted against a limit.
 *
 * Memory is granted at once or not at all.  PostgreSQL cannot see a wait in the
 * service, so one backend must never wait there for what another holds.
 */
#ifndef HASHPART_MEMORY_H
#define HASHPART_MEMORY_H

#include <stdatomic.h>

#include "lib/engine.h"

typedef struct HpAccount
{
	const HpEngine *engine;
	atomic_size_t limit;
	size_t cache_limit;	   /* the part of it that cached columns may take */
	void (*reclaim)(void); /* frees what can be done without; may be NULL */
	atomic_size_t used;
} HpAccount;

/* For the host's cached columns.  A query has an account of its own. */
extern HpAccount hp_host_account;

/* NULL if the account or the engine has too little. */
extern void *hp_allocate(HpAccount *account, size_t size);
extern void hp_release(HpAccount *account, void *memory, size_t size);

extern size_t hp_free_bytes(const HpAccount *account);

/* Count memory that comes from elsewhere. */
extern bool hp_charge(HpAccount *account, size_t size);

/* For the service's own small records.  It exits if there is no memory. */
extern void *hp_calloc(size_t count, size_t size);
extern void *hp_realloc(void *array, size_t count, size_t size);

#endif /* HASHPART_MEMORY_H */
