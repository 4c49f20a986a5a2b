/*
 * call.c
 *		Make a random call that is right.
 */
#include <stdlib.h>

#include "call.h"

/* Its multiples all want slot 0 of the CPU's first table. */
#define INVERSE_OF_GOLDEN_RATIO 0xf1de83e19937733d

hashpart_result
enqueue(const Call *c)
{
	switch (c->function)
	{
		case HASH_INTEGERS:
			return hashpart_hash_integers(c->context, c->hash, c->keys,
										  c->key_width, c->rows, c->previous,
										  (void *) c->answers);
		case HASH_BYTES:
			return hashpart_hash_bytes(c->context, c->hash, c->keys, c->size,
									   c->bounds, c->rows, c->previous,
									   (void *) c->answers);
		case COUNT:
			return hashpart_count(c->context, c->hash, c->keys, c->key_width,
								  c->rows, c->partitions, (void *) c->answers);
		case PARTITION:
			return hashpart_partition(c->context, c->hash, c->keys,
									  c->key_width, c->rows, c->partitions,
									  (void *) c->answers, c->keys_out,
									  c->columns, c->ncolumns);
		case BUILD:
			return hashpart_build(c->context, (void *) c->keys, c->rows,
								  c->table, (void *) c->answers);
		default:
			return hashpart_probe(c->context, (void *) c->keys, c->rows,
								  c->table, (void *) c->answers);
	}
}

static bool
one_in(Call *call, uint64_t n)
{
	return random_below(call->random, n) == 0;
}

static void *
give_random(Call *call, Role role, uint64_t count, size_t width)
{
	return give(call, role, NULL, count * width, width);
}

/* A probe's keys are the build's half of the time. */
static void
make_integers(Call *call)
{
	static const uint64_t strides[] = {1,
									   -1,
									   (uint64_t) 1 << 32,
									   (uint64_t) 1 << 63,
									   0x2545f4914f6cdd1d,
									   INVERSE_OF_GOLDEN_RATIO};
	const Buffer *built = &call->buffers[BUILT_KEYS];
	uint64_t stride = RANDOM_ITEM(call->random, strides);
	uint64_t distinct = random_magnitude(call->random, 24);
	bool is_skewed = one_in(call, 4);
	char *keys = allocate(call->rows * call->key_width);

	for (uint64_t row = 0; row < call->rows; row++)
	{
		uint64_t key =
			stride * (is_skewed ? random_magnitude(call->random, 20) :
								  random_below(call->random, distinct));

		if (built->size > 0 && one_in(call, 2))
			key = ((uint64_t *) built->before)[random_below(
				call->random, built->size / sizeof(key))];
		memcpy(keys + row * call->key_width, &key, call->key_width);
	}
	call->keys =
		give(call, KEYS, keys, call->rows * call->key_width, call->key_width);
}

static void
make_bytes(Call *call)
{
	call->size = call->rows * random_below(call->random, 30);
	if (!one_in(call, 3))
	{
		uint64_t *bounds = allocate((call->rows + 1) * sizeof(uint64_t));

		call->size = 0;
		for (uint64_t row = 0; row <= call->rows; row++)
			bounds[row] = call->size += random_magnitude(call->random, 6) - 1;
		call->bounds =
			give(call, BOUNDS, bounds, (call->rows + 1) * sizeof(uint64_t), 8);
	}
	call->keys = give_random(call, KEYS, call->size, 1);
}

static void
make_hashing(Call *call)
{
	call->hash = one_in(call, 2) ? HASHPART_POSTGRES : HASHPART_MIX64;
	call->answers = give_random(call, ANSWERS, call->rows, 8);
	if (one_in(call, 2))
		call->previous = one_in(call, 2) ?
							 (void *) call->answers :
							 give_random(call, PREVIOUS, call->rows, 8);
}

static void
make_partitioning(Call *call)
{
	call->hash = random_below(call->random, call->key_width == 8 ? 4 : 3);
	call->partitions = random_magnitude(call->random, 17);
	if (call->function == COUNT || !one_in(call, 4))
		call->answers = give_random(call, ANSWERS, call->partitions + 1, 8);
	if (call->function == COUNT)
		return;

	if (!one_in(call, 4))
		call->keys_out =
			give_random(call, KEYS_OUT, call->rows, call->key_width);
	call->ncolumns = call->rows < 1000 && one_in(call, 8) ?
						 HASHPART_MAX_COLUMNS :
						 random_below(call->random, 3);
	call->columns = call->ncolumns > 0 ? call->own_columns : NULL;
	for (uint32_t i = 0; i < call->ncolumns; i++)
	{
		hashpart_column *column = &call->own_columns[i];

		column->width = random_magnitude(call->random, 6) + one_in(call, 2);
		column->in =
			give(call, COLUMNS + 2 * i, NULL, call->rows * column->width, 1);
		column->out = give(call, COLUMNS + 2 * i + 1, NULL,
						   call->rows * column->width, 1);
	}
}

/* Give exactly as much as is asked for.  Measuring must write no array. */
static void
measure(Call *call)
{
	hashpart_context *context = call->context;

	*context = (hashpart_context){.engine = call->engine, .measure = true};
	if (enqueue(call) != HASHPART_OK)
		bail_out(hashpart_message());
	if (!is_untouched(call, ANSWERS) || !is_untouched(call, KEYS_OUT))
		bail_out("measuring wrote an output");

	context->measure = false;
	context->scratch = give_random(call, SCRATCH, context->scratch_size, 1);
	if (call->function == BUILD)
		call->table->memory = give_random(call, TABLE, call->table->size, 1);
}

static void
make_side(Call *call, int row_bits)
{
	call->rows = random_magnitude(call->random, row_bits) - 1;
	call->key_width = 8;
	call->table = &call->own_table;
	make_integers(call);
	call->answers = give_random(call, ANSWERS, call->rows, 4);
	measure(call);
}

static void
take_as_given(Call *call, Role role)
{
	memcpy(call->buffers[role].before, fetch(call, role),
		   call->buffers[role].size);
}

/* Another probe of the call's table. */
void
make_probe(Call *call, int row_bits)
{
	call->function = PROBE;
	make_side(call, row_bits);
}

static void
rename_buffer(Call *call, Role from, Role to)
{
	call->buffers[to] = call->buffers[from];
	call->buffers[from] = (Buffer){0};
}

/* The function, the engine and the source of randomness are given. */
void
make_call(Call *call, int row_bits)
{
	call->context = &call->own_context;
	if (call->function == BUILD)
		make_side(call, row_bits);
	else if (call->function == PROBE)
	{
		call->function = BUILD;
		make_side(call, row_bits);
		if (invoke(call) != HASHPART_OK)
			bail_out(hashpart_message());
		rename_buffer(call, KEYS, BUILT_KEYS);
		rename_buffer(call, ANSWERS, BUILT_NEXT);
		take_as_given(call, BUILT_NEXT);
		take_as_given(call, TABLE);
		make_probe(call, row_bits);
	}
	else
	{
		call->rows = random_magnitude(call->random, row_bits) - 1;
		call->key_width = one_in(call, 2) ? 4 : 8;
		(call->function == HASH_BYTES ? make_bytes : make_integers)(call);
		(call->function < COUNT ? make_hashing : make_partitioning)(call);
		measure(call);
	}
}
