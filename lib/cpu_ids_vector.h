/*
 * cpu_ids_vector.h
 *		hash.h for a vector of keys, written once for every instruction set.
 *
 * The file that includes this defines VECTOR_BYTES, VECTOR_TARGET (a function
 * attribute) and VECTOR_FUNCTION (the name to export), and then the functions
 * that are only declared here, for which C has no operator.
 *
 * A 64-bit number is mostly kept as two halves in two vectors, so that each
 * instruction works on twice as many keys.
 */
#include <stdbool.h>
#include <string.h>

#include "lib/cpu_ids.h"
#include "lib/cpu_memory.h"

#define LANES (VECTOR_BYTES / sizeof(uint32_t))
#define COUNTING_LAG (4 * LANES)
#define VECTOR_INLINE HP_INLINE VECTOR_TARGET

typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t SignedWords __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t Longs __attribute__((vector_size(VECTOR_BYTES)));

typedef struct Halves
{
	Words low;
	Words high;
} Halves;

VECTOR_INLINE Halves split(Longs first, Longs second);
VECTOR_INLINE Longs load_sign_extended(const int32_t *words);
VECTOR_INLINE Longs multiply_low_halves(Longs longs, uint32_t factor);
VECTOR_INLINE Words interleave_high_halves(Longs even, Longs odd);
VECTOR_INLINE Words least(Words a, Words b);

VECTOR_INLINE Longs
load_longs(const char *keys, uint32_t width)
{
	Longs longs;

	if (width == 4)
		return load_sign_extended((const int32_t *) keys);
	memcpy(&longs, keys, sizeof(longs));
	return longs;
}

VECTOR_INLINE Words
sign_of(Words words)
{
	return (Words) ((SignedWords) words >> 31);
}

VECTOR_INLINE Halves
load_halves(const char *keys, uint32_t width)
{
	Words words;

	if (width == 8)
		return split(load_longs(keys, 8), load_longs(keys + VECTOR_BYTES, 8));
	memcpy(&words, keys, sizeof(words));
	return (Halves){words, sign_of(words)};
}

VECTOR_INLINE Words
lookup3_step(Words target, Words source, int rotation)
{
	return (target ^ source) - (source << rotation | source >> (32 - rotation));
}

VECTOR_INLINE Halves
postgres_hash(Halves key)
{
	uint64_t addend = hp_postgres_combine(0, 0);
	Words a = 0xe933553e + (key.low ^ key.high ^ sign_of(key.high));
	Words b = 0xc5da07a8 + (Words){0};
	Words c = 0xfdfd95ed + (Words){0};
	Words minus_carry;

	c = lookup3_step(c, b, 14);
	a = lookup3_step(a, c, 11);
	b = lookup3_step(b, a, 25);
	c = lookup3_step(c, b, 16);
	a = lookup3_step(a, c, 4);
	b = lookup3_step(b, a, 14);
	c = lookup3_step(c, b, 24);
	minus_carry = (Words) (c > (uint32_t) ~addend);
	return (Halves){c + (uint32_t) addend,
					b + (uint32_t) (addend >> 32) - minus_carry};
}

VECTOR_INLINE Longs
mix64_hash(Longs key)
{
	Longs mixed = key + 0x9e3779b97f4a7c15;

	mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
	return mixed ^ (mixed >> 31);
}

/*
 * hp_remainder() without a 64-bit multiplier.  Of the four partial products of
 * hash and inverse, leaving out the lowest makes the quotient at most two too
 * small, and the highest is only needed modulo 2^32.
 */
VECTOR_INLINE Words
remainder_of(Halves hash, HpModulus modulus)
{
	uint32_t inverse_low = modulus.inverse;
	uint32_t inverse_high = modulus.inverse >> 32;
	Longs low = (Longs) hash.low;
	Longs high = (Longs) hash.high;
	Words middle = interleave_high_halves(
		multiply_low_halves(high, inverse_low) +
			multiply_low_halves(low, inverse_high),
		multiply_low_halves(high >> 32, inverse_low) +
			multiply_low_halves(low >> 32, inverse_high));
	Words rest =
		hash.low - (hash.high * inverse_high + middle) * modulus.partitions;

	rest = least(rest, rest - modulus.partitions);
	return least(rest, rest - modulus.partitions);
}

