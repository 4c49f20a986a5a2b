/*
 * array_writer.c
 *		Build one array after another from the columns of rows.
 *
 * Fixed-width entries are laid out as array elements are, and are copied in
 * bulk; accumArrayResult() would take each through a Datum.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "sql/array_writer.h"

#define HEADER_SIZE ARR_OVERHEAD_NONULLS(1)

void
hp_array_writer_init(HpArrayWriter *writer, Oid element_type)
{
	int16 length;
	bool byval;

	*writer = (HpArrayWriter){.element_type = element_type,
							  .size = HEADER_SIZE,
							  .array = hp_buffer(),
							  .nulls = hp_buffer()};
	get_typlenbyvalalign(element_type, &length, &byval, &writer->align);
}

/* Return room for "size" more bytes, and pad it for the next element. */
static inline char *
extend(HpArrayWriter *writer, Size size)
{
	Size start = writer->size;
	char *array;

	writer->size = att_align_nominal(start + size, writer->align);
	hp_check_row_size(writer->size);
	array = hp_buffer_reserve(&writer->array, writer->size);
	for (Size i = start + size; i < writer->size; i++)
		array[i] = 0;
	return array + start;
}

/* An array's elements are neither compressed, external nor short. */
static void
append_varlena(HpArrayWriter *writer, struct varlena *value)
{
	struct varlena *plain =
		VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value) ?
			detoast_attr(value) :
			value;
	Size length = VARSIZE_ANY_EXHDR(plain);
	char *element = extend(writer, VARHDRSZ + length);

	SET_VARSIZE(element, VARHDRSZ + length);
	memcpy(VARDATA(element), VARDATA_ANY(plain), length);
	if (plain != value)
	{
		pfree(plain);
		CHECK_FOR_INTERRUPTS();
	}
}

static inline void
append_element(HpArrayWriter *writer, const HpBatch *rows, int column,
			   uint32 row)
{
	const HpColumnType *type = &rows->type->columns[column];
	char *value = rows->columns[column].entries + (Size) row * type->width;
	Size size = type->width;

	if (type->in_area)
	{
		value = rows->area + *(HpAreaOffset *) value;
		if (type->typlen == -1)
		{
			append_varlena(writer, (struct varlena *) value);
			return;
		}
		size = hp_area_value_size(type, value);
	}
	memcpy(extend(writer, size), value, size);
}

static void
append_null_flags(HpArrayWriter *writer, const HpBatchColumn *data,
				  uint32 first, uint32 count)
{
	bool *nulls = hp_buffer_reserve(&writer->nulls, writer->count + count);

	if (!writer->has_nulls)
		memset(nulls, false, writer->count);
	writer->has_nulls = true;

	if (data->has_nulls)
		memcpy(nulls + writer->count, data->nulls + first, count);
	else
		memset(nulls + writer->count, false, count);
}

static inline bool
any_is_null(const HpBatchColumn *data, uint32 first, uint32 count)
{
	return data->has_nulls && memchr(data->nulls + first, true, count) != NULL;
}

void
hp_array_append(HpArrayWriter *writer, const HpBatch *rows, int column,
				uint32 first, uint32 count)
{
	const HpColumnType *type = &rows->type->columns[column];
	const HpBatchColumn *data = &rows->columns[column];
	bool any_null = any_is_null(data, first, count);

	if (any_null || writer->has_nulls)
		append_null_flags(writer, data, first, count);
	writer->count += (int) count;

	if (!any_null && !type->in_area)
	{
		Size size = (Size) count * type->width;

		memcpy(extend(writer, size), data->entries + (Size) first * type->width,
			   size);
		return;
	}

	for (uint32 row = first; row < first + count; row++)
		if (!hp_batch_isnull(rows, column, row))
			append_element(writer, rows, column, row);
}

/* Move the elements up, and put a bitmap before them. */
static int32
insert_null_bitmap(HpArrayWriter *writer)
{
	Size data_offset = ARR_OVERHEAD_WITHNULLS(1, writer->count);
	Size data_size = writer->size - HEADER_SIZE;
	const bool *nulls = (bool *) writer->nulls.data;
	bits8 *bitmap;

	extend(writer, data_offset - HEADER_SIZE);
	bitmap = (bits8 *) writer->array.data + HEADER_SIZE;
	memmove(writer->array.data + data_offset, bitmap, data_size);
	memset(bitmap, 0, data_offset - HEADER_SIZE);
	for (int i = 0; i < writer->count; i++)
		bitmap[i / 8] |= !nulls[i] << (i % 8);
	return (int32) data_offset;
}

static Datum
write_header(const HpArrayWriter *writer, ArrayType *array, int count,
			 Size size, int32 data_offset)
{
	SET_VARSIZE(array, count > 0 ? size : sizeof(ArrayType));
	array->ndim = count > 0 ? 1 : 0;
	array->dataoffset = data_offset;
	array->elemtype = writer->element_type;
	if (count > 0)
	{
		ARR_DIMS(array)[0] = count;
		ARR_LBOUND(array)[0] = 1;
	}
	return PointerGetDatum(array);
}

void
hp_array_borrow(HpArrayWriter *writer, const HpBatch *rows, int column,
				uint32 first, uint32 count)
{
	const HpColumnType *type = &rows->type->columns[column];
	char *elements = rows->columns[column].entries + (Size) first * type->width;

	Assert(writer->count == 0);
	if (type->in_area || any_is_null(&rows->columns[column], first, count) ||
		(uintptr_t) elements % ALIGNOF_INT != 0)
		hp_array_append(writer, rows, column, first, count);
	else
		writer->borrowed = write_header(
			writer, (ArrayType *) (elements - HEADER_SIZE), (int) count,
			HEADER_SIZE + (Size) count * type->width, 0);
}

static Datum
finish_array(HpArrayWriter *writer)
{
	int32 data_offset = writer->has_nulls ? insert_null_bitmap(writer) : 0;
	Datum array = writer->borrowed;

	if (array == 0)
		array = write_header(writer,
							 hp_buffer_reserve(&writer->array, writer->size),
							 writer->count, writer->size, data_offset);

	writer->borrowed = 0;
	writer->count = 0;
	writer->size = HEADER_SIZE;
	writer->has_nulls = false;
	return array;
}

Size
hp_arrays_size(const HpArrayWriter *writers, int count)
{
	Size size = 0;

	for (int i = 0; i < count; i++)
		size += writers[i].size +
				(writers[i].has_nulls ? writers[i].count / BITS_PER_BYTE : 0);
	return size;
}

void
hp_arrays_finish(HpArrayWriter *writers, int count, Datum *arrays)
{
	hp_check_row_size(hp_arrays_size(writers, count));
	for (int i = 0; i < count; i++)
		arrays[i] = finish_array(&writers[i]);
}
