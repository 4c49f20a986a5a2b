/*
 * value.c
 *		PostgreSQL's values, as words.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "compat.h"
#include "compile/long_numbers.h"

typedef struct NumberedText
{
	HpBytes bytes;
	int number;
} NumberedText;

bool
hp_is_text_type(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID ||
		   type == BYTEAOID;
}

bool
hp_is_integer_type(Oid type)
{
	return type == INT4OID || type == INT8OID || type == INT2OID;
}

static HpForm
form_of_type(Oid type)
{
	if (type == FLOAT8OID || type == FLOAT4OID)
		return HP_FORM_FLOAT;
	if (type == NUMERICOID)
		return HP_FORM_NUMERIC;
	if (hp_is_text_type(type))
		return HP_FORM_TEXT;
	return get_typbyval(type) ? HP_FORM_WORD : HP_FORM_BYTES;
}

HpValue *
hp_copy_value(const HpValue *value)
{
	return memcpy(palloc(sizeof(HpValue)), value, sizeof(HpValue));
}

HpValue *
hp_value(Oid type, HpWord *word)
{
	return hp_copy_value(&(HpValue){type, form_of_type(type), word});
}

HpValue *
hp_numeric_value(HpWord *word, int scale, HpWord *display)
{
	return hp_copy_value(
		&(HpValue){NUMERICOID, HP_FORM_NUMERIC, word, scale, display});
}

HpValue *
hp_null_value(HpCompiler *c, Oid type)
{
	HpValue *value = hp_value(type, NULL);

	value->word = hp_null(c, value->form >= HP_FORM_TEXT);
	value->display = value->form == HP_FORM_NUMERIC ? hp_constant(c, 0) : NULL;
	return value;
}

static HpBytes
data_of(Datum datum)
{
	const char *varlena = DatumGetPointer(datum);

	return hp_bytes(VARDATA_ANY(varlena), VARSIZE_ANY_EXHDR(varlena));
}

/* Its word drops the last zeroes, of which 5 / 100.0 has many. */
static HpValue *
numeric_constant(HpCompiler *c, Datum datum)
{
	int display = hp_numeric_scale(data_of(datum));

	for (int scale = 0;
		 scale <= HP_MAX_NUMERIC_SCALE && display <= NUMERIC_MAX_DISPLAY_SCALE;
		 scale++)
	{
		int128 twice = hp_numeric_place(data_of(datum), scale);

		if (twice % 2 == 0 && twice / 2 == (int64) (twice / 2))
			return hp_numeric_value(hp_constant(c, (int64) (twice / 2)), scale,
									hp_constant(c, display));
	}
	return hp_copy_value(&(HpValue){NUMERICOID, HP_FORM_DIGITS, NULL, display});
}

/* One that is too long, such as a list's array, faults only if it is used. */
static HpWord *
bytes_constant(HpCompiler *c, Oid type, Datum datum)
{
	Size size = datumGetSize(datum, false, get_typlen(type));
	bool fits = size <= HP_MAX_TEXT_BYTES;
	int64 word = hp_pool_bytes(c, DatumGetPointer(datum), fits ? size : 0);

	return hp_with_words(c, HP_OP_LOOK_UP_TEXT,
						 hp_check(c, hp_constant(c, !fits), 0, 0), &word, 1);
}

static int64
extend_sign(Datum datum, int size)
{
	return size == 8 ? DatumGetInt64(datum) :
		   size == 4 ? DatumGetInt32(datum) :
		   size == 2 ? DatumGetInt16(datum) :
					   (int8) DatumGetChar(datum);
}

HpValue *
hp_constant_value(HpCompiler *c, Oid type, Datum datum)
{
	HpValue *value = hp_value(type, NULL);

	if (get_typlen(type) == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM(datum));
	if (value->form == HP_FORM_WORD)
		value->word = hp_constant(c, extend_sign(datum, get_typlen(type)));
	else if (value->form == HP_FORM_FLOAT)
		value->word = hp_constant(c, hp_float_word(type == FLOAT4OID ?
													   DatumGetFloat4(datum) :
													   DatumGetFloat8(datum)));
	else if (value->form == HP_FORM_NUMERIC)
		value = numeric_constant(c, datum);
	else if (value->form == HP_FORM_TEXT)
		value = hp_listed_value(c, type, hp_constant(c, 0), &datum, 1);

	if (value->form >= HP_FORM_DIGITS)
		value->word = bytes_constant(c, type, datum);
	value->is_constant = true;
	value->constant = datum;
	return value;
}

