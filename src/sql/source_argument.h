/*
 * source_argument.h
 *		The "source" argument: a relation, or one SELECT that writes nothing.
 */
#ifndef HASHPART_SOURCE_ARGUMENT_H
#define HASHPART_SOURCE_ARGUMENT_H

#include "parser/parse_node.h"

typedef struct HpSourceArgument
{
	const char *text;	/* a quoted name, or a query with no semicolon */
	SelectStmt *select; /* raw; SELECT * for a relation */
	RangeVar *relation; /* NULL for a query */
} HpSourceArgument;

extern HpSourceArgument *hp_source_from_text(const char *string);
extern HpSourceArgument *hp_source_from_relation(Oid relid);

/* A state in which the parser finds the source's columns. */
extern ParseState *hp_source_scope(const HpSourceArgument *source);

/* The text of a SELECT of this target list from the source. */
extern char *hp_source_select(const HpSourceArgument *source,
							  const char *targets);

/*
 * The parser takes the source's own name, where a column is meant, for its row.
 */
extern void hp_refuse_whole_row(List *range_table, const Node *expression);

#endif /* HASHPART_SOURCE_ARGUMENT_H */
