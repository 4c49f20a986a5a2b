/*
 * functions.h
 *		PostgreSQL's built-in functions and operators, as terms.
 *
 * functions.c lists them by name.  Each has a translator, which looks at the
 * types of the arguments, and returns NULL for those that it does not know.
 */
#ifndef HASHPART_COMPILE_FUNCTIONS_H
#define HASHPART_COMPILE_FUNCTIONS_H

#include "compile/value.h"

#define HP_MAX_CALL_ARGUMENTS 4

/* A comparison holds for some of these outcomes. */
#define HP_BELOW 1
#define HP_SAME 2
#define HP_ABOVE 4

typedef struct HpFunctionCall
{
	HpCompiler *c;
	Oid function;
	Oid op; /* InvalidOid unless it is written as an operator */
	Oid result_type;
	Oid collation;
	int count;
	HpValue *arguments[HP_MAX_CALL_ARGUMENTS];
	int variant; /* from the list */
} HpFunctionCall;

typedef HpValue *(*HpTranslator)(const HpFunctionCall *call);

/* NULL if a program cannot do it. */
extern HpValue *hp_translate_call(HpFunctionCall *call);

/* The outcomes for which a built-in comparison holds, or 0 for any other. */
extern int hp_comparison_of(Oid op);

/* comparison.c */

/* The variant is the outcomes. */
extern HpValue *hp_translate_comparison(const HpFunctionCall *call);

/*
 * Words, or texts, that are equal just if the values are.  False if there are
 * none.  If "is_ordered" is not NULL, it says whether they also sort alike.
 */
extern bool hp_comparable_words(HpCompiler *c, HpValue *x, HpValue *y,
								Oid collation, HpWord **words,
								bool *is_ordered);

/* One that is no text, and is in the order of the values; or NULL. */
extern HpWord *hp_ordering_word(HpCompiler *c, HpValue *value);

extern HpWord *hp_words_equal(HpCompiler *c, HpWord *x, HpWord *y);

/* x = ANY (constants), or NULL unless they are all words. */
extern HpWord *hp_is_among(HpCompiler *c, HpValue *x, List *constants,
						   Oid collation);

/* numbers.c; an arithmetic variant is the operator's character */

extern HpValue *hp_translate_arithmetic(const HpFunctionCall *call);
extern HpValue *hp_translate_abs(const HpFunctionCall *call);
extern HpValue *hp_translate_round(const HpFunctionCall *call);
extern HpValue *hp_translate_number_cast(const HpFunctionCall *call);

/* The variant is the direction, or 0 for towards zero. */
extern HpValue *hp_translate_whole_part(const HpFunctionCall *call);

/* calendar.c */

extern bool hp_is_calendar_type(Oid type);
extern HpValue *hp_translate_calendar_sum(const HpFunctionCall *call);
extern HpValue *hp_translate_calendar_cast(const HpFunctionCall *call);
extern HpValue *hp_translate_extract(const HpFunctionCall *call);
extern HpValue *hp_translate_date_trunc(const HpFunctionCall *call);

/* Between date, timestamp and timestamptz. */
extern HpValue *hp_convert_time(HpCompiler *c, HpValue *value, Oid type);

/* text.c; the variant of LIKE is whether it is NOT LIKE */

extern HpValue *hp_translate_like(const HpFunctionCall *call);
extern HpValue *hp_translate_substring(const HpFunctionCall *call);
extern HpValue *hp_translate_length(const HpFunctionCall *call);
extern HpValue *hp_translate_text_cast(const HpFunctionCall *call);

/* Do equal texts have equal bytes under it? */
extern bool hp_is_deterministic(Oid collation);

/*
 * Have PostgreSQL call the function for each listed value of its one argument
 * that varies.  NULL if there is no such list.  The function must not fail,
 * since the list has values that the query may not see.
 */
extern HpValue *hp_tabulate(const HpFunctionCall *call);

/* For each listed text, how many are less. */
extern int64 *hp_ranks_of_texts(const HpValue *listed, Oid collation);

/* The same value, with its list in order.  NULL if any two texts are equal. */
extern HpValue *hp_rank_texts(HpCompiler *c, const HpValue *listed,
							  Oid collation);

/* Are its constant arguments such that it cannot fail? */
extern bool hp_has_sound_pattern(const HpFunctionCall *call);
extern bool hp_has_sound_regex(const HpFunctionCall *call);
extern bool hp_has_sound_length(const HpFunctionCall *call);

#endif /* HASHPART_COMPILE_FUNCTIONS_H */
