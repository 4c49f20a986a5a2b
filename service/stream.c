/*
 * stream.c
 *		Stream a partitioning pipeline's rows to its client.
 *
 * The client has two slots mapped, and reads one while we fill the other.  It
 * forms its arrays where their bytes land, so a slot ends where one of its
 * result rows does, if it can.
 */
#include <assert.h>
#include <stdlib.h>

#include "service/gpu.h"
#include "service/stream.h"

#define SLOTS 2
#define MAX_SLOT_BYTES (HP_CHUNK_BYTES / SLOTS)

/* On the CPU, a larger slot would cost more to touch than it saves in turns. */
#define ROWS_PER_SLOT_BYTE 8
#define MIN_CPU_SLOT_BYTES (2 * HP_MEGABYTE)

/* The most of a query's host memory that one slot takes. */
#define SLOT_SHARE 8

/* What the values of a column are like, in all segments. */
typedef struct Survey
{
	bool has_nulls;
	uint64_t longest; /* in the area */
	double mean;
} Survey;

static uint64_t
at_most(uint64_t value, uint64_t limit)
{
	return value < limit ? value : limit;
}

static Survey
survey_column(const HpInputPlan *plan, uint32_t column, HpValueType type)
{
	Survey survey = {0};
	double rows = 0;

	for (uint32_t i = 0; type.storage != HP_LABEL && i < plan->nsegments; i++)
	{
		const HpVectorHeader *header =
			&plan->vectors[(size_t) i * plan->ncolumns + column].header;
		double mean =
			header->ends_at == HP_NO_PART || header->entries == 0 ?
				header->longest :
				(double) (header->size - header->bytes_at) / header->entries;

		survey.has_nulls |= header->nulls_at != HP_NO_PART;
		if (type.storage != HP_IN_AREA)
			continue;
		if (hp_padded(header->longest) > survey.longest)
			survey.longest = hp_padded(header->longest);
		survey.mean += (mean + sizeof(uint64_t)) * header->rows;
		rows += header->rows;
	}
	survey.mean = rows > 0 ? survey.mean / rows : 0;
	return survey;
}

/* False if some row might not fit a slot. */
static bool
lay_out_slot(HpStreamer *self, const HpInputPlan *plan,
			 const HpPipeline *pipeline, uint64_t max_bytes)
{
	uint64_t fixed = HP_HEADROOM;
	uint64_t longest_row = 0;
	double row_bytes = 0;
	double area_bytes = 0;
	uint64_t used = 0;

	for (uint32_t i = 0; i < pipeline->nvalues; i++)
	{
		Survey survey = survey_column(plan, i, pipeline->values[i]);

		self->columns[i] = (HpOutputColumn){
			0, survey.has_nulls ? 0 : HP_NO_PART, pipeline->values[i]};
		self->has_area |= pipeline->values[i].storage == HP_IN_AREA;
		fixed += HP_HEADROOM + 2 * sizeof(uint64_t);
		longest_row += survey.longest;
		row_bytes += pipeline->values[i].width + survey.has_nulls;
		area_bytes += survey.mean;
	}
	if ((double) (fixed + longest_row) + row_bytes + area_bytes >
		(double) max_bytes)
		return false;
	self->capacity = (uint32_t) plan->rows;
	if (row_bytes > 0)
		self->capacity = at_most(
			plan->rows, (uint64_t) ((double) (max_bytes - fixed - longest_row) /
									(row_bytes + area_bytes)));

	for (HpOutputColumn *column = self->columns;
		 column < self->columns + pipeline->nvalues; column++)
	{
		column->entries_at = used + HP_HEADROOM;
		used = column->entries_at +
			   hp_padded((size_t) self->capacity * column->type.width);
		if (column->nulls_at == HP_NO_PART)
			continue;
		column->nulls_at = used;
		used += hp_padded(self->capacity);
	}
	self->stream.area_at = used;
	self->stream.slot_bytes = hp_padded(
		used + longest_row + (size_t) (area_bytes * self->capacity) + 1);
	assert(self->stream.slot_bytes <= max_bytes);
	return true;
}

