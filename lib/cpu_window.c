/*
 * cpu_window.c
 *		The window: a record for each of some partitioned rows.
 */
#include "lib/cpu_memory.h"
#include "lib/cpu_window.h"

/* With more moves of the window than this, small records are the faster. */
#define MAX_WINDOWS_OF_VALUES 8

#define FETCH_AHEAD_ROWS 24

static HpRecordField
describe_integers(const HpPipelineInput *input, uint32_t column)
{
	HpRecordField field = {.column = column};
	int64_t least = INT64_MAX;
	int64_t most = INT64_MIN;

	for (size_t i = 0; i < input->nsegments; i++)
	{
		const HpVectorHeader *header =
			&input->vectors[i * input->ncolumns + column].header;
		int64_t highest = (int64_t) (header->base + header->highest_code);

		least = header->base < least ? header->base : least;
		most = highest > most ? highest : most;
		field.has_nulls |= header->nulls_at != HP_NO_PART;
	}
	field.base = least;
	field.width = hp_code_width((uint64_t) most - least);
	field.width += field.width == 0;
	return field;
}

void
hp_lay_out_record(const HpExecution *execution, HpRecordLayout *layout)
{
	const HpPipeline *pipeline = execution->pipeline;
	bool holds_values = (uint64_t) execution->window * MAX_WINDOWS_OF_VALUES >=
						execution->input.rows;
	uint32_t size = 0;

	layout->nfields = 0;
	for (uint32_t i = 0; holds_values && i < pipeline->nvalues; i++)
	{
		HpRecordField field;

		if (pipeline->values[i].storage != HP_BY_VALUE)
			continue;
		field = describe_integers(&execution->input, i);
		if (size + field.width + field.has_nulls >
			HP_MAX_RECORD_BYTES - sizeof(uint32_t))
			break;
		field.at = size;
		size += field.width + field.has_nulls;
		layout->fields[layout->nfields++] = field;
	}

	layout->has_number = layout->nfields < pipeline->nvalues;
	for (uint32_t i = 0; layout->has_number && i < layout->nfields; i++)
		layout->fields[i].at += sizeof(uint32_t);
	size += layout->has_number ? sizeof(uint32_t) : 0;
	layout->size = size <= 4 ? 4 : (size + 7) / 8 * 8;
}

/* Inlined for each width, like the next two. */
HP_INLINE void
spread(uint8_t *to, size_t stride, const uint64_t *values, size_t count,
	   int width)
{
	for (size_t i = 0; i < count; i++)
		memcpy(to + i * stride, &values[i], width);
}

HP_INLINE void
gather(uint64_t *restrict values, const uint8_t *from, size_t stride,
	   size_t count, uint64_t base, int width)
{
	for (size_t i = 0; i < count; i++)
	{
		uint64_t code = 0;

		memcpy(&code, from + i * stride, width);
		values[i] = base + code;
	}
}

HP_INLINE void
scatter(const HpRowWindow window, const HpTile *tile, const uint8_t *records,
		size_t size)
{
	for (size_t i = 0, count = tile->ids.rows; i < count; i++)
	{
		uint32_t place = tile->results[i] - window.first;
		uint8_t *to = window.records + place * size;

		if (place >= window.rows)
			continue;
		for (size_t done = 0; done < size; done += 8)
			memcpy(to + done, records + i * size + done, size < 8 ? size : 8);

		/* The partition's next line, into the second-level cache. */
		__builtin_prefetch(to + size + HP_CACHE_LINE - 1, 0, 2);
	}
}

static void
write_field(uint8_t *to, size_t stride, const uint64_t *values, size_t count,
			int width)
{
	if (width == 8)
		spread(to, stride, values, count, 8);
	else if (width == 4)
		spread(to, stride, values, count, 4);
	else if (width == 2)
		spread(to, stride, values, count, 2);
	else
		spread(to, stride, values, count, 1);
}

static void
read_field(uint64_t *values, const uint8_t *from, size_t stride, size_t count,
		   uint64_t base, int width)
{
	if (width == 8)
		gather(values, from, stride, count, base, 8);
	else if (width == 4)
		gather(values, from, stride, count, base, 4);
	else if (width == 2)
		gather(values, from, stride, count, base, 2);
	else
		gather(values, from, stride, count, base, 1);
}

