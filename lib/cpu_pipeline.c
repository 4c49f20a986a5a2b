/*
 * cpu_pipeline.c
 *		Pipelines on the CPU.
 *
 * The input is cut into stripes, which threads take in turn.  A stripe is
 * walked a tile at a time, and each step is a loop over the tile.
 *
 * Partitioning moves no value.  Each stripe's counts give its rows their
 * places, the rows' numbers are written there, and values are fetched by those
 * numbers when they are emitted.  So it takes four bytes a row, whatever the
 * columns, and fewer if the window is moved several times.
 */
#include "lib/cpu_ids.h"
#include "lib/cpu_memory.h"
#include "lib/cpu_pipeline.h"

#define TILE_ROWS 1024
#define MIN_STRIPE_ROWS 32768
#define STRIPES_PER_THREAD 4

/* Adding up the stripes' counters must cost far less than counting. */
#define ROWS_PER_COUNTER 8

#define EMIT_TASK_ROWS 4096
#define EMIT_TILE_ROWS 512
#define FETCH_AHEAD_ROWS 24

/* The parts of scratch. */
typedef struct Work
{
	const HpExecution *execution;
	size_t ncounters; /* for each stripe */
	uint32_t stripes;
	uint32_t *counts;
	uint32_t *cursors; /* each stripe's next place in each partition */
	uint32_t *window;  /* the numbers of input rows, in partitioned order */
	uint32_t first;	   /* the place that the window starts at */
	const HpEmit *emit;
} Work;

/* Some of a span's rows, as keys that hp_cpu_ids() takes. */
typedef struct Tile
{
	HpIdsJob ids;
	uint32_t null_keys;
	uint32_t results[TILE_ROWS];
	union
	{
		int32_t narrow[TILE_ROWS];
		uint64_t wide[TILE_ROWS];
	} keys;
} Tile;

static Work
lay_out(const HpExecution *execution)
{
	Work work = {.execution = execution,
				 .ncounters = hp_pipeline_counters(execution->pipeline)};
	size_t most = execution->threads == 1 ?
					  1 :
					  (size_t) execution->threads * STRIPES_PER_THREAD;
	size_t stripes = execution->input.rows /
					 (work.ncounters * ROWS_PER_COUNTER + MIN_STRIPE_ROWS);

	work.stripes = stripes < 1 ? 1 : stripes < most ? stripes : most;

	/* No two stripes share a cache line. */
	work.ncounters += -work.ncounters % (HP_CACHE_LINE / sizeof(uint32_t));
	if (execution->scratch != NULL)
	{
		work.counts = hp_align_scratch(execution->scratch);
		work.cursors = work.counts + work.stripes * work.ncounters;
		work.window = work.cursors + work.stripes * work.ncounters;
	}
	return work;
}

size_t
hp_cpu_pipeline_scratch(const HpExecution *execution)
{
	Work work = lay_out(execution);
	size_t words = work.stripes * work.ncounters;

	if (execution->pipeline->sink == HP_SINK_PARTITION)
		words = 2 * words + execution->window;
	return HP_CACHE_LINE + words * sizeof(uint32_t);
}

#define DECODE(code_type, keys)                                                \
	for (uint32_t i = 0; i < count; i++)                                       \
	(keys)[i] = base + ((const code_type *) vector->data)[(size_t) row + i]

/* The commonest key is left for vector instructions to hash. */
static void
decode_integers(Tile *tile, const HpVector *vector, uint32_t row)
{
	uint32_t count = tile->ids.rows;
	uint64_t base = vector->header.base;

	tile->ids.key_width = sizeof(uint64_t);
	if (vector->header.width == 1)
		DECODE(uint8_t, tile->keys.wide);
	else if (vector->header.width == 2)
		DECODE(uint16_t, tile->keys.wide);
	else if (vector->header.width == 4)
		DECODE(uint32_t, tile->keys.wide);
	else if (vector->header.width == 8)
		DECODE(uint64_t, tile->keys.wide);
	else
		for (uint32_t i = 0; i < count; i++)
			tile->keys.wide[i] = base;
}

