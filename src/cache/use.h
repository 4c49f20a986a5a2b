/*
 * use.h
 *		What every use of the cache by a scan begins with.
 *
 * Whatever goes wrong leaves a reason in the call, and the rows to the heap.
 */
#ifndef HASHPART_CACHE_USE_H
#define HASHPART_CACHE_USE_H

#include "cache/pins.h"
#include "executor/scan.h"

/* Together they are well under HP_MAX_PIPELINE_ROWS. */
#define HP_MAX_CACHED_ROWS 1800000000
#define HP_MAX_PATCHED_ROWS 300000000

typedef struct HpCacheUse
{
	HpScan *scan;
	HpPins *pins;
	int64 cached_rows;
	bool *is_left_out; /* for each segment: none of its rows are taken */
	HpPipelineRequest request;
} HpCacheUse;

/* Does hashpart.engine allow it? */
extern bool hp_may_use(HpLocation location);

/* For work of which so many blocks are cached in each. */
extern HpLocation hp_better_location(uint64 cpu_blocks, uint64 gpu_blocks);

/* The numbers of the tables whose fields are all wished for there. */
extern Bitmapset *hp_tables_cached_in(HpCall *call, const HpTables *tables,
									  HpLocation location);

/* NULL unless the cache has some of the scan's rows. */
extern HpCacheUse *hp_use_begin(HpScan *scan, HpSinkKind sink);

/*
 * For a partitioning of tables whose rows will all be patches.  NULL on
 * failure.
 */
extern HpCacheUse *hp_use_begin_uncached(HpScan *scan);

/* Send the request, which the caller has completed. */
extern void hp_use_start(HpCacheUse *use);

/* Wait until the service says DONE, and count the cached rows in the call. */
extern bool hp_use_await(HpCacheUse *use, int *descriptor);

/*
 * Close the link, and take its reason for the call's.  The scan has all of its
 * tables to read again, and the call forgets its rows.
 */
extern void hp_use_give_up(HpCacheUse *use);

/*
 * Leave the scan to read only what the pipeline does not take.  That includes
 * the changed pages of its segments, unless they have been sent as patches.
 * Returns for each segment how many blocks are left before it.
 */
extern uint64 *hp_use_leave_rest(HpCacheUse *use, bool is_patched);

#endif /* HASHPART_CACHE_USE_H */
