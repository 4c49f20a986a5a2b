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

#include "call/call.h"

typedef struct HpStore HpStore;
typedef struct HpStoreShared HpStoreShared;

/* The memory that runs may take, and a guess at their size, in all processes.
 */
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

/* End this process's writing.  A private store needs it too. */
extern void hp_store_publish(HpStore *store);

/*
 * Let go of the store, before the shared state's segment is detached.  What
 * this process published stays until the last one detaches from that segment.
 */
extern void hp_store_close(HpStore *store);

#endif /* HASHPART_STORE_H */
