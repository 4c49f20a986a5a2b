/*
 * run.c
 *		Make each of a program's tables when it is needed, whole or in parts.
 *
 * Every table is first tried whole.  If memory runs out, the largest is split
 * into twice as many parts and the run starts over.  A stage then passes its
 * rows once for each combination of its tables' parts, all into one sink.
 * Nothing is written to disk, since the inputs can be read again.
 */
#include "lib/program/interpreter.h"

/* For all tables' parts multiplied.  Past this, stock nodes do better. */
#define MAX_PASSES 64

static void make_table(HpStageTable *table);

/* NULL if the source is no table. */
static HpStageTable *
table_of_source(const HpStageTable *user, uint32_t source)
{
	uint32_t number = hp_table_of_source(user->stage, source);

	return number == HP_NO_TABLE ? NULL : &user->state->tables[number];
}

static const HpInterpreter *
interpreter_of(const HpStageTable *table)
{
	return table->state->run->interpreter;
}

static void
drop_table(HpStageTable *table)
{
	if (table == NULL || table->machine == NULL)
		return;
	interpreter_of(table)->drop(table);
	table->machine = NULL;
	table->is_made = false;
}

/* No row gets past a join that needs a match in an empty table. */
static bool
source_is_in_vain(const HpStageTable *table)
{
	for (uint32_t i = 0; i < table->stage->header.nsteps; i++)
	{
		HpStepKind kind = table->stage->steps[i].kind;

		if (hp_step_is_join(kind) && !hp_step_keeps_unmatched(kind) &&
			table_of_source(table, i + 1)->indexed_rows == 0)
			return true;
	}
	return false;
}

/*
 * Pass the rows through the first "nsources" in all of their parts.  Only then
 * does a step know which rows of its table's current part have no match.  The
 * stage that is taken comes last, so that the indexes can be its sieves.
 */
static void
pass_through(HpStageTable *table, uint32_t nsources)
{
	const HpRunState *state = table->state;
	HpStageTable *source = NULL;

	while (nsources > 0 && source == NULL)
		source = table_of_source(table, --nsources);
	if (source == NULL)
	{
		if (!source_is_in_vain(table))
			interpreter_of(table)->sweep_source(table);
		return;
	}

	for (source->part = 0;
		 source->part < source->parts && !hp_has_stopped(state); source->part++)
	{
		if (source->machine == NULL)
			make_table(source);
		if (!hp_has_stopped(state))
			pass_through(table, nsources);
		if (!hp_has_stopped(state) && nsources > 0 &&
			hp_step_has_epilogue(table->stage->steps[nsources - 1].kind))
			interpreter_of(table)->sweep_epilogue(table, nsources - 1);
		if (source->parts > 1)
			drop_table(source);
	}
}

static void
make_table(HpStageTable *table)
{
	uint32_t nsources = table->stage->header.nsteps + 1;

	interpreter_of(table)->begin(table);
	if (!hp_has_stopped(table->state))
		pass_through(table, nsources);
	for (uint32_t source = 0; source < nsources; source++)
		drop_table(table_of_source(table, source));
	if (!hp_has_stopped(table->state))
		interpreter_of(table)->finish(table);
	table->is_made = true;
	table->figures->parts = table->parts;
}

/* Learn what each table has to offer. */
static void
find_needs(HpRunState *state)
{
	const HpProgram *program = state->run->program;

	for (uint32_t number = 0; number < program->nstages; number++)
	{
		const HpStage *stage = &program->stages[number];

		state->tables[number] =
			(HpStageTable){.state = state,
						   .stage = stage,
						   .figures = &state->run->figures[number],
						   .parts = 1,
						   .needs_rows = stage->header.noutputs > 0};
		for (uint32_t i = 0; i < stage->header.nsteps; i++)
		{
			HpStageStep step = stage->steps[i];
			HpStageTable *table = &state->tables[step.table];

			if (!hp_step_is_join(step.kind))
				continue;
			table->needs_null_keys = hp_step_has_epilogue(step.kind);
			table->needs_pairs = hp_step_returns_pairs(step.kind) ||
								 step.condition != HP_NO_TERM;
			table->needs_rows |=
				hp_step_returns_pairs(step.kind) || table->needs_null_keys;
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
hp_run_program(HpProgramRun *run)
{
	const HpProgram *program = run->program;
	HpStageTable tables[HP_MAX_STAGES];
	HpStageTable *last = &tables[program->nstages - 1];
	HpRunState state = {.run = run, .tables = tables};

	find_needs(&state);
	for (int passes = 1;; passes *= 2)
	{
		state = (HpRunState){run, tables, .mutex = PTHREAD_MUTEX_INITIALIZER};
		make_table(last);
		if (!hp_has_stopped(&state))
			run->interpreter->export_result(last);
		drop_table(last);

		if (state.verdict != HP_VERDICT_NO_MEMORY || passes == MAX_PASSES ||
			state.largest == NULL ||
			!can_be_split(program, state.largest - tables))
			return state.verdict;
		state.largest->parts *= 2;
		memset(run->figures, 0, program->nstages * sizeof(HpStageFigures));
		for (uint32_t i = 0; i < program->nstages; i++)
			tables[i].bytes = 0;
	}
}
