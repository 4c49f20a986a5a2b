/*
 * random.h
 *		Seeded random numbers that are the same on every machine.
 */
#ifndef HASHPART_RANDOM_H
#define HASHPART_RANDOM_H

#include <string.h>

#include "lib/hash.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define RANDOM_ITEM(random, array)                                             \
	((array)[random_below(random, LENGTH(array))])

typedef struct Random
{
	uint64_t seed;
	uint64_t draws;
} Random;

static inline uint64_t
random_word(Random *random)
{
	return hp_mix64_combine(random->seed, random->draws++);
}

static inline uint64_t
random_below(Random *random, uint64_t limit)
{
	return ((unsigned __int128) random_word(random) * limit) >> 64;
}

/* From 1 to below 2^bits, each order of magnitude equally often, as in Zipf. */
static inline uint64_t
random_magnitude(Random *random, int bits)
{
	uint64_t power = (uint64_t) 1 << random_below(random, bits);

	return power + random_below(random, power);
}

static inline void
random_fill(Random *random, void *bytes, size_t size)
{
	size_t done = 0;
	uint64_t word;

	for (; done + sizeof(word) <= size; done += sizeof(word))
	{
		word = random_word(random);
		memcpy((char *) bytes + done, &word, sizeof(word));
	}
	word = random_word(random);
	memcpy((char *) bytes + done, &word, size - done);
}

#endif /* HASHPART_RANDOM_H */
