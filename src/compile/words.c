/*
 * words.c
 *		Draft terms: simplify each, and work out what it may be.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "client/link.h"
#include "compile/words.h"

/* Past this, the buckets are too long. */
#define MAX_WORDS 32768

#define MAX_POOL_BYTES (64 * 1024 * 1024)

typedef struct Range
{
	int128 low;
	int128 high;
} Range;

static const Range any_word = {PG_INT64_MIN, PG_INT64_MAX};

HpCompiler *
hp_compiler_create(ExprContext *context)
{
	HpCompiler *c = palloc0(sizeof(HpCompiler));

	c->context = context;
	initStringInfo(&c->pool);
	return c;
}

HpWord *
hp_refuse(HpCompiler *c, const char *format, ...)
{
	HpText reason;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason.text, sizeof(reason.text), format, arguments);
	va_end(arguments);
	if (c->refusal == NULL)
		c->refusal = pnstrdup(
			reason.text, pg_mbcliplen(reason.text, (int) strlen(reason.text),
									  sizeof(reason.text)));
	return hp_null(c, false);
}

int
hp_range_bits(int64 low, int64 high)
{
	return high > low ? pg_leftmost_one_pos64((uint64) high - low) + 1 : 0;
}

HpWord *
hp_leaf(HpOperator op, bool is_text, int64 a, int64 b)
{
	HpWord *word = palloc(sizeof(HpWord));

	Assert(hp_is_leaf(op));
	*word = (HpWord){.term = {op, is_text, .a = a, .b = b},
					 .low = PG_INT64_MIN,
					 .high = PG_INT64_MAX};
	return word;
}

static HpWord *
remember(HpCompiler *c, HpWord draft)
{
	Size size = offsetof(HpWord, step);
	HpWord **bucket =
		&c->buckets[hash_bytes((unsigned char *) &draft, (int) size) %
					HP_WORD_BUCKETS];

	for (HpWord *word = *bucket; word != NULL; word = word->next_in_bucket)
		if (memcmp(word, &draft, size) == 0)
			return word;
	if (list_length(c->words) == MAX_WORDS)
	{
		c->refusal = c->refusal ? c->refusal : "the expressions are too many";
		return llast(c->words);
	}

	draft.next_in_bucket = *bucket;
	*bucket = memcpy(palloc(sizeof(HpWord)), &draft, sizeof(HpWord));
	c->words = lappend(c->words, *bucket);
	return *bucket;
}

HpWord *
hp_constant(HpCompiler *c, int64 value)
{
	return remember(c, (HpWord){.term = {HP_OP_CONSTANT, .a = value},
								.low = value,
								.high = value});
}

HpWord *
hp_null(HpCompiler *c, bool is_text)
{
	return remember(
		c, (HpWord){.term = {HP_OP_NULL, is_text}, .is_nullable = true});
}

static HpConstants
pool_of(const HpCompiler *c)
{
	return (HpConstants){(const int64_t *) c->pool.data,
						 c->pool.len / sizeof(int64)};
}

static Range
range_of(const HpWord *word)
{
	return (Range){word->low, word->high};
}

static Range
unite(Range a, Range b)
{
	return (Range){Min(a.low, b.low), Max(a.high, b.high)};
}

static Range
around_zero(const HpWord *word)
{
	int128 size = Max(-(int128) word->low, word->high);

	return (Range){-size, size};
}

static Range
times(Range range, int64 factor)
{
	return unite((Range){range.low * factor, range.low * factor},
				 (Range){range.high * factor, range.high * factor});
}

static Range
range_of_choice(const HpWord *x, const HpWord *y)
{
	return x->term.op == HP_OP_NULL ? range_of(y) :
		   y->term.op == HP_OP_NULL ? range_of(x) :
									  unite(range_of(x), range_of(y));
}

static Range
range_of_table(const int64_t *words, int64 count)
{
	Range range = {words[0], words[0]};

	for (int64 i = 1; i < count; i++)
		range = unite(range, (Range){words[i], words[i]});
	return range;
}

/*
 * Also says whether the operator itself may fault.  One that is not known may.
 */
