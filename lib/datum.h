/*
 * datum.h
 *		PostgreSQL's stored values and their hashes, for both compilers.
 *
 * These are on-disk formats, and the hashes route rows to partitions, so
 * PostgreSQL cannot change either.  Values may be unaligned.  Only the
 * little-endian forms are known here.
 */
#ifndef HASHPART_DATUM_H
#define HASHPART_DATUM_H

#include <string.h>

#include "lib/hash.h"

typedef struct HpBytes
{
	const uint8_t *data;
	uint32_t size;
} HpBytes;

HP_INLINE HpBytes
hp_bytes(const void *data, uint32_t size)
{
	HpBytes bytes = {(const uint8_t *) data, size};

	return bytes;
}

/* What follows the header of a varlena that is not compressed or external. */
HP_INLINE HpBytes
hp_varlena_data(HpBytes value)
{
	uint32_t header = value.size > 0 && (value.data[0] & 1) ? 1 : 4;

	if (header > value.size)
		header = value.size;
	return hp_bytes(value.data + header, value.size - header);
}

/* Up to four bytes from "at" on, as far as there are any. */
HP_INLINE uint32_t
hp_word_at(HpBytes bytes, uint32_t at)
{
	uint32_t word = 0;

	if (at + 4 <= bytes.size)
		memcpy(&word, bytes.data + at, 4);
	else
		for (uint32_t i = at; i < bytes.size; i++)
			word |= (uint32_t) bytes.data[i] << 8 * (i - at);
	return word;
}

HP_INLINE void
hp_lookup3_stir(uint32_t *target, uint32_t *source, uint32_t other,
				int rotation)
{
	*target = (*target - *source) ^
			  (*source << rotation | *source >> (32 - rotation));
	*source += other;
}

HP_INLINE void
hp_lookup3_mix(uint32_t *a, uint32_t *b, uint32_t *c)
{
	hp_lookup3_stir(a, c, *b, 4);
	hp_lookup3_stir(b, a, *c, 6);
	hp_lookup3_stir(c, b, *a, 8);
	hp_lookup3_stir(a, c, *b, 16);
	hp_lookup3_stir(b, a, *c, 19);
	hp_lookup3_stir(c, b, *a, 4);
}

/* hash_bytes_extended(), for a seed that is not 0 */
HP_INLINE uint64_t
hp_bytes_hash(HpBytes bytes, uint64_t seed)
{
	uint32_t c = 0x9e3779b9 + 3923095 + bytes.size;
	uint32_t a = c + (uint32_t) (seed >> 32);
	uint32_t b = c + (uint32_t) seed;
	uint32_t at = 0;

	hp_lookup3_mix(&a, &b, &c);
	for (; at + 12 <= bytes.size; at += 12)
	{
		a += hp_word_at(bytes, at);
		b += hp_word_at(bytes, at + 4);
		c += hp_word_at(bytes, at + 8);
		hp_lookup3_mix(&a, &b, &c);
	}
	return hp_lookup3_final(a + hp_word_at(bytes, at),
							b + hp_word_at(bytes, at + 4),
							c + (hp_word_at(bytes, at + 8) << 8));
}

/* hashint8extended(), and those of the types that it is compatible with */
HP_INLINE uint64_t
hp_integer_hash(int64_t value, uint64_t seed)
{
	uint32_t word = hp_postgres_fold(value);

	return seed == HP_POSTGRES_SEED ? hp_postgres_word_hash(word) :
									  hp_bytes_hash(hp_bytes(&word, 4), seed);
}

/* hashfloat8extended(): both zeroes hash alike, and so do all NaNs. */
HP_INLINE uint64_t
hp_float_hash(double value, uint64_t seed)
{
	uint64_t bits = 0x7ff8000000000000;

	if (value == 0)
		return seed;
	if (value == value) /* NOLINT(misc-redundant-expression) */
		memcpy(&bits, &value, sizeof(bits));
	return hp_bytes_hash(hp_bytes(&bits, sizeof(bits)), seed);
}

