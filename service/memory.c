/*
 * memory.c
 *		An engine's memory, counted against a limit.
 */
#include <stdlib.h>

#include "lib/cpu.h"
#include "service/gpu.h"
#include "service/memory.h"

HpAccount hp_host_account = {.engine = &hp_cpu_engine};

bool
hp_charge(HpAccount *account, size_t size)
{
	size_t used = account->used;

	do
	{
		if (used + size > account->limit)
			return false;
	} while (!atomic_compare_exchange_weak(&account->used, &used, used + size));
	return true;
}

size_t
hp_free_bytes(const HpAccount *account)
{
	size_t limit = account->limit;
	size_t used = account->used;

	return used < limit ? limit - used : 0;
}

void *
hp_allocate(HpAccount *account, size_t size)
{
	void *memory;

	if (account->used + size > account->limit && account->reclaim != NULL)
		account->reclaim();
	if (!hp_charge(account, size))
		return NULL;

	memory = account->engine->allocate(size);
	if (memory == NULL)
	{
		/* A lack of memory is reported once, and a spoiled context again. */
		account->engine->finish();
		hp_give_up_on_failure(account->engine->finish());
		account->used -= size;
	}
	return memory;
}

void
hp_release(HpAccount *account, void *memory, size_t size)
{
	account->engine->release(memory);
	account->used -= size;
}

static void *
or_give_up(void *memory)
{
	if (memory == NULL)
		hp_give_up(&(HpText){"out of memory"});
	return memory;
}

void *
hp_calloc(size_t count, size_t size)
{
	return or_give_up(calloc(count + (count == 0), size));
}

void *
hp_realloc(void *array, size_t count, size_t size)
{
	return or_give_up(reallocarray(array, count + (count == 0), size));
}
