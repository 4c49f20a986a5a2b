/*
 * reference.h
 *		The plain sequential way, which both engines must equal.
 */
#ifndef HASHPART_REFERENCE_H
#define HASHPART_REFERENCE_H

#include "lib/job.h"

extern uint64_t reference_mix64(uint64_t key);
extern uint32_t reference_partition_of(HpHash hash, int64_t key,
									   uint32_t partitions);

/* The job must have ids and offsets, which are the working memory. */
extern void reference_partition(const HpPartitionJob *given);

/* slots has room for 2 * build_rows + 1 entries. */
extern void reference_match(const HpMatchJob *given, uint32_t *slots);

#endif /* HASHPART_REFERENCE_H */
