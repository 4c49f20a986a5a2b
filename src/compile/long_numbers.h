/*
 * long_numbers.h
 *		Numerics with more decimals than a word holds, as quotients have.
 *
 * These take numerics of any form.  Only one factor of a product may be long,
 * and neither part of a quotient.
 */
#ifndef HASHPART_COMPILE_LONG_NUMBERS_H
#define HASHPART_COMPILE_LONG_NUMBERS_H

#include "compile/value.h"

/* Would it be likely to overflow as one word? */
extern bool hp_is_long(const HpValue *value);

/* The same value in HP_FORM_LONG, with no limb wider than a word. */
extern HpValue *hp_lengthen(HpCompiler *c, HpValue *value);

extern HpValue *hp_long_sum(HpCompiler *c, HpValue *x, HpValue *y,
							bool subtracts);
extern HpValue *hp_long_product(HpCompiler *c, HpValue *x, HpValue *y);
extern HpValue *hp_quotient(HpCompiler *c, HpValue *x, HpValue *y);

/* Twice its floor, plus 1 unless it is whole.  So this has its sign. */
extern HpWord *hp_long_place(HpCompiler *c, HpValue *value);

/* Times 10^scale, and rounded. */
extern HpWord *hp_round_long(HpCompiler *c, HpValue *value, int scale);

/* CASE WHEN condition THEN x ELSE y END */
extern HpValue *hp_choose_long(HpCompiler *c, HpWord *condition, HpValue *x,
							   HpValue *y);

#endif /* HASHPART_COMPILE_LONG_NUMBERS_H */
