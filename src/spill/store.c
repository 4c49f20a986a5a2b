/*
 * store.c
 *		Where runs are kept: memory up to a limit, then temporary files.
 *
 * Each participant fills slabs of its own, one after another, and takes
 * their sizes from a common budget.  Once it is refused a slab it writes to
 * its one file.  It publishes by storing its list of runs in the same way.
 */
#include "postgres.h"

#include <fcntl.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#include "buffer.h"
#include "compat.h"
#include "spill/shared_store.h"
#include "spill/slab.h"

/* Creating a slab clears it, which no cancel can interrupt. */
#define MAX_SLAB_SIZE ((Size) 64 * 1024 * 1024)
#define MIN_SLAB_SIZE ((Size) 64 * 1024)

/* The file is written in pieces, with a look for a cancel between them. */
#define WRITE_SIZE ((Size) 1024 * 1024)

/* How this process reaches what one participant wrote. */
typedef struct Access
{
	BufFile *file;
	char *addresses[HP_MAX_PRIVATE_SLABS];
} Access;

struct HpStore
{
	MemoryContext context;
	HpCall *call;
	HpStoreShared *shared; /* in local memory if the store is private */
	bool is_private;
	bool has_read;
	bool is_late; /* everyone had left, and the runs are being freed */
	int participant;
	Access **access; /* for each participant, once it is needed */
	List *mappings;	 /* of dsm_segment */

	/* Writing */
	HpPlace next;	/* in the current slab, or in the file */
	Size room;		/* left in the current slab */
	Size allocated; /* in this participant's slabs */
	HpBuffer image; /* of a run on its way to the file */
	HpBuffer runs;
	int nruns;
};

static HpStore *
open_store(HpCall *call, int participants, int participant)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart runs", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	HpStore *store = palloc0(sizeof(HpStore));

	store->context = context;
	store->call = call;
	store->participant = participant;
	store->access = palloc0(participants * sizeof(Access *));
	store->next.participant = participant;
	store->image = store->runs = hp_buffer();
	MemoryContextSwitchTo(caller);
	return store;
}

HpStore *
hp_store_create(HpCall *call, HpStoreBudget budget)
{
	HpStore *store = open_store(call, 1, 0);

	store->is_private = true;
	store->shared = MemoryContextAlloc(store->context, hp_store_shared_size(1));
	hp_shared_store_init(store->shared, 1, budget);
	return store;
}

HpStore *
hp_store_attach(HpCall *call, HpStoreShared *shared, int participant)
{
	HpStore *store = open_store(call, shared->nparticipants, participant);

	store->shared = shared;
	store->is_late = !hp_shared_store_enter(shared, participant);
	return store;
}

static Access *
access_to(HpStore *store, int participant)
{
	if (store->access[participant] == NULL)
		store->access[participant] =
			MemoryContextAllocZero(store->context, sizeof(Access));
	return store->access[participant];
}

static void
remember_mapping(HpStore *store, dsm_segment *segment)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	store->mappings = lappend(store->mappings, segment);
	MemoryContextSwitchTo(caller);
}

/*
 * Aim at this participant's share of the estimate, and pass it in small steps.
 * If it proves far too low, take long ones, since slabs are few.
 */
static Size
wanted_slab_size(const HpStore *store)
{
	HpStoreBudget budget = store->shared->budget;
	double share = Min(budget.expected, (double) budget.limit) /
				   store->shared->nparticipants;
	double allocated = (double) store->allocated;
	double wanted = allocated > 1.25 * share ?
						2 * allocated :
						Max(share - allocated, share / 7);

	return (Size) Min(Max(wanted, MIN_SLAB_SIZE), MAX_SLAB_SIZE);
}

static char *
create_shared_slab(HpStore *store, HpParticipant *self, Size size)
{
	dsm_segment *segment = hp_slab_try_create(size);

	if (segment == NULL)
		return NULL;
	remember_mapping(store, segment);
	dsm_pin_segment(segment);
	self->slabs[self->nslabs] = dsm_segment_handle(segment);
	return dsm_segment_address(segment);
}

static bool
start_slab(HpStore *store, Size needed)
{
	HpParticipant *self = &store->shared->participants[store->participant];
	Access *access = access_to(store, store->participant);
	Size size = hp_shared_store_claim(
		store->shared, needed, wanted_slab_size(store),
		store->is_private ? HP_MAX_PRIVATE_SLABS : HP_MAX_SHARED_SLABS);
	char *address;

	if (size == 0)
		return false;
	address = store->is_private ? hp_slab_try_allocate(store->context, size) :
								  create_shared_slab(store, self, size);
	if (address == NULL)
		return false;

	access->addresses[self->nslabs] = address;
	store->next = (HpPlace){store->participant, self->nslabs++, 0};
	store->room = size;
	store->allocated += size;
	return true;
}

static BufFile *
open_file(HpStore *store, int participant, bool create)
{
	Access *access = access_to(store, participant);
	MemoryContext caller;
	char name[NAMEDATALEN];

	if (access->file != NULL)
		return access->file;

	caller = MemoryContextSwitchTo(store->context);
	snprintf(name, sizeof(name), "runs%d", participant);
	if (store->is_private)
	{
		PrepareTempTablespaces();
		access->file = BufFileCreateTemp(false);
	}
	else if (create)
		access->file = hp_shared_file_create(&store->shared->files, name);
	else
		access->file = hp_shared_file_open(&store->shared->files, name);
	MemoryContextSwitchTo(caller);
	return access->file;
}

