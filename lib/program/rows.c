/*
 * rows.c
 *		The sink that keeps rows as they come, and the result's way out.
 *
 * Where only the best rows are needed, each worker has a heap of the best keys
 * that it has seen, and keeps a row unless that is worse than all of them.
 * Such a row has its key in a further word, until the result is written.
 */
#include "lib/program/cpu.h"

typedef struct Rows
{
	HpBlock *blocks;
	uint32_t nbest;
	int64_t best[]; /* the highest first */
} Rows;

/* Where a block's rows and texts go in the result. */
typedef struct Share
{
	uint64_t rows;
	uint64_t bytes;
} Share;

typedef struct Export
{
	HpMachine *machine;
	Share *shares;
	uint32_t ntexts;
	uint16_t texts[HP_MAX_OUTPUTS]; /* the fields that are texts */
	char *result;
} Export;

static uint32_t
kept_width(const HpStageHeader *header)
{
	return hp_row_words(header) + (header->best > 0);
}

static void *
begin(HpWorker *worker)
{
	HpMachine *machine = worker->machine;

	return hp_arena_take_zeroes(machine, &machine->scratch,
								sizeof(Rows) + worker->stage->header.best *
												   sizeof(int64_t));
}

/* Is the key among the best so far, or level with the worst of them? */
static bool
admit(Rows *self, uint32_t capacity, int64_t key)
{
	int64_t *heap = self->best;
	uint32_t place = 0;

	if (self->nbest < capacity)
		for (place = self->nbest++; place > 0 && heap[(place - 1) / 2] < key;
			 place = (place - 1) / 2)
			heap[place] = heap[(place - 1) / 2];
	else if (key >= heap[0])
		return key == heap[0];
	else
		for (uint32_t child; (child = 2 * place + 1) < capacity; place = child)
		{
			child += child + 1 < capacity && heap[child + 1] > heap[child];
			if (heap[child] <= key)
				break;
			heap[place] = heap[child];
		}
	heap[place] = key;
	return true;
}

/* If the rows come worst first, each is admitted, and soon outdone. */
static void
drop_outdone(const Rows *self, HpBlock *block, size_t width)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < block->count; i++)
		if (block->words[i * width + width - 1] <= self->best[0])
			memmove(block->words + kept++ * width, block->words + i * width,
					width * sizeof(int64_t));
	block->count = kept;
}

static void
take_best(HpWorker *worker, const HpTile *tile, Rows *self)
{
	const HpStageHeader *header = &worker->stage->header;
	const int64_t *keys = hp_evaluate_soundly(worker, tile, header->key)->words;
	size_t width = kept_width(header);
	uint32_t chosen[HP_TILE_ROWS];
	uint32_t count = 0;
	int64_t *rows;

	for (uint32_t i = 0; i < tile->count; i++)
		if (admit(self, header->best, keys[i]))
			chosen[count++] = i;
	if (count == 0)
		return;
	if (self->blocks != NULL &&
		self->blocks->count + count > self->blocks->capacity)
		drop_outdone(self, self->blocks, width);
	rows = hp_write_rows(worker, tile, chosen, count, width,
						 &worker->machine->arena, &self->blocks);
	for (size_t i = 0; rows != NULL && i < count; i++)
		rows[i * width + width - 1] = keys[chosen[i]];
}

static void
take(HpWorker *worker, const HpTile *tile)
{
	Rows *self = worker->sink;

	if (worker->stage->header.best > 0)
		take_best(worker, tile, self);
	else
		hp_write_rows(worker, tile, NULL, tile->count,
					  kept_width(&worker->stage->header),
					  &worker->machine->arena, &self->blocks);
}

static HpBlock *
list_of(const void *sink)
{
	return ((const Rows *) sink)->blocks;
}

static void
finish(HpMachine *machine)
{
	uint32_t best = machine->stage->header.best;
	Rows *all = machine->workers[0]->sink;

	for (int i = 1; i < machine->run->threads; i++)
	{
		const Rows *rows =
			machine->workers[i] ? machine->workers[i]->sink : NULL;

		for (uint32_t k = 0; rows != NULL && k < rows->nbest; k++)
			admit(all, best, rows->best[k]);
	}
	machine->worst_key = all->nbest > 0 ? all->best[0] : 0;
	hp_gather_blocks(machine, list_of);
}

const HpSink hp_rows_sink = {begin, take, finish};

static size_t
room_for(HpBytes text)
{
	return (text.size + 7) & ~(size_t) 7;
}

/* Measure a block, or once there is a result, write it there. */
static void
export_block(void *argument, uint32_t number)
{
	Export *self = argument;
	const HpStageHeader *header = &self->machine->stage->header;
	const HpBlock *block = self->machine->blocks[number];
	size_t row_bytes = hp_row_words(header) * sizeof(int64_t);
	Share share = self->shares[number];

	for (size_t i = 0; i < block->count; i++)
	{
		const int64_t *row = block->words + i * kept_width(header);
		int64_t *copy = NULL;

		if (header->best > 0 &&
			row[hp_row_words(header)] > self->machine->worst_key)
			continue;
		if (self->result != NULL)
			copy =
				memcpy(self->result + share.rows * row_bytes, row, row_bytes);
		share.rows++;

		for (uint32_t k = 0; k < self->ntexts; k++)
		{
			HpBytes text = hp_text(row[self->texts[k]]);

			if (copy != NULL)
				copy[self->texts[k]] =
					(int64_t) (share.bytes << 16 | text.size);
			if (copy != NULL && text.size > 0)
				memcpy(self->result + share.bytes, text.data, text.size);
			share.bytes += room_for(text);
		}
	}
	self->shares[number] = share;
}

/* Turn sizes into starts, and return the size of the result. */
static size_t
place_shares(Export *self)
{
	HpMachine *machine = self->machine;
	uint32_t nblocks = machine->nblocks;
	Share next = {0};

	machine->run->result_rows = 0;
	for (uint32_t i = 0; i < nblocks; i++)
		machine->run->result_rows += self->shares[i].rows;
	next.bytes = machine->run->result_rows *
				 hp_row_words(&machine->stage->header) * sizeof(int64_t);

	for (uint32_t i = 0; i < nblocks; i++)
	{
		Share size = self->shares[i];

		self->shares[i] = next;
		next.rows += size.rows;
		next.bytes += size.bytes;
	}
	return next.bytes;
}

void
hp_export_result(HpStageTable *table)
{
	HpMachine *machine = table->machine;
	uint32_t nblocks = machine->nblocks;
	Export self = {.machine = machine};
	size_t size;

	for (uint32_t field = 0; field < machine->stage->header.noutputs; field++)
		if (hp_output_is_text(machine->stage, field))
			self.texts[self.ntexts++] = field;
	self.shares = hp_arena_take_zeroes(machine, &machine->scratch,
									   nblocks * sizeof(Share));
	hp_share_out(machine, nblocks, export_block, &self);
	if (hp_has_stopped(machine->state))
		return;

	size = place_shares(&self);
	if (!hp_count_memory(table, size))
		return;
	self.result = machine->run->allocate_result(machine->run->caller, size);
	if (self.result == NULL)
		hp_stop(machine->state, HP_VERDICT_NO_MEMORY);
	hp_share_out(machine, nblocks, export_block, &self);
}
