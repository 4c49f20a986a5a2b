/*
 * cpu_ids_avx2.c
 *		Partition ids, eight at a time.
 */
#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 32
#define VECTOR_TARGET __attribute__((target("avx2")))
#define VECTOR_FUNCTION hp_cpu_ids_avx2
#include "lib/cpu_ids_vector.h"

VECTOR_INLINE Halves
split(Longs first, Longs second)
{
	/* The shuffle stays within 128 bits, so bring its operands together. */
	__m256 a = _mm256_permute2f128_ps((__m256) first, (__m256) second, 0x20);
	__m256 b = _mm256_permute2f128_ps((__m256) first, (__m256) second, 0x31);

	return (Halves){(Words) _mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)),
					(Words) _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1))};
}

VECTOR_INLINE Longs
load_sign_extended(const int32_t *words)
{
	return (Longs) _mm256_cvtepi32_epi64(_mm_loadu_si128((const void *) words));
}

VECTOR_INLINE Longs
multiply_low_halves(Longs longs, uint32_t factor)
{
	return (Longs) _mm256_mul_epu32((__m256i) longs,
									_mm256_set1_epi64x(factor));
}

VECTOR_INLINE Words
interleave_high_halves(Longs even, Longs odd)
{
	return (Words) _mm256_blend_epi32((__m256i) (even >> 32), (__m256i) odd,
									  0xaa);
}

VECTOR_INLINE Words
least(Words a, Words b)
{
	return (Words) _mm256_min_epu32((__m256i) a, (__m256i) b);
}
#endif
