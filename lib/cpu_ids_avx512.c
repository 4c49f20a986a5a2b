/*
 * cpu_ids_avx512.c
 *		Partition ids, sixteen at a time.
 */
#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 64
#define VECTOR_TARGET __attribute__((target("avx512f,avx512dq")))
#define VECTOR_FUNCTION hp_cpu_ids_avx512
#include "lib/cpu_ids_vector.h"

VECTOR_INLINE Words
pick(Longs first, Longs second, Words lanes)
{
	return (Words) _mm512_permutex2var_epi32((__m512i) first, (__m512i) lanes,
											 (__m512i) second);
}

VECTOR_INLINE Halves
split(Longs first, Longs second)
{
	Words even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

	return (Halves){pick(first, second, even), pick(first, second, even + 1)};
}

VECTOR_INLINE Longs
load_sign_extended(const int32_t *words)
{
	return (Longs) _mm512_cvtepi32_epi64(
		_mm256_loadu_si256((const void *) words));
}

VECTOR_INLINE Longs
multiply_low_halves(Longs longs, uint32_t factor)
{
	return (Longs) _mm512_mul_epu32((__m512i) longs, _mm512_set1_epi64(factor));
}

VECTOR_INLINE Words
interleave_high_halves(Longs even, Longs odd)
{
	return pick(
		even, odd,
		(Words){1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31});
}

VECTOR_INLINE Words
least(Words a, Words b)
{
	return (Words) _mm512_min_epu32((__m512i) a, (__m512i) b);
}
#endif
