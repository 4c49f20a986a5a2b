/*
 * spoil.c
 *		The ways in which an argument can be wrong.
 *
 * Each returns NULL if the call has no such argument.
 */
#include "call.h"

#define SPOIL(condition, change, words)                                        \
	if (way-- == 0)                                                            \
	return (condition) ? ((void) (change), (words)) : NULL

/* Just past the limit, or anywhere up to the type's own. */
static uint64_t
beyond(Call *call, uint64_t limit, uint64_t most)
{
	uint64_t choices[] = {limit + 1, most,
						  limit + 1 + random_below(call->random, most - limit)};

	return RANDOM_ITEM(call->random, choices);
}

static const char *
spoil_context(Call *c, int way)
{
	hashpart_context *context = c->context;
	bool is_gpu = c->engine == HASHPART_GPU;
	bool has_scratch = context->scratch_size > 0;

	SPOIL(true, c->context = NULL, "context is NULL");
	SPOIL(true, context->engine = beyond(c, HASHPART_GPU, UINT32_MAX),
		  "engine is");
	SPOIL(!is_gpu, context->stream = c, "stream is not NULL");
	SPOIL(has_scratch, context->scratch = NULL, "scratch is NULL");
	SPOIL(has_scratch, context->scratch_size--, "scratch has");
	SPOIL(has_scratch && c->keys, context->scratch = c->keys,
		  "scratch overlaps");
	SPOIL(has_scratch && is_gpu,
		  context->scratch = (char *) context->scratch + 128,
		  "scratch is not aligned");
	return NULL;
}

static const char *
spoil_keys(Call *c, int way)
{
	bool has_hash = c->function < BUILD;
	bool is_bytes = c->function == HASH_BYTES;
	uint64_t most_rows = has_hash ? HASHPART_MAX_ROWS : HASHPART_MAX_JOIN_ROWS;
	uint32_t last_hash =
		c->function < COUNT ? HASHPART_MIX64 : HASHPART_PRECOMPUTED;
	uint32_t widths[] = {0, 1, 2, 3, 5, 7, 9, 16, UINT32_MAX};

	SPOIL(has_hash, c->hash = beyond(c, last_hash, UINT32_MAX), "hash is");
	SPOIL(true, c->rows = beyond(c, most_rows, UINT64_MAX), "rows is");
	SPOIL(has_hash && !is_bytes, c->key_width = RANDOM_ITEM(c->random, widths),
		  "key_width is");
	SPOIL(c->keys, c->keys = NULL, is_bytes ? "bytes is NULL" : "keys is NULL");
	SPOIL(c->keys && !is_bytes, c->keys += 2, "keys is not aligned");
	SPOIL(c->buffers[KEYS].size > 16, c->keys = (char *) (UINTPTR_MAX - 15),
		  "past the end of memory");
	SPOIL(c->answers && c->function != PARTITION, c->answers = NULL, "is NULL");
	SPOIL(c->answers, c->answers += 2, "is not aligned");
	SPOIL(c->answers && c->keys && (uintptr_t) c->keys % 8 == 0,
		  c->answers = c->keys, "overlaps");
	return NULL;
}

static const char *
spoil_hashing(Call *c, int way)
{
	bool checks_bounds = c->bounds && c->rows > 0 && c->engine == HASHPART_CPU;

	SPOIL(c->function == HASH_BYTES && !c->bounds && c->rows > 1, c->size--,
		  c->keys ? "no multiple" : "bytes is NULL");
	SPOIL(checks_bounds && c->size > 0, c->size--, "bounds of row");
	SPOIL(checks_bounds,
		  ((uint64_t *) c->buffers[BOUNDS].before)[0] = c->bounds[0] =
			  beyond(c, c->bounds[1], UINT64_MAX),
		  "bounds of row 0");
	SPOIL(c->bounds, c->bounds = (void *) ((char *) c->bounds + 4),
		  "bounds is not aligned");
	SPOIL(c->function < COUNT && c->rows > 2,
		  c->previous = (void *) (c->answers + 16), "overlaps");
	return NULL;
}

static const char *
spoil_partitioning(Call *c, int way)
{
	bool has_partitions = c->partitions > 0;
	bool has_values = c->ncolumns > 0 && c->rows > 0;
	hashpart_column *last = &c->own_columns[has_values ? c->ncolumns - 1 : 0];

	SPOIL(has_partitions, c->partitions = 0, "partitions is 0");
	SPOIL(has_partitions,
		  c->partitions = beyond(c, HASHPART_MAX_PARTITIONS, UINT32_MAX),
		  "partitions is");
	SPOIL(has_partitions && c->key_width == 4, c->hash = HASHPART_PRECOMPUTED,
		  "needs 8");
	SPOIL(c->keys_out, c->keys_out = c->keys, "keys_out overlaps keys");
	SPOIL(c->function == PARTITION,
		  c->ncolumns = beyond(c, HASHPART_MAX_COLUMNS, UINT32_MAX),
		  "ncolumns is");
	SPOIL(c->columns, c->columns = NULL, "columns is NULL");
	SPOIL(c->columns, last->width = 0, "width is 0");
	SPOIL(c->columns,
		  last->width = beyond(c, HASHPART_MAX_COLUMN_WIDTH, UINT32_MAX),
		  "width is");
	SPOIL(has_values, last->in = NULL, "in is NULL");
	SPOIL(has_values, last->out = NULL, "out is NULL");
	SPOIL(has_values, last->in = c->own_columns[0].out, "overlaps");
	return NULL;
}

static const char *
spoil_table(Call *c, int way)
{
	hashpart_table *table = &c->own_table;
	bool is_probe = c->function == PROBE;

	SPOIL(c->table, c->table = NULL, "table is NULL");
	SPOIL(c->table, table->memory = NULL, "table");
	SPOIL(c->table, table->size--, "table's memory has");
	SPOIL(c->table && c->answers,
		  c->answers = (char *) table->memory + -(uintptr_t) table->memory % 16,
		  "overlaps");
	SPOIL(is_probe, table->seal = 0, "not built");
	SPOIL(is_probe, table->rows ^= 1, "not built");
	SPOIL(is_probe, table->rows = beyond(c, HASHPART_MAX_JOIN_ROWS, UINT64_MAX),
		  "table's rows");
	SPOIL(is_probe && c->rows == 0 && c->engine == HASHPART_CPU,
		  c->context->engine = HASHPART_GPU, "not built");
	return NULL;
}

const char *
spoil(Call *call)
{
	static const char *(*const kinds[])(Call *, int) = {
		spoil_context, spoil_keys, spoil_hashing, spoil_partitioning,
		spoil_table};
	const char *words = NULL;

	while (words == NULL)
		words = RANDOM_ITEM(call->random,
							kinds)(call, (int) random_below(call->random, 16));
	return words;
}
