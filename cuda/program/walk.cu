/*
 * walk.cu
 *		The kernel in which warps take a leg's items, a tile at a time.
 *
 * Nobody knows how many rows the items will add.  So warps claim a few items at
 * a time, and stop while there is still room for all that are claimed.
 */
#include "cuda/program/walker.cuh"

namespace hashpart::program
{

/* For each warp: its totals, its tile, and its count of the rows that ended. */
/* NOLINTNEXTLINE(readability-redundant-declaration): only when emulated */
extern __shared__ int64_t shared_words[];

namespace
{

constexpr uint32_t MAX_BLOCK_WARPS = 4;
constexpr uint32_t MAX_CLAIM = 512;

/* So many warps hide the wait for memory, and each then has so many bytes. */
constexpr uint32_t WARPS_PER_MULTIPROCESSOR = 32;
constexpr size_t WARP_BYTES = 6656;

struct Crew
{
	uint32_t nwarps;
	uint32_t claim;
	uint32_t enough_rows; /* nothing is claimed once more have been added */
	uint32_t tile_rows;
	uint32_t ntallies;

	/* In words of shared memory */
	uint32_t tile_at;
	uint32_t tallies_at;
	uint32_t warp_words;
};

/* Returns the first of them, which may be past the last item. */
__device__ inline uint32_t
claim_items(const Walk &walk, const Crew &crew, Outcome *outcome)
{
	uint32_t first = walk.nitems;

	if (lane() == 0 && peek(&outcome->rows_added) <= crew.enough_rows)
		first = fetch_add(&outcome->items_claimed, crew.claim);
	return __shfl_sync(ALL_LANES, first, 0);
}

/* A tile of the input's rows lies in one span, so it has one set of vectors. */
__device__ __forceinline__ void
walk_items(Walker &self, uint32_t count, uint32_t tile_rows)
{
	for (uint32_t rows; count > 0; count -= rows, self.first_item += rows)
	{
		rows = count < tile_rows ? count : tile_rows;
		if (self.walk.takes_input)
		{
			uint32_t position = self.first_item;
			const HpSpan *span = hp_find_span(&self.walk.input.rows, position);

			self.first_row = row_in(span, position);
			if (rows > span[1].start - position)
				rows = span[1].start - position;
		}
		self.tile.begin(rows);
		self.follow_instructions();
	}
}

__device__ __forceinline__ void
hand_in(Walker &self, uint32_t ntallies)
{
	Outcome *outcome = self.outcome;

	if (self.totals.hand_in() || self.has_fault)
		post<uint32_t>(&outcome->has_fault, true);
	for (uint32_t steps = lane(); steps < ntallies; steps += WARP_LANES)
		if (self.rows_ended[steps] > 0)
			fetch_add(&outcome->rows_ended[steps], self.rows_ended[steps]);

	for (uint32_t distance = 1; distance < WARP_LANES; distance *= 2)
		self.keys.take_in(
			{__shfl_sync(ALL_LANES, self.keys.lowest, lane() ^ distance),
			 __shfl_sync(ALL_LANES, self.keys.highest, lane() ^ distance)});
	if (lane() == 0 && self.keys.lowest <= self.keys.highest)
	{
		lower_to(&outcome->keys.lowest, self.keys.lowest);
		raise_to(&outcome->keys.highest, self.keys.highest);
	}
}

__global__ void
__launch_bounds__(MAX_BLOCK_WARPS *WARP_LANES,
				  WARPS_PER_MULTIPROCESSOR / MAX_BLOCK_WARPS)
	walk_rows(const __grid_constant__ Walk walk,
			  const __grid_constant__ Crew crew, Outcome *outcome)
{
	if (thread_number() / WARP_LANES >= crew.nwarps)
		return;

	int64_t *memory = shared_words + threadIdx.x / WARP_LANES * crew.warp_words;
	Walker self = {walk,
				   outcome,
				   {memory + crew.tile_at, walk.nregisters, crew.tile_rows},
				   {walk.groups, memory},
				   reinterpret_cast<uint32_t *>(memory + crew.tallies_at)};

	for (uint32_t steps = lane(); steps < crew.ntallies; steps += WARP_LANES)
		self.rows_ended[steps] = 0;
	for (uint32_t first;
		 (first = claim_items(walk, crew, outcome)) < walk.nitems;)
	{
		uint32_t left = walk.nitems - first;

		self.first_item = walk.first_item + first;
		walk_items(self, left < crew.claim ? left : crew.claim, crew.tile_rows);
	}
	hand_in(self, crew.ntallies);
}

uint32_t
words_for(size_t bytes)
{
	return (bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
}

/* At least one for each lane, and as many for all. */
uint32_t
for_all_lanes(uint32_t rows, uint32_t most)
{
	return std::clamp(rows / WARP_LANES * WARP_LANES, WARP_LANES, most);
}

Crew
plan_crew(const Walk &walk, uint32_t nsteps)
{
	bool has_room = walk.room >= walk.nitems;
	uint32_t under_way = has_room ? walk.nitems : walk.room / 2;
	uint32_t most_warps = count_multiprocessors() * WARPS_PER_MULTIPROCESSOR;
	size_t row_bytes = Tile::bytes_per_row(walk.nregisters);
	Crew crew = {};

	crew.ntallies = nsteps + 2;
	crew.tile_at = walk.groups.own_words();
	crew.claim = for_all_lanes(under_way / most_warps, MAX_CLAIM);
	crew.tile_rows =
		for_all_lanes((WARP_BYTES - crew.tile_at * sizeof(int64_t)) / row_bytes,
					  std::min(crew.claim, MAX_TILE_ROWS));
	crew.claim -= crew.claim % crew.tile_rows;
	crew.nwarps = std::clamp(under_way / crew.claim, 1U, most_warps);
	crew.enough_rows =
		has_room ? UINT32_MAX : walk.room - crew.nwarps * crew.claim;
	assert(has_room || crew.nwarps * crew.claim <= walk.room);

	crew.tallies_at = crew.tile_at + words_for(crew.tile_rows * row_bytes);
	crew.warp_words =
		crew.tallies_at + words_for(crew.ntallies * sizeof(uint32_t));
	return crew;
}

} // namespace

uint32_t
room_for_full_speed()
{
	return 2 * count_multiprocessors() * WARPS_PER_MULTIPROCESSOR * MAX_CLAIM;
}

Walked
run_walk(Machine &machine, const Walk &walk, uint32_t first_step)
{
	uint32_t nsteps = machine.stage.header.nsteps;
	Crew crew = plan_crew(walk, nsteps);
	size_t warp_bytes = crew.warp_words * sizeof(int64_t);
	uint32_t block_warps =
		std::min<size_t>(SHARED_MEMORY_BYTES / warp_bytes, MAX_BLOCK_WARPS);
	Array<Outcome> shared(machine.table, std::vector<Outcome>(1));
	uint64_t rows = 0;

	launch(walk_rows, crew.nwarps * WARP_LANES, block_warps * WARP_LANES,
		   block_warps * warp_bytes, walk, crew, shared.data());

	Outcome outcome = shared.download()[0];

	if (outcome.has_fault)
		stop(machine.table, HP_VERDICT_FAULT);
	for (uint32_t steps = nsteps + 1; steps > first_step; steps--)
	{
		rows += outcome.rows_ended[steps];
		machine.table->figures->rows[steps - 1] += rows;
	}
	machine.keys.take_in(outcome.keys);
	assert(outcome.rows_added <= walk.room);
	return {std::min(outcome.items_claimed, walk.nitems), outcome.rows_added};
}

} // namespace hashpart::program
