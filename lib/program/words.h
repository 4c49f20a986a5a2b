/*
 * words.h
 *		Arithmetic on words, as integers, floats and days.
 *
 * The words of NULLs are computed too, so nothing here may trap on any input.
 */
#ifndef HASHPART_PROGRAM_WORDS_H
#define HASHPART_PROGRAM_WORDS_H

#include <math.h>
#include <stdbool.h>

#include "lib/datum.h"

/* From 0000-03-01, where the calendar's cycle of 400 years begins, to 2000. */
#define HP_DAYS_TO_EPOCH 730425
#define HP_DAYS_IN_CYCLE 146097

#define HP_LONG_NUMERIC_NEGATIVE 0x4000

HP_INLINE int64_t
hp_unless(bool is_wrong, int64_t value, bool *fault)
{
	*fault = is_wrong;
	return value;
}

HP_INLINE int64_t
hp_fit(__int128 value, bool *fault)
{
	return hp_unless(value != (int64_t) value, (int64_t) value, fault);
}

HP_INLINE bool
hp_is_between(int64_t x, int64_t low, int64_t high)
{
	return (x >= low) & (x <= high);
}

HP_INLINE int64_t
hp_divide(int64_t x, int64_t y, bool *fault)
{
	*fault = y == 0 || (y == -1 && x == INT64_MIN);
	if (*fault)
		return 0;

	/* Many processors divide 32 bits three times as fast. */
	return (uint64_t) (x | y) >> 32 == 0 ? (uint32_t) x / (uint32_t) y : x / y;
}

HP_INLINE int64_t
hp_modulo(int64_t x, int64_t y, bool *fault)
{
	return y == -1 ? 0 : x - hp_divide(x, y, fault) * y;
}

/* For a divisor above 0. */
HP_INLINE int64_t
hp_floor_divide(int64_t x, int64_t y)
{
	bool ignored;

	return x >= 0 ? hp_divide(x, y, &ignored) : ~hp_divide(~x, y, &ignored);
}

/* The same, with halves away from zero, as a numeric is rounded. */
HP_INLINE int64_t
hp_round_divide(int64_t x, int64_t y)
{
	uint64_t size = x < 0 ? -(uint64_t) x : (uint64_t) x;
	uint64_t quotient = (size + (uint64_t) y / 2) / (uint64_t) y;

	return (int64_t) (x < 0 ? -quotient : quotient);
}

/* 10 to a power of at most HP_MAX_NUMERIC_SCALE */
HP_INLINE int64_t
hp_power_of_ten(int power)
{
	int64_t result = 1;

	while (power-- > 0)
		result *= 10;
	return result;
}

/* The display scale of a numeric's data. */
HP_INLINE int
hp_numeric_scale(HpBytes number)
{
	uint32_t header = hp_word_at(number, 0);

	if ((header & HP_NUMERIC_FORM) == HP_NUMERIC_SPECIAL)
		return 0;
	return header & HP_NUMERIC_SHORT ?
			   header >> HP_NUMERIC_SCALE_SHIFT & HP_NUMERIC_SCALE_MASK :
			   header & ~HP_NUMERIC_FORM & UINT16_MAX;
}

/* A numeric's data times 10^scale.  A fault unless that is a whole word. */
HP_INLINE int64_t
hp_read_numeric(HpBytes number, int scale, bool *fault)
{
	uint32_t header = hp_word_at(number, 0);
	int ngroups = hp_short_numeric_weight(header) + 1 + (scale + 3) / 4;
	__int128 value = 0;

	*fault = (header & HP_NUMERIC_FORM) != HP_NUMERIC_SHORT ||
			 hp_numeric_scale(number) > scale ||
			 (ngroups > HP_MAX_NUMERIC_DIGITS && number.size > 2);
	if (*fault || number.size <= 2)
		return 0;
	for (int i = 0; i < ngroups; i++)
		value = value * 10000 + (hp_word_at(number, 2 + 2 * i) & UINT16_MAX);
	if (scale % 4 != 0)
		value = value >> 63 == 0 ?
					(int64_t) value / hp_power_of_ten(4 - scale % 4) :
					value / hp_power_of_ten(4 - scale % 4);
	return hp_fit(header & HP_NUMERIC_NEGATIVE ? -value : value, fault);
}

/*
 * Where any numeric's data lies among the multiples of 10^-scale: twice the one
 * that it is, or an odd number between two of those.  Far beyond a word's range
 * all are alike, and NaN is above them.
 */
