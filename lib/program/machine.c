/*
 * machine.c
 *		A machine's memory and its threads.
 */
#include "lib/program/cpu.h"

#define TILES_BETWEEN_QUESTIONS 256

typedef struct HpAllocation
{
	LIST_ENTRY(HpAllocation) link;
	size_t size;
	_Alignas(16) char data[];
} HpAllocation;

typedef struct Loop
{
	HpMachine *machine;
	void (*task)(void *argument, uint32_t i);
	void *argument;
} Loop;

void *
hp_arena_take(HpMachine *machine, HpArena *arena, size_t size)
{
	HpAllocation *allocation =
		hp_take_memory(machine->table, sizeof(HpAllocation) + size);

	if (allocation == NULL)
		return NULL;
	allocation->size = size;
	pthread_mutex_lock(&machine->state->mutex);
	LIST_INSERT_HEAD(arena, allocation, link);
	pthread_mutex_unlock(&machine->state->mutex);
	return allocation->data;
}

void *
hp_arena_take_zeroes(HpMachine *machine, HpArena *arena, size_t size)
{
	void *memory = hp_arena_take(machine, arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void
hp_arena_give_back(HpMachine *machine, void *memory)
{
	HpAllocation *allocation =
		(HpAllocation *) ((char *) memory - offsetof(HpAllocation, data));

	pthread_mutex_lock(&machine->state->mutex);
	LIST_REMOVE(allocation, link);
	pthread_mutex_unlock(&machine->state->mutex);
	hp_give_back_memory(machine->table, allocation,
						sizeof(HpAllocation) + allocation->size);
}

void
hp_arena_clear(HpMachine *machine, HpArena *arena)
{
	while (!LIST_EMPTY(arena))
		hp_arena_give_back(machine, LIST_FIRST(arena)->data);
}

static void
do_task(void *argument, uint32_t i)
{
	Loop *loop = argument;

	hp_ask_caller(loop->machine->state);
	if (!hp_has_stopped(loop->machine->state))
		loop->task(loop->argument, i);
}

void
hp_share_out(HpMachine *machine, uint32_t count,
			 void (*task)(void *argument, uint32_t i), void *argument)
{
	Loop loop = {machine, task, argument};

	if (!hp_has_stopped(machine->state))
		machine->run->parallel_for(machine->run->threads, count, do_task,
								   &loop);
}

uint64_t
hp_next_serial(HpWorker *worker)
{
	if (++worker->tiles % TILES_BETWEEN_QUESTIONS == 0)
		hp_ask_caller(worker->machine->state);
	return worker->tiles;
}
