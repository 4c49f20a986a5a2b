/*
 * program_inputs.c
 *		Random inputs, with vectors of every encoding and width.
 */
#include <stdlib.h>

#include "program_case.h"

#define MAX_SEGMENTS 3
#define MAX_ENTRY_BYTES 48
#define MAX_DICTIONARY 300

/* What a column has, in any of the encodings that suit it. */
typedef enum Content
{
	INTEGERS,
	NUMERICS,
	TEXTS,
	FIXED_SIZE
} Content;

static const Content contents[CASE_COLUMNS] = {
	INTEGERS, INTEGERS, INTEGERS, NUMERICS, NUMERICS, TEXTS, TEXTS, FIXED_SIZE};

void *
heap_copy(Heap *heap, const void *bytes, size_t size)
{
	void *piece = calloc(size > 0 ? size : 1, 1);

	heap->pieces = reallocarray(heap->pieces, heap->count + 1, sizeof(void *));
	if (piece == NULL || heap->pieces == NULL)
		abort();
	heap->pieces[heap->count++] = piece;
	return bytes != NULL ? memcpy(piece, bytes, size) : piece;
}

void
heap_clear(Heap *heap)
{
	while (heap->count > 0)
		free(heap->pieces[--heap->count]);
	free(heap->pieces);
	heap->pieces = NULL;
}

int64_t
random_number(Random *random)
{
	static const double floats[] = {-0.0, 0.5, 1e300, 1e-300, INFINITY, NAN};
	uint64_t power = (uint64_t) 1 << random_below(random, 64);

	switch (random_below(random, 12))
	{
		case 0:
			return (int64_t) (power - random_below(random, 2));
		case 1:
			return (int64_t) -power;
		case 2:
			return one_in(random, 2) ? INT64_MIN : INT64_MAX;
		case 3:
			return hp_float_word(RANDOM_ITEM(random, floats));
		case 4:
			return (int64_t) random_below(random, 300) - 50;
		default:
			return (int64_t) random_below(random, CASE_COLUMNS);
	}
}

void
random_text(Random *random, uint8_t *bytes, size_t size)
{
	static const uint8_t alphabet[] = {'a', 'a', 'a', 'b', ' ', 0xC3, 0xA9};

	random_fill(random, bytes, size);
	for (size_t i = 0; i < size; i++)
		if (bytes[i] >= 8)
			bytes[i] = alphabet[bytes[i] % LENGTH(alphabet)];
}

/* Sets where the part is, and returns it. */
static uint8_t *
add_part(HpVectorHeader *header, uint8_t *data, uint32_t *at, size_t size)
{
	*at = (header->size + 7) / 8 * 8;
	header->size = *at + size;
	return data + *at;
}

static void
add_codes(Random *random, HpVectorHeader *header, uint8_t *data)
{
	bool has_hot_code = one_in(random, 4);
	bool ascends = one_in(random, 4);

	header->width = hp_code_width(header->highest_code);
	header->size = header->rows * header->width;
	for (size_t row = 0; row < header->rows; row++)
	{
		uint64_t code = ascends ? row : random_word(random);

		if (header->highest_code < UINT64_MAX)
			code %= header->highest_code + 1;
		if (has_hot_code && one_in(random, 2))
			code = 0;
		memcpy(data + row * header->width, &code, header->width);
	}
}

/* Nothing checks what is in an entry, so some are nonsense. */
static uint32_t
write_entry(Random *random, Content content, bool is_tidy, uint8_t *bytes)
{
	uint32_t size = random_magnitude(random, 5) - 1;

	if (!is_tidy && one_in(random, 4))
	{
		random_fill(random, bytes, size);
		return size;
	}
	if (content == NUMERICS)
		return hp_write_numeric(is_tidy ? (int64_t) random_below(random, 999) :
										  random_number(random),
								is_tidy ? 0 : (int) random_below(random, 19),
								bytes)
			.size;
	bytes[0] = (size + 1) << 1 | 1;
	random_text(random, bytes + 1, size);
	return size + 1;
}

static void
add_entries(Random *random, HpVectorHeader *header, Content content,
			uint8_t *data)
{
	bool is_tidy = !one_in(random, 4);
	uint32_t *ends;
	uint8_t *bytes;
	uint32_t end = 0;

	if (content == FIXED_SIZE)
	{
		header->longest = random_below(random, 18);
		end = header->entries * header->longest;
		random_text(random, add_part(header, data, &header->bytes_at, end),
					end);
		return;
	}

	ends = (uint32_t *) add_part(header, data, &header->ends_at,
								 header->entries * sizeof(uint32_t));
	bytes = add_part(header, data, &header->bytes_at, 0);
	for (uint32_t i = 0; i < header->entries; i++)
	{
		uint32_t size = write_entry(random, content, is_tidy, bytes + end);

		header->longest = size > header->longest ? size : header->longest;
		ends[i] = end += size;
	}
	header->size += end;
}

