/*
 * sweep.cu
 *		Pass a stage's rows through it, leg by leg and kernel by kernel.
 */
#include "cuda/program/walk.cuh"

namespace hashpart::program
{
namespace
{

/* One atomic gives a share both its place and its first pair. */
constexpr int PAIR_BITS = 37;
constexpr uint64_t MAX_PAIRS = (uint64_t{1} << PAIR_BITS) - 1;

/* A kernel has rows for some milliseconds, and a cancel waits for no more. */
constexpr uint64_t ITEMS_PER_MULTIPROCESSOR = 1 << 19;
constexpr uint64_t MAX_ITEMS = 1 << (63 - PAIR_BITS);

/* A kernel has room for so many times the rows that its leg has added. */
constexpr uint64_t ROOM_GROWTH = 4;

/* A join that needs just one match tries so many times more in each round. */
constexpr uint64_t QUOTA_GROWTH = 8;

/* A round of a join's pairs. */
struct Round
{
	uint64_t listed; /* shares, and then pairs */
	uint64_t has_more;
};

void run_leg(Machine &machine, const Leg &leg, uint64_t nitems,
			 Shares shares = {});

/* Each step may have one kernel's rows wait. */
uint64_t
affordable_room(const Machine &machine, uint32_t width)
{
	size_t bytes = machine.table->state->run->memory / 4 /
				   (machine.stage.header.nsteps + 2);

	return std::max<uint64_t>(bytes / (width * sizeof(int64_t) + sizeof(Share)),
							  2 * WARP_LANES);
}

/* Give each parked row up to "quota" of its run's rows, after those "tried". */
Round
list_shares(const Rows &parked, const Run *runs, bool needs_one, uint64_t tried,
			uint64_t quota, Share *shares)
{
	Array<Round> outcome = zeroes<Round>(parked.owner, 1);
	Round *round = outcome.data();
	const int64_t *rows = parked.words.data();
	uint32_t width = parked.width;

	for_each(parked.count,
			 [=] __device__(uint64_t number)
			 {
				 const int64_t *row = rows + number * width;

				 if (row[PARKED_LEADER] == NO_ROW ||
					 (needs_one && row[PARKED_MATCH] != NO_ROW))
					 return;

				 Run run = runs[row[PARKED_LEADER]];
				 uint64_t first = run.start + tried;

				 if (first >= run.end)
					 return;
				 if (run.end - first > quota)
					 claim<uint64_t>(&round->has_more, true);

				 uint64_t pairs =
					 run.end - first > quota ? quota : run.end - first;
				 uint64_t place =
					 take_places(&round->listed, MAX_PAIRS + 1 + pairs);

				 shares[place >> PAIR_BITS] = {place & MAX_PAIRS,
											   static_cast<uint32_t>(number),
											   static_cast<uint32_t>(first)};
			 });
	return outcome.download()[0];
}

void
join_parked_rows(Machine &machine, uint32_t step, uint32_t first_source,
				 const Rows &parked)
{
	HpStepKind kind = static_cast<HpStepKind>(machine.stage.steps[step].kind);
	bool needs_one = hp_step_tracks_left(kind) && !hp_step_returns_pairs(kind);
	const Run *runs = machine.source(step + 1).index.runs.data();
	Array<Share> shares(machine.table, parked.count);
	uint32_t count = parked.count;

	for (uint64_t tried = 0; count > 0;)
	{
		uint64_t quota =
			std::min(needs_one ? (tried + 1) * QUOTA_GROWTH : MAX_ROWS,
					 MAX_PAIRS / count);
		Round round =
			list_shares(parked, runs, needs_one, tried, quota, shares.data());

		count = round.listed >> PAIR_BITS;
		run_leg(machine, {Items::PAIRS, step, first_source, &parked},
				round.listed & MAX_PAIRS, {shares.data(), count});
		if (!round.has_more)
			break;
		tried += quota;
	}
	if (hp_step_tracks_left(kind))
		run_leg(machine, {Items::PARKED_ROWS, step, first_source, &parked},
				parked.count);
}

void
make_room(Machine &machine, Ending ending, Rows &rows, uint64_t added,
		  Walk &walk)
{
	const HpStageHeader &header = machine.stage.header;
	bool ends_in_groups =
		ending == Ending::SINK && header.sink == HP_SINK_GROUPS;

	walk.room = walk.nitems;
	if (ends_in_groups && header.domain > 0)
		walk.groups = machine.scratch.grouping.view;
	if (ending == Ending::NOWHERE || (ends_in_groups && header.domain > 0))
		return;

	walk.room = std::min<uint64_t>(
		{walk.nitems, affordable_room(machine, rows.width),
		 std::max<uint64_t>(room_for_full_speed(), added * ROOM_GROWTH)});
	if (ends_in_groups)
	{
		walk.groups =
			make_room_for_groups(machine.scratch.grouping, rows, walk.room);
		return;
	}
	rows.make_room(walk.room);
	walk.new_rows = rows.words.data() + size_t{rows.count} * rows.width;
	walk.width = rows.width;
}

void
run_leg(Machine &machine, const Leg &leg, uint64_t nitems, Shares shares)
{
	if (nitems == 0)
		return;

	Code code = translate(machine, leg);
	Array<Instruction> instructions(machine.table, code.instructions);
	Rows parked = {machine.table, code.parked_width};
	Rows &rows = code.ending == Ending::SINK ? machine.rows : parked;
	uint64_t most =
		std::min(count_multiprocessors() * ITEMS_PER_MULTIPROCESSOR, MAX_ITEMS);
	uint64_t added = 0;
	Walk walk = {};

	walk.instructions = instructions.data();
	walk.nregisters = code.nregisters;
	walk.pool = machine.pool;
	walk.input = machine.scratch.input.view;
	walk.takes_input = leg.takes_input(machine.stage);
	walk.shares = shares;
	while (walk.first_item < nitems)
	{
		stop_if_caller_left(machine.table);
		walk.nitems = std::min(nitems - walk.first_item, most);
		make_room(machine, code.ending, rows, added, walk);

		Walked walked = run_walk(machine, walk, code.first_step);

		walk.first_item += walked.items;
		rows.count += walked.rows_added;
		added += walked.rows_added;
		if (parked.count > 0)
			join_parked_rows(machine, code.parking_step, leg.first_source,
							 parked);
		parked.count = 0;
	}
}

/* Any step with an epilogue, from this one on, may match rows in a sweep. */
void
prepare_matches(Machine &machine, uint32_t first_step)
{
	for (uint32_t i = first_step; i < machine.stage.header.nsteps; i++)
	{
		Array<int64_t> &matches = machine.scratch.matches[i];

		if (!hp_step_has_epilogue(
				static_cast<HpStepKind>(machine.stage.steps[i].kind)) ||
			matches.data() != nullptr)
			continue;
		matches = {machine.table, machine.source(i + 1).rows.count};
		matches.fill_bytes(static_cast<uint8_t>(NO_ROW));
	}
}

} // namespace

void
sweep_source(Machine &machine)
{
	prepare_matches(machine, 0);
	run_leg(machine, {Items::SOURCE_ROWS, 0, 0, nullptr},
			machine.stage.header.takes_stage ?
				machine.source(0).rows.count :
				machine.scratch.input.view.rows.rows);
}

void
sweep_epilogue(Machine &machine, uint32_t step)
{
	prepare_matches(machine, step);
	run_leg(machine, {Items::TABLE_ROWS, step, step + 1, nullptr},
			machine.source(step + 1).rows.count);
	machine.scratch.matches[step] = {};
}

} // namespace hashpart::program
