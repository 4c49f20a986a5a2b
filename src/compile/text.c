/*
 * text.c
 *		Functions of texts: by PostgreSQL for each listed value, or row by row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compile/functions.h"

bool
hp_is_deterministic(Oid collation)
{
	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

/*
 * The one argument that is listed and varies, or any that is listed; else -1.
 */
static int
listed_argument(const HpFunctionCall *call)
{
	int varying = -1;
	int listed = -1;

	for (int i = 0; i < call->count; i++)
	{
		const HpValue *argument = call->arguments[i];

		if (!argument->is_constant && (varying >= 0 || argument->list == NULL))
			return -1;
		varying = argument->is_constant ? varying : i;
		listed = argument->list != NULL ? i : listed;
	}
	return varying >= 0 ? varying : listed;
}

/* Sets "results".  False if any is NULL. */
static bool
call_for_each(const HpFunctionCall *call, int varying, Datum *results)
{
	const HpTextList *list = call->arguments[varying]->list;
	LOCAL_FCINFO(info, HP_MAX_CALL_ARGUMENTS);
	FmgrInfo function;

	fmgr_info(call->function, &function);
	InitFunctionCallInfoData(*info, &function, call->count, call->collation,
							 NULL, NULL);
	for (int k = 0; k < list->count && !info->isnull; k++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < call->count; i++)
			info->args[i] = (NullableDatum){
				i == varying ? list->texts[k] : call->arguments[i]->constant};
		results[k] = FunctionCallInvoke(info);
	}
	return !info->isnull;
}

HpValue *
hp_tabulate(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	int varying = listed_argument(call);
	const HpValue *x = call->arguments[Max(varying, 0)];
	Oid type = call->result_type;
	Datum *results;
	int64 *words;

	if (varying < 0 || (type != BOOLOID && type != INT4OID && type != TEXTOID))
		return NULL;
	results = palloc0(x->list->count * sizeof(Datum));
	if (c->context == NULL && type == TEXTOID)
		memcpy(results, x->list->texts, x->list->count * sizeof(Datum));
	else if (c->context != NULL && !call_for_each(call, varying, results))
		return NULL;

	if (x->is_constant)
		return hp_constant_value(c, type, results[0]);
	if (type == TEXTOID)
		return hp_listed_value(c, type, x->word, results, x->list->count);
	words = palloc(x->list->count * sizeof(int64));
	for (int k = 0; k < x->list->count; k++)
		words[k] = type == BOOLOID ? DatumGetBool(results[k]) :
									 DatumGetInt32(results[k]);
	return hp_value(
		type, hp_with_words(c, HP_OP_LOOK_UP, x->word, words, x->list->count));
}

/* The engines can count characters in these. */
static bool
has_known_characters(const HpValue *x)
{
	return hp_is_text_type(x->type) && x->type != BYTEAOID &&
		   (GetDatabaseEncoding() == PG_UTF8 ||
			pg_database_encoding_max_length() == 1);
}

bool
hp_has_sound_pattern(const HpFunctionCall *call)
{
	if (!call->arguments[1]->is_constant)
		return false;
	for (const char *next = TextDatumGetCString(call->arguments[1]->constant);
		 *next != '\0'; next++)
		if (*next == '\\' && *++next == '\0')
			return false;
	return true;
}

bool
hp_has_sound_regex(const HpFunctionCall *call)
{
	const char *pattern;
	pg_wchar *characters;
	regex_t compiled;

	if (call->count != 2 || !call->arguments[1]->is_constant)
		return false;
	pattern = TextDatumGetCString(call->arguments[1]->constant);
	characters = palloc((strlen(pattern) + 1) * sizeof(pg_wchar));
	if (pg_regcomp(&compiled, characters, pg_mb2wchar(pattern, characters),
				   REG_ADVANCED, call->collation) != REG_OKAY)
		return false;
	pg_regfree(&compiled);
	return true;
}

/* A piece takes wildcards until it has a literal, and that until it is full. */
static HpLikePiece *
piece_for(char symbol, bool is_wildcard, HpLikePiece *piece)
{
	if (is_wildcard ? piece->size > 0 : piece->size == sizeof(piece->literal))
		piece++;
	else if (is_wildcard && symbol == '_' && piece->characters == PG_UINT8_MAX)
	{
		piece[1].floats = piece->floats;
		piece++->floats = false;
	}
	return piece;
}

