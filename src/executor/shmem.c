/*
 * shmem.c
 *		Small server-wide structs, for a library that was not preloaded.
 *
 * They come from the 100 kB that PostgreSQL sets aside for such latecomers.
 * An overflowing lock table can use that up until the next restart, and calls
 * must still work then.  GetNamedDSMSegment() would serve only from 17 on.
 *
 * Another release of this library may be running in older connections, so each
 * release has structs of its own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "executor/shmem.h"
#include "protocol/protocol.h"

/*
 * Our callers may be in parallel mode or outside any transaction, and so can
 * have no subtransaction.  None is needed: ShmemInitStruct() has undone its
 * work and released its lock when it reports that memory is short.
 */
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
	char key[SHMEM_INDEX_KEYSIZE];
	bool found = false;
	void *memory;

	snprintf(key, sizeof(key), "%s %d.%zu", name, HP_PROTOCOL_VERSION, size);
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	memory = try_init_struct(key, size, &found);
	if (memory != NULL && !found)
		initialize(memory);
	LWLockRelease(AddinShmemInitLock);
	return memory;
}
