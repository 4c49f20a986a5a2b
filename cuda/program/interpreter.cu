/*
 * interpreter.cu
 *		The GPU's side of lib/program/interpreter.h.
 */
#include <new>

#include "cuda/program/machine.cuh"

namespace hashpart::program
{
namespace
{

/* No exception gets past this, into C. */
template <typename Work>
void
guard(HpStageTable *table, const Work &work)
{
	try
	{
		work();
	}
	catch (const Stopped &)
	{
		assert(hp_has_stopped(table->state));
	}
	catch (const Broken &broken)
	{
		table->state->run->failure = cudaGetErrorString(broken.status);
		hp_stop(table->state, HP_VERDICT_BROKEN);
	}
	catch (const std::bad_alloc &)
	{
		hp_stop(table->state, HP_VERDICT_NO_MEMORY);
	}
}

Machine &
machine_of(HpStageTable *table)
{
	return *static_cast<Machine *>(table->machine);
}

uint32_t
kept_width(const HpStageTable *table)
{
	const HpStageHeader &header = table->stage->header;

	return hp_row_words(&header) +
		   (header.sink == HP_SINK_INDEX || header.best > 0) +
		   table->needs_null_keys;
}

/* The first stage to begin is the last to go, and the others use its pool. */
void
find_pool(Machine &machine)
{
	const HpRunState *state = machine.table->state;
	HpConstants pool = state->run->program->pool;
	HpStageTable *last = &state->tables[state->run->program->nstages - 1];

	if (machine.table == last)
		machine.pool_words = {
			last, std::vector<int64_t>(pool.words, pool.words + pool.size)};
	machine.pool = {machine_of(last).pool_words.data(), pool.size,
					pool.is_utf8};
}

void
begin_stage(HpStageTable *table)
{
	const HpStageHeader &header = table->stage->header;
	Machine *machine =
		new Machine{table, *table->stage, {table, kept_width(table)}};

	table->machine = machine;
	find_pool(*machine);
	machine->scratch.matches.resize(header.nsteps);
	if (!header.takes_stage)
		machine->scratch.input = upload_input(table);
	if (header.sink == HP_SINK_GROUPS)
		machine->scratch.grouping = begin_groups(machine->rows);
}

void
finish_stage(Machine &machine)
{
	machine.scratch = {};
	machine.rows.trim();
	if (machine.stage.header.sink != HP_SINK_INDEX)
		return;
	machine.index = build_index(machine.rows, machine.keys);
	machine.table->indexed_rows = machine.rows.count;
}

template <auto work, typename... Arguments>
void
on_machine(HpStageTable *table, Arguments... arguments)
{
	guard(table, [&] { work(machine_of(table), arguments...); });
}

void
begin(HpStageTable *table)
{
	guard(table, [&] { begin_stage(table); });
}

void
drop(HpStageTable *table)
{
	delete &machine_of(table);
}

} // namespace
} // namespace hashpart::program

using namespace hashpart::program;

const HpInterpreter hp_gpu_interpreter = {begin,
										  on_machine<sweep_source>,
										  on_machine<sweep_epilogue, uint32_t>,
										  on_machine<finish_stage>,
										  on_machine<export_result>,
										  drop};
