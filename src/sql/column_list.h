/*
 * column_list.h
 *		Check the column definition list of hashpart_scan().
 */
#ifndef HASHPART_COLUMN_LIST_H
#define HASHPART_COLUMN_LIST_H

#include "access/tupdesc.h"

/* The partition id and the offset come before the arrays. */
#define HP_FIRST_ARRAY 2

/* Check the list's shape, and return the names of its arrays. */
extern List *hp_column_list_names(TupleDesc list);

/*
 * Check that an entry can hold the source's column, and return its element
 * type.  If that is not the column's type, the two share a base type.
 */
extern Oid hp_column_list_element(Form_pg_attribute entry,
								  Form_pg_attribute column);

#endif /* HASHPART_COLUMN_LIST_H */
