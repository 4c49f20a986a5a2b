/*
 * statement.h
 *		Put the INSERT of a load together from its arguments.
 */
#ifndef HASHPART_STATEMENT_H
#define HASHPART_STATEMENT_H

#include "utils/relcache.h"

#include "sql/source_argument.h"

typedef struct HpStatement
{
	RawStmt *tree;
	const char *text; /* for logs and positions; it is never parsed */
	List *pieces;	  /* where the arguments are in it */
} HpStatement;

/* "columns" and "on_conflict" may be NULL. */
extern HpStatement *hp_statement_create(Relation target,
										const HpSourceArgument *source,
										const char *columns,
										const char *on_conflict);

/* An error context callback that points into the argument at fault. */
extern void hp_statement_error_context(void *statement);

#endif /* HASHPART_STATEMENT_H */
