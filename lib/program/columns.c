/*
 * columns.c
 *		Read an input's columns and a table's fields, for a tile's rows.
 */
#include "lib/cpu_memory.h"
#include "lib/program/cpu.h"

static inline uint32_t
row_of(const HpTile *tile, size_t i)
{
	return tile->positions[0] ? tile->positions[0][i] : tile->first + i;
}

/* A tile's share of a column is too short for the processor to see a stream. */
HP_INLINE void
read_ahead(const HpVector *vector, size_t first)
{
	size_t size = (size_t) HP_TILE_ROWS * vector->header.width;
	const uint8_t *next = vector->data + first * vector->header.width + size;

	for (size_t at = 0; at < size; at += HP_CACHE_LINE)
		__builtin_prefetch(next + at, 0, 2);
}

#define READ_CODES(type)                                                       \
	do                                                                         \
	{                                                                          \
		const type *restrict codes = (const type *) vector->data;              \
                                                                               \
		if (rows != NULL)                                                      \
			_Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)         \
				words[i] = (int64_t) (base + codes[rows[i]]);                  \
		else                                                                   \
			for (size_t i = 0; i < count; i++)                                 \
				words[i] = (int64_t) (base + codes[first + i]);                \
	} while (0)

static HP_VECTORIZED void
read_codes(const HpVector *vector, const HpTile *tile, uint64_t base,
		   int64_t *restrict words)
{
	const uint32_t *restrict rows = tile->positions[0];
	size_t first = tile->first;
	size_t count = tile->count;

	if (count >= HP_TILE_ROWS / 16)
		read_ahead(vector, first);
	if (vector->header.width == 1)
		READ_CODES(uint8_t);
	else if (vector->header.width == 2)
		READ_CODES(uint16_t);
	else if (vector->header.width == 4)
		READ_CODES(uint32_t);
	else if (vector->header.width == 8)
		READ_CODES(uint64_t);
	else
		for (size_t i = 0; i < count; i++)
			words[i] = (int64_t) base;
}

static void
read_entry_numbers(const HpVector *vector, const HpTile *tile,
				   int64_t *restrict words)
{
	if (vector->header.encoding == HP_DICTIONARY)
		read_codes(vector, tile, 0, words);
	else
		for (size_t i = 0; i < tile->count; i++)
			words[i] = row_of(tile, i);
}

static void
read_nulls(const HpVector *vector, const HpTile *tile, HpRegister *result)
{
	result->marks = NULL;
	if (vector->header.nulls_at == HP_NO_PART)
		return;
	for (size_t i = 0; i < tile->count; i++)
		result->own_marks[i] = hp_vector_is_null(vector, row_of(tile, i));
	result->marks = result->own_marks;
}

static void
mark_fault(HpRegister *result, uint32_t count, size_t i)
{
	if (result->marks == NULL)
		result->marks = memset(result->own_marks, 0, count);
	if (result->own_marks[i] == 0)
		result->own_marks[i] = HP_MARK_FAULT;
}

/* For numerics that are scaled integers already. */
static void
read_scaled(const HpVector *vector, const HpTile *tile, const HpTerm *term,
			HpRegister *result)
{
	int scale = vector->header.scale;
	int64_t factor = hp_power_of_ten((int) term->b - scale);
	bool fault;

	if (term->op == HP_OP_SCALE)
	{
		for (size_t i = 0; i < tile->count; i++)
			result->words[i] = scale;
		return;
	}
	read_codes(vector, tile, vector->header.base, result->words);
	for (size_t i = 0; scale != term->b && i < tile->count; i++)
	{
		result->words[i] = hp_fit((__int128) result->words[i] * factor, &fault);
		if (fault || scale > term->b)
			mark_fault(result, tile->count, i);
	}
}

static void
read_entries(const HpVector *vector, const HpTile *tile, const HpTerm *term,
			 HpRegister *result)
{
	const HpVector copy = *vector; /* which the stores below cannot change */
	int64_t *restrict words = result->words;
	size_t count = tile->count;

	read_entry_numbers(vector, tile, words);
	for (size_t i = 0; i < count; i++)
	{
		HpBytes bytes = hp_entry_bytes(&copy, (uint32_t) words[i]);

		__builtin_prefetch(bytes.data);
		words[i] = hp_text_word(bytes);
	}
	for (size_t i = 0; term->op != HP_OP_BYTES && i < count; i++)
		words[i] = hp_text_word(hp_varlena_data(hp_text(words[i])));

	for (size_t i = 0; !term->is_text && i < count; i++)
	{
		bool fault = false;

		words[i] =
			term->op == HP_OP_SCALE ?
				hp_numeric_scale(hp_text(words[i])) :
				hp_read_numeric(hp_text(words[i]), (int) term->b, &fault);
		if (fault)
			mark_fault(result, count, i);
	}
}