static void
hash_columns(Tile *tile, const HpKeyStep *key, const HpVector *vectors,
			 uint32_t row)
{
	uint32_t count = tile->ids.rows;
	bool has_value[TILE_ROWS] = {false};

	memset(tile->keys.wide, 0, count * sizeof(uint64_t));
	for (uint32_t k = 0; k < key->count; k++)
	{
		const HpVector vector = vectors[key->columns[k]];
		HpKeyMethod method = key->methods[k];
		HpHash hash = key->hash;

		for (uint32_t i = 0; i < count; i++)
			if (!hp_vector_is_null(&vector, row + i))
			{
				tile->keys.wide[i] = hp_add_key_column(
					tile->keys.wide[i], &vector, row + i, method, hash);
				has_value[i] = true;
			}
	}
	for (uint32_t i = 0; i < count; i++)
		tile->null_keys += !has_value[i];
}

/* Load rows from "number" on, but none past "end" or past their span. */
static void
load_tile(Tile *tile, const HpExecution *execution, uint32_t number,
		  uint32_t end)
{
	const HpKeyStep *key = &execution->pipeline->key;
	const HpSpan *span = hp_find_span(&execution->input, number);
	const HpVector *vectors = hp_span_vectors(&execution->input, span);
	const HpVector *first = &vectors[key->columns[0]];
	uint32_t row = span->row + (number - span->start);
	uint32_t count = (span[1].start < end ? span[1].start : end) - number;
	HpKeyMethod plain_method =
		key->hash == HP_HASH_POSTGRES ? HP_KEY_INTEGER : HP_KEY_RAW;

	tile->null_keys = 0;
	tile->ids = (HpIdsJob){.rows = count < TILE_ROWS ? count : TILE_ROWS,
						   .hash = key->hash,
						   .key_width = sizeof(uint64_t),
						   .keys = &tile->keys,
						   .results = tile->results};
	if (key->count == 1 && key->methods[0] == plain_method &&
		first->header.nulls_at == HP_NO_PART)
		decode_integers(tile, first, row);
	else
	{
		hash_columns(tile, key, vectors, row);
		if (key->hash != HP_HASH_IDENTITY)
			tile->ids.hash = HP_HASH_PRECOMPUTED;
	}
}

static uint32_t
stripe_start(const Work *work, uint32_t stripe)
{
	return (uint64_t) work->execution->input.rows * stripe / work->stripes;
}

static void
hash_dictionaries(void *argument, uint32_t segment)
{
	const HpExecution *execution = ((Work *) argument)->execution;
	const HpKeyStep *key = &execution->pipeline->key;
	const HpVector *vectors =
		execution->input.vectors + (size_t) segment * execution->input.ncolumns;

	for (uint32_t k = 0; k < key->count; k++)
	{
		const HpVector *vector = &vectors[key->columns[k]];

		if (vector->hashes != NULL && !vector->hashes_are_given)
			for (uint32_t i = 0; i < vector->header.entries; i++)
				vector->hashes[i] =
					hp_entry_hash(vector, i, key->methods[k], key->hash);
	}
}

static void
count_stripe(void *argument, uint32_t stripe)
{
	const Work *work = argument;
	const HpPipeline *pipeline = work->execution->pipeline;
	uint32_t *counts = work->counts + stripe * work->ncounters;
	uint32_t end = stripe_start(work, stripe + 1);
	Tile tile;

	memset(counts, 0, work->ncounters * sizeof(uint32_t));
	for (uint32_t number = stripe_start(work, stripe); number < end;
		 number += tile.ids.rows)
	{
		load_tile(&tile, work->execution, number, end);
		tile.ids.counters = counts;
		for (uint32_t i = 0; i < pipeline->ncandidates; i++)
		{
			tile.ids.partitions = pipeline->partitions[i];
			hp_cpu_ids(&tile.ids);
			tile.ids.counters += pipeline->partitions[i];
		}
		*tile.ids.counters += tile.null_keys;
	}
}

void
hp_cpu_count(const HpExecution *execution, uint32_t *counts)
{
	Work work = lay_out(execution);
	size_t ncounters = hp_pipeline_counters(execution->pipeline);

	execution->parallel_for(execution->threads, execution->input.nsegments,
							hash_dictionaries, &work);
	execution->parallel_for(execution->threads, work.stripes, count_stripe,
							&work);

	memcpy(counts, work.counts, ncounters * sizeof(uint32_t));
	for (uint32_t stripe = 1; stripe < work.stripes; stripe++)
		for (size_t i = 0; i < ncounters; i++)
			counts[i] += work.counts[stripe * work.ncounters + i];
}

