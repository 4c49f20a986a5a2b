/*
 * ledger.h
 *		What the participants of a store have in common.  For store.c alone.
 */
#ifndef HASHPART_LEDGER_H
#define HASHPART_LEDGER_H

#include "storage/condition_variable.h"
#include "storage/sharedfileset.h"
#include "storage/spin.h"

#include "runs/store.h"

/* The server has a fixed number of slots for all shared segments. */
#define HP_MAX_SHARED_SEGMENTS 256
#define HP_MAX_PRIVATE_SEGMENTS 1024

typedef struct HpParticipant
{
	int nsegments;
	int nruns;
	HpPlace runs; /* where the list of its runs is, once published */
	dsm_handle segments[HP_MAX_SHARED_SEGMENTS]; /* pinned */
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
	int nsegments;
	Size allocated;

	HpParticipant participants[FLEXIBLE_ARRAY_MEMBER];
};

extern void hp_ledger_init(HpStoreShared *shared, int participants,
						   HpStoreBudget budget);

/* Take the size of a segment from the budget: 0 if too little is left. */
extern Size hp_ledger_claim(HpStoreShared *shared, Size needed, Size wanted,
							int max_segments);

/* Become a reader, unless the store is spent. */
extern bool hp_ledger_enter(HpStoreShared *shared, int participant);

/* With nothing mapped.  Helps to free the segments if all others leave soon. */
extern void hp_ledger_leave(HpStoreShared *shared, bool may_wait);

#endif /* HASHPART_LEDGER_H */