static void
read_column(const HpTile *tile, const HpTerm *term, HpRegister *result)
{
	const HpVector *vector = &tile->vectors[term->a];
	const uint32_t *restrict codes = tile->codes[term->a];
	int64_t *restrict words = result->words;

	read_nulls(vector, tile, result);
	if (vector->header.encoding == HP_INTEGERS)
		read_codes(vector, tile, vector->header.base, words);
	else if (vector->header.encoding == HP_NUMERICS)
		read_scaled(vector, tile, term, result);
	else if (term->op != HP_OP_CODE)
		read_entries(vector, tile, term, result);
	else
	{
		read_entry_numbers(vector, tile, words);
#pragma GCC unroll 4
		for (size_t i = 0, count = tile->count; i < count; i++)
			words[i] = codes[words[i]];
	}
}

static bool
may_lack_row(const HpStage *stage, uint32_t source)
{
	return source > 0 && stage->steps[source - 1].kind != HP_STEP_INNER &&
		   stage->steps[source - 1].kind != HP_STEP_RIGHT;
}

static void
read_field(HpWorker *worker, const HpTile *tile, const HpTerm *term,
		   HpRegister *result)
{
	uint32_t source = term->b;
	const HpMachine *table = hp_source_machine(worker->machine, source);
	const HpStageHeader *header = &table->stage->header;
	const HpIndex *index = &table->index;
	const int64_t *restrict rows = source == 0 ? tile->rows : index->rows;
	size_t width = source == 0 ? hp_row_words(header) : index->width;
	const uint32_t *restrict positions = tile->positions[source];
	int64_t *restrict words = result->words;
	size_t field = term->a;
	size_t count = tile->count;
	uint8_t any_marks = 0;

	if (header->has_nulls || may_lack_row(worker->stage, source))
		for (size_t i = 0; i < count; i++)
		{
			uint32_t row = positions ? positions[i] : tile->first + i;

			words[i] = row == HP_NO_ROW ? 0 : rows[row * width + field];
			any_marks |= result->own_marks[i] =
				row == HP_NO_ROW ||
				hp_field_is_null(header, rows + row * width, field);
		}
	else if (positions == NULL)
		for (size_t i = 0; i < count; i++)
			words[i] = rows[(tile->first + i) * width + field];
	else
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			words[i] = rows[positions[i] * width + field];
	result->marks = any_marks ? result->own_marks : NULL;
}

void
hp_read_leaf(HpWorker *worker, const HpTile *tile, const HpTerm *term,
			 HpRegister *result)
{
	uint32_t source = hp_reads_input(term->op) ? 0 : term->b;

	if (source < tile->first_source)
	{
		memset(result->words, 0, tile->count * sizeof(int64_t));
		result->marks = memset(result->own_marks, HP_MARK_NULL, tile->count);
	}
	else if (term->op == HP_OP_FIELD)
		read_field(worker, tile, term, result);
	else if (hp_reads_input(term->op))
		read_column(tile, term, result);
	else
	{
		for (size_t i = 0; i < tile->count; i++)
			result->words[i] = term->op == HP_OP_PASSED ||
							   tile->positions[source][i] != HP_NO_ROW;
		result->marks = NULL;
	}
}

#define TEST_CODES(type)                                                       \
	for (size_t i = 0; i < count; i++)                                         \
	holds[i] = (type) (((const type *) vector->data)[first + i] -              \
					   (type) low) <= (type) (high - low)

static HP_VECTORIZED uint32_t
select_codes(const HpVector *vector, size_t first, size_t count, uint64_t low,
			 uint64_t high, uint32_t *restrict chosen)
{
	uint8_t holds[HP_TILE_FLAGS];

	read_ahead(vector, first);

	if (vector->header.width == 1)
		TEST_CODES(uint8_t);
	else if (vector->header.width == 2)
		TEST_CODES(uint16_t);
	else
		TEST_CODES(uint32_t);
	return hp_list_chosen(holds, count, chosen);
}

/*
 * Most scans begin by comparing a column with constants.  The vector's range
 * may settle that, and otherwise its narrow codes can be compared as they are.
 */
uint32_t
hp_select_by_codes(const HpStage *stage, const HpTile *tile, uint32_t term,
				   uint32_t *chosen)
{
	const HpTerm *between = &stage->terms[term];
	const HpTerm *column = &stage->terms[between->arguments[0]];
	const HpVectorHeader *header;
	__int128 low;
	__int128 high;

	if (between->op != HP_OP_BETWEEN || tile->first_source > 0 ||
		(column->op != HP_OP_INTEGER && column->op != HP_OP_NUMERIC))
		return HP_NO_ROW;
	header = &tile->vectors[column->a].header;
	if (header->encoding != HP_INTEGERS &&
		(header->encoding != HP_NUMERICS || header->scale != column->b))
		return HP_NO_ROW;

	low = (__int128) between->a - header->base;
	high = (__int128) between->b - header->base;
	low = low < 0 ? 0 : low;
	high = high > header->highest_code ? header->highest_code : high;
	if (low > high)
		return 0;
	if (header->nulls_at == HP_NO_PART && low == 0 &&
		high == header->highest_code)
		return tile->count;
	if (header->nulls_at != HP_NO_PART || tile->positions[0] != NULL ||
		header->width == 0 || header->width == 8)
		return HP_NO_ROW;

	return select_codes(&tile->vectors[column->a], tile->first, tile->count,
						(uint64_t) low, (uint64_t) high, chosen);
}
