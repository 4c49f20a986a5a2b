/*
 * reference_hashes.c
 *		Row hashes as the manual and PostgreSQL define them, a byte at a time.
 */
#include "call.h"
#include "reference.h"

static uint32_t
rotate(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

static void
stir(uint32_t *state)
{
	static const int rotations[] = {4, 6, 8, 16, 19, 4};

	for (int i = 0; i < 6; i++)
	{
		uint32_t *source = &state[(i + 2) % 3];

		state[i % 3] = (state[i % 3] - *source) ^ rotate(*source, rotations[i]);
		*source += state[(i + 1) % 3];
	}
}

/* Jenkins's lookup3.  In the last block, the third word skips its low byte. */
static uint64_t
lookup3(const uint8_t *bytes, uint32_t size, uint64_t seed)
{
	static const int rotations[] = {14, 11, 25, 16, 4, 14, 24};
	uint32_t start = 0x9e3779b9 + size + 3923095;
	uint32_t state[] = {start + (seed >> 32), start + (uint32_t) seed, start};

	stir(state);
	for (uint32_t i = 0; i < size; i++)
	{
		uint32_t place = i % 12 + (i >= size - size % 12 && i % 12 >= 8);

		state[place / 4] += (uint32_t) bytes[i] << place % 4 * 8;
		if (i % 12 == 11)
			stir(state);
	}
	for (int i = 0; i < 7; i++)
		state[(i + 2) % 3] = (state[(i + 2) % 3] ^ state[(i + 1) % 3]) -
							 rotate(state[(i + 1) % 3], rotations[i]);
	return (uint64_t) state[1] << 32 | state[2];
}

uint64_t
expect_bytes(hashpart_hash_kind hash, uint64_t row, const void *bytes,
			 uint32_t size)
{
	if (hash == HASHPART_MIX64)
		return reference_mix64(row + lookup3(bytes, size, 1));
	return row ^ (lookup3(bytes, size, 0x7A5B22367996DCFD) +
				  0x49a0f4dd15e5a8e3 + (row << 54) + (row >> 7));
}

uint64_t
expect_integer(hashpart_hash_kind hash, uint64_t row, int64_t key)
{
	uint32_t word = key ^ (key < 0 ? ~key : key) >> 32;

	return hash == HASHPART_MIX64 ? reference_mix64(row + key) :
									expect_bytes(hash, row, &word, 4);
}
