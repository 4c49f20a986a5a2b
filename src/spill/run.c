/*
 * run.c
 *		Write and read the slices of a run.
 */
#include "postgres.h"

#include "spill/run.h"

#define PREFETCH_DISTANCE 16

Size
hp_run_size_bound(const HpBatch *rows, uint32 slices)
{
	const HpRowType *type = rows->type;
	Size slice_overhead =
		sizeof(HpRunEntry) + MAXALIGN(type->ncolumns) + MAXIMUM_ALIGNOF;
	Size row_size = hp_row_width(type);

	for (int i = 0; i < type->ncolumns; i++)
	{
		if (type->columns[i].width % MAXIMUM_ALIGNOF != 0)
			slice_overhead += MAXIMUM_ALIGNOF;
		if (rows->columns[i].has_nulls)
		{
			slice_overhead += MAXIMUM_ALIGNOF;
			row_size += sizeof(bool);
		}
		if (type->columns[i].in_area)
			row_size += MAXIMUM_ALIGNOF;
	}
	return slices * slice_overhead + rows->count * row_size + rows->area_used;
}

/* Pad with zeroes, since a run may go to a file. */
static inline Size
pad(char *start, Size size, Size padded)
{
	while (size < padded)
		start[size++] = 0;
	return padded;
}

static inline char *
write_part(char *position, const void *part, Size size)
{
	memcpy(position, part, size);
	return position + pad(position, size, MAXALIGN(size));
}

/* Copy a column's values to the slice's area, and point its entries there. */
static Size
write_area_values(char *area, Size used, HpAreaOffset *entries,
				  const bool *nulls, uint32 count, const HpColumnType *type,
				  const char *old_area)
{
	/* The values are all over the old area, so ask for them at once. */
	for (uint32 i = 0; i < Min(count, PREFETCH_DISTANCE); i++)
		__builtin_prefetch(old_area + entries[i]);

	for (uint32 i = 0; i < count; i++)
	{
		const char *value;
		Size size;

		if (i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(old_area + entries[i + PREFETCH_DISTANCE]);
		if (nulls != NULL && nulls[i])
			continue;
		value = old_area + entries[i];
		size = hp_area_value_size(type, value);
		used = pad(area, used, hp_area_align(type, value, used));
		memcpy(area + used, value, size);
		entries[i] = (HpAreaOffset) used;
		used += size;
	}
	return used;
}

static Size
write_area(char *slice, char *area, const HpBatch *rows, uint32 count)
{
	const HpRowType *type = rows->type;
	char *position = slice + MAXALIGN(type->ncolumns);
	Size used = 0;

	for (int i = 0; i < type->ncolumns; i++)
	{
		char *flags =
			position + MAXALIGN((Size) count * type->columns[i].width);

		if (type->columns[i].in_area)
			used = write_area_values(area, used, (HpAreaOffset *) position,
									 slice[i] ? (bool *) flags : NULL, count,
									 &type->columns[i], rows->area);
		position = flags + (slice[i] ? MAXALIGN(count) : 0);
	}
	return pad(area, used, MAXALIGN(used));
}

Size
hp_slice_write(char *slice, const HpBatch *rows, uint32 first, uint32 count)
{
	const HpRowType *type = rows->type;
	char *position = slice + pad(slice, 0, MAXALIGN(type->ncolumns));

	for (int i = 0; i < type->ncolumns; i++)
	{
		const HpBatchColumn *column = &rows->columns[i];
		Size width = type->columns[i].width;

		position = write_part(position, column->entries + first * width,
							  count * width);
		if (column->has_nulls &&
			memchr(column->nulls + first, true, count) != NULL)
		{
			slice[i] = true;
			position = write_part(position, column->nulls + first, count);
		}
	}

	if (rows->area_used > 0)
		position += write_area(slice, position, rows, count);
	return position - slice;
}

void
hp_slice_view(HpBatch *view, const char *slice, Size size, uint32 count)
{
	const HpRowType *type = view->type;
	char *position = unconstify(char *, slice) + MAXALIGN(type->ncolumns);

	for (int i = 0; i < type->ncolumns; i++)
	{
		HpBatchColumn *column = &view->columns[i];

		column->entries = position;
		position += MAXALIGN((Size) count * type->columns[i].width);
		column->has_nulls = slice[i];
		column->nulls = (bool *) position;
		if (column->has_nulls)
			position += MAXALIGN(count);
	}
	view->count = view->capacity = count;
	view->area = position;
	view->area_used = view->area_size = slice + size - position;
}
