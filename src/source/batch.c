/*
 * batch.c
 *		The batch: some rows, held column by column.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "lib/job.h"
#include "source/batch.h"

#define FIRST_AREA_SIZE 1024

HpColumnType
hp_column_type(Oid type)
{
	HpColumnType column = {0};
	char align;

	get_typlenbyvalalign(type, &column.typlen, &column.byval, &align);
	column.in_area = column.typlen < 0 || column.typlen > HP_MAX_COLUMN_WIDTH;
	column.width = column.in_area ? sizeof(HpAreaOffset) :
									att_align_nominal(column.typlen, align);
	return column;
}

Size
hp_row_width(const HpRowType *type)
{
	Size width = 0;

	for (int i = 0; i < type->ncolumns; i++)
		width += type->columns[i].width;
	return width;
}

bool
hp_row_has_area(const HpRowType *type)
{
	for (int i = 0; i < type->ncolumns; i++)
		if (type->columns[i].in_area)
			return true;
	return false;
}

HpBatch *
hp_batch_create_view(const HpRowType *type)
{
	HpBatch *rows = palloc0(offsetof(HpBatch, columns) +
							type->ncolumns * sizeof(HpBatchColumn));

	rows->type = type;
	return rows;
}

HpBatch *
hp_batch_create(const HpRowType *type, uint32 capacity)
{
	HpBatch *rows = hp_batch_create_view(type);

	rows->capacity = capacity;
	for (int i = 0; i < type->ncolumns; i++)
	{
		rows->columns[i].entries = MemoryContextAllocHuge(
			CurrentMemoryContext, (Size) capacity * type->columns[i].width);
		rows->columns[i].nulls =
			MemoryContextAllocHuge(CurrentMemoryContext, capacity);
	}
	return rows;
}

void
hp_batch_grow(HpBatch *rows, uint32 capacity)
{
	Assert(capacity >= rows->count);
	rows->capacity = capacity;
	for (int i = 0; i < rows->type->ncolumns; i++)
	{
		HpBatchColumn *column = &rows->columns[i];

		column->entries = repalloc_huge(
			column->entries, (Size) capacity * rows->type->columns[i].width);
		column->nulls = repalloc_huge(column->nulls, capacity);
	}
}

void
hp_batch_free(HpBatch *rows)
{
	for (int i = 0; i < rows->type->ncolumns; i++)
	{
		pfree(rows->columns[i].entries);
		pfree(rows->columns[i].nulls);
	}
	if (rows->area != NULL)
		pfree(rows->area);
	pfree(rows);
}

void
hp_batch_reset(HpBatch *rows)
{
	rows->count = 0;
	rows->area_used = 0;
	for (int i = 0; i < rows->type->ncolumns; i++)
		rows->columns[i].has_nulls = false;
}

static void
grow_area(HpBatch *rows, Size needed)
{
	Size size = Max(needed, Max(FIRST_AREA_SIZE, 2 * rows->area_size));

	if (needed > PG_UINT32_MAX)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a row's values must not add up to 4 GB")));

	size = Min(size, PG_UINT32_MAX);
	rows->area = rows->area == NULL ?
					 MemoryContextAllocHuge(GetMemoryChunkContext(rows), size) :
					 repalloc_huge(rows->area, size);
	rows->area_size = size;
}

void
hp_batch_reserve_area(HpBatch *rows, Size size)
{
	if (size > rows->area_size)
		grow_area(rows, size);
}

static inline HpAreaOffset
copy_to_area(HpBatch *rows, const HpColumnType *type, const char *value)
{
	Size start = hp_area_align(type, value, rows->area_used);
	Size size = hp_area_value_size(type, value);

	if (unlikely(start + size > rows->area_size))
		grow_area(rows, start + size);
	memcpy(rows->area + start, value, size);
	rows->area_used = start + size;
	return (HpAreaOffset) start;
}

static inline HpAreaOffset
add_to_area(HpBatch *rows, const HpColumnType *type, char *value)
{
	struct varlena *flat;
	HpAreaOffset offset;

	if (type->typlen != -1 || !VARATT_IS_EXTERNAL(value) ||
		VARATT_IS_EXTERNAL_ONDISK(value))
		return copy_to_area(rows, type, value);

	/* It points to this process's memory, which the rows will outlive. */
	flat = detoast_external_attr((struct varlena *) value);
	offset = copy_to_area(rows, type, (char *) flat);
	pfree(flat);
	return offset;
}

