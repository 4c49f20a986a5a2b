/*
 * source.h
 *		The "source" argument: a relation, or one SELECT that writes nothing.
 */
#ifndef HASHPART_SOURCE_H
#define HASHPART_SOURCE_H

#include "nodes/parsenodes.h"

typedef struct HpSource
{
	const char *text;
	SelectStmt *select; /* raw; SELECT * for a relation */
	RangeVar *relation; /* NULL for a query */
} HpSource;

extern HpSource *hp_source_from_text(const char *string);
extern HpSource *hp_source_from_relation(Oid relid);

/* The raw tree of a SELECT of these columns, which are C strings. */
extern SelectStmt *hp_source_project(const HpSource *source, List *columns);

/* An error context callback that points into the source's text. */
extern void hp_source_error_context(void *source);

#endif /* HASHPART_SOURCE_H */