static Range
infer_range(const HpCompiler *c, const HpWord *word, bool *may_fault)
{
	const HpTerm *term = &word->term;
	const HpWord *x = word->arguments[0];
	const HpWord *y = word->arguments[1];
	bool ignored;

	*may_fault = false;
	switch (term->op)
	{
		case HP_OP_CHECKED_ADD:
			return (Range){(int128) x->low + y->low,
						   (int128) x->high + y->high};
		case HP_OP_CHECKED_SUBTRACT:
			return (Range){(int128) x->low - y->high,
						   (int128) x->high - y->low};
		case HP_OP_CHECKED_MULTIPLY:
			return unite(times(range_of(x), y->low),
						 times(range_of(x), y->high));
		case HP_OP_DIVIDE:
		case HP_OP_MODULO:
			*may_fault = y->low <= 0;
			if (x->low >= 0 && y->low > 0)
				return term->op == HP_OP_MODULO ?
						   (Range){0, y->high - 1} :
						   (Range){x->low / y->high, x->high / y->low};
			return around_zero(term->op == HP_OP_DIVIDE ? x : y);
		case HP_OP_FLOOR_DIVIDE:
		case HP_OP_ROUND_DIVIDE:
		case HP_OP_MONTH_OF_DAY:
		case HP_OP_FIRST_DAY:
		case HP_OP_RANK:
			return (Range){hp_apply_strict(term->op, x->low, 0, term->a,
										   term->b, pool_of(c), &ignored),
						   hp_apply_strict(term->op, x->high, 0, term->a,
										   term->b, pool_of(c), &ignored)};
		case HP_OP_CHECK:
			*may_fault = true;
			return (Range){Min(Max(x->low, term->a), term->b),
						   Max(Min(x->high, term->b), term->a)};
		case HP_OP_GREATER:
			return (Range){Max(x->low, y->low), Max(x->high, y->high)};
		case HP_OP_XOR:
			return Min(x->low, y->low) >= 0 && Max(x->high, y->high) <= 1 ?
					   (Range){0, 1} :
					   any_word;
		case HP_OP_PACK:
			return (Range){0,
						   x->high + (((int128) y->high - term->b) << term->a)};
		case HP_OP_UNPACK:
			return (Range){0, term->b};
		case HP_OP_LOOK_UP:
			return range_of_table(pool_of(c).words + term->a, term->b);
		case HP_OP_LEADING_GROUP:
			return (Range){-HP_MAX_NUMERIC_DIGITS * HP_GROUP_BASE,
						   HP_MAX_NUMERIC_DIGITS * HP_GROUP_BASE};
		case HP_OP_SCALE_OF:
			return (Range){0, PG_INT16_MAX};
		case HP_OP_LENGTH:
			return (Range){0, HP_MAX_TEXT_BYTES};
		case HP_OP_COALESCE:
			return range_of_choice(x, y);
		case HP_OP_CASE:
			return range_of_choice(y, word->arguments[2]);
		case HP_OP_EQUAL:
		case HP_OP_LESS:
		case HP_OP_BETWEEN:
		case HP_OP_LIKE:
		case HP_OP_TEXT_EQUAL:
		case HP_OP_TEXT_LESS:
		case HP_OP_AND:
		case HP_OP_OR:
		case HP_OP_IS_NULL:
			return (Range){0, 1};
		case HP_OP_STIR:
		case HP_OP_TEXT_HASH:
			return any_word;
		default:
			*may_fault = !term->is_text;
			return any_word;
	}
}

static void
infer(const HpCompiler *c, HpWord *word)
{
	HpWord **arguments = word->arguments;
	HpOperator op = word->term.op;
	Range range = infer_range(c, word, &word->may_fault);
	bool fits = range.low >= PG_INT64_MIN && range.high <= PG_INT64_MAX;

	word->low = (int64) Min(Max(range.low, PG_INT64_MIN), PG_INT64_MAX);
	word->high = (int64) Max(Min(range.high, PG_INT64_MAX), PG_INT64_MIN);
	word->may_fault |= !fits;
	if (fits && op >= HP_OP_CHECKED_ADD && op <= HP_OP_CHECKED_MULTIPLY)
		word->term.op -= HP_OP_CHECKED_ADD - HP_OP_ADD;

	for (int i = 0; i < HP_MAX_ARGUMENTS; i++)
	{
		word->may_fault |= arguments[i]->may_fault;
		word->is_nullable |= arguments[i]->is_nullable;
	}
	if (op == HP_OP_IS_NULL)
		word->is_nullable = false;
	else if (op == HP_OP_COALESCE)
		word->is_nullable = arguments[1]->is_nullable;
	else if (op == HP_OP_CASE)
		word->is_nullable =
			arguments[1]->is_nullable || arguments[2]->is_nullable;
}

static bool
is_number(const HpWord *word, int64 number)
{
	return hp_is_constant(word) && word->term.a == number;
}

