/*
 * cpu_pipeline.c
 *		Pipelines on the CPU.
 *
 * The input is cut into stripes, which threads take in turn.  A stripe is
 * walked a tile at a time, and each step is a loop over the tile.  Each stripe
 * has counts of its own, which then give its rows their places in the window.
 */
#include <assert.h>

#include "lib/cpu_memory.h"
#include "lib/cpu_pipeline.h"
#include "lib/cpu_window.h"

#define MIN_STRIPE_ROWS 32768
#define STRIPES_PER_THREAD 4

/* Adding up the stripes' counters must cost far less than counting. */
#define ROWS_PER_COUNTER 8

#define EMIT_TASK_ROWS (4 * HP_TILE_ROWS)

/* The parts of scratch, and what the call at hand adds. */
typedef struct Work
{
	const HpExecution *execution;
	size_t ncounters; /* for each stripe */
	uint32_t stripes;
	HpRecordLayout *layout;
	uint32_t *counts;
	uint32_t *cursors; /* each stripe's next place in each partition */
	HpRowWindow window;
	const HpEmit *emit;
} Work;

#define LAYOUT_BYTES                                                           \
	((sizeof(HpRecordLayout) / HP_CACHE_LINE + 1) * HP_CACHE_LINE)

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
	if (execution->scratch == NULL)
		return work;

	work.layout = hp_align_scratch(execution->scratch);
	work.counts = (uint32_t *) ((char *) work.layout + LAYOUT_BYTES);
	work.cursors = work.counts + work.stripes * work.ncounters;
	if (execution->pipeline->sink == HP_SINK_PARTITION)
		work.window = (HpRowWindow){
			work.layout,
			(uint8_t *) (work.cursors + work.stripes * work.ncounters), 0,
			execution->window};
	return work;
}

size_t
hp_cpu_pipeline_scratch(const HpExecution *execution)
{
	Work work = lay_out(execution);
	size_t size = work.stripes * work.ncounters * sizeof(uint32_t);
	HpRecordLayout layout;

	if (execution->pipeline->sink == HP_SINK_PARTITION)
	{
		hp_lay_out_record(execution, &layout);
		size = 2 * size + (size_t) execution->window * layout.size;
	}
	return HP_CACHE_LINE + LAYOUT_BYTES + size;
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
	HpTile tile;

	memset(counts, 0, work->ncounters * sizeof(uint32_t));
	for (uint32_t number = stripe_start(work, stripe); number < end;
		 number += tile.ids.rows)
	{
		hp_load_tile(&tile, work->execution, number, end);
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
	uint32_t end = stripe_start(work, stripe + 1);
	HpTile tile;

	for (uint32_t number = stripe_start(work, stripe); number < end;
		 number += tile.ids.rows)
	{
		hp_load_tile(&tile, work->execution, number, end);
		tile.ids.partitions = work->execution->pipeline->partitions[0];
		tile.ids.counters = work->cursors + stripe * work->ncounters;
		hp_cpu_ids(&tile.ids);
		hp_window_place(&work->window, &tile);
	}
}

void
hp_cpu_order(const HpExecution *execution, const uint32_t *starts,
			 uint32_t first)
{
	Work work = lay_out(execution);
	uint32_t partitions = execution->pipeline->partitions[0];

	assert(execution->scratch != NULL);
	memcpy(work.cursors, starts, partitions * sizeof(uint32_t));
	for (size_t at = 0; at < (work.stripes - 1) * work.ncounters;
		 at += work.ncounters)
		for (size_t i = at; i < at + partitions; i++)
			work.cursors[i + work.ncounters] = work.cursors[i] + work.counts[i];

	hp_lay_out_record(execution, work.layout);
	work.window.first = first;
	execution->parallel_for(execution->threads, work.stripes, order_stripe,
							&work);
}

static void
emit_task(void *argument, uint32_t task)
{
	const Work *work = argument;
	uint32_t end = (task + 1) * EMIT_TASK_ROWS;

	if (end > work->emit->count)
		end = work->emit->count;
	for (uint32_t place = task * EMIT_TASK_ROWS; place < end;
		 place += HP_TILE_ROWS)
		hp_window_emit(&work->window, &work->execution->input, work->emit,
					   place,
					   end - place < HP_TILE_ROWS ? end - place : HP_TILE_ROWS);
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
