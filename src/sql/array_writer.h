/*
 * array_writer.h
 *		Build one array after another from the columns of rows.
 */
#ifndef HASHPART_ARRAY_WRITER_H
#define HASHPART_ARRAY_WRITER_H

#include "buffer.h"
#include "source/batch.h"

typedef struct HpArrayWriter
{
	Oid element_type;
	char align;
	int count;
	Size size;		/* so far, but for the null bitmap */
	HpBuffer array; /* room for a header, then the elements */
	HpBuffer nulls; /* a bool for each element, if has_nulls */
	bool has_nulls;
	Datum borrowed; /* a whole array that lies elsewhere, or 0 */
} HpArrayWriter;

extern void hp_array_writer_init(HpArrayWriter *writer, Oid element_type);

/* The column's type has the same representation as the element type. */
extern void hp_array_append(HpArrayWriter *writer, const HpBatch *rows,
							int column, uint32 first, uint32 count);

/*
 * Make these rows the whole of the next array, without a copy if possible. That
 * overwrites the ARR_OVERHEAD_NONULLS(1) bytes before the first one's entry.
 */
extern void hp_array_borrow(HpArrayWriter *writer, const HpBatch *rows,
							int column, uint32 first, uint32 count);

/* Bytes in several writers' arrays so far. */
extern Size hp_arrays_size(const HpArrayWriter *writers, int count);

/*
 * Finish arrays that are to stand in one row.  They are valid until the next
 * append, which begins new ones.
 */
extern void hp_arrays_finish(HpArrayWriter *writers, int count, Datum *arrays);

#endif /* HASHPART_ARRAY_WRITER_H */
