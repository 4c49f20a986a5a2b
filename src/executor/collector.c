/*
 * collector.c
 *		Turn each batch of rows into a partitioned run in a store.
 *
 * The engine moves each stored column's entries, and its null flags if it has
 * any.  Where partitions outnumber rows it is asked for no offsets, and the
 * slices are found from the moved keys.
 */
#include "postgres.h"

#include "executor/collector.h"
#include "executor/feeder.h"
#include "spill/run.h"

typedef struct Collector
{
	HpFeeder feeder;
	HpStore *store;
	HpRunSet set;
	HpRows *moved; /* the engine's output; the heap is the batch's */
	HpColumn *columns;
	HpBuffer keys;
	HpBuffer offsets;
	HpBuffer directory;
} Collector;

static void
make_room_for_output(Collector *collector)
{
	const HpFeeder *feeder = &collector->feeder;

	if (collector->moved != NULL &&
		collector->moved->capacity >= feeder->sent->count)
		return;
	if (collector->moved != NULL)
		hp_rows_free(collector->moved);
	collector->moved = hp_rows_create(&feeder->batch.input->stored_type,
									  feeder->sent->capacity);
}

static void
prepare_move(HpFeeder *feeder, int step)
{
	Collector *collector = (Collector *) feeder;
	HpPartitionJob *job = &feeder->job;
	const HpRowType *type = &feeder->batch.input->stored_type;
	HpColumn *columns = collector->columns;

	make_room_for_output(collector);
	job->partitions = collector->set.partitions;
	job->columns = columns;

	for (int i = 0; i < type->ncolumns; i++)
	{
		const HpVector *in = &feeder->sent->columns[i];
		HpVector *out = &collector->moved->columns[i];

		if (in->entries == job->keys)
			job->keys_out = out->entries;
		else
			columns[job->ncolumns++] =
				(HpColumn){in->entries, out->entries, type->columns[i].width};

		out->has_nulls = in->has_nulls;
		if (in->has_nulls)
			columns[job->ncolumns++] =
				(HpColumn){in->nulls, out->nulls, sizeof(bool)};
	}

	if (hp_job_is_dense(job))
		job->offsets = hp_buffer_reserve(
			&collector->offsets, (job->partitions + 1) * sizeof(uint64));
	else if (job->keys_out == NULL)
		job->keys_out =
			hp_buffer_reserve(&collector->keys, job->rows * job->key_width);
}

static uint32
list_slices_by_offsets(const HpPartitionJob *job, HpRunEntry *directory)
{
	uint32 slices = 0;

	for (uint32 partition = 0; partition < job->partitions; partition++)
	{
		uint32 rows = job->offsets[partition + 1] - job->offsets[partition];

		if (rows > 0)
			directory[slices++] = (HpRunEntry){partition, rows};
	}
	return slices;
}

static uint32
list_slices_by_keys(const HpPartitionJob *job, HpRunEntry *directory)
{
	HpModulus modulus = hp_modulus(job->partitions);
	uint32 slices = 0;

	for (uint64 i = 0; i < job->rows; i++)
	{
		int64 key = job->key_width == sizeof(int64) ?
						((const int64 *) job->keys_out)[i] :
						((const int32 *) job->keys_out)[i];
		uint32 partition = hp_partition_of(job->hash, key, modulus);

		if (slices == 0 || directory[slices - 1].partition != partition)
			directory[slices++] = (HpRunEntry){partition, 0};
		directory[slices - 1].rows++;
	}
	return slices;
}

static void
write_run(Collector *collector, HpRunEntry *directory, uint32 slices)
{
	char *run = hp_store_begin_run(collector->store,
								   hp_run_size_bound(collector->moved, slices));
	Size size = slices * sizeof(HpRunEntry);
	uint32 first = 0;

	for (uint32 i = 0; i < slices; i++)
	{
		size += hp_slice_write(run + size, collector->moved, first,
							   directory[i].rows);
		directory[i].end = size;
		first += directory[i].rows;
	}
	memcpy(run, directory, slices * sizeof(HpRunEntry));

	hp_store_end_run(collector->store,
					 (HpRun){.set = collector->set.id,
							 .partitions = collector->set.partitions,
							 .slices = slices,
							 .order = collector->feeder.sent_order},
					 size);
}

static void
absorb_move(HpFeeder *feeder, int step)
{
	Collector *collector = (Collector *) feeder;
	const HpPartitionJob *job = &feeder->job;
	HpRows *moved = collector->moved;
	HpRunEntry *directory =
		hp_buffer_reserve(&collector->directory,
						  Min(job->rows, job->partitions) * sizeof(HpRunEntry));

	hp_call_enter(feeder->call, HP_PHASE_STORE);
	moved->count = feeder->sent->count;
	moved->heap = feeder->sent->heap;
	moved->heap_used = feeder->sent->heap_used;
	write_run(collector, directory,
			  job->offsets != NULL ? list_slices_by_offsets(job, directory) :
									 list_slices_by_keys(job, directory));
	moved->heap = NULL;
}

HpBatch *
hp_collector_begin(HpCall *call, HpStore *store, const HpInput *input,
				   HpRunSet set, Size memory, double expected_rows)
{
	static const HpFeederMethods methods = {prepare_move, absorb_move};
	Collector *collector = (Collector *) hp_feeder_begin(
		sizeof(Collector), call, input,
		(HpFeederPlan){&methods, 1, set.partitions, memory, expected_rows});
	MemoryContext caller = MemoryContextSwitchTo(collector->feeder.context);

	collector->store = store;
	collector->set = set;
	collector->columns =
		palloc(sizeof(HpColumn) * 2 * input->stored_type.ncolumns);
	collector->keys = collector->offsets = collector->directory = hp_buffer();
	MemoryContextSwitchTo(caller);
	return &collector->feeder.batch;
}

void
hp_collector_end(HpBatch *batch)
{
	hp_feeder_end((HpFeeder *) batch);
}
