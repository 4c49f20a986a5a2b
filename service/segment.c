/*
 * segment.c
 *		A segment: some columns of some pages, in an engine's memory.
 */
#include <stdlib.h>

#include "service/gpu.h"
#include "service/segment.h"

static bool
part_fits(const HpVectorHeader *header, uint32_t at, uint64_t size)
{
	return at % 8 == 0 && at + size <= header->size;
}

static bool
entries_are_sound(const HpVector *vector)
{
	const HpVectorHeader *header = &vector->header;
	const uint32_t *ends;
	uint32_t end = 0;

	if (header->ends_at == HP_NO_PART)
		return part_fits(header, header->bytes_at,
						 (uint64_t) header->entries * header->longest);
	if (!part_fits(header, header->ends_at, header->entries * sizeof(uint32_t)))
		return false;

	ends = (const uint32_t *) (vector->data + header->ends_at);
	for (uint32_t i = 0; i < header->entries; end = ends[i++])
		if (ends[i] < end || ends[i] - end > header->longest)
			return false;
	return part_fits(header, header->bytes_at, end);
}

static bool
codes_are_sound(const HpVector *vector)
{
	for (uint32_t row = 0; row < vector->header.rows; row++)
		if (hp_vector_code(vector, row) >= vector->header.entries)
			return false;
	return true;
}

static bool
vector_is_sound(const HpVector *vector, uint64_t rows)
{
	const HpVectorHeader *header = &vector->header;

	if (header->rows != rows || header->width > 8 ||
		(header->width & (header->width - 1)) != 0 ||
		!part_fits(header, 0, rows * header->width) ||
		(header->nulls_at != HP_NO_PART &&
		 !part_fits(header, header->nulls_at, (rows + 7) / 8)))
		return false;

	switch (header->encoding)
	{
		case HP_INTEGERS:
			return header->entries == rows;
		case HP_NUMERICS:
			return header->entries == rows &&
				   header->scale <= HP_MAX_NUMERIC_SCALE &&
				   header->longest == HP_MAX_NUMERIC_BYTES;
		case HP_ENTRIES:
			return header->entries == rows && entries_are_sound(vector);
		case HP_DICTIONARY:
			return header->entries <= rows && entries_are_sound(vector) &&
				   codes_are_sound(vector);
		default:
			return false;
	}
}

static bool
take_vector(HpPayload *payload, HpVector *vector)
{
	const HpVectorHeader *header = hp_take(payload, 1, sizeof(*header));

	if (header == NULL)
		return false;
	*vector = (HpVector){.header = *header};
	vector->data = hp_take(payload, header->size, 1);
	vector->header.size = hp_padded(header->size); /* a GPU reads whole words */
	return vector->data != NULL;
}

bool
hp_segment_parse(HpPayload payload, HpSegmentMessage *message)
{
	const HpSegmentHeader *header = hp_take(&payload, 1, sizeof(*header));
	uint64_t rows = 0;

	if (header == NULL || header->npages > HP_MAX_PATCH_PAGES ||
		header->ncolumns > HP_MAX_VALUES)
		return false;
	message->header = header;
	message->pages = hp_take(&payload, header->npages, sizeof(HpSegmentPage));
	message->attnums = hp_take(&payload, header->ncolumns, sizeof(int16_t));
	message->vectors = payload;
	message->bytes = header->npages * sizeof(HpSegmentPage);
	if (message->pages == NULL || message->attnums == NULL)
		return false;

	for (uint32_t i = 0; i < header->npages; rows = message->pages[i++].end)
		if (message->pages[i].end - rows > HP_MAX_PAGE_ROWS)
			return false;
	for (uint32_t i = 0; i < header->ncolumns; i++)
	{
		HpVector vector;

		if (!take_vector(&payload, &vector) || !vector_is_sound(&vector, rows))
			return false;
		message->bytes += vector.header.size;
	}
	return payload.left == 0;
}

