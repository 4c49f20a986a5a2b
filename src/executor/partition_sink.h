/*
 * partition_sink.h
 *		Turn each batch of a source into a partitioned run in a store.
 */
#ifndef HASHPART_PARTITION_SINK_H
#define HASHPART_PARTITION_SINK_H

#include "executor/driver.h"
#include "spill/store.h"

/* The runs of one input form a set. */
typedef struct HpRunSet
{
	int id; /* the caller's choice, unique in the store */
	uint32 partitions;
} HpRunSet;

/* The share's memory is outside the store's limit. */
extern void hp_partition_source(HpCall *call, HpSource *source, HpStore *store,
								HpRunSet set, HpShare share);

#endif /* HASHPART_PARTITION_SINK_H */
