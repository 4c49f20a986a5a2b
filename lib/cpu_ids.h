/*
 * cpu_ids.h
 *		Keys to partition ids, with the widest vectors that the processor has.
 */
#ifndef HASHPART_CPU_IDS_H
#define HASHPART_CPU_IDS_H

#include "lib/job.h"

typedef enum HpSimd
{
	HP_SIMD_NONE,
	HP_SIMD_AVX2,
	HP_SIMD_AVX512
} HpSimd;

/* A test may lower this, to run what older processors run. */
extern HpSimd hp_cpu_simd_limit;

extern HpSimd hp_cpu_simd(void);

/* The part of an id that a pass sorts by. */
typedef enum HpDigit
{
	HP_DIGIT_WHOLE,
	HP_DIGIT_LOW, /* id % radix */
	HP_DIGIT_HIGH /* id / radix */
} HpDigit;

/* Multiplying by 2^38 / radix, rounded up, divides any id exactly. */
#define HP_RECIPROCAL_BITS 38

/*
 * Each row's result is its id or, given counters, counters[digit]++.  Scalar
 * units then count while vector units hash, in little more time than either.
 */
typedef struct HpIdsJob
{
	uint64_t rows;
	uint32_t partitions;
	HpHash hash;
	uint32_t key_width;
	const void *keys;
	uint32_t *results;
	uint32_t *counters;
	HpDigit digit;
	uint32_t radix; /* 65 to 4096, unless the digit is the whole id */
} HpIdsJob;

static inline uint32_t
hp_radix_reciprocal(const HpIdsJob *job)
{
	if (job->digit == HP_DIGIT_WHOLE)
		return 0;
	return ((uint64_t) 1 << HP_RECIPROCAL_BITS) / job->radix + 1;
}

/* The job's rows from first on, but no more than limit of them. */
static inline HpIdsJob
hp_ids_slice(HpIdsJob job, uint64_t first, uint64_t limit)
{
	job.rows = job.rows - first < limit ? job.rows - first : limit;
	job.keys = (const char *) job.keys + first * job.key_width;
	return job;
}

extern void hp_cpu_ids(const HpIdsJob *job);

/* The same for as many rows as fill whole vectors.  Returns that number. */
extern uint64_t hp_cpu_ids_avx2(const HpIdsJob *job);
extern uint64_t hp_cpu_ids_avx512(const HpIdsJob *job);

#endif /* HASHPART_CPU_IDS_H */
