/*
 * long_numbers.c
 *		Numerics with more decimals than a word holds, as quotients have.
 *
 * A limb may have either sign, and may pass the base.  So sums work limb by
 * limb, and carries are made only to compare or to round.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/numeric.h"

#include "compile/long_numbers.h"

/* PostgreSQL rounds no quotient that has fewer digits than this. */
#define MAX_EXACT_QUOTIENT (10 * HP_LIMB_BASE - 1)

typedef struct Long
{
	HpWord *limbs[HP_LIMBS];
	HpWord *display;
} Long;

bool
hp_is_long(const HpValue *value)
{
	return value->form == HP_FORM_LONG || value->form == HP_FORM_AVERAGE ||
		   (value->form == HP_FORM_DIGITS && value->scale >= HP_LIMB_DIGITS);
}

static HpValue *
value_of(Long number)
{
	HpValue *value = NULL;

	for (int i = HP_LIMBS - 1; i >= 0; i--)
	{
		HpValue *rest = value;

		value = hp_numeric_value(number.limbs[i], 0, NULL);
		value->rest = rest;
	}
	value->form = HP_FORM_LONG;
	value->display = number.display;
	return value;
}

/* x - y * z, where that is small although the product may wrap around. */
static HpWord *
left_over(HpCompiler *c, HpWord *x, HpWord *y, HpWord *z)
{
	return hp_binary(c, HP_OP_SUBTRACT, x, hp_binary(c, HP_OP_MULTIPLY, y, z));
}

/* Move all but the last digits of a limb of 128 bits to the one before it. */
static void
carry(HpCompiler *c, HpWord **limb, HpWord *high)
{
	HpWord *excess = hp_binary(c, HP_OP_CARRY, *limb, high);

	limb[0] = left_over(c, limb[0], excess, hp_constant(c, HP_LIMB_BASE));
	limb[-1] = hp_add(c, limb[-1], excess);
}

/* Divide by 10^digits.  It is a fault if that drops any. */
static Long
shift_right(HpCompiler *c, Long number, int digits)
{
	int step = Min(digits, HP_LIMB_DIGITS);
	int64 unit = hp_power_of_ten(step);
	HpWord *moved = hp_constant(c, 0);

	if (digits == 0)
		return number;
	for (int i = 0; i < HP_LIMBS; i++)
	{
		HpWord *limb = number.limbs[i];

		number.limbs[i] = hp_add(c, hp_floor(c, limb, unit), moved);
		moved = hp_times(c, hp_rest(c, limb, unit), HP_LIMB_BASE / unit);
	}
	number.limbs[HP_LIMBS - 1] =
		hp_add(c, number.limbs[HP_LIMBS - 1], hp_check(c, moved, 0, 0));
	return shift_right(c, number, digits - step);
}

static Long
long_of_limbs(HpCompiler *c, const HpValue *value)
{
	Long number = {.display = value->display};

	for (int i = 0; i < HP_LIMBS; i++, value = value->rest)
	{
		number.limbs[i] = value->word;
		if (value->high != NULL && i > 0)
			carry(c, &number.limbs[i], value->high);
		else if (value->high != NULL)
			number.limbs[i] =
				hp_binary(c, HP_OP_NARROW, value->word, value->high);
	}
	return number;
}

static Long
long_of_digits(HpCompiler *c, const HpValue *value)
{
	Long number = {.display = hp_unary(c, HP_OP_SCALE_OF, value->word)};

	for (int i = 0; i < HP_LIMBS; i++)
		number.limbs[i] = hp_word(c, HP_OP_LIMB_OF, value->word, NULL, i, 0);
	return number;
}

static Long
long_of(HpCompiler *c, HpValue *value)
{
	HpWord *zero = hp_constant(c, 0);

	if (value->form == HP_FORM_AVERAGE && value->rest == NULL)
	{
		HpValue *sum = hp_copy_value(value);

		sum->form = HP_FORM_NUMERIC;
		sum->count = NULL;
		value = hp_quotient(c, sum, hp_numeric_value(value->count, 0, zero));
	}
	if (value->form == HP_FORM_LONG)
		return long_of_limbs(c, value);
	if (value->form == HP_FORM_DIGITS && value->scale <= HP_MAX_LONG_SCALE)
		return long_of_digits(c, value);

	StaticAssertStmt(HP_LIMBS == 3, "each limb needs a word here");
	value = hp_plain(c, value);
	return shift_right(c, (Long){{value->word, zero, zero}, value->display},
					   value->scale);
}

HpValue *
hp_lengthen(HpCompiler *c, HpValue *value)
{
	return value_of(long_of(c, value));
}

HpValue *
hp_long_sum(HpCompiler *c, HpValue *x, HpValue *y, bool subtracts)
{
	Long sum = long_of(c, x);
	Long other = long_of(c, y);

	for (int i = 0; i < HP_LIMBS; i++)
		sum.limbs[i] =
			hp_binary(c, subtracts ? HP_OP_CHECKED_SUBTRACT : HP_OP_CHECKED_ADD,
					  sum.limbs[i], other.limbs[i]);
	sum.display = hp_binary(c, HP_OP_GREATER, sum.display, other.display);
	return value_of(sum);
}

static Long
multiply(HpCompiler *c, Long number, HpWord *factor)
{
	number.limbs[0] = hp_multiply(c, number.limbs[0], factor);
	for (int i = 1; i < HP_LIMBS; i++)
	{
		HpWord *limb = number.limbs[i];

		number.limbs[i] = hp_binary(c, HP_OP_MULTIPLY, limb, factor);
		carry(c, &number.limbs[i],
			  hp_binary(c, HP_OP_MULTIPLY_HIGH, limb, factor));
	}
	return number;
}