HpValue *
hp_any_constant(HpCompiler *c, Oid type)
{
	Datum datum = 0;

	if (type == NUMERICOID)
		datum = NumericGetDatum(int64_to_numeric(0));
	else if (get_typlen(type) == -1)
		datum = CStringGetTextDatum("");
	else if (!get_typbyval(type))
		datum = PointerGetDatum(palloc0(Max(get_typlen(type), 1)));
	return hp_constant_value(c, type, datum);
}

HpValue *
hp_column_value(HpCompiler *c, Oid type, int column,
				const HpColumnSurvey *survey, const HpTextList *list)
{
	HpValue *value = hp_value(type, NULL);
	HpWord *word;

	if (list != NULL)
		value->form = HP_FORM_LISTED;
	else if (survey->is_toasted)
		value->form = HP_FORM_BYTES;
	else if (type == NUMERICOID && !survey->has_scaled)
		value->form = HP_FORM_DIGITS;
	value->scale = survey->scale;

	if (value->form == HP_FORM_NUMERIC)
	{
		word = hp_leaf(HP_OP_NUMERIC, false, column, survey->scale);
		value->display = hp_leaf(HP_OP_SCALE, false, column, 0);
		value->display->low = 0;
		value->display->high = survey->scale;
		if (survey->has_one_scale)
			value->display = hp_constant(c, survey->scale);
	}
	else if (value->form == HP_FORM_TEXT || value->form >= HP_FORM_DIGITS)
		word = hp_leaf(value->form == HP_FORM_TEXT ? HP_OP_TEXT : HP_OP_BYTES,
					   true, column, 0);
	else
		word = hp_leaf(list ? HP_OP_CODE : HP_OP_INTEGER, false, column, 0);

	word->low = list ? 0 : survey->lowest;
	word->high = list ? list->count - 1 : survey->highest;
	word->is_nullable = survey->has_nulls;
	value->list = list;
	value->word =
		type == FLOAT4OID ? hp_unary(c, HP_OP_FLOAT_OF_FLOAT4, word) : word;

	if (survey->longest > HP_MAX_TEXT_BYTES)
		hp_refuse(c, "a value has more than %d bytes", HP_MAX_TEXT_BYTES);
	if (survey->has_scaled &&
		(survey->is_toasted || survey->scale > HP_MAX_NUMERIC_SCALE))
		hp_refuse(c, "a numeric has too many digits");
	return value;
}

HpValue *
hp_map_value(const HpValue *value, HpWordMapper mapper, void *argument)
{
	HpValue *result = hp_copy_value(value);
	HpWord **others[] = {&result->display, &result->high, &result->count};

	result->is_constant = false;
	result->word = mapper(argument, value->word);
	for (int i = 0; i < lengthof(others); i++)
		if (*others[i] != NULL && !hp_is_constant(*others[i]))
			*others[i] = mapper(argument, *others[i]);
	if (value->squares != NULL)
		result->squares = hp_map_value(value->squares, mapper, argument);
	if (value->rest != NULL)
		result->rest = hp_map_value(value->rest, mapper, argument);
	return result;
}

static HpWord *
spell_out(HpCompiler *c, const HpValue *value)
{
	int64 *words = palloc(value->list->count * sizeof(int64));

	for (int i = 0; i < value->list->count; i++)
	{
		HpBytes data = data_of(value->list->texts[i]);

		words[i] = hp_pool_bytes(c, data.data, data.size);
	}
	return hp_with_words(c, HP_OP_LOOK_UP_TEXT, value->word, words,
						 value->list->count);
}

HpValue *
hp_plain(HpCompiler *c, HpValue *value)
{
	HpValue *plain = hp_copy_value(value);

	if (value->list != NULL)
	{
		plain->form = HP_FORM_TEXT;
		plain->word = spell_out(c, value);
	}
	else if (value->form == HP_FORM_DIGITS &&
			 value->scale <= HP_MAX_NUMERIC_SCALE)
	{
		plain->form = HP_FORM_NUMERIC;
		plain->word =
			hp_word(c, HP_OP_NUMERIC_OF, value->word, NULL, value->scale, 0);
		plain->display = hp_unary(c, HP_OP_SCALE_OF, value->word);
	}
	else if (value->form != form_of_type(value->type))
	{
		hp_refuse(c,
				  hp_is_long(value) || value->form == HP_FORM_SPREAD ?
					  "a value of type %s has too many decimals for this use" :
					  "a value of type %s is too large",
				  format_type_be(value->type));
		return hp_null_value(c, value->type);
	}
	else if (value->high != NULL)
		plain->word = hp_binary(c, HP_OP_NARROW, value->word, value->high);
	plain->high = NULL;
	plain->list = NULL;
	return plain;
}

