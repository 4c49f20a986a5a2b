/*
 * limbs.h
 *		Arithmetic for numerics that have too many decimals for one word.
 *
 * Such a numeric is a few words, each worth HP_LIMB_BASE of the next.  The
 * first is its whole part.  As in words.h, nothing here may trap on any input.
 */
#ifndef HASHPART_PROGRAM_LIMBS_H
#define HASHPART_PROGRAM_LIMBS_H

#include "lib/program/words.h"

#define HP_LIMBS 3
#define HP_LIMB_DIGITS 16
#define HP_LIMB_BASE INT64_C(10000000000000000)
#define HP_MAX_LONG_SCALE ((HP_LIMBS - 1) * HP_LIMB_DIGITS)

/* PostgreSQL keeps a numeric's digits in groups, and a weight counts those. */
#define HP_GROUP_DIGITS 4
#define HP_GROUP_BASE 10000

HP_INLINE __int128
hp_wide(int64_t low, int64_t high)
{
	return (__int128) ((unsigned __int128) high << 64 | (uint64_t) low);
}

/* The limb that comes next in a long division. */
HP_INLINE int64_t
hp_next_limb(int64_t remainder, int64_t divisor, bool *fault)
{
	if (divisor == 0)
		return hp_unless(true, 0, fault);
	return hp_fit((__int128) remainder * HP_LIMB_BASE / divisor, fault);
}

/* The nearest multiple of a unit, with halves away from zero. */
HP_INLINE int64_t
hp_round_to(int64_t x, int64_t unit, bool *fault)
{
	if (unit <= 1)
		return x;
	return hp_fit((__int128) hp_round_divide(x, unit) * unit, fault);
}

/* For x / 10^scale: its weight times HP_GROUP_BASE, plus its first group. */
HP_INLINE int64_t
hp_leading_group(int64_t x, int scale)
{
	uint64_t rest = x < 0 ? -(uint64_t) x : (uint64_t) x;
	uint64_t padding = hp_power_of_ten(-scale & 3);
	uint64_t lowest_base = HP_GROUP_BASE / padding;
	int64_t weight = -((scale + 3) / HP_GROUP_DIGITS);

	if (rest < lowest_base)
		return x == 0 ? 0 : weight * HP_GROUP_BASE + (int64_t) (rest * padding);
	for (rest /= lowest_base, weight++; rest >= HP_GROUP_BASE; weight++)
		rest /= HP_GROUP_BASE;
	return weight * HP_GROUP_BASE + (int64_t) rest;
}

/* One limb of a numeric's data, with the sign of the whole. */
HP_INLINE int64_t
hp_read_limb(HpBytes number, int limb, bool *fault)
{
	const int groups = HP_LIMB_DIGITS / HP_GROUP_DIGITS;
	uint32_t header = hp_word_at(number, 0);
	int end = hp_short_numeric_weight(header) + 1 + limb * groups;
	int start = end > groups ? end - groups : 0;
	int64_t value = 0;

	*fault = (header & HP_NUMERIC_FORM) != HP_NUMERIC_SHORT ||
			 (limb == 0 && start > 0);
	for (int i = start; i < end; i++)
		value = value * HP_GROUP_BASE +
				(hp_word_at(number, 2 + 2 * i) & UINT16_MAX);
	return header & HP_NUMERIC_NEGATIVE ? -value : value;
}

#endif /* HASHPART_PROGRAM_LIMBS_H */
