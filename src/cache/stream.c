/*
 * stream.c
 *		A scan's cached rows, as the service partitions and streams them.
 *
 * Each batch lies in one of two slots of the service's memory, and is used in
 * place.  If the scan has other rows too, a last column gives each row's
 * segment, which tells where it belongs among those.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "utils/array.h"

#include "cache/patch.h"
#include "cache/stream.h"

#define SLOTS 2

StaticAssertDecl(HP_HEADROOM >= ARR_OVERHEAD_NONULLS(1),
				 "an array's header must fit before a column");

struct HpCachedStream
{
	HpCacheUse *use;
	const uint64 *blocks_before; /* for each segment, as a run's order counts */
	HpStream layout;
	HpOutputColumn *columns;
	const HpPartitionSize *partition; /* the current one */
	const HpPartitionSize *end;
	uint32 partition_done;

	char *slots; /* NULL once they are unmapped */
	MemoryContextCallback on_reset;
	uint64 batches; /* received so far */
	HpBatch *batch;
	const uint32 *labels;
	uint32 batch_done;
};

static void
unmap_slots(void *argument)
{
	HpCachedStream *self = argument;

	if (self->slots != NULL)
		munmap(self->slots, (Size) SLOTS * self->layout.slot_bytes);
	self->slots = NULL;
}

static void
describe_values(HpPipeline *pipeline, const HpRowType *type, bool with_labels)
{
	for (int i = 0; i < type->ncolumns; i++)
	{
		const HpColumnType *column = &type->columns[i];

		pipeline->values[pipeline->nvalues++] =
			(HpValueType){column->in_area ? HP_IN_AREA :
						  column->byval	  ? HP_BY_VALUE :
											HP_BY_REFERENCE,
						  column->width};
	}
	if (with_labels)
		pipeline->values[pipeline->nvalues++] =
			(HpValueType){HP_LABEL, sizeof(uint32)};
}

/* Later replies have no payload, so this one stays in the link's buffer. */
static bool
open_slots(HpCachedStream *self, int descriptor)
{
	HpLink *link = self->use->pins->link;

	self->layout = *(HpStream *) hp_link_take(link, 1, sizeof(HpStream));
	self->columns = hp_link_take(link, self->use->request.pipeline.nvalues,
								 sizeof(HpOutputColumn));
	self->partition =
		hp_link_take(link, self->layout.npartitions, sizeof(HpPartitionSize));
	self->end = self->partition + self->layout.npartitions;
	self->batch = hp_batch_create_view(&self->use->scan->input->stored_type);

	self->on_reset = (MemoryContextCallback){unmap_slots, self};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &self->on_reset);
	self->slots = hp_map_descriptor(
		descriptor, (Size) SLOTS * self->layout.slot_bytes, &link->reason);
	return self->slots != NULL;
}

static bool
start_pipeline(HpCachedStream *self, Size *memory)
{
	HpCacheUse *use = self->use;
	HpScan *scan = use->scan;
	int descriptor = -1;

	self->blocks_before = hp_use_leave_rest(use, true);
	describe_values(&use->request.pipeline, &scan->input->stored_type,
					scan->ranges.blocks > 0);
	if (scan->ranges.blocks > 0)
		use->request.memory = *memory / 2;
	if (!hp_send_patches(scan->call, scan->tables, use->pins, use->is_left_out,
						 NIL))
		return false;
	hp_use_start(use);
	if (!hp_use_await(use, &descriptor) || !open_slots(self, descriptor))
		return false;

	*memory /= 2;
	return true;
}

HpCachedStream *
hp_cached_stream_begin(HpScan *scan, uint32 partitions, uint32 piece_rows,
					   Size *memory)
{
	HpCacheUse *use = hp_use_begin(scan, HP_SINK_PARTITION);
	HpCachedStream *self;

	if (use == NULL && hp_patches_beat_runs(scan))
		use = hp_use_begin_uncached(scan);
	if (use == NULL)
		return NULL;
	self = palloc0(sizeof(HpCachedStream));
	self->use = use;
	use->request.pipeline.ncandidates = 1;
	use->request.pipeline.partitions[0] = partitions;
	use->request.piece_rows = piece_rows;

	if (!hp_choose_patches(use))
		hp_fail(&use->pins->link->reason,
				"too many pages have changed: run VACUUM");
	else if (start_pipeline(self, memory))
		return self;

	hp_use_give_up(use);
	return NULL;
}

static bool
receive_batch(HpCachedStream *self)
{
	HpLink *link = self->use->pins->link;
	HpBatch *batch = self->batch;
	char *slot = self->slots + self->batches % SLOTS * self->layout.slot_bytes;
	int ncolumns = batch->type->ncolumns;
	HpReply reply;

	if (self->batches++ > 0)
		hp_link_send_simple(link, HP_REQUEST_NEXT);
	if (hp_link_await(link, &reply, NULL) != HP_SUCCEEDED ||
		!hp_link_expect(link, &reply, HP_REPLY_ROWS))
		return false;

	batch->count = batch->capacity = reply.amount;
	batch->area = slot + self->layout.area_at;
	for (int i = 0; i < ncolumns; i++)
	{
		bool has_nulls = self->columns[i].nulls_at != HP_NO_PART;

		batch->columns[i] = (HpBatchColumn){
			slot + self->columns[i].entries_at,
			has_nulls ? (bool *) slot + self->columns[i].nulls_at : NULL,
			has_nulls};
	}
	if (self->use->request.pipeline.nvalues > ncolumns)
		self->labels = (uint32 *) (slot + self->columns[ncolumns].entries_at);
	self->batch_done = 0;
	return true;
}

/* How many of the next rows, all of one partition, come before a run's. */
static uint32
rows_before_run(const HpCachedStream *self, uint32 count, uint64 order)
{
	const uint32 *labels = self->labels + self->batch_done;
	uint32 low = 0;

	if (self->blocks_before[labels[0]] > order)
		return 0;
	while (low < count)
	{
		uint32 middle = low + (count - low) / 2;

		if (self->blocks_before[labels[middle]] <= order)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

HpStreamAnswer
hp_cached_stream_next(HpCachedStream *self, const HpSlice *slice,
					  HpPiece *piece)
{
	const HpPartitionSize *partition = self->partition;
	bool shares_partition;
	uint32 count;

	if (partition == self->end ||
		(slice != NULL && slice->partition < partition->partition))
		return HP_STREAM_NONE;
	if (self->batch_done == self->batch->count && !receive_batch(self))
	{
		hp_use_give_up(self->use);
		return HP_STREAM_LOST;
	}

	shares_partition =
		slice != NULL && slice->partition == partition->partition;
	count = Min(partition->rows - self->partition_done,
				self->batch->count - self->batch_done);
	if (shares_partition &&
		(count = rows_before_run(self, count, slice->order)) == 0)
		return HP_STREAM_NONE;

	*piece = (HpPiece){partition->partition, self->batch, self->batch_done,
					   count, .may_borrow = true};
	self->batch_done += count;
	self->partition_done += count;
	if (self->partition_done == partition->rows)
	{
		piece->ends_partition = !shares_partition;
		self->partition++;
		self->partition_done = 0;
	}
	return HP_STREAM_PIECE;
}

void
hp_cached_stream_end(HpCachedStream *self)
{
	unmap_slots(self);
	hp_link_close(self->use->pins->link);
}
