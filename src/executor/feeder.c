/*
 * feeder.c
 *		Hand each full batch to the call's engine.
 *
 * There are two sets of rows, so that a reader that may overlap fills one while
 * the GPU has the other.  Batches start at the size that the estimate suggests,
 * and grow if it proves too low.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "executor/feeder.h"
#include "spill/run.h"

/* Below this, the bookkeeping for each run would outweigh its rows. */
#define MIN_BATCH_BYTES ((Size) 128 * 1024)

/* The CPU's batches stay in its cache, unless slices would get too short. */
#define CPU_BATCH_BYTES ((Size) 2 * 1024 * 1024)

#define MAX_HEAP_BYTES ((Size) 8 * 1024 * 1024)
#define MIN_FIRST_ROWS 1024
#define GROWTH 8

/* The most for a batch's entries, and again for its heap. */
static Size
batch_bytes(const HpFeeder *feeder, const HpRowType *type)
{
	/* Two sets of rows, the engine's output, and a run on its way to a file. */
	int copies = hp_row_has_heap(type) ? 7 : 4;

	return Max(MIN_BATCH_BYTES, feeder->plan.memory / copies);
}

static uint32
choose_max_rows(const HpFeeder *feeder, const HpRowType *type)
{
	Size width = hp_row_width(type);

	/* A job may add null flags, a hash and an offset to each row. */
	Size job_width = width + type->ncolumns + 2 * sizeof(uint64);
	Size rows = Min(batch_bytes(feeder, type) / width,
					(HP_MAX_JOB_BYTES - sizeof(uint64)) / job_width);

	if (!feeder->call->shared.use_gpu)
		rows =
			Min(rows, Max(CPU_BATCH_BYTES / width,
						  (Size) feeder->plan.partitions * HP_ROWS_PER_SLICE));
	return (uint32) Max(rows, 1);
}

/* The engines know no NULLs, so keys with any among them are hashed here. */
static const uint64 *
hash_keys_with_nulls(HpFeeder *feeder)
{
	const HpInput *input = feeder->batch.input;
	const HpRows *rows = feeder->sent;
	const HpVector *keys = &rows->columns[input->word_column];
	uint64 *hashes =
		hp_buffer_reserve(&feeder->hashes, rows->count * sizeof(uint64));
	bool wide = rows->type->columns[input->word_column].width == sizeof(int64);

	for (uint32 i = 0; i < rows->count; i++)
	{
		int64 key = wide ? ((const int64 *) keys->entries)[i] :
						   ((const int32 *) keys->entries)[i];

		hashes[i] = keys->nulls[i] ? 0 : hp_word_hash(input->key->hash, key);
	}
	return hashes;
}

static HpPartitionJob
job_of_keys(HpFeeder *feeder)
{
	const HpInput *input = feeder->batch.input;
	const HpRows *rows = feeder->sent;
	HpPartitionJob job = {
		.rows = rows->count,
		.hash = hp_key_remainder_kind(input->key),
		.key_width = sizeof(uint64),
		.keys = rows->columns[input->word_column].entries,
	};

	if (input->word_is_hash)
		return job;
	if (rows->columns[input->word_column].has_nulls)
		job.keys = hash_keys_with_nulls(feeder);
	else
	{
		job.hash = input->key->hash;
		job.key_width = rows->type->columns[input->word_column].width;
	}
	return job;
}

static void
finish_job(HpFeeder *feeder, int step)
{
	HpTask *task = feeder->task;

	if (task == NULL)
		return;
	feeder->task = NULL;
	hp_call_enter(feeder->call, HP_PHASE_PARTITION);
	hp_partition_finish(task);
	feeder->plan.methods->absorb(feeder, step);
}

/* Send the batch's rows, and give it empty ones. */
static void
swap_rows(HpFeeder *feeder)
{
	HpRows *full = feeder->batch.rows;
	HpRows *empty = feeder->sent;
	uint32 capacity = full->capacity;

	if (full->count == capacity)
		capacity = Min(capacity * GROWTH, feeder->max_rows);
	if (empty != NULL && empty->capacity < capacity)
	{
		hp_rows_free(empty);
		empty = NULL;
	}

	feeder->sent = full;
	feeder->sent_order = feeder->batch.order;
	feeder->batch.rows = empty ? empty : hp_rows_create(full->type, capacity);
	hp_rows_reset(feeder->batch.rows);
}

static void
report_rows(HpFeeder *feeder)
{
	hp_call_advance(feeder->call,
					feeder->batch.rows_seen - feeder->rows_reported);
	feeder->rows_reported = feeder->batch.rows_seen;
}

static void
consume_batch(HpBatch *batch)
{
	HpFeeder *feeder = (HpFeeder *) batch;
	MemoryContext caller = MemoryContextSwitchTo(feeder->context);
	int last_step = feeder->plan.steps - 1;
	bool overlap = batch->may_overlap && feeder->call->shared.use_gpu;
	HpPartitionJob keys;

	finish_job(feeder, last_step);
	hp_call_enter(feeder->call, HP_PHASE_PARTITION);
	swap_rows(feeder);
	keys = job_of_keys(feeder);

	for (int step = 0; step <= last_step; step++)
	{
		feeder->job = keys;
		feeder->plan.methods->prepare(feeder, step);
		feeder->task = hp_partition_start(feeder->call, &feeder->job);
		if (step < last_step || !overlap)
			finish_job(feeder, step);
	}

	/* The rows that were just read are the ones in the cache. */
	if (feeder->task == NULL && batch->rows->capacity == feeder->sent->capacity)
	{
		HpRows *cold = batch->rows;

		batch->rows = feeder->sent;
		feeder->sent = cold;
		hp_rows_reset(batch->rows);
	}

	report_rows(feeder);
	hp_call_enter(feeder->call, HP_PHASE_READ);
	MemoryContextSwitchTo(caller);
}

HpFeeder *
hp_feeder_begin(Size size, HpCall *call, const HpInput *input,
				HpFeederPlan plan)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart batches", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	HpFeeder *feeder = palloc0(size);

	feeder->call = call;
	feeder->plan = plan;
	feeder->context = context;
	feeder->hashes = hp_buffer();
	feeder->max_rows = choose_max_rows(feeder, &input->batch_type);
	hp_batch_init(&feeder->batch, input,
				  (uint32) Min(Max(plan.expected_rows + 1, MIN_FIRST_ROWS),
							   feeder->max_rows),
				  Min(batch_bytes(feeder, &input->batch_type), MAX_HEAP_BYTES),
				  consume_batch);

	MemoryContextSwitchTo(caller);
	hp_call_enter(call, HP_PHASE_READ);
	return feeder;
}

void
hp_feeder_end(HpFeeder *feeder)
{
	MemoryContext caller = MemoryContextSwitchTo(feeder->context);

	hp_batch_flush(&feeder->batch);
	finish_job(feeder, feeder->plan.steps - 1);
	report_rows(feeder);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(feeder->context);
}
