/*
 * plan.cu
 *		Split a job into passes and lay out its scratch.
 *
 * Passes take the digits of the partition id from the lowest up.  Each is
 * stable, so the last leaves the rows in order of the whole id.  Keys and
 * riders go back and forth between their output and one spare copy, starting
 * on the side that makes the last pass write the output.
 */
#include "plan.cuh"

#include <algorithm>

#include "tuning.cuh"

namespace hashpart
{
namespace
{

/* The columns that are wanted, by the way they move. */
struct Cargo
{
	HpColumn riders[MAX_RIDERS];
	uint32_t nriders;
	uint32_t staged_width;
	bool has_others;
};

Cargo
sort_cargo(const HpPartitionJob &job)
{
	Cargo cargo = {};

	cargo.staged_width = job.key_width;
	for (uint32_t i = 0; i < job.ncolumns; i++)
	{
		const HpColumn &column = job.columns[i];

		if (column.out && rides(column, cargo.nriders))
		{
			cargo.riders[cargo.nriders++] = column;
			cargo.staged_width = std::max(cargo.staged_width, column.width);
		}
		else if (column.out)
			cargo.has_others = true;
	}
	return cargo;
}

/* As few digits as will do, as equal as can be. */
void
choose_digits(const Tuning &tuning, uint32_t partitions, Plan &plan)
{
	uint32_t bits = 1;
	uint32_t shift = 0;

	while ((partitions - 1) >> bits)
		bits++;
	plan.npasses = bits <= tuning.single_pass_bits ?
					   1 :
					   divide_up(bits, tuning.digit_bits);
	for (uint32_t i = 0; i < plan.npasses; i++)
	{
		uint32_t width = divide_up(bits - shift, plan.npasses - i);
		uint32_t mask = (1u << width) - 1;
		uint32_t last_bin = std::min(mask, (partitions - 1) >> shift);

		plan.passes[i].digit = {(shift - 2) % 32, mask << 2,
								(last_bin | (BINS_PER_THREAD - 1)) + 1};
		shift += width;
	}
}

constexpr TileLayout
tile_layout(uint32_t threads, uint32_t bins, uint32_t staged_width)
{
	uint32_t rows = threads * ROWS_PER_THREAD;
	uint32_t counters = threads / MIN_TILE_THREADS * bins;
	TileLayout layout = {};

	layout.order = rows * staged_width;
	layout.bases = layout.order + std::max(rows, counters) * sizeof(uint32_t);
	layout.warp_sums = layout.bases + bins * sizeof(uint64_t);
	layout.arrival = layout.warp_sums + WARP_THREADS * sizeof(uint32_t);
	layout.size = layout.arrival + sizeof(uint64_t);
	return layout;
}

constexpr bool
can_run(uint32_t threads, uint32_t bins)
{
	return threads % MIN_TILE_THREADS == 0 && threads <= MAX_TILE_THREADS &&
		   threads * BINS_PER_THREAD >= bins;
}

constexpr bool
is_sound(const Tuning &tuning)
{
	size_t limit = std::max(tuning.shared_memory, PORTABLE_SHARED_MEMORY);
	uint32_t most_bins = 0;

	for (TileShape shape : tuning.shapes)
	{
		if (!can_run(shape.narrow_threads, shape.bins) ||
			!can_run(shape.wide_threads, shape.bins) ||
			tile_layout(shape.narrow_threads, shape.bins, 4).size > limit ||
			tile_layout(shape.wide_threads, shape.bins, 8).size > limit)
			return false;
		most_bins = std::max(most_bins, shape.bins);
	}
	return most_bins >> std::max(tuning.single_pass_bits, tuning.digit_bits) &&
		   1u << tuning.single_pass_bits >= ONE_PASS_PARTITIONS &&
		   1ull << (MAX_PASSES * tuning.digit_bits) >= HP_MAX_PARTITIONS;
}

constexpr bool
tunings_are_sound()
{
	bool sound = true;

	for (const Tuning &tuning : TUNINGS)
		sound &= is_sound(tuning);
	return sound;
}

static_assert(tunings_are_sound());

uint32_t
choose_threads(const Tuning &tuning, uint32_t bins, uint32_t staged_width)
{
	const TileShape *shape = tuning.shapes;

	while (shape->bins < bins)
		shape++;
	return staged_width <= 4 ? shape->narrow_threads : shape->wide_threads;
}

void
cut_input(const HpGpu &gpu, const Tuning &tuning, uint32_t staged_width,
		  Pass &pass)
{
	uint32_t threads = choose_threads(tuning, pass.digit.bins, staged_width);
	uint32_t chunks = gpu.multiprocessors * (tuning.count_threads / threads);

	pass.threads = threads;
	pass.layout = tile_layout(threads, pass.digit.bins, staged_width);
	pass.tile_rows = threads * ROWS_PER_THREAD;
	pass.tiles = divide_up(pass.keys.rows, pass.tile_rows);
	pass.prefetch_tiles =
		divide_up(gpu.multiprocessors * tuning.prefetch_rows, pass.tile_rows);

	/* A chunk's counts have 32 bits. */
	pass.chunk_tiles = std::min<uint64_t>(divide_up(pass.tiles, chunks),
										  UINT32_MAX / pass.tile_rows);
	pass.chunks = divide_up(pass.tiles, pass.chunk_tiles);

	/* While most of the GPU idles, repeated sums cost less than a launch. */
	pass.has_scan = 2 * pass.chunks > uint32_t(gpu.multiprocessors);
}

/* Passes run one after another, so their tables share one place. */
void
place_tables(Plan &plan, Arena &arena)
{
	size_t start = arena.used;

	for (uint32_t i = 0; i < plan.npasses; i++)
	{
		Pass &pass = plan.passes[i];
		Arena tables = {arena.base, start};
		size_t bins = pass.digit.bins;

		pass.tile_starts = tables.take<uint32_t>(pass.tiles * bins);
		pass.chunk_ends = tables.take<uint32_t>(pass.chunks * bins);
		pass.chunk_starts = tables.take<uint64_t>(pass.chunks * bins);
		arena.used = std::max(arena.used, tables.used);
	}
}

/* Find a column's way through the passes; it may lack an output. */
void
route(const HpColumn &column, const Plan &plan, Arena &arena,
	  HpColumn (&steps)[MAX_PASSES])
{
	size_t size = plan.keys.rows * column.width;
	void *spare = plan.npasses > 1 ? arena.take(size) : nullptr;
	const void *in = column.in;

	for (uint32_t i = 0; i < plan.npasses; i++)
	{
		uint32_t later_passes = plan.npasses - 1 - i;
		void *out = later_passes % 2 ? spare : column.out;

		if (later_passes == 2 && !column.out)
			out = arena.take(size);
		steps[i] = {in, out, column.width};
		in = out;
	}
}

void
route_cargo(const HpPartitionJob &job, const Cargo &cargo, Plan &plan,
			Arena &arena)
{
	uint32_t row_number_width = job.rows >> 32 ? 8 : 4;
	HpColumn steps[MAX_PASSES];

	route({job.keys, job.keys_out, job.key_width}, plan, arena, steps);
	for (uint32_t i = 0; i < plan.npasses; i++)
	{
		Pass &pass = plan.passes[i];

		pass.keys.values = steps[i].in;
		pass.keys_out = steps[i].out;
		pass.nriders = cargo.nriders;
		if (cargo.has_others)
			pass.destinations = {arena.take(job.rows * row_number_width),
								 row_number_width};
	}
	for (uint32_t rider = 0; rider < cargo.nriders; rider++)
	{
		route(cargo.riders[rider], plan, arena, steps);
		for (uint32_t i = 0; i < plan.npasses; i++)
			plan.passes[i].riders[rider] = steps[i];
	}
}

OffsetsFrom
choose_offsets(const HpPartitionJob &job, uint32_t npasses)
{
	if (!job.offsets)
		return OffsetsFrom::NOWHERE;
	if (npasses == 1)
		return OffsetsFrom::PASS;
	if (npasses > 1 && job.keys_out)
		return OffsetsFrom::SEARCH;
	return OffsetsFrom::TALLY;
}

} // namespace

Plan
make_plan(const HpGpu &gpu, const HpPartitionJob &job, void *scratch)
{
	const Tuning &tuning = tuning_for(gpu);
	Arena arena = {reinterpret_cast<uintptr_t>(scratch), 0};
	Cargo cargo = sort_cargo(job);
	Plan plan = {};

	plan.keys = {job.keys, job.rows, job.hash, hp_modulus(job.partitions)};
	if (job.rows > 0 && (job.keys_out || cargo.nriders || cargo.has_others))
	{
		choose_digits(tuning, job.partitions, plan);
		for (uint32_t i = 0; i < plan.npasses; i++)
		{
			plan.passes[i].keys = plan.keys;
			cut_input(gpu, tuning, cargo.staged_width, plan.passes[i]);
		}
		place_tables(plan, arena);
		route_cargo(job, cargo, plan, arena);
	}

	plan.offsets_from = choose_offsets(job, plan.npasses);
	if (plan.offsets_from == OffsetsFrom::PASS)
		plan.passes[0].offsets = job.offsets;
	else if (plan.offsets_from == OffsetsFrom::TALLY)
		plan.slice_totals =
			arena.take<uint64_t>(divide_up(job.partitions + 1, SLICE_VALUES));
	plan.scratch_size = arena.used;
	return plan;
}

} // namespace hashpart
