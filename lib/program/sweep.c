/*
 * sweep.c
 *		Share a stage's rows out among the threads.
 */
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
	for (; tile.first < end && !hp_has_stopped(worker->machine);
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
	const HpBlock *block =
		sweep->machine->tables[worker->stage->header.from].blocks[claim];

	feed_tiles(worker, (HpTile){.rows = block->words}, block->count);
}

static const HpIndex *
index_of_step(const HpMachine *machine, uint32_t step)
{
	return &machine->tables[machine->stage->steps[step].table].index;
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

	for (uint32_t claim; !hp_has_stopped(sweep->machine) &&
						 (claim = sweep->next++) < sweep->nclaims;)
		if ((worker = find_worker(sweep->machine, number)) != NULL)
			sweep->feed(worker, sweep, claim);
}

static void
run_sweep(Sweep *sweep)
{
	HpMachine *machine = sweep->machine;

	hp_share_out(machine, at_most(sweep->nclaims, machine->run->threads),
				 take_claims, sweep);
}

/* No row gets past a join that needs a match in an empty table. */
static bool
source_is_in_vain(const HpMachine *machine)
{
	const HpStage *stage = machine->stage;

	for (uint32_t i = 0; i < stage->header.nsteps; i++)
	{
		HpStepKind kind = stage->steps[i].kind;

		if (!hp_step_is_join(kind) || index_of_step(machine, i)->count > 0)
			continue;
		if (kind != HP_STEP_LEFT && kind != HP_STEP_FULL &&
			kind != HP_STEP_ANTI && kind != HP_STEP_MARK)
			return true;
	}
	return false;
}

void
hp_sweep_source(HpMachine *machine)
{
	const HpStage *stage = machine->stage;
	const HpStageHeader *header = &stage->header;
	Sweep sweep = {.machine = machine,
				   .feed = header->takes_stage ? feed_block : feed_input};

	for (uint32_t i = 0; i < header->nsteps; i++)
		if (hp_step_has_epilogue(stage->steps[i].kind) &&
			machine->is_matched[i] == NULL)
			machine->is_matched[i] = hp_arena_take_zeroes(
				machine, &machine->scratch, index_of_step(machine, i)->count);

	sweep.nclaims =
		header->takes_stage ?
			machine->tables[header->from].nblocks :
			count_claims(machine->run->inputs[header->from].rows.rows);
	if (!source_is_in_vain(machine))
		run_sweep(&sweep);
}

void
hp_sweep_epilogue(HpMachine *machine, uint32_t step)
{
	if (hp_has_stopped(machine))
		return;
	run_sweep(
		&(Sweep){.machine = machine,
				 .feed = feed_epilogue,
				 .step = step,
				 .nclaims = count_claims(index_of_step(machine, step)->count)});
	hp_arena_give_back(machine, (void *) machine->is_matched[step]);
	machine->is_matched[step] = NULL;
}

bool
hp_begin_stage(HpMachine *machine)
{
	const HpStage *stage = machine->stage;

	machine->is_read[0] = true;
	for (uint32_t i = 0; i < stage->header.nterms; i++)
		if (stage->terms[i].op == HP_OP_FIELD ||
			stage->terms[i].op == HP_OP_HAS_ROW)
			machine->is_read[stage->terms[i].b] = true;
	machine->workers = hp_arena_take_zeroes(
		machine, &machine->scratch, machine->run->threads * sizeof(HpWorker *));

	/* Even without rows there is a worker, so that there is a first group. */
	return !hp_has_stopped(machine) && find_worker(machine, 0) != NULL;
}

void
hp_finish_stage(HpMachine *machine, HpStageFigures *figures)
{
	for (int i = 0; i < machine->run->threads; i++)
		for (uint32_t step = 0; machine->workers[i] != NULL &&
								step <= machine->stage->header.nsteps;
			 step++)
			figures->rows[step] += machine->workers[i]->figures.rows[step];
	figures->parts = machine->table->parts;
	hp_sink_of(machine->stage)->finish(machine);
}