static void
order_stripe(void *argument, uint32_t stripe)
{
	const Work *work = argument;
	uint32_t *window = work->window;
	uint32_t window_rows = work->execution->window;
	uint32_t first = work->first;
	uint32_t end = stripe_start(work, stripe + 1);
	Tile tile;

	for (uint32_t number = stripe_start(work, stripe); number < end;
		 number += tile.ids.rows)
	{
		load_tile(&tile, work->execution, number, end);
		tile.ids.partitions = work->execution->pipeline->partitions[0];
		tile.ids.counters = work->cursors + stripe * work->ncounters;
		hp_cpu_ids(&tile.ids);

		for (uint32_t i = 0; i < tile.ids.rows; i++)
		{
			uint32_t place = tile.results[i] - first;

			if (place < window_rows)
			{
				window[place] = number + i;
				__builtin_prefetch((char *) &window[place] + HP_CACHE_LINE, 0,
								   2);
			}
		}
	}
}

void
hp_cpu_order(const HpExecution *execution, const uint32_t *starts,
			 uint32_t first)
{
	Work work = lay_out(execution);
	uint32_t partitions = execution->pipeline->partitions[0];

	memcpy(work.cursors, starts, partitions * sizeof(uint32_t));
	for (size_t at = 0; at < (work.stripes - 1) * work.ncounters;
		 at += work.ncounters)
		for (size_t i = at; i < at + partitions; i++)
			work.cursors[i + work.ncounters] = work.cursors[i] + work.counts[i];

	work.first = first;
	execution->parallel_for(execution->threads, work.stripes, order_stripe,
							&work);
}

/* Some neighbouring rows of the window, and where each comes from. */
typedef struct EmitTile
{
	uint32_t place; /* of the first, in the batch */
	uint32_t count;
	const uint32_t *numbers;
	const HpSpan *spans[EMIT_TILE_ROWS];
} EmitTile;

/* Inlined for each storage, and for the commonest width. */
HP_INLINE void
emit_column(const Work *work, const EmitTile *tile, uint32_t index,
			HpOutputColumn column)
{
	const HpPipelineInput input = work->execution->input;
	const HpEmit emit = *work->emit;

	for (uint32_t i = 0; i < tile->count + FETCH_AHEAD_ROWS; i++)
	{
		uint32_t behind = i - FETCH_AHEAD_ROWS;

		if (i < tile->count && column.type.storage != HP_LABEL)
		{
			const HpSpan *span = tile->spans[i];
			const HpVector *vector = hp_span_vectors(&input, span) + index;
			size_t row = span->row + (tile->numbers[i] - span->start);

			__builtin_prefetch(vector->data + row * vector->header.width);
		}
		if (i >= FETCH_AHEAD_ROWS)
			hp_emit_value(&input, &emit, index, column, tile->spans[behind],
						  tile->numbers[behind], tile->place + behind);
	}
}

static void
emit_tile(const Work *work, EmitTile *tile)
{
	const HpPipelineInput *input = &work->execution->input;
	const HpSpan *span = input->spans;

	for (uint32_t i = 0; i < tile->count; i++)
	{
		if (tile->numbers[i] - span->start >= span[1].start - span->start)
			span = hp_find_span(input, tile->numbers[i]);
		tile->spans[i] = span;
	}

	for (uint32_t index = 0; index < work->emit->ncolumns; index++)
	{
		HpOutputColumn column = work->emit->columns[index];

		if (work->emit->only_measure && column.type.storage != HP_IN_AREA)
			continue;
		if (column.type.storage == HP_BY_VALUE && column.nulls_at == HP_NO_PART)
			emit_column(work, tile, index,
						(HpOutputColumn){column.entries_at,
										 HP_NO_PART,
										 {HP_BY_VALUE, column.type.width}});
		else
			emit_column(work, tile, index, column);
	}
}

static void
emit_task(void *argument, uint32_t task)
{
	const Work *work = argument;
	uint32_t end = (task + 1) * EMIT_TASK_ROWS;
	EmitTile tile;

	if (end > work->emit->count)
		end = work->emit->count;
	for (tile.place = task * EMIT_TASK_ROWS; tile.place < end;
		 tile.place += tile.count)
	{
		tile.count = end - tile.place < EMIT_TILE_ROWS ? end - tile.place :
														 EMIT_TILE_ROWS;
		tile.numbers = work->window + work->emit->first + tile.place;
		emit_tile(work, &tile);
	}
}

void
hp_cpu_emit(const HpExecution *execution, const HpEmit *emit)
{
	Work work = lay_out(execution);

	work.emit = emit;
	execution->parallel_for(execution->threads,
							(emit->count + EMIT_TASK_ROWS - 1) / EMIT_TASK_ROWS,
							emit_task, &work);
}
