/*
 * shared_store.c
 *		A store's budget, and the life of its shared slabs.
 *
 * Slabs are pinned, so that they outlive the worker that filled them.  They
 * are unpinned when the last reader has left, by all who are still there, since
 * freeing a gigabyte takes one process a seventh of a second.  After an error,
 * the last process to detach from the store does it.
 *
 * A DSA would do the pinning, but it doubles its slabs' size under a lock,
 * and fails where a file will do.
 */
#include "postgres.h"

#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "spill/shared_store.h"

/* To wait for the chance to help is worth half of what freeing would take. */
#define BYTES_PER_WAIT_MS ((Size) 16 * 1024 * 1024)

#define SLABS_BEFORE_GROWTH 16

Size
hp_store_shared_size(int participants)
{
	return offsetof(HpStoreShared, participants) +
		   participants * sizeof(HpParticipant);
}

void
hp_shared_store_init(HpStoreShared *shared, int participants,
					 HpStoreBudget budget)
{
	memset(shared, 0, hp_store_shared_size(participants));
	shared->budget = budget;
	shared->nparticipants = participants;
	SpinLockInit(&shared->mutex);
	ConditionVariableInit(&shared->spent);
}

/*
 * Past a gigabyte or so, slabs grow with what has been taken.  Their number is
 * then its logarithm: about 70 for 16 GB.
 */
static Size
least_slab_size(const HpStoreShared *shared)
{
	return MAXALIGN(shared->allocated /
					(SLABS_BEFORE_GROWTH + shared->nparticipants));
}

Size
hp_shared_store_claim(HpStoreShared *shared, Size needed, Size wanted,
					  int max_slabs)
{
	Size size;

	SpinLockAcquire(&shared->mutex);
	wanted = Max(wanted, least_slab_size(shared));
	size = Min(Max(wanted, needed), shared->budget.limit - shared->allocated);
	if (size < needed || shared->nslabs == max_slabs)
		size = 0;
	shared->allocated += size;
	shared->nslabs += size > 0;
	SpinLockRelease(&shared->mutex);
	return size;
}

static dsm_handle
take_slab(HpStoreShared *shared, HpParticipant *owner)
{
	dsm_handle handle = DSM_HANDLE_INVALID;

	SpinLockAcquire(&shared->mutex);
	if (owner->nslabs > 0)
		handle = owner->slabs[--owner->nslabs];
	SpinLockRelease(&shared->mutex);
	return handle;
}

static void
unpin_slabs(HpStoreShared *shared)
{
	for (int i = 0; i < shared->nparticipants; i++)
	{
		dsm_handle handle;

		while ((handle = take_slab(shared, &shared->participants[i])) !=
			   DSM_HANDLE_INVALID)
			dsm_unpin_segment(handle);
	}
}

static void
on_detach(dsm_segment *segment, Datum argument)
{
	HpStoreShared *shared = (HpStoreShared *) DatumGetPointer(argument);
	bool is_last;

	SpinLockAcquire(&shared->mutex);
	is_last = --shared->attached == 0;
	SpinLockRelease(&shared->mutex);
	if (is_last)
		unpin_slabs(shared);
}

void
hp_store_init_shared(HpStoreShared *shared, dsm_segment *segment,
					 int participants, HpStoreBudget budget)
{
	hp_shared_store_init(shared, participants, budget);
	shared->handle = dsm_segment_handle(segment);
	shared->attached = 1;
	SharedFileSetInit(&shared->files, segment);
	on_dsm_detach(segment, on_detach, PointerGetDatum(shared));
}

static void
attach_worker(HpStoreShared *shared)
{
	dsm_segment *segment = dsm_find_mapping(shared->handle);
	bool is_abandoned;

	SharedFileSetAttach(&shared->files, segment);

	SpinLockAcquire(&shared->mutex);
	is_abandoned = shared->attached == 0;
	if (!is_abandoned)
		shared->attached++;
	SpinLockRelease(&shared->mutex);

	if (is_abandoned)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the parallel operation has already ended")));
	on_dsm_detach(segment, on_detach, PointerGetDatum(shared));
}

bool
hp_shared_store_enter(HpStoreShared *shared, int participant)
{
	bool is_late;

	if (participant > 0)
		attach_worker(shared);

	SpinLockAcquire(&shared->mutex);
	is_late = shared->is_spent;
	shared->readers += !is_late;
	SpinLockRelease(&shared->mutex);
	return !is_late;
}

static bool
is_spent(HpStoreShared *shared)
{
	bool spent;

	SpinLockAcquire(&shared->mutex);
	spent = shared->is_spent;
	SpinLockRelease(&shared->mutex);
	return spent;
}

/* The wait has a limit, since the others may be waiting for this process. */
static bool
await_last_reader(HpStoreShared *shared)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(), (int64) (shared->allocated / BYTES_PER_WAIT_MS));
	long remaining;

	ConditionVariablePrepareToSleep(&shared->spent);
	while (!is_spent(shared) && (remaining = TimestampDifferenceMilliseconds(
									 GetCurrentTimestamp(), deadline)) > 0)
		ConditionVariableTimedSleep(&shared->spent, remaining,
									PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	return is_spent(shared);
}

void
hp_shared_store_leave(HpStoreShared *shared, bool may_wait)
{
	bool is_last;

	SpinLockAcquire(&shared->mutex);
	is_last = shared->is_spent = --shared->readers == 0;
	SpinLockRelease(&shared->mutex);

	if (is_last)
		ConditionVariableBroadcast(&shared->spent);
	if (is_last || (may_wait && await_last_reader(shared)))
		unpin_slabs(shared);
}

void
hp_store_reset_shared(HpStoreShared *shared)
{
	unpin_slabs(shared);
	SharedFileSetDeleteAll(&shared->files);
	for (int i = 0; i < shared->nparticipants; i++)
		shared->participants[i].nruns = 0;
	shared->is_spent = false;
	shared->nslabs = 0;
	shared->allocated = 0;
}