HP_INLINE __int128
hp_numeric_place(HpBytes number, int scale)
{
	const __int128 far = (__int128) 1 << 80;
	uint32_t header = hp_word_at(number, 0);
	bool is_short = header & HP_NUMERIC_SHORT;
	int weight =
		is_short ? hp_short_numeric_weight(header) : (int16_t) (header >> 16);
	int64_t unit = hp_power_of_ten(-scale & 3);
	uint32_t at = is_short ? 2 : 4;
	__int128 size = 0;

	if ((header & HP_NUMERIC_FORM) == HP_NUMERIC_SPECIAL)
		return header & HP_NUMERIC_NEGATIVE ? -far - 1 : far + 1;
	for (int left = weight + 1 + (scale + 3) / 4; left > 0 && size < far;
		 left--, at += 2)
		size = size * 10000 + (hp_word_at(number, at) & UINT16_MAX);
	size = 2 * (size / unit) + (size % unit != 0 || at < number.size);
	return header &
				   (is_short ? HP_NUMERIC_NEGATIVE : HP_LONG_NUMERIC_NEGATIVE) ?
			   -size :
			   size;
}

HP_INLINE int64_t
hp_saturate(__int128 value)
{
	return value < INT64_MIN ? INT64_MIN :
		   value > INT64_MAX ? INT64_MAX :
							   (int64_t) value;
}

HP_INLINE double
hp_float(int64_t word)
{
	double value;

	memcpy(&value, &word, sizeof(value));
	return value;
}

HP_INLINE int64_t
hp_float_word(double value)
{
	int64_t word;

	memcpy(&word, &value, sizeof(word));
	return word;
}

HP_INLINE double
hp_float4(int64_t word)
{
	uint32_t bits = (uint32_t) word;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* PostgreSQL takes an infinity that no operand had for an overflow. */
HP_INLINE int64_t
hp_float_result(double result, int64_t x, int64_t y, bool underflows,
				bool *fault)
{
	bool overflows =
		isinf(result) && !isinf(hp_float(x)) && !isinf(hp_float(y));

	return hp_unless(overflows || underflows, hp_float_word(result), fault);
}

HP_INLINE int64_t
hp_float_multiply(int64_t x, int64_t y, bool *fault)
{
	double result = hp_float(x) * hp_float(y);

	return hp_float_result(result, x, y,
						   result == 0 && hp_float(x) != 0 && hp_float(y) != 0,
						   fault);
}

HP_INLINE int64_t
hp_float_divide(int64_t x, int64_t y, bool *fault)
{
	double result = hp_float(x) / hp_float(y);

	return hp_float_result(
		result, x, y,
		(hp_float(y) == 0 && !isnan(hp_float(x))) ||
			(result == 0 && hp_float(x) != 0 && !isinf(hp_float(y))),
		fault);
}

HP_INLINE int64_t
hp_round_to_float4(int64_t x, bool *fault)
{
	double result = (float) hp_float(x);

	return hp_float_result(result, x, x, result == 0 && hp_float(x) != 0,
						   fault);
}

HP_INLINE int64_t
hp_float_to_integer(int64_t x, bool *fault)
{
	double whole = rint(hp_float(x));

	*fault = !(whole >= -0x1p63 && whole < 0x1p63);
	return *fault ? 0 : (int64_t) whole;
}

/* Between a float and an integer of the same order.  It is its own inverse. */
HP_INLINE int64_t
hp_flip_float(int64_t x)
{
	return x < 0 ? x ^ INT64_MAX : x;
}

/* All NaNs become one, which is above infinity. */
HP_INLINE int64_t
hp_float_order(double value)
{
	return isnan(value) ? 0x7ff8000000000000 :
						  hp_flip_float(hp_float_word(value));
}

/* From days after 2000-01-01 to year * 12 + month - 1, from the year 1 on. */
HP_INLINE int64_t
hp_month_of_day(int64_t day)
{
	uint32_t since = (uint32_t) day + HP_DAYS_TO_EPOCH;
	uint32_t in_cycle = since % HP_DAYS_IN_CYCLE;
	uint32_t year = (in_cycle - in_cycle / 1460 + in_cycle / 36524 -
					 in_cycle / (HP_DAYS_IN_CYCLE - 1)) /
					365;
	uint32_t in_year = in_cycle - (365 * year + year / 4 - year / 100);

	return (since / HP_DAYS_IN_CYCLE * 400 + year) * 12 +
		   (5 * in_year + 2) / 153 + 2;
}

HP_INLINE int64_t
hp_first_day_of_month(int64_t month)
{
	uint32_t year = ((uint32_t) month - 2) / 12;
	uint32_t in_year = (153 * (((uint32_t) month - 2) % 12) + 2) / 5;

	return (int64_t) year * 365 + year / 4 - year / 100 + year / 400 + in_year -
		   HP_DAYS_TO_EPOCH;
}

/* How many of some ascending words are at most x. */
HP_INLINE int64_t
hp_rank(int64_t x, const int64_t *words, int64_t count)
{
	int64_t low = 0;

	for (; count > 1; count -= count / 2)
		low += words[low + count / 2 - 1] <= x ? count / 2 : 0;
	return low + (count == 1 && words[low] <= x);
}

#endif /* HASHPART_PROGRAM_WORDS_H */
