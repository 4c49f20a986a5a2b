/*
 * cpu_ids.h
 *		Keys to partition ids, with the widest vectors that the processor has.
 */
#ifndef HASHPART_CPU_IDS_H
#define HASHPART_CPU_IDS_H

#include "engine/job.h"

typedef enum HpSimd
{
	HP_SIMD_NONE,
	HP_SIMD_AVX2,
	HP_SIMD_AVX512
} HpSimd;

/* A test may lower this, to run what older processors run. */
extern HpSimd hp_cpu_simd_limit;

extern HpSimd hp_cpu_simd(void);

/* Only the job's keys, rows, key_width, hash and partitions are read. */
extern void hp_cpu_ids(const HpPartitionJob *job, uint32_t *ids);

/* The same for as many rows as fill whole vectors.  Returns that number. */
extern uint64_t hp_cpu_ids_avx2(const HpPartitionJob *job, uint32_t *ids);
extern uint64_t hp_cpu_ids_avx512(const HpPartitionJob *job, uint32_t *ids);

#endif /* HASHPART_CPU_IDS_H */
