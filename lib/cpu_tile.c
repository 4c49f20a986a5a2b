/*
 * cpu_tile.c
 *		A tile: neighbouring rows of one span, few enough for the L1 cache.
 */
#include "lib/cpu_memory.h"
#include "lib/cpu_tile.h"

#define DECODE(code_type)                                                      \
	for (size_t i = 0; i < count; i++)                                         \
	values[i] = base + ((const code_type *) codes)[i]

void
hp_decode_codes(const HpTile *tile, const HpVector *vector, uint64_t base,
				uint64_t *restrict values)
{
	size_t count = tile->ids.rows;
	const uint8_t *codes =
		vector->data + (size_t) tile->row * vector->header.width;

	/* The next tile's arrive while this one is worked on. */
	for (size_t at = 0, size = count * vector->header.width; at < size;
		 at += HP_CACHE_LINE)
		__builtin_prefetch(codes + size + at, 0, 2);

	if (vector->header.width == 1)
		DECODE(uint8_t);
	else if (vector->header.width == 2)
		DECODE(uint16_t);
	else if (vector->header.width == 4)
		DECODE(uint32_t);
	else if (vector->header.width == 8)
		DECODE(uint64_t);
	else
		for (size_t i = 0; i < count; i++)
			values[i] = base;
}

static void
hash_columns(HpTile *tile, const HpKeyStep *key)
{
	uint32_t count = tile->ids.rows;
	uint32_t row = tile->row;
	bool has_value[HP_TILE_ROWS] = {false};

	memset(tile->keys, 0, count * sizeof(uint64_t));
	for (uint32_t k = 0; k < key->count; k++)
	{
		const HpVector vector = tile->vectors[key->columns[k]];
		HpKeyMethod method = key->methods[k];
		HpHash hash = key->hash;

		for (uint32_t i = 0; i < count; i++)
			if (!hp_vector_is_null(&vector, row + i))
			{
				tile->keys[i] = hp_add_key_column(tile->keys[i], &vector,
												  row + i, method, hash);
				has_value[i] = true;
			}
	}
	for (uint32_t i = 0; i < count; i++)
		tile->null_keys += !has_value[i];
}

void
hp_load_tile(HpTile *tile, const HpExecution *execution, uint32_t number,
			 uint32_t end)
{
	const HpKeyStep *key = &execution->pipeline->key;
	const HpSpan *span = hp_find_span(&execution->input, number);
	uint32_t count = (span[1].start < end ? span[1].start : end) - number;
	HpKeyMethod plain =
		key->hash == HP_HASH_POSTGRES ? HP_KEY_INTEGER : HP_KEY_RAW;
	const HpVector *first;

	tile->vectors = hp_span_vectors(&execution->input, span);
	tile->number = number;
	tile->row = span->row + (number - span->start);
	tile->null_keys = 0;
	tile->ids = (HpIdsJob){.rows = count < HP_TILE_ROWS ? count : HP_TILE_ROWS,
						   .hash = key->hash,
						   .key_width = sizeof(uint64_t),
						   .keys = tile->keys,
						   .results = tile->results};

	/* The commonest key is left for vector instructions to hash. */
	first = &tile->vectors[key->columns[0]];
	if (key->count == 1 && key->methods[0] == plain &&
		first->header.encoding == HP_INTEGERS &&
		first->header.nulls_at == HP_NO_PART)
		hp_decode_codes(tile, first, first->header.base, tile->keys);
	else
	{
		hash_columns(tile, key);
		if (key->hash != HP_HASH_IDENTITY)
			tile->ids.hash = HP_HASH_PRECOMPUTED;
	}
}
