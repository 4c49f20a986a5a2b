/*
 * progress.c
 *		The view hashpart_progress.
 *
 * Calls nest and interleave, and workers count into their leader's row, so
 * PostgreSQL's one progress record for each backend does not serve.  A call
 * claims a slot with a compare-and-swap, and no one takes a lock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "executor/progress.h"
#include "executor/shmem.h"

#define NUM_SLOTS 512
#define UNKNOWN_ROWS PG_UINT64_MAX

typedef struct Slot
{
	pg_atomic_uint64 owner; /* role << 32 | pid, or 0 if free */
	pg_atomic_uint64 rows_done;
	pg_atomic_uint64 rows_expected;
	pg_atomic_uint32 phase;
} Slot;

static Slot *slots;

static inline int
owner_pid(uint64 owner)
{
	return (int) (uint32) owner;
}

static inline Oid
owner_role(uint64 owner)
{
	return (Oid) (owner >> 32);
}

static void
initialize_slots(void *memory)
{
	for (Slot *slot = memory; slot < (Slot *) memory + NUM_SLOTS; slot++)
	{
		pg_atomic_init_u64(&slot->owner, 0);
		pg_atomic_init_u64(&slot->rows_done, 0);
		pg_atomic_init_u64(&slot->rows_expected, UNKNOWN_ROWS);
		pg_atomic_init_u32(&slot->phase, HP_PHASE_PLAN);
	}
}

/* A process may exit without deleting the memory contexts of its calls. */
static void
release_own_slots(int code, Datum arg)
{
	for (int i = 0; i < NUM_SLOTS; i++)
		hp_progress_release(i);
}

static bool
attach_slots(void)
{
	static bool tried = false;

	if (!tried)
	{
		slots = hp_shmem_attach("hashpart progress", NUM_SLOTS * sizeof(Slot),
								initialize_slots);
		tried = true;
		if (slots != NULL)
			on_shmem_exit(release_own_slots, 0);
	}
	return slots != NULL;
}

int
hp_progress_claim(void)
{
	uint64 owner = (uint64) GetSessionUserId() << 32 | (uint32) MyProcPid;

	if (!attach_slots())
		return HP_NO_PROGRESS_SLOT;
	for (int i = 0; i < NUM_SLOTS; i++)
	{
		int slot = (MyProcPid + i) % NUM_SLOTS;
		uint64 nobody = 0;

		if (pg_atomic_compare_exchange_u64(&slots[slot].owner, &nobody, owner))
			return slot;
	}
	return HP_NO_PROGRESS_SLOT;
}

void
hp_progress_release(int slot)
{
	if (slot == HP_NO_PROGRESS_SLOT ||
		owner_pid(pg_atomic_read_u64(&slots[slot].owner)) != MyProcPid)
		return;

	/* Clear it now, so that the next owner never shows these figures. */
	pg_atomic_write_u64(&slots[slot].rows_done, 0);
	pg_atomic_write_u64(&slots[slot].rows_expected, UNKNOWN_ROWS);
	pg_atomic_write_u32(&slots[slot].phase, HP_PHASE_PLAN);
	pg_atomic_exchange_u64(&slots[slot].owner, 0);
}

int
hp_progress_attach(int slot)
{
	return attach_slots() ? slot : HP_NO_PROGRESS_SLOT;
}

void
hp_progress_set_phase(int slot, HpPhase phase)
{
	if (slot != HP_NO_PROGRESS_SLOT)
		pg_atomic_write_u32(&slots[slot].phase, phase);
}

void
hp_progress_expect(int slot, double rows)
{
	if (slot != HP_NO_PROGRESS_SLOT && rows >= 0 && FLOAT8_FITS_IN_INT64(rows))
		pg_atomic_write_u64(&slots[slot].rows_expected, (uint64) rows);
}

void
hp_progress_advance(int slot, int64 rows)
{
	if (slot != HP_NO_PROGRESS_SLOT)
		pg_atomic_fetch_add_u64(&slots[slot].rows_done, rows);
}

/* NULL if the slot is free.  Details are hidden as in pg_stat_progress_*. */
static HeapTuple
describe_slot(Slot *slot, TupleDesc description)
{
	uint64 owner = pg_atomic_read_u64(&slot->owner);
	Datum values[4] = {Int32GetDatum(owner_pid(owner))};
	bool nulls[4] = {false, true, true, true};

	if (owner == 0)
		return NULL;
	if (has_privs_of_role(GetUserId(), owner_role(owner)) ||
		has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
	{
		HpPhase phase = pg_atomic_read_u32(&slot->phase);
		uint64 done = pg_atomic_read_u64(&slot->rows_done);
		uint64 expected = pg_atomic_read_u64(&slot->rows_expected);

		/* The figures are another call's if the slot changed hands. */
		pg_read_barrier();
		if (pg_atomic_read_u64(&slot->owner) != owner)
			return NULL;
		values[1] = CStringGetTextDatum(hp_phase_name(phase));
		values[2] = Int64GetDatum((int64) done);
		values[3] = Int64GetDatum((int64) expected);
		nulls[1] = nulls[2] = false;
		nulls[3] = expected == UNKNOWN_ROWS;
	}
	return heap_form_tuple(description, values, nulls);
}

PG_FUNCTION_INFO_V1(hashpart_progress);

Datum
hashpart_progress(PG_FUNCTION_ARGS)
{
	FuncCallContext *state;
	int *next_slot;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext caller;

		state = SRF_FIRSTCALL_INIT();
		caller = MemoryContextSwitchTo(state->multi_call_memory_ctx);
		if (get_call_result_type(fcinfo, NULL, &state->tuple_desc) !=
			TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		BlessTupleDesc(state->tuple_desc);
		state->user_fctx = palloc0(sizeof(int));
		MemoryContextSwitchTo(caller);
	}
	state = SRF_PERCALL_SETUP();
	next_slot = state->user_fctx;

	while (attach_slots() && *next_slot < NUM_SLOTS)
	{
		HeapTuple row = describe_slot(&slots[*next_slot], state->tuple_desc);

		++*next_slot;
		if (row != NULL)
			SRF_RETURN_NEXT(state, HeapTupleGetDatum(row));
	}
	SRF_RETURN_DONE(state);
}