char *
hp_store_begin_run(HpStore *store, Size bound)
{
	if (store->next.slab != HP_IN_FILE && store->room < bound &&
		!start_slab(store, MAXALIGN(bound)))
		store->next = (HpPlace){store->participant, HP_IN_FILE, 0};

	if (store->next.slab == HP_IN_FILE)
		return hp_buffer_reserve(&store->image, bound);
	return unconstify(char *, hp_store_address(store, store->next));
}

/* Keep what was written since hp_store_begin_run(), and say where it is. */
static HpPlace
keep_bytes(HpStore *store, Size size)
{
	HpPlace place = store->next;

	if (place.slab == HP_IN_FILE)
	{
		BufFile *file = open_file(store, store->participant, true);

		for (Size done = 0; done < size; done += WRITE_SIZE)
		{
			CHECK_FOR_INTERRUPTS();
			BufFileWrite(file, store->image.data + done,
						 Min(WRITE_SIZE, size - done));
		}
		store->call->stats.spilled_bytes += (int64) size;
	}
	else
	{
		store->room -= size;
		store->call->stats.memory_bytes += (int64) size;
	}
	store->next.offset += size;
	return place;
}

void
hp_store_end_run(HpStore *store, HpRun run, Size size)
{
	HpRun *runs =
		hp_buffer_reserve(&store->runs, (store->nruns + 1) * sizeof(HpRun));

	run.sequence = store->nruns;
	run.place = keep_bytes(store, size);
	runs[store->nruns++] = run;
}

void
hp_store_publish(HpStore *store)
{
	HpParticipant *self = &store->shared->participants[store->participant];
	Access *access = access_to(store, store->participant);
	Size size = store->nruns * sizeof(HpRun);

	if (size == 0)
		return;
	memcpy(hp_store_begin_run(store, size), store->runs.data, size);
	self->runs = keep_bytes(store, size);
	self->nruns = store->nruns;

	/* Others may open a shared file only once its writer has closed it. */
	if (access->file != NULL && !store->is_private)
	{
		BufFileClose(access->file);
		access->file = NULL;
	}
}

static char *
map_slab(HpStore *store, HpPlace place)
{
	dsm_segment *segment = dsm_attach(
		store->shared->participants[place.participant].slabs[place.slab]);

	if (segment == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("could not map dynamic shared memory segment")));
	remember_mapping(store, segment);
	return dsm_segment_address(segment);
}

const char *
hp_store_address(HpStore *store, HpPlace place)
{
	char **address;

	if (place.slab == HP_IN_FILE)
		return NULL;
	address = &access_to(store, place.participant)->addresses[place.slab];
	if (*address == NULL)
		*address = map_slab(store, place);
	return *address + place.offset;
}

void
hp_store_read(HpStore *store, HpPlace place, uint64 skip, void *target,
			  Size size)
{
	BufFile *file;

	if (place.slab != HP_IN_FILE)
	{
		memcpy(target, hp_store_address(store, place) + skip, size);
		return;
	}

	file = open_file(store, place.participant, false);
	if (BufFileSeek(file, 0, (off_t) (place.offset + skip), SEEK_SET) != 0 ||
		BufFileRead(file, target, size) != size)
		ereport(ERROR, (errcode(ERRCODE_IO_ERROR),
						errmsg("could not read from hashpart temporary file")));
}

static int
compare_runs(const void *left, const void *right)
{
	const HpRun *a = left;
	const HpRun *b = right;

	if (a->order != b->order)
		return a->order < b->order ? -1 : 1;
	if (a->place.participant != b->place.participant)
		return a->place.participant - b->place.participant;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

HpRun *
hp_store_list_runs(HpStore *store, int set, int *count)
{
	const HpStoreShared *shared = store->shared;
	HpBuffer buffer = hp_buffer();
	HpRun *runs = hp_buffer_reserve(&buffer, 0);
	int kept = 0;

	for (int i = 0; i < shared->nparticipants && !store->is_late; i++)
	{
		const HpParticipant *writer = &shared->participants[i];
		int end = kept + writer->nruns;

		if (writer->nruns == 0)
			continue;
		runs = hp_buffer_reserve(&buffer, end * sizeof(HpRun));
		hp_store_read(store, writer->runs, 0, runs + kept,
					  writer->nruns * sizeof(HpRun));
		for (int run = kept; run < end; run++)
			if (runs[run].set == set)
				runs[kept++] = runs[run];
	}

	store->has_read = true;
	qsort(runs, kept, sizeof(HpRun), compare_runs);
	*count = kept;
	return runs;
}

void
hp_store_close(HpStore *store)
{
	ListCell *cell;

	for (int i = 0; i < store->shared->nparticipants; i++)
		if (store->access[i] != NULL && store->access[i]->file != NULL)
			BufFileClose(store->access[i]->file);
	foreach(cell, store->mappings)
		dsm_detach(lfirst(cell));

	/* Workers that read end at about the same time; a leader has more to do. */
	if (!store->is_private && !store->is_late)
		hp_shared_store_leave(store->shared,
							  store->participant > 0 && store->has_read);
	MemoryContextDelete(store->context);
}