static uint64_t
max_slot_bytes(const HpQuery *query, uint64_t rows)
{
	uint64_t bytes = at_most(query->host.limit / SLOT_SHARE, MAX_SLOT_BYTES);

	if (query->account != &query->host)
		return bytes;
	return at_most(bytes, MIN_CPU_SLOT_BYTES + rows / ROWS_PER_SLOT_BYTE);
}

/* A pinned chunk is only faster, so it is not waited for. */
static bool
get_slots(HpStreamer *self, HpQuery *query)
{
	size_t size = (size_t) SLOTS * self->stream.slot_bytes;
	HpText reason;

	if (query->account != &query->host)
		self->client->lease = hp_pool_take_spare(&hp_gpu.chunks);
	if (self->client->lease != NULL)
		self->chunk = self->client->lease->thing;
	else if (hp_charge(&query->host, size))
		self->chunk = hp_chunk_create(size, false, &reason);
	return self->chunk != NULL;
}

static bool
get_engine_memory(HpStreamer *self, HpQuery *query, const HpPipeline *pipeline)
{
	HpAccount *account = query->account;
	size_t size = pipeline->nvalues * sizeof(HpOutputColumn);
	HpOutputColumn *columns = hp_query_allocate(query, account, size);

	self->starts = hp_query_allocate(
		query, account, pipeline->partitions[0] * sizeof(uint32_t));
	if (account != &query->host)
		self->image =
			hp_query_allocate(query, account, self->stream.slot_bytes);
	if (columns == NULL || self->starts == NULL ||
		(account != &query->host && self->image == NULL))
		return false;

	hp_copy_and_finish(self->engine, columns, self->columns, size);
	self->emit = (HpEmit){.columns = columns,
						  .ncolumns = pipeline->nvalues,
						  .area_at = self->stream.area_at};
	return true;
}

HpStep
hp_streamer_begin(HpStreamer *self, HpClient *client, const HpInputPlan *plan,
				  const HpPipelineRequest *request)
{
	HpQuery *query = client->query;
	const HpPipeline *pipeline = &request->pipeline;

	self->client = client;
	self->engine = query->account->engine;
	self->piece_rows = request->piece_rows;
	self->columns = hp_calloc(pipeline->nvalues, sizeof(HpOutputColumn));
	if (!lay_out_slot(self, plan, pipeline,
					  max_slot_bytes(query, plan->rows)) ||
		!get_slots(self, query))
		return hp_declined(hp_decline_for_memory(client, &query->host));
	if (!get_engine_memory(self, query, pipeline))
		return hp_declined(hp_decline_for_memory(client, query->account));
	return HP_STEP_DONE;
}

void
hp_streamer_end(HpStreamer *self)
{
	if (self->chunk != NULL && !self->chunk->is_pinned)
		hp_chunk_destroy(self->chunk);
	free(self->columns);
}

/* Tell the client the partitions' sizes, and turn the counts into starts. */
static bool
announce(HpStreamer *self, uint32_t *counts, uint32_t partitions)
{
	HpAnswer answer = {0};
	HpPartitionSize *sizes;
	uint32_t start = 0;

	for (uint32_t i = 0; i < partitions; i++)
		self->stream.npartitions += counts[i] > 0;
	hp_answer_add(&answer, &self->stream, sizeof(HpStream));
	hp_answer_add(&answer, self->columns,
				  self->emit.ncolumns * sizeof(HpOutputColumn));
	sizes = hp_answer_add(&answer, NULL,
						  self->stream.npartitions * sizeof(HpPartitionSize));
	for (uint32_t i = 0; i < partitions; i++)
	{
		uint32_t rows = counts[i];

		if (rows > 0)
			*sizes++ = (HpPartitionSize){i, rows};
		counts[i] = start;
		start += rows;
	}
	counts[partitions] = start;
	return hp_reply(self->client, (HpReply){.kind = HP_REPLY_DONE}, &answer,
					self->chunk->descriptor);
}

