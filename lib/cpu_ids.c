/*
 * cpu_ids.c
 *		Keys to partition ids: the choice of vectors, and the portable code.
 */
#include "lib/cpu_ids.h"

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

HP_INLINE void
scalar_ids(HpHash hash, HpIdsJob job, uint64_t row)
{
	HpModulus modulus = hp_modulus(job.partitions);
	uint64_t reciprocal = hp_radix_reciprocal(&job);

	for (; row < job.rows; row++)
	{
		int64_t key = job.key_width == 4 ? ((const int32_t *) job.keys)[row] :
										   ((const int64_t *) job.keys)[row];
		uint32_t digit = hp_partition_of(hash, key, modulus);

		if (job.digit != HP_DIGIT_WHOLE)
		{
			uint32_t high = digit * reciprocal >> HP_RECIPROCAL_BITS;

			digit =
				job.digit == HP_DIGIT_HIGH ? high : digit - high * job.radix;
		}
		job.results[row] = job.counters ? job.counters[digit]++ : digit;
	}
}

void
hp_cpu_ids(const HpIdsJob *job)
{
	uint64_t done = 0;

#ifdef __x86_64__
	if (hp_cpu_simd() == HP_SIMD_AVX512)
		done = hp_cpu_ids_avx512(job);
	else if (hp_cpu_simd() == HP_SIMD_AVX2)
		done = hp_cpu_ids_avx2(job);
#endif
	if (job->hash == HP_HASH_POSTGRES)
		scalar_ids(HP_HASH_POSTGRES, *job, done);
	else if (job->hash == HP_HASH_MIX64)
		scalar_ids(HP_HASH_MIX64, *job, done);
	else if (job->hash == HP_HASH_IDENTITY)
		scalar_ids(HP_HASH_IDENTITY, *job, done);
	else
		scalar_ids(HP_HASH_PRECOMPUTED, *job, done);
}
