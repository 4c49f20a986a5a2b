/*
 * result.c
 *		Turn the words of a program's result back into PostgreSQL's values.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "compat.h"
#include "compile/value.h"

#define MAX_WIDE_DIGITS 39

static HpWord *
export_word(void *last, HpWord *word)
{
	return hp_carry(last, NULL, word);
}

HpValue *
hp_export_value(HpDraft *last, const HpValue *value)
{
	return hp_map_value(value, export_word, last);
}

static int64
read_word(const HpWord *word, const int64_t *row)
{
	return hp_is_constant(word) ? word->term.a : row[word->term.a];
}

static Datum
make_wide_numeric(int128 number, int scale)
{
	char buffer[MAX_WIDE_DIGITS + sizeof("-.")];
	char *start = buffer + sizeof(buffer);
	uint128 rest = number < 0 ? -(uint128) number : number;

	*--start = '\0';
	for (int place = 1; rest != 0 || place <= Max(scale, 1);
		 place++, rest /= 10)
	{
		*--start = (char) ('0' + rest % 10);
		if (place == scale)
			*--start = '.';
	}
	if (number < 0)
		*--start = '-';
	return DirectFunctionCall3(numeric_in, CStringGetDatum(start),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

static Datum
make_numeric(int128 number, int scale)
{
	if (number != (int64) number || scale > HP_MAX_NUMERIC_SCALE)
		return make_wide_numeric(number, scale);
	return PointerGetDatum(
		hp_write_numeric((int64) number, scale, palloc(HP_MAX_NUMERIC_BYTES))
			.data);
}

static int128
read_limb(const HpValue *limb, const int64_t *row)
{
	int64 low = read_word(limb->word, row);

	return limb->high ? hp_wide(low, read_word(limb->high, row)) : low;
}

static Datum
read_numeric(const HpValue *value, const int64_t *row)
{
	int display = (int) read_word(value->display, row);
	int scale = value->scale;
	Datum number;

	Assert(display >= 0 && display <= NUMERIC_MAX_DISPLAY_SCALE);
	if (display < scale)
		return make_numeric(
			read_limb(value, row) / hp_power_of_ten(scale - display), display);

	number = make_numeric(read_limb(value, row), scale);
	while ((value = value->rest) != NULL)
	{
		scale += HP_LIMB_DIGITS;
		number = DirectFunctionCall2(
			numeric_add, number, make_numeric(read_limb(value, row), scale));
	}

	/* This only adds or drops zeroes. */
	return display == scale ? number :
							  DirectFunctionCall2(numeric_round, number,
												  Int32GetDatum(display));
}

/*
 * To the variance's own scale, which numeric_sqrt() might pass.  With so many
 * more digits, rounding twice is the same as rounding once.
 */
static Datum
take_root(Datum variance)
{
	Datum scale = DirectFunctionCall1(numeric_scale, variance);
	Datum longer = DirectFunctionCall2(
		numeric_round, variance,
		Int32GetDatum(2 * DatumGetInt32(scale) + MAX_WIDE_DIGITS));

	return DirectFunctionCall2(
		numeric_round, DirectFunctionCall1(numeric_sqrt, longer), scale);
}

/* PostgreSQL's own final functions take a state that is private to it. */
static Datum
read_spread(const HpValue *value, const int64_t *row)
{
	int64 count = read_word(value->count, row);
	Datum sum = read_numeric(value, row);
	Datum n = make_numeric(count, 0);
	Datum zero = make_numeric(0, 0);
	Datum excess = DirectFunctionCall2(
		numeric_sub,
		DirectFunctionCall2(numeric_mul, n, read_numeric(value->squares, row)),
		DirectFunctionCall2(numeric_mul, sum, sum));
	Datum variance;

	if (DatumGetBool(DirectFunctionCall2(numeric_eq, excess, zero)))
		return zero;
	variance = DirectFunctionCall2(
		numeric_div, excess,
		make_numeric((int128) count * (value->spread & HP_SPREAD_OF_SAMPLE ?
										   count - 1 :
										   count),
					 0));
	return value->spread & HP_SPREAD_ROOT ? take_root(variance) : variance;
}

Datum
hp_read_value(const HpValue *exported, const HpStageHeader *last,
			  const char *result, const int64_t *row, bool *isnull)
{
	int64 word = read_word(exported->word, row);

	*isnull = hp_field_is_null(last, row, exported->word->term.a);
	if (*isnull)
		return (Datum) 0;

	switch (exported->form)
	{
		case HP_FORM_WORD:
			return Int64GetDatum(word);
		case HP_FORM_FLOAT:
			return exported->type == FLOAT4OID ?
					   Float4GetDatum((float4) hp_float(word)) :
					   Float8GetDatum(hp_float(word));
		case HP_FORM_NUMERIC:
		case HP_FORM_LONG:
			return read_numeric(exported, row);
		case HP_FORM_AVERAGE:
			return DirectFunctionCall2(numeric_div, read_numeric(exported, row),
									   NumericGetDatum(int64_to_numeric(
										   read_word(exported->count, row))));
		case HP_FORM_SPREAD:
			return read_spread(exported, row);
		case HP_FORM_TEXT:
			return PointerGetDatum(cstring_to_text_with_len(
				result + (word >> 16), (int) hp_text(word).size));
		case HP_FORM_LISTED:
			return exported->list->texts[word];
		case HP_FORM_DIGITS:
		case HP_FORM_BYTES:
			return PointerGetDatum(result + (word >> 16));
	}
	pg_unreachable();
}
