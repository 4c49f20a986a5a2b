/*
 * argument_text.c
 *		Give an argument that is a piece of SQL to PostgreSQL's scanner and
 * parser.
 *
 * An argument is parsed alone before it becomes part of any statement, so none
 * can reach into another's clause.  What is to be ignored in it is overwritten
 * with blanks, which keeps the places of its other tokens.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/keywords.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "parser/scanner.h"

#include "buffer.h"
#include "sql/argument_text.h"

/* As in a restore, or while a materialized view is refreshed. */
static bool
search_path_may_be_anothers(void)
{
	return InSecurityRestrictedOperation() || namespace_search_path[0] == '\0';
}

static void
describe_error(void *context)
{
	const HpArgumentText *argument = context;
	int before = argument->before ? (int) strlen(argument->before) : 0;
	int position = geterrposition();
	int code = geterrcode();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(
			Max(1, Min(position - before, pg_mbstrlen(argument->text) + 1)));
		internalerrquery(argument->text);
	}

	if (code == ERRCODE_SYNTAX_ERROR && position > 0 && argument->hint != NULL)
		errhint("%s", argument->hint);
	else if ((code == ERRCODE_UNDEFINED_TABLE ||
			  code == ERRCODE_UNDEFINED_FUNCTION ||
			  code == ERRCODE_UNDEFINED_OBJECT) &&
			 search_path_may_be_anothers())
		errhint(
			"A name in text is looked up under the search_path of each call. In a view or anything else that is stored, write a source as 'name'::regclass, and give other names a schema.");

	if (argument->name != NULL)
		errcontext("argument \"%s\"", argument->name);
}

void
hp_text_begin(HpArgumentText *argument)
{
	argument->callback =
		(ErrorContextCallback){error_context_stack, describe_error, argument};
	error_context_stack = &argument->callback;
}

void
hp_text_end(HpArgumentText *argument)
{
	Assert(error_context_stack == &argument->callback);
	error_context_stack = argument->callback.previous;
}

List *
hp_text_parse(const HpArgumentText *argument, const char *after)
{
	Assert(error_context_stack == &argument->callback);
	return raw_parser(psprintf("%s%s%s",
							   argument->before ? argument->before : "",
							   argument->text, after),
					  RAW_PARSE_DEFAULT);
}

HpTokens
hp_text_tokens(const char *text, int limit)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner =
		scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	HpBuffer buffer = hp_buffer();
	HpTokens result = {0};

	for (int depth = 0;; result.count++)
	{
		core_YYSTYPE value;
		YYLTYPE start;
		int code =
			result.count == limit ? 0 : core_yylex(&value, &start, scanner);

		depth -= code == ')' || code == ']';
		result.tokens =
			hp_buffer_reserve(&buffer, (result.count + 1) * sizeof(HpToken));
		result.tokens[result.count] =
			(HpToken){code, code == 0 ? (int) strlen(text) : start, depth};
		depth += code == '(' || code == '[';
		if (code == 0)
			break;
	}
	scanner_finish(scanner);
	return result;
}

bool
hp_token_is_keyword(HpToken token, const char *keyword)
{
	int number = ScanKeywordLookup(keyword, &ScanKeywords);

	Assert(number >= 0);
	return token.code == ScanKeywordTokens[number];
}

char *
hp_text_closed(const char *text)
{
	return psprintf("%s%s", text, strstr(text, "--") ? "\n" : "");
}

static void
check_contained(const char *name, HpTokens list)
{
	for (int i = 0; i <= list.count; i++)
	{
		HpToken token = list.tokens[i];

		if (token.code == ';')
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("%s must not contain a semicolon", name));
		if (token.depth < 0 || (token.code == 0 && token.depth > 0))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("%s has unbalanced parentheses", name));
	}
}

/* How many pairs of parentheses are around all other tokens. */
static int
count_enclosing(HpTokens list)
{
	int pairs = 0;

	while (list.tokens[pairs].code == '(' &&
		   list.tokens[list.count - 1 - pairs].code == ')')
		pairs++;
	for (int i = pairs, end = list.count - pairs; i < end; i++)
		pairs = Min(pairs, list.tokens[i].depth);
	return pairs;
}

char *
hp_text_bare_list(const char *name, const char *list)
{
	HpArgumentText argument = {name, list};
	char *bare = hp_text_closed(list);
	HpTokens all;
	int pairs;

	hp_text_begin(&argument);
	all = hp_text_tokens(list, -1);
	hp_text_end(&argument);
	check_contained(name, all);

	pairs = count_enclosing(all);
	if (all.count == 2 * pairs)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("%s is empty", name));
	for (int i = 0; i < pairs; i++)
		bare[all.tokens[i].start] = bare[all.tokens[all.count - 1 - i].start] =
			' ';
	return bare;
}
