/*
 * calendar.c
 *		Dates and timestamps: sums, casts, extract and date_trunc.
 *
 * The calendar is known from the year 1 to 9999, and a time zone from 1850 to
 * 2100.  Anything else faults, infinities too.  A zone's changes and its
 * midnights are asked of PostgreSQL, for the range that a column has.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "compat.h"
#include "compile/functions.h"

/* In days after 2000-01-01, which was a Saturday. */
#define FIRST_DAY (-730119)
#define LAST_DAY 2921939
#define FIRST_ZONED_DAY (-54786)
#define LAST_ZONED_DAY 36890
#define DAYS_SINCE_MONDAY 5
#define DAYS_SINCE_1970 (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)

#define MICROSECOND_DIGITS 6
#define MAX_ZONE_CHANGES 1024

/* A moment on the local clock. */
typedef struct Moment
{
	HpWord *day;
	HpWord *microseconds; /* since 2000; NULL for a date */
} Moment;

bool
hp_is_calendar_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static HpWord *
check_days(HpCompiler *c, HpWord *word, int64 first, int64 last, int64 per_day)
{
	return hp_check(c, word, first * per_day, (last + 1) * per_day - 1);
}

static HpWord *
known_day(HpCompiler *c, HpWord *day)
{
	return check_days(c, day, FIRST_DAY, LAST_DAY, 1);
}

static HpWord *
known_time(HpCompiler *c, HpWord *microseconds)
{
	return check_days(c, microseconds, FIRST_DAY, LAST_DAY, USECS_PER_DAY);
}

/* How far the session's clock is ahead of UTC at a timestamptz. */
static HpWord *
zone_offset(HpCompiler *c, HpWord *utc)
{
	int64 changes[MAX_ZONE_CHANGES];
	int64 offsets[MAX_ZONE_CHANGES + 1];
	pg_time_t since_1970 = (pg_time_t) DAYS_SINCE_1970 * SECS_PER_DAY;
	pg_time_t now;
	int count = 0;
	long before;
	long after;
	int ignored;

	if (pg_get_timezone_offset(session_timezone, &before))
		return hp_constant(c, before * USECS_PER_SEC);

	utc = check_days(c, utc, FIRST_ZONED_DAY, LAST_ZONED_DAY, USECS_PER_DAY);
	for (now = hp_floor_divide(utc->low, USECS_PER_SEC) + since_1970;; count++)
	{
		pg_time_t next;
		int found = pg_next_dst_boundary(&now, &before, &ignored, &next, &after,
										 &ignored, session_timezone);

		if (found < 0 || count == MAX_ZONE_CHANGES)
			return hp_refuse(c, "the time zone has too many changes");
		offsets[count] = before * USECS_PER_SEC;
		changes[count] =
			found ? (next - since_1970) * USECS_PER_SEC : PG_INT64_MAX;
		if (changes[count] > utc->high)
			break;
		now = next;
	}
	return hp_with_words(c, HP_OP_LOOK_UP,
						 hp_with_words(c, HP_OP_RANK, utc, changes, count + 1),
						 offsets, count + 1);
}

/* The timestamptz at which a local day begins. */
static HpWord *
zoned_midnight(HpCompiler *c, HpWord *day)
{
	int64 *midnights;
	long offset;

	if (pg_get_timezone_offset(session_timezone, &offset))
		return hp_plus(c, hp_times(c, known_day(c, day), USECS_PER_DAY),
					   -offset * USECS_PER_SEC);

	day = check_days(c, day, FIRST_ZONED_DAY, LAST_ZONED_DAY, 1);
	midnights = palloc((day->high - day->low + 1) * sizeof(int64));
	for (int64 i = day->low; i <= day->high; i++)
		midnights[i - day->low] = DatumGetTimestampTz(
			DirectFunctionCall1(date_timestamptz, DateADTGetDatum(i)));
	return hp_with_words(c, HP_OP_LOOK_UP, hp_plus(c, day, -day->low),
						 midnights, (int) (day->high - day->low + 1));
}

static Moment
moment_of(HpCompiler *c, const HpValue *value)
{
	HpWord *local = value->word;

	if (value->type == DATEOID)
		return (Moment){known_day(c, local)};
	if (value->type == TIMESTAMPTZOID)
		local = hp_add(c, known_time(c, local), zone_offset(c, local));
	local = known_time(c, local);
	return (Moment){hp_floor(c, local, USECS_PER_DAY), local};
}

static HpValue *
start_of_day(HpCompiler *c, HpWord *day, Oid type)
{
	return hp_value(type, type == DATEOID ? day :
						  type == TIMESTAMPOID ?
											hp_times(c, day, USECS_PER_DAY) :
											zoned_midnight(c, day));
}