HpWord *
hp_rescale(HpCompiler *c, HpValue *value, int scale)
{
	value = hp_plain(c, value);
	Assert(scale >= value->scale && scale <= HP_MAX_NUMERIC_SCALE);
	return hp_times(c, value->word, hp_power_of_ten(scale - value->scale));
}

HpWord *
hp_product_scale(HpCompiler *c, HpWord *x, HpWord *y)
{
	return hp_check(c, hp_add(c, x, y), 0, NUMERIC_MAX_DISPLAY_SCALE);
}

static int
compare_texts(const void *left, const void *right)
{
	HpBytes a = ((const NumberedText *) left)->bytes;
	HpBytes b = ((const NumberedText *) right)->bytes;

	return hp_text_less(b, a) - hp_text_less(a, b);
}

HpValue *
hp_listed_value(HpCompiler *c, Oid type, HpWord *number, const Datum *texts,
				int count)
{
	NumberedText *sorted = palloc(count * sizeof(NumberedText));
	int64 *numbers = palloc(count * sizeof(int64));
	HpTextList *list = palloc(sizeof(HpTextList));
	HpValue *value = hp_value(type, number);

	for (int i = 0; i < count; i++)
		sorted[i] = (NumberedText){data_of(texts[i]), i};
	qsort(sorted, count, sizeof(NumberedText), compare_texts);

	*list = (HpTextList){0, palloc(count * sizeof(Datum))};
	for (int i = 0; i < count; i++)
	{
		if (i == 0 || !hp_text_equal(sorted[i].bytes, sorted[i - 1].bytes))
			list->texts[list->count++] = texts[sorted[i].number];
		numbers[sorted[i].number] = list->count - 1;
	}

	if (list->count == count)
		memcpy(list->texts, texts, count * sizeof(Datum));
	else
		value->word = hp_with_words(c, HP_OP_LOOK_UP, number, numbers, count);
	value->form = HP_FORM_LISTED;
	value->list = list;
	return value;
}

static HpValue *
choose_listed(HpCompiler *c, HpWord *condition, const HpValue *x,
			  const HpValue *y)
{
	int count = x->list->count + y->list->count;
	Datum *texts = palloc(count * sizeof(Datum));

	memcpy(texts, x->list->texts, x->list->count * sizeof(Datum));
	memcpy(texts + x->list->count, y->list->texts,
		   y->list->count * sizeof(Datum));
	return hp_listed_value(
		c, x->type,
		hp_case(c, condition, x->word, hp_plus(c, y->word, x->list->count)),
		texts, count);
}

/* Then a condition that guards its word guards all of it. */
static bool
only_word_may_fault(const HpValue *value)
{
	return value->rest == NULL &&
		   (value->display == NULL || !value->display->may_fault);
}

HpValue *
hp_choose_value(HpCompiler *c, HpWord *condition, HpValue *x, HpValue *y)
{
	bool x_is_null = x->word->term.op == HP_OP_NULL;
	HpValue *result;

	if ((x_is_null || y->word->term.op == HP_OP_NULL) &&
		only_word_may_fault(x) && only_word_may_fault(y))
	{
		HpWord *null;

		result = hp_copy_value(x_is_null ? y : x);
		null = hp_null(c, result->word->term.is_text);
		result->word = hp_case(c, condition, x_is_null ? null : x->word,
							   x_is_null ? y->word : null);
		result->is_constant = false;
		return result;
	}
	if (x->form == HP_FORM_LISTED && y->form == HP_FORM_LISTED)
		return choose_listed(c, condition, x, y);
	if (hp_is_long(x) || hp_is_long(y))
		return hp_choose_long(c, condition, x, y);

	x = hp_plain(c, x);
	y = hp_plain(c, y);
	if (x->form != HP_FORM_NUMERIC)
		return hp_value(x->type, hp_case(c, condition, x->word, y->word));
	return hp_numeric_value(
		hp_case(c, condition, hp_rescale(c, x, Max(x->scale, y->scale)),
				hp_rescale(c, y, Max(x->scale, y->scale))),
		Max(x->scale, y->scale), hp_case(c, condition, x->display, y->display));
}
