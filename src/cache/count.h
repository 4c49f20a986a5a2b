/*
 * count.h
 *		Have the service count a scan's cached rows.
 */
#ifndef HASHPART_CACHE_COUNT_H
#define HASHPART_CACHE_COUNT_H

#include "cache/use.h"
#include "executor/count_sink.h"

/* NULL if none is cached.  Otherwise the scan is left with the other rows. */
extern HpCacheUse *hp_start_cached_count(HpScan *scan, const HpCounts *counts);

/* Add to the counts.  On failure the scan has all of its rows to read again. */
extern bool hp_finish_cached_count(HpCacheUse *use, HpCounts *counts);

#endif /* HASHPART_CACHE_COUNT_H */