VECTOR_INLINE Words
signed_remainder_of(Halves key, HpModulus modulus)
{
	Words sign = sign_of(key.high);
	Words rest =
		remainder_of((Halves){key.low ^ sign, key.high ^ sign}, modulus);

	return (rest ^ sign) + (modulus.partitions & sign);
}

VECTOR_INLINE Halves
hash_of(const char *keys, HpHash hash, uint32_t width)
{
	if (hash == HP_HASH_POSTGRES)
		return postgres_hash(load_halves(keys, width));
	if (hash == HP_HASH_MIX64)
		return split(mix64_hash(load_longs(keys, width)),
					 mix64_hash(load_longs(keys + LANES / 2 * width, width)));
	return load_halves(keys, width);
}

VECTOR_INLINE Words
digit_of(Words ids, const HpIdsJob *job, uint32_t reciprocal)
{
	Words high;

	if (job->digit == HP_DIGIT_WHOLE)
		return ids;
	high = interleave_high_halves(
		multiply_low_halves((Longs) ids, reciprocal),
		multiply_low_halves((Longs) ids >> 32, reciprocal));
	high >>= HP_RECIPROCAL_BITS - 32;
	return job->digit == HP_DIGIT_HIGH ? high : ids - high * job->radix;
}

VECTOR_INLINE void
count_digits(uint32_t *results, uint32_t *counters)
{
#pragma GCC unroll 16
	for (size_t lane = 0; lane < LANES; lane++)
		results[lane] = counters[results[lane]]++;
}

/*
 * Hashing runs ahead of the remainder and counting behind it, so that the
 * processor has three independent chains to overlap.
 */
VECTOR_INLINE void
ids_for_modulus(HpIdsJob job, HpHash hash, uint32_t width, bool power_of_two)
{
	HpModulus modulus = hp_modulus(job.partitions);
	uint32_t reciprocal = hp_radix_reciprocal(&job);
	Halves next = hash_of(job.keys, hash, width);
	uint64_t row;

	for (row = 0; row < job.rows; row += LANES)
	{
		const char *keys = (const char *) job.keys + row * width;
		Halves hashes = next;
		Words ids;

		hp_read_ahead(keys, LANES * width);
		hp_read_ahead(job.results + row, sizeof(ids));
		if (row + LANES < job.rows)
			next = hash_of(keys + LANES * width, hash, width);
		if (power_of_two)
			ids = hashes.low & (job.partitions - 1);
		else if (hash == HP_HASH_IDENTITY)
			ids = signed_remainder_of(hashes, modulus);
		else
			ids = remainder_of(hashes, modulus);
		ids = digit_of(ids, &job, reciprocal);
		memcpy(job.results + row, &ids, sizeof(ids));
		if (job.counters && row >= COUNTING_LAG)
			count_digits(job.results + row - COUNTING_LAG, job.counters);
	}
	row = row > COUNTING_LAG ? row - COUNTING_LAG : 0;
	for (; job.counters && row < job.rows; row += LANES)
		count_digits(job.results + row, job.counters);
}

/*
 * From here on, each choice becomes a constant and so gets a loop of its own.
 */
VECTOR_INLINE void
ids_for_width(HpIdsJob job, HpHash hash, uint32_t width)
{
	if (job.partitions & (job.partitions - 1))
		ids_for_modulus(job, hash, width, false);
	else
		ids_for_modulus(job, hash, width, true);
}

VECTOR_INLINE void
ids_for_hash(HpIdsJob job, HpHash hash)
{
	if (job.key_width == 4)
		ids_for_width(job, hash, 4);
	else
		ids_for_width(job, hash, 8);
}

VECTOR_TARGET uint64_t
VECTOR_FUNCTION(const HpIdsJob *job)
{
	HpIdsJob vectors = hp_ids_slice(*job, 0, job->rows / LANES * LANES);

	if (vectors.rows == 0)
		return 0;
	if (job->hash == HP_HASH_POSTGRES)
		ids_for_hash(vectors, HP_HASH_POSTGRES);
	else if (job->hash == HP_HASH_MIX64)
		ids_for_hash(vectors, HP_HASH_MIX64);
	else if (job->hash == HP_HASH_IDENTITY)
		ids_for_hash(vectors, HP_HASH_IDENTITY);
	else
		ids_for_width(vectors, HP_HASH_PRECOMPUTED, 8);
	return vectors.rows;
}
