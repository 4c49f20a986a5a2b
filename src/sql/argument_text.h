/*
 * argument_text.h
 *		Give an argument that is a piece of SQL to PostgreSQL's scanner and
 * parser.
 */
#ifndef HASHPART_ARGUMENT_TEXT_H
#define HASHPART_ARGUMENT_TEXT_H

#include "nodes/pg_list.h"

typedef struct HpArgumentText
{
	const char *name; /* NULL for a statement that was made of arguments */
	const char *text;
	const char *hint;	/* for a syntax error, or NULL */
	const char *before; /* what the parser reads before the text, or NULL */
	ErrorContextCallback callback;
} HpArgumentText;

/* Between these two, errors name the argument and point into its text. */
extern void hp_text_begin(HpArgumentText *argument);
extern void hp_text_end(HpArgumentText *argument);

/* The raw statements of what goes before, the text, and "after". */
extern List *hp_text_parse(const HpArgumentText *argument, const char *after);

typedef struct HpToken
{
	int code;  /* the character, if it is punctuation; 0 at the end */
	int start; /* in bytes */
	int depth; /* the brackets around it */
} HpToken;

typedef struct HpTokens
{
	HpToken *tokens; /* one more than count: the end */
	int count;
} HpTokens;

/* The first "limit" tokens, or all for -1. */
extern HpTokens hp_text_tokens(const char *text, int limit);

extern bool hp_token_is_keyword(HpToken token, const char *keyword);

/* A copy after which more SQL can follow, even if it ends in a comment. */
extern char *hp_text_closed(const char *text);

/*
 * Check that a list would stay within any parentheses that are put around it.
 * Return a closed copy with blanks for those that it has.
 */
extern char *hp_text_bare_list(const char *name, const char *list);

#endif /* HASHPART_ARGUMENT_TEXT_H */
