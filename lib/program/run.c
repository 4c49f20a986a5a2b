/*
 * run.c
 *		Make each of a program's tables when it is needed, whole or in parts.
 *
 * Every table is first tried whole.  If memory runs out, the largest is split
 * into twice as many parts and the run starts over.  A stage then passes its
 * rows once for each combination of its tables' parts, all into one sink.
 * Nothing is written to disk, since the inputs can be read again.
 */
#include "lib/program/cpu.h"

/* For all tables' parts multiplied.  Past this, stock nodes do better. */
#define MAX_PASSES 64

#define NO_TABLE UINT32_MAX

static void make_table(const HpMachine *user, uint32_t number);

/* The stage whose table a source is, or NO_TABLE. */
static uint32_t
table_of_source(const HpStage *stage, uint32_t source)
{
	if (source == 0)
		return stage->header.takes_stage ? stage->header.from : NO_TABLE;
	return hp_step_is_join(stage->steps[source - 1].kind) ?
			   stage->steps[source - 1].table :
			   NO_TABLE;
}

static void
drop_table(HpMachine *machine, HpStageTable *table)
{
	hp_arena_clear(machine, &table->arena);
	table->index = (HpIndex){0};
	table->nblocks = 0;
	table->is_made = false;
}

/*
 * Pass the rows through the first "nsources" in all of their parts.  Only then
 * does a step know which rows of its table's current part have no match.
 */
static void
pass_through(HpMachine *machine, uint32_t nsources)
{
	uint32_t number;
	HpStageTable *table;

	while (nsources > 0 &&
		   table_of_source(machine->stage, nsources - 1) == NO_TABLE)
		nsources--;
	if (nsources == 0)
	{
		hp_sweep_source(machine);
		return;
	}

	number = table_of_source(machine->stage, nsources - 1);
	table = &machine->tables[number];
	for (table->part = 0;
		 table->part < table->parts && !hp_has_stopped(machine); table->part++)
	{
		if (!table->is_made)
			make_table(machine, number);
		if (!hp_has_stopped(machine))
			pass_through(machine, nsources - 1);
		if (nsources > 1 &&
			hp_step_has_epilogue(machine->stage->steps[nsources - 2].kind))
			hp_sweep_epilogue(machine, nsources - 2);
		if (table->parts > 1)
			drop_table(machine, table);
	}
}

static void
make_table(const HpMachine *user, uint32_t number)
{
	const HpStage *stage = &user->run->program->stages[number];
	HpMachine machine = {.run = user->run,
						 .state = user->state,
						 .tables = user->tables,
						 .stage = stage,
						 .table = &user->tables[number]};

	if (hp_begin_stage(&machine))
		pass_through(&machine, stage->header.nsteps + 1);
	for (uint32_t source = 0; source <= stage->header.nsteps; source++)
		if (table_of_source(stage, source) != NO_TABLE)
			drop_table(&machine,
					   &machine.tables[table_of_source(stage, source)]);

	if (!hp_has_stopped(&machine))
		hp_finish_stage(&machine, &machine.run->figures[number]);
	hp_arena_clear(&machine, &machine.scratch);
	machine.table->is_made = true;
}

/* Learn what each table has to offer. */
static void
find_needs(const HpProgram *program, HpStageTable *tables)
{
	for (uint32_t number = 0; number < program->nstages; number++)
	{
		const HpStage *stage = &program->stages[number];

		tables[number] = (HpStageTable){
			.parts = 1, .needs_rows = stage->header.noutputs > 0};
		for (uint32_t i = 0; i < stage->header.nsteps; i++)
		{
			HpStageStep step = stage->steps[i];

			if (!hp_step_is_join(step.kind))
				continue;
			tables[step.table].needs_null_keys =
				hp_step_has_epilogue(step.kind);
			tables[step.table].needs_rows |= step.kind != HP_STEP_SEMI &&
											 step.kind != HP_STEP_ANTI &&
											 step.kind != HP_STEP_MARK;
		}
	}
}

static bool
can_be_split(const HpProgram *program, uint32_t number)
{
	const HpStage *stage = &program->stages[number];

	for (uint32_t i = 0;
		 number + 1 < program->nstages && i < stage->header.nsteps; i++)
		if (stage->steps[i].kind == HP_STEP_PART &&
			stage->steps[i].table == number)
			return true;
	return false;
}

HpVerdict
hp_cpu_run_program(HpProgramRun *run)
{
	const HpProgram *program = run->program;
	uint32_t last = program->nstages - 1;
	HpStageTable tables[HP_MAX_STAGES];

	find_needs(program, tables);
	for (int passes = 1;; passes *= 2)
	{
		HpRunState state = {.mutex = PTHREAD_MUTEX_INITIALIZER};
		HpMachine machine = {.run = run,
							 .state = &state,
							 .tables = tables,
							 .stage = &program->stages[last],
							 .table = &tables[last]};

		make_table(&machine, last);
		if (!hp_has_stopped(&machine))
			hp_export_result(&machine);
		hp_arena_clear(&machine, &machine.scratch);
		drop_table(&machine, machine.table);

		if (state.verdict != HP_VERDICT_NO_MEMORY || passes == MAX_PASSES ||
			state.largest == NULL ||
			!can_be_split(program, state.largest - tables))
			return state.verdict;
		state.largest->parts *= 2;
		memset(run->figures, 0, program->nstages * sizeof(HpStageFigures));
		for (uint32_t i = 0; i <= last; i++)
			tables[i].bytes = 0;
	}
}
