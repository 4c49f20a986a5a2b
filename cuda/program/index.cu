/*
 * index.cu
 *		Build the index of a join's table.
 */
#include "cuda/program/index.cuh"

namespace hashpart::program
{
namespace
{

/*
 * At least so many, rounded up to a power of 2.  Slots that stay in the
 * device's cache may be more, and a key that is not there then seldom meets
 * another.
 */
constexpr uint64_t HASHED_SLOTS_PER_ROW = 2;
constexpr uint64_t CACHED_SLOTS_PER_ROW = 16;
constexpr uint64_t CACHED_SLOTS = 1 << 22;

/* Keys lie close if there are at most so many slots for each, or in all. */
constexpr uint64_t CLOSE_SLOTS_PER_ROW = 64;
constexpr uint64_t FEW_SLOTS = 1 << 20;

/* From so many rows on, hashed slots are far larger than the device's cache. */
constexpr uint32_t MANY_ROWS_PER_MULTIPROCESSOR = 1 << 14;
constexpr uint32_t REGIONS = 256;

void
choose_slots(const Rows &rows, KeyRange keys, Search &search)
{
	uint64_t distance = static_cast<uint64_t>(keys.highest) - keys.lowest;
	uint64_t affordable = rows.owner->state->run->memory /
						  SPARE_MEMORY_DIVISOR / sizeof(uint32_t);
	uint64_t hashed = 1;

	while (hashed < rows.count * HASHED_SLOTS_PER_ROW ||
		   2 * hashed <= std::min({rows.count * CACHED_SLOTS_PER_ROW,
								   CACHED_SLOTS, affordable}))
		hashed *= 2;
	search.is_hashed =
		distance >=
		std::max(hashed, std::min(affordable,
								  std::max(FEW_SLOTS,
										   rows.count * CLOSE_SLOTS_PER_ROW)));
	search.nslots = search.is_hashed ? hashed : distance + 1;
	search.lowest = keys.lowest;
}

const int64_t *
keys_of(const Rows &rows)
{
	return rows.words.data() + hp_row_words(&rows.owner->stage->header);
}

/* That takes a second copy of the rows, and is never worth a further part. */
bool
is_worth_partitioning(const Rows &rows, const Search &search)
{
	const HpRunState *state = rows.owner->state;
	size_t row_bytes = rows.width * sizeof(int64_t);

	return search.is_hashed && row_bytes <= HP_MAX_COLUMN_WIDTH &&
		   rows.count >=
			   count_multiprocessors() * MANY_ROWS_PER_MULTIPROCESSOR &&
		   rows.count * row_bytes <=
			   (state->run->memory - state->memory_used) / 8;
}

/* Rows that are at work together then have their slots in a few regions. */
void
partition_by_slot(Rows &rows, Search search)
{
	HpProgramRun *run = rows.owner->state->run;
	Array<uint32_t> regions(rows.owner, rows.count);
	Array<int64_t> moved(rows.owner, size_t{rows.count} * rows.width);
	HpColumn column = {rows.words.data(), moved.data(),
					   static_cast<uint32_t>(rows.width * sizeof(int64_t))};
	HpJob job = {};

	for_each(rows.count,
			 [=, region = regions.data()] __device__(uint64_t row)
			 {
				 region[row] = search.first_slot(search.key_of(row).word) *
							   REGIONS / search.nslots;
			 });
	job.kind = HP_JOB_PARTITION;
	job.partition.rows = rows.count;
	job.partition.partitions = REGIONS;
	job.partition.hash = HP_HASH_IDENTITY;
	job.partition.key_width = sizeof(uint32_t);
	job.partition.keys = regions.data();
	job.partition.columns = &column;
	job.partition.ncolumns = 1;

	Array<uint8_t> scratch(rows.owner, run->engine->job_scratch(&job));

	run->engine->run_job(&job, scratch.data());
	if ((run->failure = run->engine->finish()) != nullptr)
		stop(rows.owner, HP_VERDICT_BROKEN);
	rows.words = std::move(moved);
	rows.capacity = rows.count;
}

/* Returns whether any key repeats. */
bool
elect_leaders(const Rows &rows, Search search)
{
	Array<uint32_t> outcome = zeroes<uint32_t>(rows.owner, 1);
	uint32_t *has_repeats = outcome.data();

	for_each(
		rows.count,
		[=] __device__(uint64_t row)
		{
			HpCell key = search.key_of(row);
			uint64_t slot = search.first_slot(key.word);
			uint32_t held;

			if (key.marks != 0)
				return;
			while (!search.ends_at(
				held = claim<uint32_t>(&search.slots[slot], row + 1), key.word))
				slot = search.next_slot(slot);
			if (held != 0)
				claim<uint32_t>(has_repeats, true);
		});
	return outcome.download()[0];
}

/* A run's end first counts its rows, and then moves on as they are listed. */
void
list_runs(const Rows &rows, Search search, Run *runs, uint32_t *members)
{
	Array<uint32_t> counter = zeroes<uint32_t>(rows.owner, 1);
	uint32_t *listed = counter.data();

	for_each(rows.count,
			 [=] __device__(uint64_t row)
			 {
				 int64_t leader = search.find(search.key_of(row));

				 if (leader != NO_ROW)
					 fetch_add(&runs[leader].end, 1U);
			 });
	for_each(rows.count,
			 [=] __device__(uint64_t row)
			 {
				 uint32_t start = take_places(listed, runs[row].end);

				 runs[row] = {start, start};
			 });
	for_each(rows.count,
			 [=] __device__(uint64_t row)
			 {
				 int64_t leader = search.find(search.key_of(row));

				 if (leader != NO_ROW)
					 members[fetch_add(&runs[leader].end, 1U)] = row;
			 });
}

} // namespace

Index
build_index(Rows &rows, KeyRange keys)
{
	HpStageTable *table = rows.owner;
	Search search = {};
	Index index;

	if (rows.count > 0)
	{
		search.keys = keys_of(rows);
		search.width = rows.width;
		search.has_null_keys = table->needs_null_keys;
		choose_slots(rows, keys, search);
		if (is_worth_partitioning(rows, search))
			partition_by_slot(rows, search);
		search.keys = keys_of(rows);
		index.slots = zeroes<uint32_t>(table, search.nslots);
		search.slots = index.slots.data();
		index.has_repeats = elect_leaders(rows, search);
	}
	index.search = {table, std::vector<Search>{search}};

	if (index.has_repeats && table->needs_pairs)
	{
		stop_if_caller_left(table);
		index.runs = zeroes<Run>(table, rows.count);
		index.members = {table, rows.count};
		list_runs(rows, search, index.runs.data(), index.members.data());
	}
	return index;
}

} // namespace hashpart::program
