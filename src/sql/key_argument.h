/*
 * key_argument.h
 *		The "key" and "columns" arguments: lists of a source's columns.
 */
#ifndef HASHPART_KEY_ARGUMENT_H
#define HASHPART_KEY_ARGUMENT_H

#include "source/key.h"
#include "sql/source_argument.h"

typedef struct HpKeyArgument
{
	const char *targets; /* for a SELECT from the source: one for each column */
	int ncolumns;
	List *classes[PARTITION_MAX_KEYS]; /* a qualified name, or NIL */
} HpKeyArgument;

extern HpKeyArgument *hp_key_from_text(const HpSourceArgument *source,
									   const char *string);

/* The operator class that is named for a column, or InvalidOid. */
extern Oid hp_key_argument_class(const HpKeyArgument *argument, int column,
								 Oid type);

/*
 * The key, given its targets in an analyzed query.  "hazard" is set to the
 * worst PROPARALLEL label of its hash functions.
 */
extern HpKey *hp_key_of_targets(const HpKeyArgument *argument, List *targets,
								HpNamedHash hash, char *hazard);

/* The names in a list that holds nothing but columns, as C strings. */
extern List *hp_columns_from_text(const HpSourceArgument *source,
								  const char *string);

#endif /* HASHPART_KEY_ARGUMENT_H */
