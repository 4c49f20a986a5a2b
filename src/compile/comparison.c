/*
 * comparison.c
 *		Compare values, by way of words that compare alike.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

/* ICU's headers may not be installed, and we use nothing that needs them. */
#undef USE_ICU
#include "utils/pg_locale.h"

#include "compat.h"
#include "compile/functions.h"
#include "compile/long_numbers.h"

/* Up to so many constants are tried one by one. */
#define FEW_CONSTANTS 3

/* A constant among a column's words: on one, or between that and the next. */
typedef struct Place
{
	int128 floor;
	bool is_exact;
} Place;

static bool
has_order_of_word(Oid type)
{
	return hp_is_integer_type(type) || hp_is_calendar_type(type) ||
		   type == BOOLOID || type == TIMEOID || type == MONEYOID;
}

static bool
has_equality_of_word(Oid type)
{
	return type == OIDOID || type == CHAROID || type_is_enum(type);
}

static Oid
later_calendar_type(Oid a, Oid b)
{
	return a == TIMESTAMPTZOID || b == DATEOID ? a : b;
}

/* However many digits the one has, only its place among the other's counts. */
static void
place_digits(HpCompiler *c, const HpValue *digits, HpValue *other,
			 HpWord **digits_word, HpWord **other_word)
{
	*digits_word =
		hp_word(c, HP_OP_NUMERIC_PLACE, digits->word, NULL, other->scale, 0);
	*other_word = hp_times(c,
						   hp_check(c, hp_plain(c, other)->word,
									-PG_INT64_MAX / 2, PG_INT64_MAX / 2),
						   2);
}

static bool
plain_words(HpCompiler *c, HpValue *x, HpValue *y, Oid collation,
			HpWord **words, bool *is_ordered)
{
	HpValue *values[] = {hp_plain(c, x), hp_plain(c, y)};
	bool is_word = has_order_of_word(x->type) && has_order_of_word(y->type);
	bool is_bytes =
		x->type == y->type && (x->type == UUIDOID || x->type == BYTEAOID);
	bool is_text = !is_bytes && values[0]->form == HP_FORM_TEXT;

	if (values[0]->form != values[1]->form ||
		(is_text && !hp_is_deterministic(collation)))
		return false;
	for (int i = 0; i < 2; i++)
		if (values[i]->form == HP_FORM_FLOAT)
			words[i] = hp_unary(c, HP_OP_FLOAT_KEY, values[i]->word);
		else if (values[i]->form == HP_FORM_NUMERIC)
			words[i] = hp_rescale(c, values[i],
								  Max(values[0]->scale, values[1]->scale));
		else if (hp_is_calendar_type(x->type) && hp_is_calendar_type(y->type))
			words[i] = hp_convert_time(c, values[i],
									   later_calendar_type(x->type, y->type))
						   ->word;
		else if (values[i]->type == BPCHAROID)
			words[i] = hp_unary(c, HP_OP_TRIM, values[i]->word);
		else if (is_word || is_text || is_bytes ||
				 (x->type == y->type && has_equality_of_word(x->type)))
			words[i] = values[i]->word;
		else
			return false;

	if (is_ordered != NULL)
		*is_ordered = is_text ? hp_collation_is_c(collation) :
								is_word || values[0]->form != HP_FORM_WORD;
	return true;
}

bool
hp_comparable_words(HpCompiler *c, HpValue *x, HpValue *y, Oid collation,
					HpWord **words, bool *is_ordered)
{
	if (x->form == HP_FORM_DIGITS && y->form == HP_FORM_NUMERIC)
		place_digits(c, x, y, &words[0], &words[1]);
	else if (y->form == HP_FORM_DIGITS && x->form == HP_FORM_NUMERIC)
		place_digits(c, y, x, &words[1], &words[0]);
	else
		return plain_words(c, x, y, collation, words, is_ordered);

	if (is_ordered != NULL)
		*is_ordered = true;
	return true;
}

HpWord *
hp_ordering_word(HpCompiler *c, HpValue *value)
{
	HpWord *words[2];
	bool is_ordered;

	return value->form <= HP_FORM_NUMERIC &&
				   hp_comparable_words(c, value, value, InvalidOid, words,
									   &is_ordered) &&
				   is_ordered ?
			   words[0] :
			   NULL;
}

HpWord *
hp_words_equal(HpCompiler *c, HpWord *x, HpWord *y)
{
	return hp_binary(c, x->term.is_text ? HP_OP_TEXT_EQUAL : HP_OP_EQUAL, x, y);
}

static HpWord *
compare_with_place(HpCompiler *c, int outcomes, HpWord *x, Place place)
{
	int128 below = place.floor - place.is_exact;
	int128 low = outcomes & HP_BELOW ? PG_INT64_MIN :
				 outcomes & HP_SAME	 ? below + 1 :
									   place.floor + 1;
	int128 high = outcomes & HP_ABOVE ? PG_INT64_MAX :
				  outcomes & HP_SAME  ? place.floor :
										below;

	if (outcomes == (HP_BELOW | HP_ABOVE))
		return hp_not(c, compare_with_place(c, HP_SAME, x, place));
	low = Max(low, PG_INT64_MIN);
	high = Min(high, PG_INT64_MAX);
	return low > high ? hp_between(c, x, 1, 0) :
						hp_between(c, x, (int64) low, (int64) high);
}

