/*
 * partition_sink.c
 *		Turn each batch of a source into a partitioned run in a store.
 *
 * The engine moves each stored column's entries, and its null flags if it has
 * any.  Where partitions outnumber rows it is asked for no offsets, and the
 * slices are found from the moved keys.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "buffer.h"
#include "executor/partition_sink.h"
#include "spill/run.h"

typedef struct PartitionSink
{
	HpSink sink;
	HpCall *call;
	const HpRowType *type; /* of the stored columns */
	HpStore *store;
	HpRunSet set;
	HpBatch *moved; /* the engine's output; the area is the input's */
	HpColumn *columns;
	HpBuffer keys;
	HpBuffer offsets;
	HpBuffer directory;
} PartitionSink;

static void
make_room_for_output(PartitionSink *self, const HpBatch *batch)
{
	if (self->moved != NULL && self->moved->capacity >= batch->count)
		return;
	if (self->moved != NULL)
		hp_batch_free(self->moved);
	self->moved = hp_batch_create(self->type, batch->capacity);
}

static void
prepare_move(HpSink *sink, HpBatchJob *work)
{
	PartitionSink *self = (PartitionSink *) sink;
	HpPartitionJob *job = &work->job;
	const HpRowType *type = self->type;
	HpColumn *columns = self->columns;

	make_room_for_output(self, work->batch);
	job->partitions = self->set.partitions;
	job->columns = columns;

	for (int i = 0; i < type->ncolumns; i++)
	{
		const HpBatchColumn *in = &work->batch->columns[i];
		HpBatchColumn *out = &self->moved->columns[i];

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
		job->offsets = hp_buffer_reserve(&self->offsets, (job->partitions + 1) *
															 sizeof(uint64));
	else if (job->keys_out == NULL)
		job->keys_out =
			hp_buffer_reserve(&self->keys, job->rows * job->key_width);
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
write_run(PartitionSink *self, uint64 order, HpRunEntry *directory,
		  uint32 slices)
{
	char *run =
		hp_store_begin_run(self->store, hp_run_size_bound(self->moved, slices));
	Size size = slices * sizeof(HpRunEntry);
	uint32 first = 0;

	for (uint32 i = 0; i < slices; i++)
	{
		size +=
			hp_slice_write(run + size, self->moved, first, directory[i].rows);
		directory[i].end = size;
		first += directory[i].rows;
	}
	memcpy(run, directory, slices * sizeof(HpRunEntry));

	hp_store_end_run(self->store,
					 (HpRun){.set = self->set.id,
							 .partitions = self->set.partitions,
							 .slices = slices,
							 .order = order},
					 size);
}

static void
absorb_move(HpSink *sink, const HpBatchJob *work)
{
	PartitionSink *self = (PartitionSink *) sink;
	const HpPartitionJob *job = &work->job;
	HpBatch *moved = self->moved;
	HpRunEntry *directory = hp_buffer_reserve(
		&self->directory, Min(job->rows, job->partitions) * sizeof(HpRunEntry));

	hp_call_enter(self->call, HP_PHASE_STORE);
	moved->count = work->batch->count;
	moved->area = work->batch->area;
	moved->area_used = work->batch->area_used;
	write_run(self, work->order, directory,
			  job->offsets != NULL ? list_slices_by_offsets(job, directory) :
									 list_slices_by_keys(job, directory));
	moved->area = NULL;
}

void
hp_partition_source(HpCall *call, HpSource *source, HpStore *store,
					HpRunSet set, HpShare share)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart sink", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const HpRowType *type = &source->input->stored_type;
	PartitionSink self = {
		.sink = {prepare_move, absorb_move, 1, set.partitions},
		.call = call,
		.type = type,
		.store = store,
		.set = set,
		.columns = palloc(sizeof(HpColumn) * 2 * type->ncolumns)};

	self.keys = self.offsets = self.directory = hp_buffer();
	hp_drive(call, source, &self.sink, share);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