HpValue *
hp_long_product(HpCompiler *c, HpValue *x, HpValue *y)
{
	Long product;

	if (!hp_is_long(x) && (hp_is_long(y) || y->scale > x->scale))
		return hp_long_product(c, y, x);
	y = hp_plain(c, y);
	product = shift_right(c, multiply(c, long_of(c, x), y->word), y->scale);
	product.display = hp_product_scale(c, product.display, y->display);
	return value_of(product);
}

/* As select_div_scale() chooses it. */
static HpWord *
scale_of_quotient(HpCompiler *c, const HpValue *x, const HpValue *y)
{
	HpWord *lead = hp_subtract(
		c, hp_word(c, HP_OP_LEADING_GROUP, x->word, NULL, x->scale, 0),
		hp_word(c, HP_OP_LEADING_GROUP, y->word, NULL, y->scale, 0));
	HpWord *weight = hp_floor(c, hp_plus(c, lead, -1), HP_GROUP_BASE);

	return hp_binary(c, HP_OP_GREATER,
					 hp_plus(c, hp_times(c, weight, -HP_GROUP_DIGITS),
							 NUMERIC_MIN_SIG_DIGITS),
					 hp_binary(c, HP_OP_GREATER, x->display, y->display));
}

/* By a constant such as 100 or 0.25, it is one word.  Otherwise NULL. */
static HpValue *
exact_quotient(HpCompiler *c, const HpValue *x, const HpValue *y)
{
	int64 divisor = hp_is_constant(y->word) ? y->word->term.a : 0;

	for (int digits = Max(y->scale - x->scale, 0); divisor != 0; digits++)
	{
		int scale = x->scale - y->scale + digits;
		HpWord *word;

		if (Max(digits, scale) > HP_MAX_NUMERIC_SCALE)
			break;
		if (hp_power_of_ten(digits) % divisor != 0)
			continue;
		word = hp_times(c, x->word, hp_power_of_ten(digits) / divisor);
		return hp_numeric_value(
			hp_check(c, word, -MAX_EXACT_QUOTIENT, MAX_EXACT_QUOTIENT), scale,
			scale_of_quotient(c, x, y));
	}
	return NULL;
}

/* A limb that is wholly past the scale, and not next to it, becomes 0. */
static HpWord *
round_limb(HpCompiler *c, HpWord *word, int limb, HpWord *scale)
{
	int64 units[HP_MAX_LONG_SCALE];

	for (int i = 0; i < lengthof(units); i++)
		units[i] =
			hp_power_of_ten(Min(limb * HP_LIMB_DIGITS - i, HP_LIMB_DIGITS + 1));
	return hp_binary(c, HP_OP_ROUND_TO, word,
					 hp_with_words(c, HP_OP_LOOK_UP,
								   hp_check(c, scale, 0, lengthof(units) - 1),
								   units, lengthof(units)));
}

HpValue *
hp_quotient(HpCompiler *c, HpValue *x, HpValue *y)
{
	HpValue *exact;
	HpWord *remainder;
	HpWord *divisor;
	Long quotient;

	x = hp_plain(c, x);
	y = hp_plain(c, y);
	if ((exact = exact_quotient(c, x, y)) != NULL)
		return exact;

	remainder = hp_rescale(c, x, Max(x->scale, y->scale));
	divisor = hp_rescale(c, y, Max(x->scale, y->scale));
	quotient.display = scale_of_quotient(c, x, y);
	for (int i = 0; i < HP_LIMBS; i++)
	{
		HpWord *limb = hp_binary(c, i == 0 ? HP_OP_DIVIDE : HP_OP_NEXT_LIMB,
								 remainder, divisor);

		remainder =
			left_over(c,
					  hp_binary(c, HP_OP_MULTIPLY, remainder,
								hp_constant(c, i == 0 ? 1 : HP_LIMB_BASE)),
					  limb, divisor);
		quotient.limbs[i] =
			i == 0 ? limb : round_limb(c, limb, i, quotient.display);
	}
	return value_of(quotient);
}

static HpWord *
place_of(HpCompiler *c, Long number)
{
	HpWord *floor = hp_constant(c, 0);
	HpWord *rests = hp_constant(c, 0);

	for (int i = HP_LIMBS - 1; i > 0; i--)
	{
		HpWord *limb = hp_add(c, number.limbs[i], floor);

		floor = hp_floor(c, limb, HP_LIMB_BASE);
		rests = hp_add(c, hp_rest(c, limb, HP_LIMB_BASE), rests);
	}
	return hp_add(c, hp_times(c, hp_add(c, number.limbs[0], floor), 2),
				  hp_between(c, rests, 1, PG_INT64_MAX));
}

HpWord *
hp_long_place(HpCompiler *c, HpValue *value)
{
	return place_of(c, long_of(c, value));
}

/* The place of twice a number says in which quarter of a unit that lies. */
HpWord *
hp_round_long(HpCompiler *c, HpValue *value, int scale)
{
	Long twice = multiply(c, long_of(c, value),
						  hp_constant(c, 2 * hp_power_of_ten(scale)));

	return hp_word(c, HP_OP_ROUND_DIVIDE, place_of(c, twice), NULL, 4, 0);
}

HpValue *
hp_choose_long(HpCompiler *c, HpWord *condition, HpValue *x, HpValue *y)
{
	Long chosen = long_of(c, x);
	Long other = long_of(c, y);

	for (int i = 0; i < HP_LIMBS; i++)
		chosen.limbs[i] =
			hp_case(c, condition, chosen.limbs[i], other.limbs[i]);
	chosen.display = hp_case(c, condition, chosen.display, other.display);
	return value_of(chosen);
}
