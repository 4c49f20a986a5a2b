/*
 * cpu_ids.c
 *		Keys to partition ids: the choice of vectors, and the portable code.
 */
#include "engine/cpu_ids.h"

HpSimd hp_cpu_simd_limit = HP_SIMD_AVX512;

HpSimd
hp_cpu_simd(void)
{
#ifdef __x86_64__
	if (hp_cpu_simd_limit >= HP_SIMD_AVX512 &&
		__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
		return HP_SIMD_AVX512;
	if (hp_cpu_simd_limit >= HP_SIMD_AVX2 && __builtin_cpu_supports("avx2"))
		return HP_SIMD_AVX2;
#endif
	return HP_SIMD_NONE;
}

static uint64_t
vector_ids(const HpPartitionJob *job, uint32_t *ids)
{
#ifdef __x86_64__
	HpSimd simd = hp_cpu_simd();

	if (simd == HP_SIMD_AVX512)
		return hp_cpu_ids_avx512(job, ids);
	if (simd == HP_SIMD_AVX2)
		return hp_cpu_ids_avx2(job, ids);
#else
	(void) job;
	(void) ids;
#endif
	return 0;
}

HP_INLINE void
scalar_ids(HpHash hash, HpPartitionJob job, uint64_t row, uint32_t *ids)
{
	HpModulus modulus = hp_modulus(job.partitions);

	for (; row < job.rows; row++)
	{
		int64_t key = job.key_width == 4 ? ((const int32_t *) job.keys)[row] :
										   ((const int64_t *) job.keys)[row];

		ids[row] = hp_partition_of(hash, key, modulus);
	}
}

void
hp_cpu_ids(const HpPartitionJob *job, uint32_t *ids)
{
	uint64_t done = vector_ids(job, ids);

	if (job->hash == HP_HASH_POSTGRES)
		scalar_ids(HP_HASH_POSTGRES, *job, done, ids);
	else if (job->hash == HP_HASH_MIX64)
		scalar_ids(HP_HASH_MIX64, *job, done, ids);
	else if (job->hash == HP_HASH_IDENTITY)
		scalar_ids(HP_HASH_IDENTITY, *job, done, ids);
	else
		scalar_ids(HP_HASH_PRECOMPUTED, *job, done, ids);
}
