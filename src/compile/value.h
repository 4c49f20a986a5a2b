/*
 * value.h
 *		PostgreSQL's values, as words.
 */
#ifndef HASHPART_COMPILE_VALUE_H
#define HASHPART_COMPILE_VALUE_H

#include "compile/words.h"

typedef enum HpForm
{
	HP_FORM_WORD,	 /* passed by value, and sign-extended */
	HP_FORM_FLOAT,	 /* a double, for float4 too */
	HP_FORM_NUMERIC, /* times 10^scale */
	HP_FORM_LONG,	 /* a numeric in limbs */
	HP_FORM_AVERAGE, /* a sum in either form, yet to be divided */
	HP_FORM_SPREAD,	 /* the sums for a variance, which only a result may have */
	HP_FORM_TEXT,	 /* a varlena's data */
	HP_FORM_LISTED,	 /* a text's number in a list */
	HP_FORM_DIGITS,	 /* a numeric as it is stored; "scale" is the highest */
	HP_FORM_BYTES	 /* a whole datum */
} HpForm;

/* A spread is a variance, with any of these. */
#define HP_SPREAD 1
#define HP_SPREAD_OF_SAMPLE 2
#define HP_SPREAD_ROOT 4

/* Texts that are all different. */
typedef struct HpTextList
{
	int count;
	Datum *texts;
} HpTextList;

typedef struct HpValue
{
	Oid type; /* not a domain */
	HpForm form;
	HpWord *word; /* this alone says whether it is NULL */

	int scale;
	HpWord *display; /* a numeric's display scale; the digits past it are 0 */
	HpWord *high;	 /* NULL unless a sum has 128 bits */
	HpWord *count;	 /* of an average or a spread */
	struct HpValue *rest;	 /* the limbs after this one, or NULL */
	const HpTextList *list;	 /* NULL unless it is listed */
	struct HpValue *squares; /* their sum, for a spread */
	int spread;

	bool is_constant; /* and not NULL */
	Datum constant;
} HpValue;

extern HpValue *hp_value(Oid type, HpWord *word);
extern HpValue *hp_copy_value(const HpValue *value);
extern HpValue *hp_numeric_value(HpWord *word, int scale, HpWord *display);
extern HpValue *hp_null_value(HpCompiler *c, Oid type);
extern HpValue *hp_constant_value(HpCompiler *c, Oid type, Datum datum);

/* Some value of a type, for a rehearsal. */
extern HpValue *hp_any_constant(HpCompiler *c, Oid type);

extern bool hp_is_text_type(Oid type);
extern bool hp_is_integer_type(Oid type);

/* A column of an input.  "list" is NULL unless its values are listed. */
extern HpValue *hp_column_value(HpCompiler *c, Oid type, int column,
								const HpColumnSurvey *survey,
								const HpTextList *list);

/* The same value, with another word for each of its own that varies. */
typedef HpWord *(*HpWordMapper)(void *argument, HpWord *word);
extern HpValue *hp_map_value(const HpValue *value, HpWordMapper mapper,
							 void *argument);

/* The same value as one word that operators can take, or a refusal. */
extern HpValue *hp_plain(HpCompiler *c, HpValue *value);

/* A numeric's word at a scale that is not below its own. */
extern HpWord *hp_rescale(HpCompiler *c, HpValue *value, int scale);

/* The display scale of a product, from those of its factors. */
extern HpWord *hp_product_scale(HpCompiler *c, HpWord *x, HpWord *y);

/* CASE WHEN condition THEN x ELSE y END */
extern HpValue *hp_choose_value(HpCompiler *c, HpWord *condition, HpValue *x,
								HpValue *y);

/* The text among "texts" that a word numbers.  They may repeat. */
extern HpValue *hp_listed_value(HpCompiler *c, Oid type, HpWord *number,
								const Datum *texts, int count);

/* result.c */

/* Make the value outputs of the last stage, and return how to read it there. */
extern HpValue *hp_export_value(HpDraft *last, const HpValue *value);

/* It is made in the current context, or points into the result. */
extern Datum hp_read_value(const HpValue *exported, const HpStageHeader *last,
						   const char *result, const int64_t *row,
						   bool *isnull);

#endif /* HASHPART_COMPILE_VALUE_H */
