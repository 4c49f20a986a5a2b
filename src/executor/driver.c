/*
 * driver.c
 *		Pull a source's batches through the call's engine into a sink.
 *
 * A source that cannot block fills a second batch while the GPU has the first.
 * Batches start at the size that the estimate suggests, and grow if it proves
 * too low.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "buffer.h"
#include "executor/driver.h"
#include "spill/run.h"

/* Below this, the bookkeeping for each run would outweigh its rows. */
#define MIN_BATCH_BYTES ((Size) 128 * 1024)

/* The CPU's batches stay in its cache, unless slices would get too short. */
#define CPU_BATCH_BYTES ((Size) 2 * 1024 * 1024)

#define MAX_AREA_BYTES ((Size) 8 * 1024 * 1024)
#define MIN_FIRST_ROWS 1024
#define GROWTH 8

typedef struct Driver
{
	HpCall *call;
	HpSource *source;
	HpSink *sink;

	Size batch_bytes; /* the most for a batch's entries, and for its area */
	uint32 max_rows;
	uint32 capacity; /* of the next batch */
	HpBatch *batches[2];
	HpBuffer hashes;

	HpBatchJob work;
	HpTask *task; /* NULL unless that job is running */
} Driver;

static void
size_batches(Driver *self, HpShare share)
{
	const HpRowType *type = &self->source->input->batch_type;
	Size width = hp_row_width(type);

	/* Two batches, the engine's output, and a run on its way to a file. */
	int copies = hp_row_has_area(type) ? 7 : 4;

	/* A job may add null flags, a hash and an offset to each row. */
	Size job_width = width + type->ncolumns + 2 * sizeof(uint64);
	Size rows;

	self->batch_bytes = Max(MIN_BATCH_BYTES, share.memory / copies);
	rows = Min(self->batch_bytes / width,
			   (HP_MAX_JOB_BYTES - sizeof(uint64)) / job_width);
	if (!self->call->shared.use_gpu)
		rows =
			Min(rows, Max(CPU_BATCH_BYTES / width,
						  (Size) self->sink->partitions * HP_ROWS_PER_SLICE));

	self->max_rows = (uint32) Max(rows, 1);
	self->capacity =
		(uint32) Min(Max(share.rows + 1, MIN_FIRST_ROWS), self->max_rows);
}

/* The first batch is the one in the cache, and is used unless a job has it. */
static HpBatch *
empty_batch(Driver *self)
{
	HpBatch **batch = &self->batches[self->task != NULL &&
									 self->work.batch == self->batches[0]];

	if (*batch != NULL && (*batch)->capacity < self->capacity)
	{
		hp_batch_free(*batch);
		*batch = NULL;
	}
	if (*batch == NULL)
	{
		*batch =
			hp_batch_create(&self->source->input->batch_type, self->capacity);
		(*batch)->area_limit = Min(self->batch_bytes, MAX_AREA_BYTES);
	}
	hp_batch_reset(*batch);
	return *batch;
}

static HpBatch *
read_batch(Driver *self)
{
	HpBatch *batch = empty_batch(self);
	int64 rows_before = self->source->rows;

	hp_call_enter(self->call, HP_PHASE_READ);
	self->source->next(self->source, batch);
	hp_call_advance(self->call, self->source->rows - rows_before);
	if (batch->count == batch->capacity)
		self->capacity = Min(batch->capacity * GROWTH, self->max_rows);
	return batch->count > 0 ? batch : NULL;
}

/* The engines' jobs know no NULLs, so keys with any are hashed here. */
static const uint64 *
hash_keys_with_nulls(Driver *self, const HpBatch *batch)
{
	const HpInput *input = self->source->input;
	const HpBatchColumn *keys = &batch->columns[input->word_column];
	uint64 *hashes =
		hp_buffer_reserve(&self->hashes, batch->count * sizeof(uint64));
	bool wide = batch->type->columns[input->word_column].width == sizeof(int64);

	for (uint32 i = 0; i < batch->count; i++)
	{
		int64 key = wide ? ((const int64 *) keys->entries)[i] :
						   ((const int32 *) keys->entries)[i];

		hashes[i] = keys->nulls[i] ? 0 : hp_word_hash(input->key->hash, key);
	}
	return hashes;
}

static HpPartitionJob
job_of_keys(Driver *self, const HpBatch *batch)
{
	const HpInput *input = self->source->input;
	HpPartitionJob job = {
		.rows = batch->count,
		.hash = hp_key_remainder_kind(input->key),
		.key_width = sizeof(uint64),
		.keys = batch->columns[input->word_column].entries,
	};

	if (input->word_is_hash)
		return job;
	if (batch->columns[input->word_column].has_nulls)
		job.keys = hash_keys_with_nulls(self, batch);
	else
	{
		job.hash = input->key->hash;
		job.key_width = batch->type->columns[input->word_column].width;
	}
	return job;
}

static void
finish_job(Driver *self)
{
	HpTask *task = self->task;

	hp_call_enter(self->call, HP_PHASE_PARTITION);
	if (task == NULL)
		return;
	self->task = NULL;
	hp_partition_finish(task);
	self->sink->absorb(self->sink, &self->work);
	hp_call_enter(self->call, HP_PHASE_PARTITION);
}

/* The last job is left running. */
static void
start_jobs(Driver *self, const HpBatch *batch)
{
	HpPartitionJob keys;

	finish_job(self);
	keys = job_of_keys(self, batch);
	for (int number = 0; number < self->sink->jobs; number++)
	{
		finish_job(self);
		self->work = (HpBatchJob){batch, self->source->order, number, keys};
		self->sink->prepare(self->sink, &self->work);
		self->task = hp_partition_start(self->call, &self->work.job);
	}
}

void
hp_drive(HpCall *call, HpSource *source, HpSink *sink, HpShare share)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart batches", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Driver self = {call, source, sink, .hashes = hp_buffer()};
	const HpBatch *batch;

	size_batches(&self, share);
	while ((batch = read_batch(&self)) != NULL)
	{
		start_jobs(&self, batch);
		if (source->may_block || !call->shared.use_gpu)
			finish_job(&self);
	}
	finish_job(&self);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
