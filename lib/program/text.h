/*
 * text.h
 *		Texts in words, and what can be done with them without a collation.
 *
 * A text's word is its address and its size, and the bytes stay where they
 * are.  Even under a NULL it is a sound one, such as 0 for no bytes.
 */
#ifndef HASHPART_PROGRAM_TEXT_H
#define HASHPART_PROGRAM_TEXT_H

#include <stdbool.h>

#include "lib/datum.h"

#define HP_MAX_TEXT_BYTES UINT16_MAX

#define HP_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Wildcards of a LIKE pattern, and the literal bytes that follow them. */
typedef struct HpLikePiece
{
	uint8_t characters; /* how many _ */
	uint8_t floats;		/* is there a % */
	uint8_t size;
	uint8_t literal[29];
} HpLikePiece;

HP_INLINE int64_t
hp_text_word(HpBytes text)
{
	return (int64_t) ((uint64_t) (uintptr_t) text.data << 16 | text.size);
}

HP_INLINE HpBytes
hp_text(int64_t word)
{
	return hp_bytes((const void *) (uintptr_t) ((uint64_t) word >> 16),
					word & HP_MAX_TEXT_BYTES);
}

/* A GPU would read them one by one.  Every text lies in whole words. */
HP_INLINE uint64_t
hp_eight_bytes(const uint8_t *bytes)
{
#ifdef __CUDA_ARCH__
	uint32_t skew = (uintptr_t) bytes % 8;
	const uint64_t *words = (const uint64_t *) (bytes - skew);

	return words[0] >> 8 * skew | words[skew > 0] << 1 << (63 - 8 * skew);
#else
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
#endif
}

/*
 * Up to 8 bytes.  Among texts of one size, different ones give different words.
 */
HP_INLINE uint64_t
hp_few_bytes(const uint8_t *bytes, uint32_t size)
{
	uint32_t low;
	uint32_t high;

	if (size < 4)
		return size == 0 ?
				   0 :
				   bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16;
	memcpy(&low, bytes, 4);
	memcpy(&high, bytes + size - 4, 4);
	return (uint64_t) high << 32 | low;
}

HP_INLINE bool
hp_same_bytes(const uint8_t *a, const uint8_t *b, uint32_t size)
{
	if (size <= 8)
		return hp_few_bytes(a, size) == hp_few_bytes(b, size);
	for (uint32_t at = 0; at + 8 < size; at += 8)
		if (hp_eight_bytes(a + at) != hp_eight_bytes(b + at))
			return false;
	return hp_eight_bytes(a + size - 8) == hp_eight_bytes(b + size - 8);
}

HP_INLINE bool
hp_text_equal(HpBytes a, HpBytes b)
{
	return a.size == b.size && hp_same_bytes(a.data, b.data, a.size);
}

HP_INLINE bool
hp_text_less(HpBytes a, HpBytes b)
{
	for (uint32_t at = 0; at < a.size && at < b.size; at++)
		if (a.data[at] != b.data[at])
			return a.data[at] < b.data[at];
	return a.size < b.size;
}

/* Its high bits are the better ones.  It is never stored, so it may change. */
HP_INLINE uint64_t
hp_stir(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
}

HP_INLINE uint64_t
hp_text_hash(HpBytes text)
{
	uint64_t hash = (uint64_t) text.size << 56;

	if (text.size <= 8)
		return hp_stir(hash, hp_few_bytes(text.data, text.size));
	for (uint32_t at = 0; at + 8 < text.size; at += 8)
		hash = hp_stir(hash, hp_eight_bytes(text.data + at));
	return hp_stir(hash, hp_eight_bytes(text.data + text.size - 8));
}

HP_INLINE HpBytes
hp_text_trim(HpBytes text)
{
	while (text.size > 0 && text.data[text.size - 1] == ' ')
		text.size--;
	return text;
}

/*
 * Where so many characters from "at" on end; past the size if there are fewer.
 */
HP_INLINE uint32_t
hp_skip_characters(HpBytes text, uint32_t at, uint32_t count, bool is_utf8)
{
	if (!is_utf8)
		return at + count;
	for (; count > 0 && at <= text.size; count--)
		for (at++; at < text.size && (text.data[at] & 0xC0) == 0x80;)
			at++;
	return at;
}

HP_INLINE int64_t
hp_text_length(HpBytes text, bool is_utf8)
{
	uint32_t count = text.size;

	for (uint32_t at = 0; is_utf8 && at < text.size; at++)
		count -= (text.data[at] & 0xC0) == 0x80;
	return count;
}

HP_INLINE HpBytes
hp_substring(HpBytes text, uint16_t skipped, uint16_t taken, bool is_utf8)
{
	uint32_t start = hp_skip_characters(text, 0, skipped, is_utf8);
	uint32_t end;

	if (start >= text.size)
		return hp_bytes(NULL, 0);
	end = hp_skip_characters(text, start, taken, is_utf8);
	return hp_bytes(text.data + start,
					(end < text.size ? end : text.size) - start);
}

/*
 * The first place from "at" on where a piece's literal is, or past the size.
 * Eight places at a time are tried for its first and last byte.
 */
HP_INLINE uint32_t
hp_find_literal(HpBytes text, uint32_t at, const HpLikePiece *piece)
{
	uint32_t last = piece->size - 1;

	while (text.size >= last + 8 && at + last < text.size)
	{
		uint32_t start = at + last + 8 <= text.size ? at : text.size - last - 8;
		uint64_t differences = (hp_eight_bytes(text.data + start) ^
								HP_EACH_BYTE(piece->literal[0])) |
							   (hp_eight_bytes(text.data + start + last) ^
								HP_EACH_BYTE(piece->literal[last]));

		if ((differences - HP_EACH_BYTE(1)) & ~differences & HP_EACH_BYTE(0x80))
			for (; at < start + 8; at++)
				if ((uint8_t) (differences >> 8 * (at - start)) == 0 &&
					hp_same_bytes(text.data + at, piece->literal, piece->size))
					return at;
		at = start + 8;
	}
	for (; at + last < text.size; at++)
		if (hp_same_bytes(text.data + at, piece->literal, piece->size))
			return at;
	return text.size + 1;
}

/*
 * Only the latest % is ever tried at a further place, since whatever an earlier
 * one could take in addition, that one can take too.
 */
HP_INLINE bool
hp_like(HpBytes text, const HpLikePiece *pieces, int64_t count, bool is_utf8)
{
	int64_t floating = -1;
	uint32_t found_at = 0;
	uint32_t at = 0;

	for (int64_t i = 0;; i++)
	{
		bool goes_on = i < count;

		if (!goes_on && at == text.size)
			return true;
		if (goes_on)
		{
			at = hp_skip_characters(text, at, pieces[i].characters, is_utf8);
			if (pieces[i].floats && pieces[i].size == 0)
				return at <= text.size;
			goes_on = !pieces[i].floats && at + pieces[i].size <= text.size &&
					  hp_same_bytes(text.data + at, pieces[i].literal,
									pieces[i].size);
		}
		if (!goes_on)
		{
			if (i < count && pieces[i].floats)
				floating = i;
			else if (floating < 0)
				return false;
			else
				at = found_at + 1;
			i = floating;
			at = found_at = hp_find_literal(text, at, &pieces[i]);
			if (at > text.size)
				return false;
		}
		at += pieces[i].size;
	}
}

#endif /* HASHPART_PROGRAM_TEXT_H */