HpValue *
hp_translate_like(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	const char *pattern;
	HpLikePiece *pieces;
	HpLikePiece *piece;
	HpWord *matches;

	if (!has_known_characters(call->arguments[0]) ||
		!hp_is_deterministic(call->collation) || !hp_has_sound_pattern(call))
		return NULL;
	pattern = TextDatumGetCString(call->arguments[1]->constant);
	if (strlen(pattern) > HP_MAX_TEXT_BYTES)
		return NULL;

	piece = pieces = palloc0((strlen(pattern) + 1) * sizeof(HpLikePiece));
	for (; *pattern != '\0'; pattern++)
	{
		bool is_wildcard = *pattern == '%' || *pattern == '_';

		pattern += *pattern == '\\';
		piece = piece_for(*pattern, is_wildcard, piece);
		if (!is_wildcard)
			piece->literal[piece->size++] = *pattern;
		else if (*pattern == '%')
			piece->floats = true;
		else
			piece->characters++;
	}
	matches =
		hp_with_words(c, HP_OP_LIKE, hp_plain(c, call->arguments[0])->word,
					  pieces, (int) ((piece - pieces + 1) * HP_PIECE_WORDS));
	return hp_value(BOOLOID, call->variant ? hp_not(c, matches) : matches);
}

static bool
is_whole_constant(const HpValue *value)
{
	return value->type == INT4OID && hp_is_constant(value->word);
}

bool
hp_has_sound_length(const HpFunctionCall *call)
{
	return is_whole_constant(call->arguments[1]) &&
		   (call->count == 2 || (is_whole_constant(call->arguments[2]) &&
								 call->arguments[2]->word->term.a >= 0));
}

static int64
clamp_count(int64 characters)
{
	return Min(Max(characters, 0), HP_MAX_TEXT_BYTES);
}

/* In the variant for left(), the second argument is the length. */
HpValue *
hp_translate_substring(const HpFunctionCall *call)
{
	HpCompiler *c = call->c;
	int64 skipped;
	int64 end;

	if (!has_known_characters(call->arguments[0]) || !hp_has_sound_length(call))
		return NULL;
	skipped = call->variant ? 0 : call->arguments[1]->word->term.a - 1;
	end = call->variant || call->count == 3 ?
			  skipped + call->arguments[call->count - 1]->word->term.a :
			  HP_MAX_TEXT_BYTES;
	if (call->variant && end < 0)
		return NULL;

	skipped = clamp_count(skipped);
	return hp_value(TEXTOID,
					hp_word(c, HP_OP_SUBSTRING,
							hp_plain(c, call->arguments[0])->word, NULL,
							skipped, clamp_count(end - skipped)));
}

static HpWord *
unpadded(HpCompiler *c, HpValue *x)
{
	HpWord *word = hp_plain(c, x)->word;

	return x->type == BPCHAROID ? hp_unary(c, HP_OP_TRIM, word) : word;
}

HpValue *
hp_translate_length(const HpFunctionCall *call)
{
	if (!has_known_characters(call->arguments[0]))
		return NULL;
	return hp_value(INT4OID, hp_unary(call->c, HP_OP_LENGTH,
									  unpadded(call->c, call->arguments[0])));
}

HpValue *
hp_translate_text_cast(const HpFunctionCall *call)
{
	if (call->arguments[0]->type != BPCHAROID)
		return NULL;
	return hp_value(TEXTOID, unpadded(call->c, call->arguments[0]));
}

static int
compare_collated(const void *left, const void *right, void *order)
{
	return ApplySortComparator(**(Datum *const *) left, false,
							   **(Datum *const *) right, false, order);
}

int64 *
hp_ranks_of_texts(const HpValue *listed, Oid collation)
{
	int count = listed->list->count;
	Datum **sorted = palloc(count * sizeof(Datum *));
	int64 *ranks = palloc(count * sizeof(int64));
	SortSupportData order = {CurrentMemoryContext, collation};
	int64 rank = 0;

	PrepareSortSupportFromOrderingOp(
		lookup_type_cache(listed->type, TYPECACHE_LT_OPR)->lt_opr, &order);
	for (int i = 0; i < count; i++)
		sorted[i] = &listed->list->texts[i];
	qsort_arg(sorted, count, sizeof(Datum *), compare_collated, &order);

	for (int i = 0; i < count; i++)
	{
		if (i > 0 && compare_collated(&sorted[i - 1], &sorted[i], &order) != 0)
			rank = i;
		ranks[sorted[i] - listed->list->texts] = rank;
	}
	return ranks;
}

HpValue *
hp_rank_texts(HpCompiler *c, const HpValue *listed, Oid collation)
{
	int count = listed->list->count;
	Datum *texts = palloc0(count * sizeof(Datum));
	int64 *ranks;

	if (listed->type == BYTEAOID || !OidIsValid(collation))
		return NULL;
	ranks = hp_ranks_of_texts(listed, collation);
	for (int i = 0; i < count; i++)
	{
		if (texts[ranks[i]] != 0)
			return NULL;
		texts[ranks[i]] = listed->list->texts[i];
	}
	return hp_listed_value(
		c, listed->type,
		hp_with_words(c, HP_OP_LOOK_UP, listed->word, ranks, count), texts,
		count);
}