/* The number of an argument that the word equals, or -1. */
static int
find_identity(const HpWord *word)
{
	const HpWord *x = word->arguments[0];
	const HpWord *y = word->arguments[1];
	bool neutral = word->term.op == HP_OP_AND;

	switch (word->term.op)
	{
		case HP_OP_CHECKED_ADD:
		case HP_OP_CHECKED_SUBTRACT:
			return is_number(y, 0) ? 0 : -1;
		case HP_OP_MULTIPLY:
		case HP_OP_CHECKED_MULTIPLY:
			return is_number(y, 1) ? 0 : -1;
		case HP_OP_FLOOR_DIVIDE:
		case HP_OP_ROUND_DIVIDE:
			return word->term.a == 1 ? 0 : -1;
		case HP_OP_CHECK:
			return x->low >= word->term.a && x->high <= word->term.b ? 0 : -1;
		case HP_OP_AND:
		case HP_OP_OR:
			if (is_number(x, neutral))
				return 1;
			return is_number(y, neutral) || is_number(x, !neutral) ? 0 : -1;
		case HP_OP_COALESCE:
			return !x->is_nullable ? 0 : x->term.op == HP_OP_NULL ? 1 : -1;
		case HP_OP_CASE:
			if (hp_is_constant(x))
				return x->term.a ? 1 : 2;
			return y == word->arguments[2] && !x->may_fault ? 1 : -1;
		default:
			return -1;
	}
}

/* False unless the word is known to be that constant. */
static bool
fold(const HpCompiler *c, const HpWord *word, int64 *value)
{
	const HpTerm *term = &word->term;
	const HpWord *x = word->arguments[0];
	const HpWord *y = word->arguments[1];
	bool is_plain = !x->is_nullable && !x->may_fault;
	bool fault;

	*value = term->op == HP_OP_BETWEEN;
	if (term->op == HP_OP_IS_NULL)
		return is_plain;
	if (term->op == HP_OP_BETWEEN && x->low >= term->a && x->high <= term->b)
		return is_plain;
	if (!hp_is_strict(term->op) || term->is_text || !hp_is_constant(x) ||
		!hp_is_constant(y))
		return false;
	*value = hp_apply_strict(term->op, x->term.a, y->term.a, term->a, term->b,
							 pool_of(c), &fault);
	return !fault;
}

static HpWord *
finish(HpCompiler *c, HpWord word)
{
	char kind = hp_signature(word.term.op)[0];
	int same;
	int64 value;

	if (c->refusal != NULL)
		return hp_null(c, false);
	word.term.is_text =
		kind == '?' ? word.arguments[1]->term.is_text : kind == 't';
	if ((same = find_identity(&word)) >= 0)
		return word.arguments[same];
	if (fold(c, &word, &value))
		return hp_constant(c, value);
	infer(c, &word);
	return remember(c, word);
}

HpWord *
hp_word(HpCompiler *c, HpOperator op, HpWord *x, HpWord *y, int64 a, int64 b)
{
	Assert(hp_arity(op) == 1 + (y != NULL));
	return finish(c, (HpWord){.term = {op, .a = a, .b = b},
							  .arguments = {x, y ? y : x, x}});
}

HpWord *
hp_case(HpCompiler *c, HpWord *condition, HpWord *x, HpWord *y)
{
	return finish(
		c, (HpWord){.term = {HP_OP_CASE}, .arguments = {condition, x, y}});
}

HpWord *
hp_null_with(HpCompiler *c, HpWord *x, HpWord *other)
{
	return hp_case(c, hp_unary(c, HP_OP_IS_NULL, other),
				   hp_null(c, x->term.is_text), x);
}

HpWord *
hp_rest(HpCompiler *c, HpWord *x, int64 by)
{
	HpWord *rest = hp_subtract(c, x, hp_times(c, hp_floor(c, x, by), by));

	/* The difference of two ranges says far less. */
	rest->low = Max(rest->low, 0);
	rest->high = Min(rest->high, by - 1);
	return rest;
}

/* Returns where they are, in bytes. */
static int64
add_to_pool(HpCompiler *c, const void *bytes, Size size)
{
	int start = c->pool.len;

	if (start + size > MAX_POOL_BYTES)
		hp_refuse(c, "the constants are too large");
	else
		hp_put(&c->pool, bytes, size);
	return start;
}

HpWord *
hp_with_words(HpCompiler *c, HpOperator op, HpWord *x, const void *words,
			  int count)
{
	Size size = count * sizeof(int64);
	ListCell *cell;

	/*
	 * Equal expressions are to give one word, as keys and aggregates rely on.
	 */
	Assert(count > 0);
	foreach(cell, c->words)
	{
		HpWord *word = lfirst(cell);

		if (word->term.op == op && word->arguments[0] == x &&
			word->term.b == count &&
			memcmp(pool_of(c).words + word->term.a, words, size) == 0)
			return word;
	}
	return hp_word(c, op, x, NULL,
				   add_to_pool(c, words, size) / (int64) sizeof(int64), count);
}

int64
hp_pool_bytes(HpCompiler *c, const void *bytes, Size size)
{
	if (size > HP_MAX_TEXT_BYTES)
		hp_refuse(c, "a value has more than %d bytes", HP_MAX_TEXT_BYTES);
	return c->refusal ? 0 : add_to_pool(c, bytes, size) << 16 | (int64) size;
}