static HpSegment *
create_without_columns(HpMapView valid, const HpSegmentPage *pages,
					   uint32_t npages, uint32_t max_columns)
{
	HpSegment *segment = hp_calloc(
		1, sizeof(HpSegment) +
			   max_columns * (sizeof(HpSegmentColumn *) + sizeof(int16_t)));

	segment->references = 1;
	segment->attnums = (int16_t *) &segment->columns[max_columns];
	segment->valid = valid;
	segment->npages = npages;
	segment->pages = memcpy(hp_calloc(npages, sizeof(HpSegmentPage)), pages,
							npages * sizeof(HpSegmentPage));
	return segment;
}

static bool
is_all_null(const HpVector *vector)
{
	for (uint32_t row = 0; row < vector->header.rows; row++)
		if (!hp_vector_is_null(vector, row))
			return false;
	return true;
}

static bool
add_column(HpSegment *segment, int16_t attnum, HpVector vector,
		   HpAccount *account)
{
	uint8_t *data = hp_allocate(account, vector.header.size);
	HpSegmentColumn *column;

	if (data == NULL)
		return false;
	hp_copy_and_finish(account->engine, data, vector.data, vector.header.size);
	vector.is_all_null = is_all_null(&vector);
	vector.data = data;

	column = hp_calloc(1, sizeof(HpSegmentColumn));
	*column = (HpSegmentColumn){1, account, vector};
	segment->attnums[segment->ncolumns] = attnum;
	segment->columns[segment->ncolumns++] = column;
	return true;
}

HpSegment *
hp_segment_create(const HpSegmentMessage *message, HpAccount *account)
{
	const HpSegmentHeader *header = message->header;
	HpSegment *segment = create_without_columns(
		header->map, message->pages, header->npages, header->ncolumns);
	HpPayload payload = message->vectors;

	for (uint32_t i = 0; i < header->ncolumns; i++)
	{
		HpVector vector;

		if (!take_vector(&payload, &vector) ||
			!add_column(segment, message->attnums[i], vector, account))
		{
			hp_segment_let_go(segment);
			return NULL;
		}
	}
	return segment;
}

HpSegment *
hp_segment_narrow(const HpSegment *segment, const int16_t *attnums,
				  uint32_t count)
{
	HpSegment *narrow = create_without_columns(
		segment->valid, segment->pages, segment->npages, segment->ncolumns);

	for (uint32_t i = 0; i < segment->ncolumns; i++)
		if (hp_find_attnum(attnums, count, segment->attnums[i]) >= 0)
		{
			segment->columns[i]->references++;
			narrow->attnums[narrow->ncolumns] = segment->attnums[i];
			narrow->columns[narrow->ncolumns++] = segment->columns[i];
		}
	return narrow;
}

void
hp_segment_let_go(HpSegment *segment)
{
	if (segment == NULL || --segment->references > 0)
		return;

	for (uint32_t i = 0; i < segment->ncolumns; i++)
	{
		HpSegmentColumn *column = segment->columns[i];

		if (--column->references > 0)
			continue;
		hp_release(column->account, (void *) column->vector.data,
				   column->vector.header.size);
		free(column);
	}
	free(segment->pages);
	free(segment);
}

size_t
hp_segment_bytes(const HpSegment *segment)
{
	size_t bytes;

	if (segment == NULL)
		return 0;
	bytes = segment->npages * sizeof(HpSegmentPage);
	for (uint32_t i = 0; i < segment->ncolumns; i++)
		bytes += segment->columns[i]->vector.header.size;
	return bytes;
}

const HpVector *
hp_segment_vector(const HpSegment *segment, int16_t attnum)
{
	int place = segment == NULL ?
					-1 :
					hp_find_attnum(segment->attnums, segment->ncolumns, attnum);

	return place >= 0 ? &segment->columns[place]->vector : NULL;
}

static int
compare_attnums(const void *left, const void *right)
{
	return *(const int16_t *) left - *(const int16_t *) right;
}

int
hp_find_attnum(const int16_t *attnums, uint32_t count, int16_t attnum)
{
	const int16_t *found =
		bsearch(&attnum, attnums, count, sizeof(int16_t), compare_attnums);

	return found ? (int) (found - attnums) : -1;
}
