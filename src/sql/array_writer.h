/*
 * array_writer.h
 *		Build one array after another from the columns of rows.
 */
#ifndef HASHPART_ARRAY_WRITER_H
#define HASHPART_ARRAY_WRITER_H

#include "utils/memutils.h"

#include "buffer.h"
#include "source/batch.h"

/* Leaves room for a tuple's header, padding and other columns. */
#define HP_MAX_ROW_SIZE (MaxAllocSize - 2 * (Size) BLCKSZ)

static inline void
hp_check_row_size(Size size)
{
	if (size > HP_MAX_ROW_SIZE)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the arrays of one result row must not reach 1 GB"),
			errhint(
				"Use more partitions or smaller values. Unlike hashpart, hashpart_scan continues a large partition over several rows."));
}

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