/* hashbpcharextended(), under a deterministic collation */
HP_INLINE uint64_t
hp_padded_hash(HpBytes text, uint64_t seed)
{
	while (text.size > 0 && text.data[text.size - 1] == ' ')
		text.size--;
	return hp_bytes_hash(text, seed);
}

/*
 * A numeric's data is a 16-bit header and then digits in base 10,000, with no
 * zero at either end.  The first digit's power is the weight.  A short header
 * holds the sign, the display scale and the weight; after a long one, the
 * weight has 16 bits of its own.
 */
#define HP_NUMERIC_FORM 0xC000
#define HP_NUMERIC_SHORT 0x8000
#define HP_NUMERIC_SPECIAL 0xC000
#define HP_NUMERIC_NEGATIVE 0x2000
#define HP_NUMERIC_SCALE_SHIFT 7
#define HP_NUMERIC_SCALE_MASK 0x3F
#define HP_NUMERIC_WEIGHT_MASK 0x7F

#define HP_MAX_NUMERIC_SCALE 18
#define HP_MAX_NUMERIC_DIGITS 6
#define HP_MAX_NUMERIC_BYTES (3 + 2 * HP_MAX_NUMERIC_DIGITS)

HP_INLINE int
hp_short_numeric_weight(uint32_t header)
{
	return (int) (header & 0x3F) - (int) (header & 0x40);
}

/* hash_numeric_extended() */
HP_INLINE uint64_t
hp_numeric_hash(HpBytes number, uint64_t seed)
{
	uint32_t header = hp_word_at(number, 0);
	uint32_t start = header & HP_NUMERIC_SHORT ? 2 : 4;
	int64_t weight =
		start == 2 ? hp_short_numeric_weight(header) : (int16_t) (header >> 16);

	if ((header & HP_NUMERIC_FORM) == HP_NUMERIC_SPECIAL)
		return seed;
	if (number.size <= start)
		return seed - 1;
	return hp_bytes_hash(hp_bytes(number.data + start, number.size - start),
						 seed) ^
		   weight;
}

/* Write value / 10^scale as a varlena, with that display scale. */
HP_INLINE HpBytes
hp_write_numeric(int64_t value, int scale, uint8_t *varlena)
{
	uint64_t rest = value < 0 ? -(uint64_t) value : (uint64_t) value;
	uint32_t header = HP_NUMERIC_SHORT | (value < 0 ? HP_NUMERIC_NEGATIVE : 0) |
					  scale << HP_NUMERIC_SCALE_SHIFT;
	uint32_t size = 3;
	uint32_t digits[HP_MAX_NUMERIC_DIGITS]; /* the lowest first */
	int count = 0;
	int lowest = 0;

	if (scale % 4 != 0 && rest != 0)
	{
		uint32_t unit = scale % 4 == 1 ? 10 : scale % 4 == 2 ? 100 : 1000;

		digits[count++] = (uint32_t) (rest % unit) * (10000 / unit);
		rest /= unit;
	}
	for (; rest != 0; rest /= 10000)
		digits[count++] = (uint32_t) (rest % 10000);
	while (lowest < count && digits[lowest] == 0)
		lowest++;

	if (count > 0)
		header |= (count - 1 - (scale + 3) / 4) & HP_NUMERIC_WEIGHT_MASK;
	for (int i = count - 1; i >= lowest; i--)
	{
		varlena[size++] = (uint8_t) digits[i];
		varlena[size++] = (uint8_t) (digits[i] >> 8);
	}
	varlena[0] = (uint8_t) (size << 1 | 1);
	varlena[1] = (uint8_t) header;
	varlena[2] = (uint8_t) (header >> 8);
	return hp_bytes(varlena, size);
}

#endif /* HASHPART_DATUM_H */