/* A local time may be skipped or repeated, which only PostgreSQL can settle. */
static HpWord *
to_utc(HpCompiler *c, HpWord *local)
{
	long offset;

	local = known_time(c, local);
	if (hp_is_constant(local))
		return hp_constant(
			c, DatumGetTimestampTz(DirectFunctionCall1(
				   timestamp_timestamptz, TimestampGetDatum(local->term.a))));
	if (pg_get_timezone_offset(session_timezone, &offset))
		return hp_plus(c, local, -offset * USECS_PER_SEC);
	return hp_refuse(c, "a timestamp is given a time zone whose offset varies");
}

HpValue *
hp_convert_time(HpCompiler *c, HpValue *value, Oid type)
{
	if (value->type == type)
		return value;
	if (value->type == DATEOID || type == DATEOID)
		return start_of_day(c, moment_of(c, value).day, type);
	return hp_value(type, type == TIMESTAMPOID ?
							  moment_of(c, value).microseconds :
							  to_utc(c, value->word));
}

HpValue *
hp_translate_calendar_cast(const HpFunctionCall *call)
{
	if (call->count != 1 || !hp_is_calendar_type(call->arguments[0]->type))
		return NULL;
	return hp_convert_time(call->c, call->arguments[0], call->result_type);
}

static HpWord *
month_of(HpCompiler *c, HpWord *day)
{
	return hp_unary(c, HP_OP_MONTH_OF_DAY, day);
}

/* The first day of a day's month, or of its stretch of so many months. */
static HpWord *
first_day(HpCompiler *c, HpWord *day, int months)
{
	return hp_unary(c, HP_OP_FIRST_DAY,
					hp_times(c, hp_floor(c, month_of(c, day), months), months));
}

static HpWord *
days_since_monday(HpCompiler *c, HpWord *day)
{
	return hp_rest(c, hp_plus(c, day, DAYS_SINCE_MONDAY), DAYS_PER_WEEK);
}

static HpWord *
days_into(HpCompiler *c, HpWord *day, int months)
{
	HpWord *days = hp_subtract(c, day, first_day(c, day, months));

	days->low = Max(days->low, 0);
	days->high = Min(days->high, months * 31 - 1);
	return days;
}

/* A day that the new month lacks becomes its last. */
static HpWord *
days_in_months(HpCompiler *c, HpWord *day, int64 months)
{
	HpWord *month =
		hp_check(c, hp_plus(c, month_of(c, day), months),
				 hp_month_of_day(FIRST_DAY), hp_month_of_day(LAST_DAY));
	HpWord *same =
		hp_add(c, hp_unary(c, HP_OP_FIRST_DAY, month), days_into(c, day, 1));
	HpWord *last =
		hp_plus(c, hp_unary(c, HP_OP_FIRST_DAY, hp_plus(c, month, 1)), -1);

	return hp_subtract(
		c, hp_case(c, hp_binary(c, HP_OP_LESS, last, same), last, same), day);
}

static HpValue *
add_interval(HpCompiler *c, HpValue *x, const Interval *span, int64 sign)
{
	bool has_days = span->month != 0 || span->day != 0;
	HpWord *word;

	if (x->type == TIMESTAMPTZOID && has_days)
		return NULL;
	if (x->type == DATEOID)
		x = hp_convert_time(c, x, TIMESTAMPOID);

	word = known_time(c, x->word);
	if (span->month != 0)
		word = hp_add(
			c, word,
			hp_times(c,
					 days_in_months(c, moment_of(c, x).day, sign * span->month),
					 USECS_PER_DAY));
	word = hp_add(c, word,
				  hp_times(c, hp_constant(c, sign * span->day), USECS_PER_DAY));
	word = hp_add(c, known_time(c, word),
				  hp_times(c, hp_constant(c, span->time), sign));
	return hp_value(x->type, known_time(c, word));
}

HpValue *
hp_translate_calendar_sum(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	bool is_swapped = call->count == 2 && call->variant == '+' &&
					  !hp_is_calendar_type(call->arguments[0]->type);
	HpValue *x = call->arguments[is_swapped];
	HpValue *y = call->arguments[!is_swapped];
	int sign = call->variant == '+' ? 1 : -1;

	if (call->count != 2 || !hp_is_calendar_type(x->type))
		return NULL;
	if (y->type == INTERVALOID && y->is_constant)
		return add_interval(c, x, DatumGetIntervalP(y->constant), sign);
	if (x->type == DATEOID && y->type == DATEOID)
		return hp_value(INT4OID, hp_subtract(c, known_day(c, x->word),
											 known_day(c, y->word)));
	if (x->type == DATEOID && y->type == INT4OID)
		return hp_value(DATEOID,
						known_day(c, hp_add(c, known_day(c, x->word),
											hp_times(c, y->word, sign))));
	return NULL;
}

