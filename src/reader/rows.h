/*
 * rows.h
 *		Rows held column by column.
 *
 * A column is an array of fixed-width entries.  A value that is not of a small
 * fixed size lies in the heap, and its entry is its offset there.  As in a
 * tuple, a varlena may be compressed or point to a TOAST table.
 */
#ifndef HASHPART_ROWS_H
#define HASHPART_ROWS_H

#include "access/tupmacs.h"

typedef uint32 HpHeapOffset;

typedef struct HpColumnType
{
	int16 typlen;
	bool byval;
	bool in_heap;
	uint16 width; /* of an entry */
} HpColumnType;

typedef struct HpRowType
{
	int ncolumns;
	HpColumnType *columns;
} HpRowType;

typedef struct HpVector
{
	char *entries;
	bool *nulls; /* to be read only if has_nulls */
	bool has_nulls;
} HpVector;

typedef struct HpRows
{
	const HpRowType *type;
	uint32 count;
	uint32 capacity;
	char *heap;
	Size heap_used;
	Size heap_size;
	HpVector columns[FLEXIBLE_ARRAY_MEMBER];
} HpRows;

extern HpColumnType hp_column_type(Oid type);

/* Bytes of entries in one row. */
extern Size hp_row_width(const HpRowType *type);

/* All memory is in the current context. */
extern HpRows *hp_rows_create(const HpRowType *type, uint32 capacity);
extern void hp_rows_reset(HpRows *rows);

/* Set an entry.  The caller raises the count when the row is whole. */
extern void hp_rows_set(HpRows *rows, int column, uint32 row, Datum value,
						bool isnull);

/* Copy rows of the same type to the end of "to", which must have room. */
extern void hp_rows_append(HpRows *to, const HpRows *from, uint32 first,
						   uint32 count);

/* The size of a value in the heap, and the place for it at or after "used". */
extern Size hp_heap_value_size(const HpColumnType *type, const char *value);
extern Size hp_heap_align(const HpColumnType *type, const char *value,
						  Size used);

static inline bool
hp_rows_isnull(const HpRows *rows, int column, uint32 row)
{
	return rows->columns[column].has_nulls && rows->columns[column].nulls[row];
}

/* A value that is not NULL.  It may point into the rows. */
static inline Datum
hp_rows_value(const HpRows *rows, int column, uint32 row)
{
	const HpColumnType *type = &rows->type->columns[column];
	char *entry = rows->columns[column].entries + (Size) row * type->width;

	if (type->in_heap)
		return PointerGetDatum(rows->heap + *(HpHeapOffset *) entry);
	return fetch_att(entry, type->byval, type->typlen);
}

#endif /* HASHPART_ROWS_H */