static Place
place_of_numeric(Datum number, int scale)
{
	const char *varlena = DatumGetPointer(number);
	int128 twice = hp_numeric_place(
		hp_bytes(VARDATA_ANY(varlena), VARSIZE_ANY_EXHDR(varlena)), scale);

	return (Place){twice >> 1, twice % 2 == 0};
}

/*
 * To bring a constant to a column, rather than both to the finer scale, cannot
 * overflow and leaves the column's codes as they are.
 */
static bool
find_place(const HpValue *x, const HpValue *constant, Place *place)
{
	const HpWord *word = constant->word;

	if (x->form == HP_FORM_NUMERIC && constant->is_constant)
		*place = place_of_numeric(constant->constant, x->scale);
	else if (x->type == DATEOID && constant->type == TIMESTAMPOID &&
			 hp_is_constant(word) && !TIMESTAMP_NOT_FINITE(word->term.a))
		*place = (Place){hp_floor_divide(word->term.a, USECS_PER_DAY),
						 word->term.a % USECS_PER_DAY == 0};
	else
		return false;
	return true;
}

static int
mirror(int outcomes)
{
	return (outcomes & HP_SAME) | (outcomes & HP_BELOW ? HP_ABOVE : 0) |
		   (outcomes & HP_ABOVE ? HP_BELOW : 0);
}

static HpWord *
compare_words(HpCompiler *c, int outcomes, HpWord *x, HpWord *y)
{
	if (hp_is_constant(y))
		return compare_with_place(c, outcomes, x, (Place){y->term.a, true});
	if (hp_is_constant(x) || outcomes == HP_ABOVE)
		return compare_words(c, mirror(outcomes), y, x);
	if (outcomes == HP_SAME)
		return hp_words_equal(c, x, y);
	if (outcomes == HP_BELOW)
		return hp_binary(c, x->term.is_text ? HP_OP_TEXT_LESS : HP_OP_LESS, x,
						 y);
	return hp_not(
		c, compare_words(c, outcomes ^ (HP_BELOW | HP_SAME | HP_ABOVE), x, y));
}

static HpWord *
compare_long(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	HpValue *difference =
		hp_long_sum(c, call->arguments[0], call->arguments[1], true);

	return compare_with_place(c, call->variant, hp_long_place(c, difference),
							  (Place){0, true});
}

HpValue *
hp_translate_comparison(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	int outcomes = call->variant;
	HpWord *words[2];
	bool is_ordered;
	Place place;

	/* Stored digits are compared as they are, however many there may be. */
	for (int i = 0; i < 2; i++)
		if (hp_is_long(call->arguments[i]) &&
			(call->arguments[i]->form != HP_FORM_DIGITS ||
			 call->arguments[1 - i]->form != HP_FORM_NUMERIC))
			return hp_value(BOOLOID, compare_long(call));

	for (int i = 0; i < 2; i++)
		if (find_place(call->arguments[i], call->arguments[1 - i], &place))
			return hp_value(BOOLOID,
							compare_with_place(
								c, i == 0 ? outcomes : mirror(outcomes),
								hp_plain(c, call->arguments[i])->word, place));

	if (!hp_comparable_words(c, call->arguments[0], call->arguments[1],
							 call->collation, words, &is_ordered) ||
		(!is_ordered && mirror(outcomes) != outcomes))
		return NULL;
	return hp_value(BOOLOID, compare_words(c, outcomes, words[0], words[1]));
}

static int
compare_int64(const void *left, const void *right)
{
	return (*(const int64 *) left > *(const int64 *) right) -
		   (*(const int64 *) left < *(const int64 *) right);
}

HpWord *
hp_is_among(HpCompiler *c, HpValue *x, List *constants, Oid collation)
{
	int64 *sorted;
	HpWord *key = NULL;
	int count = 0;
	ListCell *cell;

	if (list_length(constants) <= FEW_CONSTANTS || x->form > HP_FORM_NUMERIC)
		return NULL;
	sorted = palloc((list_length(constants) + 1) * sizeof(int64));
	foreach(cell, constants)
	{
		HpWord *words[2];
		Place place;

		if (find_place(x, lfirst(cell), &place))
			key = hp_plain(c, x)->word;
		else if (hp_comparable_words(c, x, lfirst(cell), collation, words,
									 NULL) &&
				 hp_is_constant(words[1]) && (key == NULL || key == words[0]))
		{
			key = words[0];
			place = (Place){words[1]->term.a, true};
		}
		else
			return NULL;
		if (place.is_exact && place.floor == (int64) place.floor)
			sorted[++count] = (int64) place.floor;
	}
	if (count == 0)
		return hp_between(c, key, 1, 0);

	/* The last constant that is not above the key, or else the first. */
	qsort(sorted + 1, count, sizeof(int64), compare_int64);
	sorted[0] = sorted[1];
	return hp_words_equal(
		c, key,
		hp_with_words(c, HP_OP_LOOK_UP,
					  hp_with_words(c, HP_OP_RANK, key, sorted + 1, count),
					  sorted, count + 1));
}
