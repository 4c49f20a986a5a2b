/*
 * numbers.c
 *		Arithmetic and casts on integers, numerics and floats.
 *
 * A numeric's display scale is a word of its own, which follows PostgreSQL's
 * rules and is nearly always a constant.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"

#include "compat.h"
#include "compile/functions.h"
#include "compile/long_numbers.h"

/* Integers up to this are doubles too. */
#define MAX_EXACT_DOUBLE (INT64CONST(1) << 53)

static HpValue *
integer_value(HpCompiler *c, Oid type, HpWord *word)
{
	if (type == INT4OID)
		word = hp_check(c, word, PG_INT32_MIN, PG_INT32_MAX);
	else if (type == INT2OID)
		word = hp_check(c, word, PG_INT16_MIN, PG_INT16_MAX);
	return hp_value(type, word);
}

/* One operation on floats gives the same in doubles, once that is rounded. */
static HpValue *
float_value(HpCompiler *c, Oid type, HpWord *word)
{
	return hp_value(type, type == FLOAT4OID ?
							  hp_unary(c, HP_OP_ROUND_TO_FLOAT4, word) :
							  word);
}

static bool
is_number(const HpValue *value)
{
	return hp_is_integer_type(value->type) || value->type == NUMERICOID ||
		   value->form == HP_FORM_FLOAT;
}

static HpOperator
operator_of(int symbol, bool is_float)
{
	switch (symbol)
	{
		case '+':
			return is_float ? HP_OP_FLOAT_ADD : HP_OP_CHECKED_ADD;
		case '-':
			return is_float ? HP_OP_FLOAT_SUBTRACT : HP_OP_CHECKED_SUBTRACT;
		case '*':
			return is_float ? HP_OP_FLOAT_MULTIPLY : HP_OP_CHECKED_MULTIPLY;
		case '/':
			return is_float ? HP_OP_FLOAT_DIVIDE : HP_OP_DIVIDE;
		default:
			Assert(symbol == '%' && !is_float);
			return HP_OP_MODULO;
	}
}

/* An average that a subquery returns fills a word, and 0.9 times it does not.
 */
static bool
is_long_product(const HpValue *x, const HpValue *y)
{
	int64 product;

	return hp_is_long(x) || hp_is_long(y) ||
		   x->scale + y->scale > HP_MAX_NUMERIC_SCALE ||
		   (hp_is_constant(x->word) && hp_is_constant(y->word) &&
			pg_mul_s64_overflow(x->word->term.a, y->word->term.a, &product));
}

static HpValue *
numeric_arithmetic(HpCompiler *c, int symbol, HpValue *x, HpValue *y)
{
	int scale;

	if (symbol == '/')
		return hp_quotient(c, x, y);
	if (symbol == '*' && is_long_product(x, y))
		return hp_long_product(c, x, y);
	if (symbol != '%' && (hp_is_long(x) || hp_is_long(y)))
		return hp_long_sum(c, x, y, symbol == '-');

	x = hp_plain(c, x);
	y = hp_plain(c, y);
	scale = symbol == '*' ? x->scale + y->scale : Max(x->scale, y->scale);
	if (symbol == '*')
		return hp_numeric_value(hp_multiply(c, x->word, y->word), scale,
								hp_product_scale(c, x->display, y->display));
	return hp_numeric_value(
		hp_binary(c, operator_of(symbol, false), hp_rescale(c, x, scale),
				  hp_rescale(c, y, scale)),
		scale, hp_binary(c, HP_OP_GREATER, x->display, y->display));
}

static HpValue *
negate(HpCompiler *c, HpValue *x)
{
	HpWord *zero = hp_constant(c, 0);

	if (x->type == NUMERICOID)
		return numeric_arithmetic(c, '-', hp_numeric_value(zero, 0, zero), x);
	if (x->form == HP_FORM_FLOAT)
		return hp_value(x->type, hp_binary(c, HP_OP_XOR, x->word,
										   hp_constant(c, PG_INT64_MIN)));
	return integer_value(c, x->type, hp_subtract(c, zero, x->word));
}

HpValue *
hp_translate_arithmetic(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *x = call->arguments[0];
	HpValue *y = call->arguments[call->count - 1];
	HpWord *word;

	if (!is_number(x) || !is_number(y))
		return NULL;
	if (call->count == 1)
		return call->variant == '+' ? x : negate(c, x);
	if (x->type == NUMERICOID)
		return numeric_arithmetic(c, call->variant, x, y);

	word = hp_binary(c, operator_of(call->variant, x->form == HP_FORM_FLOAT),
					 x->word, y->word);
	return x->form == HP_FORM_FLOAT ? float_value(c, call->result_type, word) :
									  integer_value(c, call->result_type, word);
}

HpValue *
hp_translate_abs(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *x = call->arguments[0];
	HpWord *sign;

	if (call->count != 1 || !is_number(x))
		return NULL;

	/* A float's word has the float's sign. */
	sign = hp_is_long(x) ? hp_long_place(c, x) : hp_plain(c, x)->word;
	return hp_choose_value(c, hp_between(c, sign, PG_INT64_MIN, -1),
						   negate(c, x), x);
}

static HpWord *
round_word(HpCompiler *c, HpValue *x, int scale)
{
	if (hp_is_long(x))
		return hp_round_long(c, x, scale);
	x = hp_plain(c, x);
	if (scale >= x->scale)
		return hp_rescale(c, x, scale);
	return hp_word(c, HP_OP_ROUND_DIVIDE, x->word, NULL,
				   hp_power_of_ten(x->scale - scale), 0);
}