/* A DTK_ constant, or -1 if the call is not one on a date or a timestamp. */
static int
unit_of(const HpFunctionCall *call, bool takes_epoch)
{
	const HpValue *name = call->arguments[0];
	char *lowered;
	int unit;

	if (call->count != 2 || !name->is_constant ||
		!hp_is_calendar_type(call->arguments[1]->type))
		return -1;
	lowered = TextDatumGetCString(name->constant);
	lowered =
		downcase_truncate_identifier(lowered, (int) strlen(lowered), false);
	if (DecodeUnits(0, lowered, &unit) == UNITS)
		return unit;
	if (!takes_epoch)
		return -1;
	switch (DecodeSpecial(0, lowered, &unit))
	{
		case UNITS:
			return unit;
		case RESERV:
			return unit == DTK_EPOCH ? unit : -1;
		default:
			return -1;
	}
}

/* A week belongs to the year of its Thursday. */
static HpWord *
thursday_of(HpCompiler *c, HpWord *day)
{
	return known_day(
		c, hp_plus(c, hp_subtract(c, day, days_since_monday(c, day)), 3));
}

static HpWord *
part_of_day(HpCompiler *c, HpWord *day, int unit)
{
	HpWord *month = hp_rest(c, month_of(c, day), MONTHS_PER_YEAR);

	switch (unit)
	{
		case DTK_YEAR:
			return hp_floor(c, month_of(c, day), MONTHS_PER_YEAR);
		case DTK_ISOYEAR:
			return part_of_day(c, thursday_of(c, day), DTK_YEAR);
		case DTK_QUARTER:
			return hp_plus(c, hp_floor(c, month, 3), 1);
		case DTK_MONTH:
			return hp_plus(c, month, 1);
		case DTK_WEEK:
			return hp_plus(
				c,
				hp_floor(c, days_into(c, thursday_of(c, day), MONTHS_PER_YEAR),
						 DAYS_PER_WEEK),
				1);
		case DTK_DAY:
			return hp_plus(c, days_into(c, day, 1), 1);
		case DTK_DOY:
			return hp_plus(c, days_into(c, day, MONTHS_PER_YEAR), 1);
		case DTK_DOW:
			return days_since_monday(c, hp_plus(c, day, 1));
		case DTK_ISODOW:
			return hp_plus(c, days_since_monday(c, day), 1);
		default:
			return NULL;
	}
}

/* In microseconds, or 0 unless it is shorter than a day. */
static int64
length_of_unit(int unit)
{
	return unit == DTK_HOUR	  ? USECS_PER_HOUR :
		   unit == DTK_MINUTE ? USECS_PER_MINUTE :
		   unit == DTK_SECOND ? USECS_PER_SEC :
								0;
}

HpValue *
hp_translate_extract(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	int unit = unit_of(call, true);
	const HpValue *x = call->arguments[1];
	int scale = 0;
	Moment moment;
	HpWord *word;

	if (unit < 0)
		return NULL;
	moment = moment_of(c, x);
	if (unit == DTK_EPOCH && x->type == DATEOID)
		word =
			hp_times(c, hp_plus(c, moment.day, DAYS_SINCE_1970), SECS_PER_DAY);
	else if (x->type == DATEOID ||
			 (unit != DTK_EPOCH && length_of_unit(unit) == 0))
		word = part_of_day(c, moment.day, unit);
	else if (unit == DTK_HOUR || unit == DTK_MINUTE)
		word =
			hp_rest(c, hp_floor(c, moment.microseconds, length_of_unit(unit)),
					unit == DTK_HOUR ? HOURS_PER_DAY : MINS_PER_HOUR);
	else
	{
		word = unit == DTK_SECOND ?
				   hp_rest(c, moment.microseconds, USECS_PER_MINUTE) :
				   hp_plus(c, known_time(c, x->word),
						   DAYS_SINCE_1970 * USECS_PER_DAY);
		scale = MICROSECOND_DIGITS;
	}

	if (word == NULL || (scale > 0 && call->result_type != NUMERICOID))
		return NULL;
	return call->result_type == NUMERICOID ?
			   hp_numeric_value(word, scale, hp_constant(c, scale)) :
			   hp_value(FLOAT8OID, hp_unary(c, HP_OP_FLOAT_OF_INTEGER, word));
}

HpValue *
hp_translate_date_trunc(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	int unit = unit_of(call, false);
	const HpValue *x = call->arguments[1];
	Moment moment;

	if (unit < 0)
		return NULL;
	moment = moment_of(c, x);
	if (length_of_unit(unit) > 0)
		return hp_value(x->type, hp_subtract(c, x->word,
											 hp_rest(c, moment.microseconds,
													 length_of_unit(unit))));

	if (unit == DTK_WEEK)
		moment.day =
			hp_subtract(c, moment.day, days_since_monday(c, moment.day));
	else if (unit == DTK_MONTH || unit == DTK_QUARTER || unit == DTK_YEAR)
		moment.day = first_day(c, moment.day,
							   unit == DTK_MONTH   ? 1 :
							   unit == DTK_QUARTER ? 3 :
													 MONTHS_PER_YEAR);
	else if (unit != DTK_DAY)
		return NULL;
	return start_of_day(c, moment.day, x->type);
}
