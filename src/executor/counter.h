/*
 * counter.h
 *		Count a source's rows in each partition, without moving any.
 */
#ifndef HASHPART_COUNTER_H
#define HASHPART_COUNTER_H

#include "source/scan.h"

/* At 8 bytes a count, the most that one call may hold. */
#define HP_MAX_COUNTS (4 * HP_MAX_PARTITIONS)

typedef struct HpCounts
{
	int64 *rows; /* each candidate's partitions in turn */
	int64 null_keys;
} HpCounts;

/* Read and close the scan.  Each candidate is a number of partitions. */
extern HpCounts hp_count_source(HpScan *scan, const uint32 *candidates,
								int ncandidates);

#endif /* HASHPART_COUNTER_H */
