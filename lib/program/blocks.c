/*
 * blocks.c
 *		The blocks in which sinks keep their rows.
 */
#include "lib/program/cpu.h"

/* Each block is twice as large as the one before, up to so many rows. */
#define MAX_BLOCK_ROWS 16384

HpBlock *
hp_add_block(HpMachine *machine, HpArena *arena, HpBlock **list,
			 uint32_t capacity, uint32_t width)
{
	HpBlock *block = hp_arena_take(machine, arena,
								   sizeof(HpBlock) + (size_t) capacity * width *
														 sizeof(int64_t));

	if (block == NULL)
		return NULL;
	*block = (HpBlock){*list, 0, capacity};
	return *list = block;
}

static void
write_nulls(const HpRegister *values, const uint32_t *chosen, uint32_t count,
			uint32_t bit, int64_t *words, size_t width)
{
	for (size_t i = 0; i < count; i++)
		words[i * width] |=
			(int64_t) ((uint64_t) (values->marks[chosen ? chosen[i] : i] &
								   HP_MARK_NULL)
					   << bit);
}

int64_t *
hp_write_rows(HpWorker *worker, const HpTile *tile, const uint32_t *chosen,
			  uint32_t count, uint32_t width, HpArena *arena, HpBlock **list)
{
	const HpStageHeader *header = &worker->stage->header;
	HpBlock *block = *list;
	int64_t *rows;

	if (block == NULL || block->count + count > block->capacity)
		block = hp_add_block(worker->machine, arena, list,
							 block == NULL ? HP_TILE_ROWS :
							 block->capacity < MAX_BLOCK_ROWS ?
											 2 * block->capacity :
											 MAX_BLOCK_ROWS,
							 width);
	if (block == NULL)
		return NULL;
	rows = block->words + (size_t) block->count * width;
	block->count += count;

	for (uint32_t word = header->noutputs; word < hp_row_words(header); word++)
		for (size_t i = 0; i < count; i++)
			rows[i * width + word] = 0;
	for (uint32_t field = 0; field < header->noutputs; field++)
	{
		const HpRegister *values = hp_evaluate_soundly(
			worker, tile, worker->stage->outputs[field].term);

		for (size_t i = 0; i < count; i++)
			rows[i * width + field] = values->words[chosen ? chosen[i] : i];
		if (values->marks != NULL && header->has_nulls)
			write_nulls(values, chosen, count, field % 64,
						rows + header->noutputs + field / 64, width);
	}
	return rows;
}

bool
hp_gather_blocks(HpMachine *machine, HpBlock *(*list_of)(const void *sink))
{
	size_t count = 0;

	for (int i = 0; i < machine->run->threads; i++)
		if (machine->workers[i] != NULL)
			for (HpBlock *block = list_of(machine->workers[i]->sink);
				 block != NULL; block = block->next)
				count++;
	machine->blocks =
		hp_arena_take(machine, &machine->arena, count * sizeof(HpBlock *));
	if (machine->blocks == NULL)
		return false;

	/* The lists have the latest block first. */
	machine->nblocks = count;
	for (int i = machine->run->threads - 1; i >= 0; i--)
		if (machine->workers[i] != NULL)
			for (HpBlock *block = list_of(machine->workers[i]->sink);
				 block != NULL; block = block->next)
				machine->blocks[--count] = block;
	return true;
}