void
hp_column_start_nulls(HpBatchColumn *data, uint32 rows)
{
	if (!data->has_nulls)
		memset(data->nulls, false, rows);
	data->has_nulls = true;
}

static void
set_entry(HpBatch *rows, int column, uint32 row, Datum value, bool isnull)
{
	const HpColumnType *type = &rows->type->columns[column];
	HpBatchColumn *data = &rows->columns[column];
	char *entry = data->entries + (Size) row * type->width;

	if (isnull)
		hp_column_start_nulls(data, row);
	if (data->has_nulls)
		data->nulls[row] = isnull;

	if (isnull)
		memset(entry, 0, type->width);
	else if (type->byval)
		store_att_byval(entry, value, type->typlen);
	else if (type->in_area)
		*(HpAreaOffset *) entry =
			add_to_area(rows, type, DatumGetPointer(value));
	else
	{
		memcpy(entry, DatumGetPointer(value), type->typlen);
		memset(entry + type->typlen, 0, type->width - type->typlen);
	}
}

void
hp_batch_set_column(HpBatch *rows, int column, const HpField *field,
					uint32 first, uint32 count)
{
	const HpColumnType type = rows->type->columns[column];
	const Datum *values = field->values + first;
	char *entries =
		rows->columns[column].entries + (Size) rows->count * type.width;
	bool has_no_nulls =
		field->nulls == NULL && !rows->columns[column].has_nulls;
	bool plain = type.byval && has_no_nulls;

	Assert(rows->count + count <= rows->capacity);

	if (plain && type.typlen == sizeof(Datum))
		memcpy(entries, values, count * sizeof(Datum));
	else if (plain && type.typlen == sizeof(int32))
		for (uint32 i = 0; i < count; i++)
			((int32 *) entries)[i] = DatumGetInt32(values[i]);
	else if (type.in_area && has_no_nulls)
		for (uint32 i = 0; i < count; i++)
			((HpAreaOffset *) entries)[i] =
				add_to_area(rows, &type, DatumGetPointer(values[i]));
	else
		for (uint32 i = 0; i < count; i++)
			set_entry(rows, column, rows->count + i, values[i],
					  field->nulls != NULL && field->nulls[first + i]);
}

/* Returns where it starts. */
static HpAreaOffset
append_whole_area(HpBatch *to, const HpBatch *from)
{
	Size start = MAXALIGN(to->area_used);

	if (start + from->area_used > to->area_size)
		grow_area(to, start + from->area_used);
	memcpy(to->area + start, from->area, from->area_used);
	to->area_used = start + from->area_used;
	return (HpAreaOffset) start;
}

void
hp_batch_append(HpBatch *to, const HpBatch *from, uint32 first, uint32 count)
{
	bool whole = count == from->count && from->area_used > 0;
	HpAreaOffset area_start = whole ? append_whole_area(to, from) : 0;

	Assert(to->count + count <= to->capacity);

	for (int i = 0; i < to->type->ncolumns; i++)
	{
		const HpColumnType *type = &to->type->columns[i];
		const HpBatchColumn *source = &from->columns[i];
		HpBatchColumn *target = &to->columns[i];
		char *entries = target->entries + (Size) to->count * type->width;

		memcpy(entries, source->entries + (Size) first * type->width,
			   (Size) count * type->width);

		if (source->has_nulls)
		{
			hp_column_start_nulls(target, to->count);
			memcpy(target->nulls + to->count, source->nulls + first, count);
		}
		else if (target->has_nulls)
			memset(target->nulls + to->count, false, count);

		if (type->in_area)
		{
			HpAreaOffset *offsets = (HpAreaOffset *) entries;

			for (uint32 row = 0; row < count; row++)
				if (whole)
					offsets[row] += area_start;
				else if (!hp_batch_isnull(from, i, first + row))
					offsets[row] =
						copy_to_area(to, type, from->area + offsets[row]);
		}
	}
	to->count += count;
}
