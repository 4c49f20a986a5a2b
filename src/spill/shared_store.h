/*
 * shared_store.h
 *		What the participants of a store have in common.  For store.c alone.
 */
#ifndef HASHPART_SHARED_STORE_H
#define HASHPART_SHARED_STORE_H

#include "storage/condition_variable.h"
#include "storage/sharedfileset.h"
#include "storage/spin.h"

#include "spill/store.h"

/*
 * The server has a fixed number of slots for all shared segments, which slabs
 * are.
 */
#define HP_MAX_SHARED_SLABS 256
#define HP_MAX_PRIVATE_SLABS 1024

typedef struct HpParticipant
{
	int nslabs;
	int nruns;
	HpPlace runs; /* where the list of its runs is, once published */
	dsm_handle slabs[HP_MAX_SHARED_SLABS]; /* pinned */
} HpParticipant;

struct HpStoreShared
{
	dsm_handle handle; /* of the segment that this is in */
	HpStoreBudget budget;
	SharedFileSet files;
	int nparticipants;
	ConditionVariable spent;

	slock_t mutex; /* protects the next five */
	int attached;  /* processes that have this struct mapped */
	int readers;   /* participants that have the store open */
	bool is_spent; /* the last of those has left */
	int nslabs;
	Size allocated;

	HpParticipant participants[FLEXIBLE_ARRAY_MEMBER];
};

extern void hp_shared_store_init(HpStoreShared *shared, int participants,
								 HpStoreBudget budget);

/* Take the size of a slab from the budget: 0 if too little is left. */
extern Size hp_shared_store_claim(HpStoreShared *shared, Size needed,
								  Size wanted, int max_slabs);

/* Become a reader, unless the store is spent. */
extern bool hp_shared_store_enter(HpStoreShared *shared, int participant);

/* With nothing mapped.  Helps to free the slabs if all others leave soon. */
extern void hp_shared_store_leave(HpStoreShared *shared, bool may_wait);

#endif /* HASHPART_SHARED_STORE_H */
