/*
 * source_argument.h
 *		The "source" argument: a relation, or one SELECT that writes nothing.
 */
#ifndef HASHPART_SOURCE_ARGUMENT_H
#define HASHPART_SOURCE_ARGUMENT_H

#include "nodes/parsenodes.h"

typedef struct HpSourceArgument
{
	const char *text;
	SelectStmt *select; /* raw; SELECT * for a relation */
	RangeVar *relation; /* NULL for a query */
} HpSourceArgument;

extern HpSourceArgument *hp_source_from_text(const char *string);
extern HpSourceArgument *hp_source_from_relation(Oid relid);

/* The raw tree of a SELECT of these columns, which are C strings. */
extern SelectStmt *hp_source_project(const HpSourceArgument *source,
									 List *columns);

/* An error context callback that points into the source's text. */
extern void hp_source_error_context(void *source);

#endif /* HASHPART_SOURCE_ARGUMENT_H */
