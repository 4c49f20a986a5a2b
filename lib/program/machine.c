/*
 * machine.c
 *		A run's memory, its threads and its verdict.
 */
#include "lib/cpu.h"
#include "lib/program/cpu.h"

#define TILES_BETWEEN_QUESTIONS 256

typedef struct HpAllocation
{
	LIST_ENTRY(HpAllocation) link;
	HpStageTable *owner;
	size_t size;
	_Alignas(16) char data[];
} HpAllocation;

typedef struct Loop
{
	HpMachine *machine;
	void (*task)(void *argument, uint32_t i);
	void *argument;
} Loop;

void
hp_stop(HpMachine *machine, HpVerdict verdict)
{
	int running = HP_VERDICT_DONE;

	atomic_compare_exchange_strong(&machine->state->verdict, &running, verdict);
}

static HpStageTable *
largest_table(const HpMachine *machine)
{
	HpStageTable *largest = machine->table;

	for (uint32_t i = 0; i < machine->run->program->nstages; i++)
		if (machine->tables[i].bytes > largest->bytes)
			largest = &machine->tables[i];
	return largest;
}

bool
hp_count_memory(HpMachine *machine, size_t size)
{
	HpProgramRun *run = machine->run;
	bool fits;

	pthread_mutex_lock(&machine->state->mutex);
	fits = size <= run->memory - machine->state->memory_used;
	machine->state->memory_used += fits ? size : 0;
	machine->table->bytes += size;
	if (!fits && machine->state->largest == NULL)
		machine->state->largest = largest_table(machine);
	if (machine->state->memory_used > run->peak_memory)
		run->peak_memory = machine->state->memory_used;
	pthread_mutex_unlock(&machine->state->mutex);

	if (!fits)
		hp_stop(machine, HP_VERDICT_NO_MEMORY);
	return fits;
}

void *
hp_arena_take(HpMachine *machine, HpArena *arena, size_t size)
{
	HpAllocation *allocation;

	if (!hp_count_memory(machine, size))
		return NULL;
	allocation = hp_cpu_engine.allocate(sizeof(HpAllocation) + size);
	if (allocation == NULL)
	{
		hp_cpu_engine.finish();
		hp_stop(machine, HP_VERDICT_NO_MEMORY);
		return NULL;
	}

	allocation->owner = machine->table;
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
	machine->state->memory_used -= allocation->size;
	allocation->owner->bytes -= allocation->size;
	pthread_mutex_unlock(&machine->state->mutex);
	hp_cpu_engine.release(allocation);
}

void
hp_arena_clear(HpMachine *machine, HpArena *arena)
{
	while (!LIST_EMPTY(arena))
		hp_arena_give_back(machine, LIST_FIRST(arena)->data);
}

static void
ask_caller(HpMachine *machine)
{
	if (!machine->run->goes_on(machine->run->caller))
		hp_stop(machine, HP_VERDICT_STOPPED);
}

static void
do_task(void *argument, uint32_t i)
{
	Loop *loop = argument;

	ask_caller(loop->machine);
	if (!hp_has_stopped(loop->machine))
		loop->task(loop->argument, i);
}

void
hp_share_out(HpMachine *machine, uint32_t count,
			 void (*task)(void *argument, uint32_t i), void *argument)
{
	Loop loop = {machine, task, argument};

	if (!hp_has_stopped(machine))
		machine->run->parallel_for(machine->run->threads, count, do_task,
								   &loop);
}

uint64_t
hp_next_serial(HpWorker *worker)
{
	if (++worker->tiles % TILES_BETWEEN_QUESTIONS == 0)
		ask_caller(worker->machine);
	return worker->tiles;
}