static HpVector
random_vector(Random *random, Heap *heap, Content content, uint32_t rows)
{
	static const uint64_t highest_codes[] = {
		0, 1, 7, 7, 255, 255, 3000, 70000, UINT32_MAX, 1ULL << 40, UINT64_MAX};
	HpVectorHeader header = {.rows = rows,
							 .entries = rows,
							 .nulls_at = HP_NO_PART,
							 .ends_at = HP_NO_PART};
	uint8_t *data = calloc(rows + 1, 2 * (size_t) MAX_ENTRY_BYTES);
	HpVector vector;

	if (data == NULL)
		abort();
	if (content == INTEGERS || (content == NUMERICS && !one_in(random, 3)))
	{
		header.encoding = content == INTEGERS ? HP_INTEGERS : HP_NUMERICS;
		header.base = one_in(random, 3) ? random_number(random) : 0;
		header.highest_code = RANDOM_ITEM(random, highest_codes);
		header.scale = random_magnitude(random, 3) - 1;
		header.longest = HP_MAX_NUMERIC_BYTES;
	}
	else if (one_in(random, 2))
		header.encoding = HP_ENTRIES;
	else
	{
		header.encoding = HP_DICTIONARY;
		header.highest_code =
			random_below(random, rows < MAX_DICTIONARY ? rows : MAX_DICTIONARY);
		header.entries = header.highest_code + 1;
	}

	add_codes(random, &header, data);
	if (one_in(random, 3))
		random_fill(random,
					add_part(&header, data, &header.nulls_at, (rows + 7) / 8),
					(rows + 7) / 8);
	if (header.encoding == HP_ENTRIES || header.encoding == HP_DICTIONARY)
		add_entries(random, &header, content, data);

	header.size = (header.size + 7) / 8 * 8;
	vector = (HpVector){.header = header,
						.data = heap_copy(heap, data, header.size)};
	free(data);
	return vector;
}

static const uint32_t *
random_codes(Random *random, Heap *heap, const HpVectorHeader *header)
{
	uint32_t *codes = heap_copy(heap, NULL, header->entries * sizeof(uint32_t));

	for (uint32_t i = 0; i < header->entries; i++)
		codes[i] = random_below(random, 20);
	return codes;
}

/* Stretches of each segment, with gaps between them as for changed pages. */
static void
add_spans(Random *random, Heap *heap, HpPipelineInput *input)
{
	HpSpan spans[64];
	uint32_t nspans = 0;
	uint32_t nindexed;
	uint32_t *index;

	for (uint32_t segment = 0; segment < input->nsegments; segment++)
	{
		uint32_t rows =
			input->vectors[(size_t) segment * CASE_COLUMNS].header.rows;

		for (uint32_t row = 0; row < rows && nspans + 1 < LENGTH(spans);)
		{
			uint32_t count = 1 + random_below(random, rows - row);

			spans[nspans++] = (HpSpan){input->rows, row, segment, 0};
			input->rows += count;
			row += count + random_below(random, 9);
		}
	}
	spans[nspans] = (HpSpan){.start = input->rows};
	input->spans = heap_copy(heap, spans, (nspans + 1) * sizeof(HpSpan));

	nindexed = hp_span_index_size(input->rows);
	input->span_index = index =
		heap_copy(heap, NULL, nindexed * sizeof(uint32_t));
	for (uint32_t i = 0; i < nindexed; i++)
		while (index[i] + 1 < nspans &&
			   spans[index[i] + 1].start <= i << HP_SPAN_INDEX_BITS)
			index[i]++;
}

HpProgramInput
random_input(Random *random, Heap *heap, uint32_t max_rows)
{
	uint32_t nsegments =
		one_in(random, 16) ? 0 : 1 + random_below(random, MAX_SEGMENTS);
	size_t nvectors = (size_t) nsegments * CASE_COLUMNS;
	HpVector *vectors = heap_copy(heap, NULL, nvectors * sizeof(HpVector));
	const uint32_t **codes =
		heap_copy(heap, NULL, nvectors * sizeof(uint32_t *));
	HpProgramInput input = {
		{.ncolumns = CASE_COLUMNS, .nsegments = nsegments, .vectors = vectors},
		codes};
	uint32_t rows = 0;

	for (size_t i = 0; i < nvectors; i++)
	{
		Content content = contents[i % CASE_COLUMNS];

		if (i % CASE_COLUMNS == 0)
			rows = 1 + random_below(random, max_rows / nsegments + 1);
		vectors[i] = random_vector(random, heap, content, rows);
		if (content == TEXTS && !one_in(random, 8))
			codes[i] = random_codes(random, heap, &vectors[i].header);
	}
	add_spans(random, heap, &input.rows);
	return input;
}
