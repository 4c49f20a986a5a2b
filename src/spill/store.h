/*
 * store.h
 *		Where runs are kept: memory up to a limit, then temporary files.
 *
 * A store is private to one process, or shared by the participants of a
 * parallel operation.  Each participant writes, then publishes; once all that
 * wrote have published, any participant may read.  The caller does that
 * synchronisation.  An error releases everything.
 */
#ifndef HASHPART_STORE_H
#define HASHPART_STORE_H

#include "storage/dsm.h"

#include "executor/call.h"

typedef struct HpStore HpStore;
typedef struct HpStoreShared HpStoreShared;

/* The memory that all processes' runs may take, and a guess at their size. */
typedef struct HpStoreBudget
{
	Size limit;
	double expected;
} HpStoreBudget;

extern HpStore *hp_store_create(HpCall *call, HpStoreBudget budget);

/* The leader lays the shared state out in a segment that all will attach. */
extern Size hp_store_shared_size(int participants);
extern void hp_store_init_shared(HpStoreShared *shared, dsm_segment *segment,
								 int participants, HpStoreBudget budget);

/* Drop every run, for a rescan.  All participants must have closed. */
extern void hp_store_reset_shared(HpStoreShared *shared);

/* The leader is participant 0, and a worker is its number plus one. */
extern HpStore *hp_store_attach(HpCall *call, HpStoreShared *shared,
								int participant);

/* Where some bytes are: in one of a participant's slabs, or in its file. */
typedef struct HpPlace
{
	int participant;
	int slab; /* or HP_IN_FILE */
	uint64 offset;
} HpPlace;

#define HP_IN_FILE (-1)

typedef struct HpRun
{
	int set;
	uint32 partitions;
	uint32 slices;
	uint64 order; /* its batch's place in the source */

	/* Set by the store */
	uint32 sequence; /* among its participant's runs */
	HpPlace place;
} HpRun;

/* Return room for the next run, and then keep the first "size" bytes of it. */
extern char *hp_store_begin_run(HpStore *store, Size bound);
extern void hp_store_end_run(HpStore *store, HpRun run, Size size);

/* End this process's writing.  A private store needs it too. */
extern void hp_store_publish(HpStore *store);

/* A new array of a set's runs, in source order. */
extern HpRun *hp_store_list_runs(HpStore *store, int set, int *count);

/* The address of a place, or NULL if it is in a file. */
extern const char *hp_store_address(HpStore *store, HpPlace place);

/* Copy out the bytes that start "skip" bytes after a place. */
extern void hp_store_read(HpStore *store, HpPlace place, uint64 skip,
						  void *target, Size size);

/*
 * Let go of the store, before the shared state's segment is detached.  The runs
 * last until no participant has it open; one that attaches later finds none.
 */
extern void hp_store_close(HpStore *store);

#endif /* HASHPART_STORE_H */
