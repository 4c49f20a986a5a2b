/*
 * shmem.c
 *		Small server-wide structs, for a library that was not preloaded.
 *
 * They come from the 100 kB that PostgreSQL sets aside for such latecomers.
 * An overflowing lock table can use that up until the next restart, and calls
 * must still work then.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "executor/shmem.h"

/* ShmemInitStruct() holds nothing when it reports that memory is short. */
static void *
try_init_struct(const char *name, Size size, bool *found)
{
	MemoryContext context = CurrentMemoryContext;
	uint32 holdoff = InterruptHoldoffCount;
	void *volatile memory = NULL;

	PG_TRY();
	{
		memory = ShmemInitStruct(name, size, found);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		if (geterrcode() != ERRCODE_OUT_OF_MEMORY)
			PG_RE_THROW();
		FlushErrorState();
		InterruptHoldoffCount = holdoff;
	}
	PG_END_TRY();
	return memory;
}

void *
hp_shmem_attach(const char *name, Size size, void (*initialize)(void *memory))
{
	bool found = false;
	void *memory;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	memory = try_init_struct(name, size, &found);
	if (memory != NULL && !found)
		initialize(memory);
	LWLockRelease(AddinShmemInitLock);
	return memory;
}
