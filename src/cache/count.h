/*
 * count.h
 *		Have the service count a scan's cached rows.
 */
#ifndef HASHPART_CACHE_COUNT_H
#define HASHPART_CACHE_COUNT_H

#include "executor/count_sink.h"

/* Set the counts, and leave the scan the other rows.  False if it has all. */
extern bool hp_count_cached(HpScan *scan, HpCounts *counts);

#endif /* HASHPART_CACHE_COUNT_H */
