/*
 * sweep.c
 *		The CPU's interpreter, which shares a stage's rows out among threads.
 */
#include <stdlib.h>

#include "lib/program/cpu.h"

/* Threads claim so many rows at a time, or a block of a table. */
#define CLAIM_ROWS (1 << HP_SPAN_INDEX_BITS)

/* One pass over a stage's source, or over the table of a step's epilogue. */
typedef struct Sweep
{
	HpMachine *machine;
	void (*feed)(HpWorker *worker, const struct Sweep *sweep, uint32_t claim);
	uint32_t step;
	uint32_t nclaims;
	atomic_uint next;
} Sweep;

static uint32_t
at_most(uint64_t value, uint64_t limit)
{
	return (uint32_t) (value < limit ? value : limit);
}

static uint32_t
count_claims(uint64_t rows)
{
	return (uint32_t) ((rows + CLAIM_ROWS - 1) / CLAIM_ROWS);
}

static void
feed_tiles(HpWorker *worker, HpTile tile, uint32_t end)
{
	const uint32_t *no_positions = NULL;

	tile.positions = &no_positions;
	for (; tile.first < end && !hp_has_stopped(worker->machine->state);
		 tile.first += tile.count)
	{
		tile.count = at_most(end - tile.first, HP_TILE_ROWS);
		tile.serial = hp_next_serial(worker);
		hp_pass(worker, &tile, 0);
	}
}

static void
feed_input(HpWorker *worker, const Sweep *sweep, uint32_t claim)
{
	const HpProgramInput *input =
		&sweep->machine->run->inputs[worker->stage->header.from];
	uint32_t number = claim * CLAIM_ROWS;
	uint32_t end = at_most((uint64_t) number + CLAIM_ROWS, input->rows.rows);

	for (const HpSpan *span = hp_find_span(&input->rows, number); number < end;
		 span++)
	{
		uint32_t count = at_most(span[1].start, end) - number;
		HpTile tile = {.vectors = hp_span_vectors(&input->rows, span),
					   .codes = input->codes +
								(size_t) span->segment * input->rows.ncolumns,
					   .first = span->row + (number - span->start)};

		feed_tiles(worker, tile, tile.first + count);
		number += count;
	}
}

static void
feed_block(HpWorker *worker, const Sweep *sweep, uint32_t claim)
{
	const HpBlock *block = hp_source_machine(sweep->machine, 0)->blocks[claim];

	feed_tiles(worker, (HpTile){.rows = block->words}, block->count);
}

static const HpIndex *
index_of_step(const HpMachine *machine, uint32_t step)
{
	return &hp_source_machine(machine, step + 1)->index;
}

static void
feed_epilogue(HpWorker *worker, const Sweep *sweep, uint32_t claim)
{
	uint32_t end = at_most((claim + (uint64_t) 1) * CLAIM_ROWS,
						   index_of_step(sweep->machine, sweep->step)->count);

	for (uint32_t row = claim * CLAIM_ROWS; row < end; row += HP_TILE_ROWS)
		hp_pass_epilogue(worker, sweep->step, row,
						 at_most(end - row, HP_TILE_ROWS));
}

/* NULL if there is too little memory. */
static HpWorker *
find_worker(HpMachine *machine, uint32_t number)
{
	const HpStage *stage = machine->stage;
	HpWorker *worker = machine->workers[number];

	if (worker != NULL)
		return worker;
	worker = hp_arena_take_zeroes(machine, &machine->scratch, sizeof(HpWorker));
	if (worker == NULL)
		return NULL;
	worker->machine = machine;
	worker->stage = stage;
	worker->registers = hp_arena_take(
		machine, &machine->scratch, stage->header.nterms * sizeof(HpRegister));
	if (worker->registers == NULL || !hp_prepare_steps(worker) ||
		(worker->sink = hp_sink_of(stage)->begin(worker)) == NULL)
		return NULL;

	for (uint32_t i = 0; i < stage->header.nterms; i++)
		worker->registers[i].serial = 0;
	return machine->workers[number] = worker;
}