void
hp_window_place(const HpRowWindow *window, const HpTile *tile)
{
	const HpRecordLayout *layout = window->layout;
	size_t count = tile->ids.rows;
	uint8_t records[HP_TILE_ROWS * HP_MAX_RECORD_BYTES];
	uint64_t values[HP_TILE_ROWS];

	for (uint32_t i = 0; layout->has_number && i < count; i++)
		memcpy(records + i * layout->size, &(uint32_t){tile->number + i},
			   sizeof(uint32_t));

	for (const HpRecordField *field = layout->fields;
		 field < layout->fields + layout->nfields; field++)
	{
		const HpVector *vector = &tile->vectors[field->column];

		hp_decode_codes(tile, vector, vector->header.base - field->base,
						values);
		write_field(records + field->at, layout->size, values, count,
					field->width);
		for (uint32_t i = 0; field->has_nulls && i < count; i++)
			records[i * layout->size + field->at + field->width] =
				hp_vector_is_null(vector, tile->row + i);
	}

	if (layout->size == 4)
		scatter(*window, tile, records, 4);
	else if (layout->size == 8)
		scatter(*window, tile, records, 8);
	else if (layout->size == 16)
		scatter(*window, tile, records, 16);
	else
		scatter(*window, tile, records, layout->size);
}

/* Some neighbouring records, and where they go. */
typedef struct Emission
{
	const HpEmit *emit;
	const uint8_t *records;
	size_t size;
	uint32_t place;
	uint32_t count;
} Emission;

static void
emit_field(const Emission *rows, const HpRecordField *field)
{
	HpOutputColumn column = rows->emit->columns[field->column];
	int width = column.type.width;
	uint8_t *entries =
		rows->emit->image + column.entries_at + (size_t) rows->place * width;
	uint64_t values[HP_TILE_ROWS];

	read_field(width == 8 ? (uint64_t *) entries : values,
			   rows->records + field->at, rows->size, rows->count, field->base,
			   field->width);
	if (width < 8)
		write_field(entries, width, values, rows->count, width);
	for (uint32_t i = 0; field->has_nulls && i < rows->count; i++)
		rows->emit->image[column.nulls_at + rows->place + i] =
			rows->records[i * rows->size + field->at + field->width];
}

static void
fetch_column(const Emission *rows, const HpPipelineInput input, uint32_t index,
			 const uint64_t *numbers, const HpSpan *const *spans)
{
	const HpEmit emit = *rows->emit;
	HpOutputColumn column = emit.columns[index];

	for (uint32_t i = 0; i < rows->count + FETCH_AHEAD_ROWS; i++)
	{
		uint32_t behind = i - FETCH_AHEAD_ROWS;

		if (i < rows->count && column.type.storage != HP_LABEL)
			__builtin_prefetch(hp_vector_first_touch(
				hp_span_vectors(&input, spans[i]) + index,
				spans[i]->row + (numbers[i] - spans[i]->start)));
		if (i >= FETCH_AHEAD_ROWS)
			hp_emit_value(&input, &emit, index, column, spans[behind],
						  numbers[behind], rows->place + behind);
	}
}

void
hp_window_emit(const HpRowWindow *window, const HpPipelineInput *input,
			   const HpEmit *emit, uint32_t place, uint32_t count)
{
	const HpRecordLayout *layout = window->layout;
	const HpRecordField *field = layout->fields;
	Emission rows = {
		emit, window->records + ((size_t) emit->first + place) * layout->size,
		layout->size, place, count};
	uint64_t numbers[HP_TILE_ROWS];
	const HpSpan *spans[HP_TILE_ROWS];
	const HpSpan *span = input->spans;

	if (layout->has_number)
		read_field(numbers, rows.records, rows.size, count, 0,
				   sizeof(uint32_t));
	for (uint32_t i = 0; layout->has_number && i < count; i++)
	{
		if (numbers[i] - span->start >= span[1].start - span->start)
			span = hp_find_span(input, numbers[i]);
		spans[i] = span;
	}

	for (uint32_t index = 0; index < emit->ncolumns; index++)
	{
		bool is_held =
			field < layout->fields + layout->nfields && field->column == index;

		if (is_held && !emit->only_measure)
			emit_field(&rows, field);
		else if (!is_held && layout->has_number &&
				 (!emit->only_measure ||
				  emit->columns[index].type.storage == HP_IN_AREA))
			fetch_column(&rows, *input, index, numbers, spans);
		field += is_held;
	}
}
