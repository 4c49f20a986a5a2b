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
build_index(const Rows &rows, KeyRange keys)
{
	HpStageTable *table = rows.owner;
	Search search = {};
	Index index;

	if (rows.count > 0)
	{
		search.keys = rows.words.data() + hp_row_words(&table->stage->header);
		search.width = rows.width;
		search.has_null_keys = table->needs_null_keys;
		choose_slots(rows, keys, search);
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
