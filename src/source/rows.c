/*
 * rows.c
 *		Rows held column by column.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "lib/job.h"
#include "source/rows.h"

#define FIRST_HEAP_SIZE 1024

HpColumnType
hp_column_type(Oid type)
{
	HpColumnType column = {0};
	char align;

	get_typlenbyvalalign(type, &column.typlen, &column.byval, &align);
	column.in_heap = column.typlen < 0 || column.typlen > HP_MAX_COLUMN_WIDTH;
	column.width = column.in_heap ? sizeof(HpHeapOffset) :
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
hp_row_has_heap(const HpRowType *type)
{
	for (int i = 0; i < type->ncolumns; i++)
		if (type->columns[i].in_heap)
			return true;
	return false;
}

HpRows *
hp_rows_create_view(const HpRowType *type)
{
	HpRows *rows =
		palloc0(offsetof(HpRows, columns) + type->ncolumns * sizeof(HpVector));

	rows->type = type;
	return rows;
}

HpRows *
hp_rows_create(const HpRowType *type, uint32 capacity)
{
	HpRows *rows = hp_rows_create_view(type);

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
hp_rows_free(HpRows *rows)
{
	for (int i = 0; i < rows->type->ncolumns; i++)
	{
		pfree(rows->columns[i].entries);
		pfree(rows->columns[i].nulls);
	}
	if (rows->heap != NULL)
		pfree(rows->heap);
	pfree(rows);
}

void
hp_rows_reset(HpRows *rows)
{
	rows->count = 0;
	rows->heap_used = 0;
	for (int i = 0; i < rows->type->ncolumns; i++)
		rows->columns[i].has_nulls = false;
}

static void
grow_heap(HpRows *rows, Size needed)
{
	Size size = Max(needed, Max(FIRST_HEAP_SIZE, 2 * rows->heap_size));

	if (needed > PG_UINT32_MAX)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a row's values must not add up to 4 GB")));

	size = Min(size, PG_UINT32_MAX);
	rows->heap = rows->heap == NULL ?
					 MemoryContextAllocHuge(GetMemoryChunkContext(rows), size) :
					 repalloc_huge(rows->heap, size);
	rows->heap_size = size;
}

static inline HpHeapOffset
copy_to_heap(HpRows *rows, const HpColumnType *type, const char *value)
{
	Size start = hp_heap_align(type, value, rows->heap_used);
	Size size = hp_heap_value_size(type, value);

	if (unlikely(start + size > rows->heap_size))
		grow_heap(rows, start + size);
	memcpy(rows->heap + start, value, size);
	rows->heap_used = start + size;
	return (HpHeapOffset) start;
}

static inline HpHeapOffset
add_to_heap(HpRows *rows, const HpColumnType *type, char *value)
{
	struct varlena *flat;
	HpHeapOffset offset;

	if (type->typlen != -1 || !VARATT_IS_EXTERNAL(value) ||
		VARATT_IS_EXTERNAL_ONDISK(value))
		return copy_to_heap(rows, type, value);

	/* It points to this process's memory, which the rows will outlive. */
	flat = detoast_external_attr((struct varlena *) value);
	offset = copy_to_heap(rows, type, (char *) flat);
	pfree(flat);
	return offset;
}

void
hp_vector_start_nulls(HpVector *vector, uint32 rows)
{
	if (!vector->has_nulls)
		memset(vector->nulls, false, rows);
	vector->has_nulls = true;
}

void
hp_rows_set(HpRows *rows, int column, uint32 row, Datum value, bool isnull)
{
	const HpColumnType *type = &rows->type->columns[column];
	HpVector *vector = &rows->columns[column];
	char *entry = vector->entries + (Size) row * type->width;

	if (isnull)
		hp_vector_start_nulls(vector, row);
	if (vector->has_nulls)
		vector->nulls[row] = isnull;

	if (isnull)
		memset(entry, 0, type->width);
	else if (type->byval)
		store_att_byval(entry, value, type->typlen);
	else if (type->in_heap)
		*(HpHeapOffset *) entry =
			add_to_heap(rows, type, DatumGetPointer(value));
	else
	{
		memcpy(entry, DatumGetPointer(value), type->typlen);
		memset(entry + type->typlen, 0, type->width - type->typlen);
	}
}

void
hp_rows_set_heap_values(HpRows *rows, int column, const Datum *values,
						uint32 count)
{
	const HpColumnType type = rows->type->columns[column];
	HpHeapOffset *offsets =
		(HpHeapOffset *) rows->columns[column].entries + rows->count;

	for (uint32 i = 0; i < count; i++)
		offsets[i] = add_to_heap(rows, &type, DatumGetPointer(values[i]));
}

/* Returns where it starts. */
static HpHeapOffset
append_whole_heap(HpRows *to, const HpRows *from)
{
	Size start = MAXALIGN(to->heap_used);

	if (start + from->heap_used > to->heap_size)
		grow_heap(to, start + from->heap_used);
	memcpy(to->heap + start, from->heap, from->heap_used);
	to->heap_used = start + from->heap_used;
	return (HpHeapOffset) start;
}

void
hp_rows_append(HpRows *to, const HpRows *from, uint32 first, uint32 count)
{
	bool whole = count == from->count && from->heap_used > 0;
	HpHeapOffset heap_start = whole ? append_whole_heap(to, from) : 0;

	Assert(to->count + count <= to->capacity);

	for (int i = 0; i < to->type->ncolumns; i++)
	{
		const HpColumnType *type = &to->type->columns[i];
		const HpVector *source = &from->columns[i];
		HpVector *target = &to->columns[i];
		char *entries = target->entries + (Size) to->count * type->width;

		memcpy(entries, source->entries + (Size) first * type->width,
			   (Size) count * type->width);

		if (source->has_nulls)
		{
			hp_vector_start_nulls(target, to->count);
			memcpy(target->nulls + to->count, source->nulls + first, count);
		}
		else if (target->has_nulls)
			memset(target->nulls + to->count, false, count);

		if (type->in_heap)
		{
			HpHeapOffset *offsets = (HpHeapOffset *) entries;

			for (uint32 row = 0; row < count; row++)
				if (whole)
					offsets[row] += heap_start;
				else if (!hp_rows_isnull(from, i, first + row))
					offsets[row] =
						copy_to_heap(to, type, from->heap + offsets[row]);
		}
	}
	to->count += count;
}
