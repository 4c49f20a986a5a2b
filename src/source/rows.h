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

#include "compat.h"

typedef uint32 HpHeapOffset;

typedef struct HpColumnType
{
	int16 typlen;
	bool byval;
	bool in_heap;
	uint16 width; /* of an entry, padded as in an array */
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
extern bool hp_row_has_heap(const HpRowType *type);

/* All memory is in the current context. */
extern HpRows *hp_rows_create(const HpRowType *type, uint32 capacity);
extern void hp_rows_reset(HpRows *rows);
extern void hp_rows_free(HpRows *rows);

/* Rows without memory, for the caller to point at others'. */
extern HpRows *hp_rows_create_view(const HpRowType *type);

/* Keep null flags from here on.  The vector has this many rows so far. */
extern void hp_vector_start_nulls(HpVector *vector, uint32 rows);

/* Set an entry.  The caller raises the count when the row is whole. */
extern void hp_rows_set(HpRows *rows, int column, uint32 row, Datum value,
						bool isnull);

/* hp_rows_set() for the next rows of a column in the heap, without NULLs. */
extern void hp_rows_set_heap_values(HpRows *rows, int column,
									const Datum *values, uint32 count);

/* Copy rows of the same type to the end of "to", which must have room. */
extern void hp_rows_append(HpRows *to, const HpRows *from, uint32 first,
						   uint32 count);

static inline Size
hp_heap_value_size(const HpColumnType *type, const char *value)
{
	return att_addlength_pointer(0, type->typlen, value);
}

/* The place for a value in a heap, at or after "used". */
static inline Size
hp_heap_align(const HpColumnType *type, const char *value, Size used)
{
	return type->typlen == -1 && VARATT_IS_1B(value) ? used : MAXALIGN(used);
}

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
