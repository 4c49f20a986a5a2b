/*
 * row_shape.h
 *		Take anonymous rows apart.
 *
 * Each such row names its own type, and those of one array may differ:
 * ROW(1, 2) has two integers, and ROW(1, NULL) an integer and an unknown.
 */
#ifndef HASHPART_ROW_SHAPE_H
#define HASHPART_ROW_SHAPE_H

#include "access/tupdesc.h"

typedef struct HpRowShape
{
	uint64 identifier;
	TupleDesc type;
	int ncolumns; /* those that are not dropped */
	Form_pg_attribute *columns;
	Datum *values; /* of those columns, in the latest row */
	bool *nulls;
	void *extra; /* the caller's; NULL at first */
} HpRowShape;

typedef struct HpRowShapes
{
	MemoryContext context;
	List *seen; /* of HpRowShape */
} HpRowShapes;

/*
 * Return the row's shape, with its values.  May leak into the current context.
 */
extern HpRowShape *hp_read_row(HpRowShapes *shapes, Datum row);

#endif /* HASHPART_ROW_SHAPE_H */