static void
take_claims(void *argument, uint32_t number)
{
	Sweep *sweep = argument;
	HpWorker *worker;

	for (uint32_t claim; !hp_has_stopped(sweep->machine->state) &&
						 (claim = sweep->next++) < sweep->nclaims;)
		if ((worker = find_worker(sweep->machine, number)) != NULL)
			sweep->feed(worker, sweep, claim);
}

/* Any step with an epilogue may match rows in this sweep. */
static void
run_sweep(Sweep *sweep, uint32_t first_step)
{
	HpMachine *machine = sweep->machine;

	for (uint32_t i = first_step; i < machine->stage->header.nsteps; i++)
		if (hp_step_has_epilogue(machine->stage->steps[i].kind) &&
			machine->is_matched[i] == NULL)
			machine->is_matched[i] = hp_arena_take_zeroes(
				machine, &machine->scratch, index_of_step(machine, i)->count);
	hp_share_out(machine, at_most(sweep->nclaims, machine->run->threads),
				 take_claims, sweep);
}

static void
sweep_source(HpStageTable *table)
{
	HpMachine *machine = table->machine;
	const HpStageHeader *header = &table->stage->header;
	Sweep sweep = {.machine = machine,
				   .feed = header->takes_stage ? feed_block : feed_input};

	sweep.nclaims =
		header->takes_stage ?
			hp_source_machine(machine, 0)->nblocks :
			count_claims(machine->run->inputs[header->from].rows.rows);
	run_sweep(&sweep, 0);
}

static void
sweep_epilogue(HpStageTable *table, uint32_t step)
{
	HpMachine *machine = table->machine;

	run_sweep(
		&(Sweep){.machine = machine,
				 .feed = feed_epilogue,
				 .step = step,
				 .nclaims = count_claims(index_of_step(machine, step)->count)},
		step);
	if (hp_has_stopped(machine->state))
		return;
	hp_arena_give_back(machine, (void *) machine->is_matched[step]);
	machine->is_matched[step] = NULL;
}

static void
begin(HpStageTable *table)
{
	const HpStage *stage = table->stage;
	HpMachine *machine = table->machine = malloc(sizeof(HpMachine));

	if (machine == NULL)
	{
		hp_stop(table->state, HP_VERDICT_NO_MEMORY);
		return;
	}
	*machine = (HpMachine){table->state->run, table->state, stage, table,
						   .is_read[0] = true};
	for (uint32_t i = 0; i < stage->header.nterms; i++)
		if (stage->terms[i].op == HP_OP_FIELD ||
			stage->terms[i].op == HP_OP_HAS_ROW)
			machine->is_read[stage->terms[i].b] = true;
	machine->workers = hp_arena_take_zeroes(
		machine, &machine->scratch, machine->run->threads * sizeof(HpWorker *));

	/* Even without rows there is a worker, so that there is a first group. */
	if (machine->workers != NULL)
		find_worker(machine, 0);
}

static void
finish(HpStageTable *table)
{
	HpMachine *machine = table->machine;

	for (int i = 0; i < machine->run->threads; i++)
		for (uint32_t step = 0; machine->workers[i] != NULL &&
								step <= machine->stage->header.nsteps;
			 step++)
			table->figures->rows[step] +=
				machine->workers[i]->figures.rows[step];
	hp_sink_of(machine->stage)->finish(machine);
	hp_arena_clear(machine, &machine->scratch);
	table->indexed_rows = machine->index.count;
}

static void
drop(HpStageTable *table)
{
	HpMachine *machine = table->machine;

	hp_arena_clear(machine, &machine->scratch);
	hp_arena_clear(machine, &machine->arena);
	free(machine);
}

const HpInterpreter hp_cpu_interpreter = {
	begin, sweep_source, sweep_epilogue, finish, hp_export_result, drop};
