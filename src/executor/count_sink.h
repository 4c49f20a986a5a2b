/*
 * count_sink.h
 *		Count a scan's rows in each partition, without moving any.
 */
#ifndef HASHPART_COUNT_SINK_H
#define HASHPART_COUNT_SINK_H

#include "executor/scan.h"
#include "lib/pipeline.h"

typedef struct HpCounts
{
	const uint32 *candidates; /* each is a number of partitions */
	int ncandidates;
	Size ncounts; /* their sum */
	int64 *rows;  /* each candidate's partitions in turn */
	int64 null_keys;
} HpCounts;

extern HpCounts hp_count_scan(HpScan *scan, const uint32 *candidates,
							  int ncandidates);

#endif /* HASHPART_COUNT_SINK_H */