/*
 * The last end of a piece that is after "first" and not after "end", or that.
 */
static uint32_t
end_at_piece(const HpStreamer *self, const uint32_t *starts,
			 uint32_t partitions, uint32_t first, uint32_t end)
{
	uint32_t low = 0;
	uint32_t cut;

	for (uint32_t high = partitions; low < high;)
	{
		uint32_t middle = high - (high - low) / 2;

		if (starts[middle] <= end)
			low = middle;
		else
			high = middle - 1;
	}
	cut = end - (end - starts[low]) % self->piece_rows;
	return cut > first ? cut : end;
}

/* Turn sizes into offsets, for as many rows as the area has room for. */
static uint32_t
place_values(const HpStreamer *self, uint8_t *slot, uint32_t rows)
{
	uint64_t room = self->stream.slot_bytes - self->stream.area_at;
	uint64_t used = 0;

	for (uint32_t row = 0; row < rows; row++)
	{
		for (uint32_t i = 0; i < self->emit.ncolumns; i++)
		{
			const HpOutputColumn *column = &self->columns[i];
			uint32_t *entry;
			uint32_t size;

			if (column->type.storage != HP_IN_AREA)
				continue;
			entry = (uint32_t *) (slot + column->entries_at) + row;
			size = *entry;
			*entry = (uint32_t) used;
			used += hp_padded(size);
		}
		if (used > room)
			return row;
	}
	return rows;
}

static void
emit_to_slot(HpStreamer *self, const HpExecution *execution, uint8_t *slot,
			 bool only_measure)
{
	self->emit.image = self->image ? self->image : slot;
	self->emit.only_measure = only_measure;

	hp_begin_work(self->engine);
	if (self->image != NULL && self->has_area && !only_measure)
		self->engine->copy(self->image, slot, self->stream.area_at);
	self->engine->emit(execution, &self->emit);
	if (self->image != NULL)
		self->engine->copy(slot, self->image,
						   only_measure ? self->stream.area_at :
										  self->stream.slot_bytes);
	hp_finish_work(self->engine);
}

/* Returns how many of the rows it holds. */
static uint32_t
fill_slot(HpStreamer *self, const HpExecution *execution, uint8_t *slot,
		  uint32_t first, uint32_t rows)
{
	self->emit.first = first;
	self->emit.count = rows;
	if (self->has_area)
	{
		emit_to_slot(self, execution, slot, true);
		self->emit.count = place_values(self, slot, rows);
	}
	assert(self->emit.count > 0);
	if (self->emit.ncolumns > 0)
		emit_to_slot(self, execution, slot, false);
	return self->emit.count;
}

bool
hp_streamer_run(HpStreamer *self, const HpExecution *execution,
				uint32_t *counts)
{
	uint32_t partitions = execution->pipeline->partitions[0];
	uint32_t rows = execution->input.rows;
	uint64_t window_start = 0;

	if (!announce(self, counts, partitions))
		return false;
	hp_copy_and_finish(self->engine, self->starts, counts,
					   partitions * sizeof(uint32_t));

	for (uint32_t done = 0, turn = 0; done < rows; turn++)
	{
		uint8_t *slot = (uint8_t *) self->chunk->memory +
						(size_t) (turn % SLOTS) * self->stream.slot_bytes;
		uint32_t end = end_at_piece(
			self, counts, partitions, done,
			at_most(rows, done + at_most(self->capacity, execution->window)));
		HpReply reply = {.kind = HP_REPLY_ROWS};

		if (self->emit.ncolumns > 0 &&
			(turn == 0 || end > window_start + execution->window))
		{
			window_start = done;
			hp_begin_work(self->engine);
			self->engine->order(execution, self->starts, done);
			hp_finish_work(self->engine);
		}
		if (turn >= SLOTS && !hp_expect_request(self->client, HP_REQUEST_NEXT))
			return false;

		reply.amount =
			fill_slot(self, execution, slot, done - window_start, end - done);
		if (!hp_reply(self->client, reply, NULL, -1))
			return false;
		done += reply.amount;
	}
	return true;
}