/* NULL unless the scale is one that a word can have. */
static HpValue *
round_numeric(HpCompiler *c, HpValue *x, int64 scale)
{
	if (x->type != NUMERICOID || scale < 0 || scale > HP_MAX_NUMERIC_SCALE)
		return NULL;
	return hp_numeric_value(round_word(c, x, (int) scale), (int) scale,
							hp_constant(c, scale));
}

/* It has the sign of the float that it is from, even if it is zero. */
static HpValue *
whole_float(HpCompiler *c, HpWord *whole, const HpValue *from)
{
	HpWord *is_minus_zero =
		hp_binary(c, HP_OP_AND, hp_between(c, whole, 0, 0),
				  hp_between(c, from->word, PG_INT64_MIN, -1));

	return hp_value(FLOAT8OID,
					hp_case(c, is_minus_zero, hp_constant(c, PG_INT64_MIN),
							hp_unary(c, HP_OP_FLOAT_OF_INTEGER, whole)));
}

static HpWord *
floor_word(HpCompiler *c, HpValue *x)
{
	HpWord *nearest;

	if (hp_is_long(x))
		return hp_floor(c, hp_long_place(c, x), 2);
	x = hp_plain(c, x);
	if (x->form != HP_FORM_FLOAT)
		return hp_floor(c, x->word, hp_power_of_ten(x->scale));

	nearest = hp_unary(c, HP_OP_ROUND_TO_INTEGER, x->word);
	return hp_subtract(
		c, nearest,
		hp_binary(c, HP_OP_LESS, hp_unary(c, HP_OP_FLOAT_KEY, x->word),
				  hp_unary(c, HP_OP_FLOAT_KEY,
						   hp_unary(c, HP_OP_FLOAT_OF_INTEGER, nearest))));
}

HpValue *
hp_translate_whole_part(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *x = call->arguments[0];
	HpWord *zero = hp_constant(c, 0);
	HpWord *scale = call->count > 1 ? call->arguments[1]->word : zero;
	HpWord *down;
	HpWord *up;
	HpWord *whole;

	if (!is_number(x) || !hp_is_constant(scale) || scale->term.a < 0 ||
		scale->term.a > HP_MAX_NUMERIC_SCALE)
		return NULL;
	if (scale->term.a > 0)
		x = numeric_arithmetic(
			c, '*', x,
			hp_numeric_value(
				hp_constant(c, hp_power_of_ten((int) scale->term.a)), 0, zero));
	down = floor_word(c, x);
	up = hp_subtract(c, zero, floor_word(c, negate(c, x)));
	whole = call->variant < 0 ?
				down :
			call->variant > 0 ?
				up :
				hp_case(c, hp_between(c, down, PG_INT64_MIN, -1), up, down);
	return x->type == NUMERICOID ?
			   hp_numeric_value(whole, (int) scale->term.a, scale) :
			   whole_float(c, whole, x);
}

HpValue *
hp_translate_round(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *x = call->arguments[0];
	const HpWord *scale =
		call->count > 1 ? call->arguments[1]->word : hp_constant(c, 0);

	if (x->form == HP_FORM_FLOAT)
		return whole_float(c, hp_unary(c, HP_OP_ROUND_TO_INTEGER, x->word), x);
	return hp_is_constant(scale) ? round_numeric(c, x, scale->term.a) : NULL;
}

static HpValue *
apply_typmod(HpCompiler *c, HpValue *x, const HpWord *typmod)
{
	int64 bits = typmod->term.a - VARHDRSZ;
	int64 precision = bits >> 16;
	HpValue *result = hp_is_constant(typmod) && bits >= 0 ?
						  round_numeric(c, x, bits & PG_UINT16_MAX) :
						  NULL;

	if (result != NULL && precision <= HP_MAX_NUMERIC_SCALE)
		result->word =
			hp_check(c, result->word, 1 - hp_power_of_ten((int) precision),
					 hp_power_of_ten((int) precision) - 1);
	return result;
}

/* Both are exact, so their quotient is rounded once, as a decimal's text is. */
static HpWord *
numeric_to_double(HpCompiler *c, const HpValue *x)
{
	return hp_binary(
		c, HP_OP_FLOAT_DIVIDE,
		hp_unary(c, HP_OP_FLOAT_OF_INTEGER,
				 hp_check(c, x->word, -MAX_EXACT_DOUBLE, MAX_EXACT_DOUBLE)),
		hp_constant(c, hp_float_word((double) hp_power_of_ten(x->scale))));
}

HpValue *
hp_translate_number_cast(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *x = call->arguments[0];
	Oid type = call->result_type;

	if (!is_number(x) && x->type != BOOLOID)
		return NULL;
	if (call->count == 2)
		return apply_typmod(c, x, call->arguments[1]->word);

	if (hp_is_integer_type(type))
		return integer_value(c, type,
							 x->form == HP_FORM_FLOAT ?
								 hp_unary(c, HP_OP_ROUND_TO_INTEGER, x->word) :
							 x->type == NUMERICOID ? round_word(c, x, 0) :
													 x->word);
	if (type == NUMERICOID)
		return x->form == HP_FORM_WORD ?
				   hp_numeric_value(x->word, 0, hp_constant(c, 0)) :
				   NULL;
	if (x->form == HP_FORM_FLOAT)
		return float_value(c, type, x->word);
	if (x->type == NUMERICOID)
		return type == FLOAT8OID ?
				   hp_value(type, numeric_to_double(c, hp_plain(c, x))) :
				   NULL;
	return float_value(
		c, type,
		hp_unary(c, HP_OP_FLOAT_OF_INTEGER,
				 type == FLOAT4OID ?
					 hp_check(c, x->word, -MAX_EXACT_DOUBLE, MAX_EXACT_DOUBLE) :
					 x->word));
}
