/*
 * batch.h
 *		The batch: some rows, held column by column.
 *
 * A column is an array of fixed-width entries.  A value that is not of a small
 * fixed size lies in the area, and its entry is its offset there.  As in a
 * tuple, a varlena may be compressed or point to a TOAST table.
 */
#ifndef HASHPART_BATCH_H
#define HASHPART_BATCH_H

#include "access/tupmacs.h"

#include "compat.h"

typedef uint32 HpAreaOffset;

typedef struct HpColumnType
{
	int16 typlen;
	bool byval;
	bool in_area;
	uint16 width; /* of an entry, padded as in an array */
} HpColumnType;

typedef struct HpRowType
{
	int ncolumns;
	HpColumnType *columns;
} HpRowType;

typedef struct HpBatchColumn
{
	char *entries;
	bool *nulls; /* to be read only if has_nulls */
	bool has_nulls;
} HpBatchColumn;

typedef struct HpBatch
{
	const HpRowType *type;
	uint32 count;
	uint32 capacity;
	char *area;
	Size area_used;
	Size area_size;
	Size area_limit; /* the batch is full once its area passes this */
	HpBatchColumn columns[FLEXIBLE_ARRAY_MEMBER];
} HpBatch;

extern HpColumnType hp_column_type(Oid type);

/* Bytes of entries in one row. */
extern Size hp_row_width(const HpRowType *type);
extern bool hp_row_has_area(const HpRowType *type);

/* All memory is in the current context. */
extern HpBatch *hp_batch_create(const HpRowType *type, uint32 capacity);
extern void hp_batch_grow(HpBatch *rows, uint32 capacity);
extern void hp_batch_reserve_area(HpBatch *rows, Size size);
extern void hp_batch_reset(HpBatch *rows);
extern void hp_batch_free(HpBatch *rows);

/* Rows without memory, for the caller to point at others'. */
extern HpBatch *hp_batch_create_view(const HpRowType *type);

/* Keep null flags from here on.  The column has this many rows so far. */
extern void hp_column_start_nulls(HpBatchColumn *data, uint32 rows);

/* One field of a few hundred rows, as PostgreSQL holds values. */
typedef struct HpField
{
	const Datum *values;
	const bool *nulls; /* may be NULL if none is */
} HpField;

/*
 * Set a column of the next rows from a field's, which start at "first".
 * The caller raises the count when they are whole.
 */
extern void hp_batch_set_column(HpBatch *rows, int column, const HpField *field,
								uint32 first, uint32 count);

/* Copy rows of the same type to the end of "to", which must have room. */
extern void hp_batch_append(HpBatch *to, const HpBatch *from, uint32 first,
							uint32 count);

static inline bool
hp_batch_is_full(const HpBatch *rows)
{
	return rows->count == rows->capacity || rows->area_used > rows->area_limit;
}

static inline Size
hp_area_value_size(const HpColumnType *type, const char *value)
{
	return att_addlength_pointer(0, type->typlen, value);
}

/* The place for a value in a area, at or after "used". */
static inline Size
hp_area_align(const HpColumnType *type, const char *value, Size used)
{
	return type->typlen == -1 && VARATT_IS_1B(value) ? used : MAXALIGN(used);
}

static inline bool
hp_batch_isnull(const HpBatch *rows, int column, uint32 row)
{
	return rows->columns[column].has_nulls && rows->columns[column].nulls[row];
}

/* A value that is not NULL.  It may point into the rows. */
static inline Datum
hp_batch_value(const HpBatch *rows, int column, uint32 row)
{
	const HpColumnType *type = &rows->type->columns[column];
	char *entry = rows->columns[column].entries + (Size) row * type->width;

	if (type->in_area)
		return PointerGetDatum(rows->area + *(HpAreaOffset *) entry);
	return fetch_att(entry, type->byval, type->typlen);
}

#endif /* HASHPART_BATCH_H */
