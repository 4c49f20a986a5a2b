/*
 * machine.cuh
 *		A stage at work on the GPU, and then its table.
 *
 * A warp walks a tile of rows through the stage's steps, and holds their
 * positions in their sources.  A row adds at most one row to anything, so a
 * kernel knows when its room may run out, and none runs for long.
 *
 * A join that may find several pairs for a row therefore ends a leg of the
 * walk.  The rows are parked there, and the next leg has an item for each pair.
 * That also shares a hot key out over the whole device.
 */
#ifndef HASHPART_PROGRAM_MACHINE_CUH
#define HASHPART_PROGRAM_MACHINE_CUH

#include "cuda/program/groups.cuh"
#include "cuda/program/index.cuh"
#include "cuda/program/input.cuh"

namespace hashpart::program
{

/* All that a stage needs only while rows pass through it. */
struct Scratch
{
	Input input;

	/* For each step with an epilogue: NO_ROW for a row that has no match. */
	std::vector<Array<int64_t>> matches;

	Grouping grouping;
};

struct Machine
{
	HpStageTable *table;
	const HpStage &stage;

	/*
	 * For an index or the best rows, each has its key in a further word.  If
	 * NULL keys are needed, one more says whether it is NULL.
	 */
	Rows rows;
	KeyRange keys = {}; /* for an index */
	Index index = {};
	Scratch scratch = {};

	HpConstants pool = {};
	Array<int64_t> pool_words = {}; /* in the last stage alone */

	const Machine &source(uint32_t number) const
	{
		return *static_cast<const Machine *>(
			table->state->tables[hp_table_of_source(&stage, number)].machine);
	}
};

/* sweep.cu */
void sweep_source(Machine &machine);
void sweep_epilogue(Machine &machine, uint32_t step);

/* result.cu */
void export_result(Machine &machine);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_MACHINE_CUH */
