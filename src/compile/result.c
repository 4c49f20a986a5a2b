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
	for (int place = 1; rest != 0; place++, rest /= 10)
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
read_numeric(const HpValue *value, const int64_t *row)
{
	int display = (int) read_word(value->display, row);
	int128 number = read_word(value->word, row);

	Assert(display >= 0 && display <= value->scale);
	if (value->high != NULL)
		number = (int128) ((uint128) read_word(value->high, row) << 64 |
						   (uint64) number);
	if (display < value->scale)
		number /= hp_power_of_ten(value->scale - display);

	if (number != (int64) number)
		return make_wide_numeric(number, display);
	return PointerGetDatum(
		hp_write_numeric((int64) number, display, palloc(HP_MAX_NUMERIC_BYTES))
			.data);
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
			return read_numeric(exported, row);
		case HP_FORM_AVERAGE:
			return DirectFunctionCall2(numeric_div, read_numeric(exported, row),
									   NumericGetDatum(int64_to_numeric(
										   read_word(exported->count, row))));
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
