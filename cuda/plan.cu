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

namespace hashpart
{
namespace
{

/* Two warps share a line of counters. */
constexpr uint32_t MIN_THREADS = 2 * WARP_THREADS;

/* Hands out pieces of the scratch. */
struct Arena
{
	uintptr_t base;
	size_t used;

	template <typename T = char>
	T *take(size_t count)
	{
		uintptr_t piece = base + used;

		used += divide_up(count * sizeof(T), 256) * 256;
		return reinterpret_cast<T *>(piece);
	}
};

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
	plan.npasses = divide_up(bits, tuning.digit_bits);
	for (uint32_t i = 0; i < plan.npasses; i++)
	{
		uint32_t width = divide_up(bits - shift, plan.npasses - i);
		uint32_t mask = (1u << width) - 1;

		plan.passes[i].digit = {shift, mask,
								std::min(mask, (partitions - 1) >> shift) + 1};
		shift += width;
	}
}

/* The tuned tile, or a smaller one if it does not fit or leaves SMs idle. */
uint32_t
choose_threads(const HpGpu &gpu, const Tuning &tuning, const Pass &pass)
{
	uint32_t bins = pass.digit.bins;
	uint32_t threads =
		bins <= tuning.few_bins ? tuning.small_threads : tuning.large_threads;

	while (threads > MIN_THREADS &&
		   tile_layout(threads, bins, pass.staged_width).size >
			   gpu.shared_memory)
		threads /= 2;
	while (threads > std::max(2 * MIN_THREADS, bins / 4) &&
		   pass.keys.rows / (threads * ROWS_PER_THREAD) <
			   uint64_t(gpu.multiprocessors) / 2)
		threads /= 2;
	return threads;
}

void
cut_input(const HpGpu &gpu, const Tuning &tuning, Pass &pass)
{
	uint32_t tile_rows = pass.threads * ROWS_PER_THREAD;
	uint64_t tiles = divide_up(pass.keys.rows, tile_rows);
	uint32_t span_tiles =
		divide_up(tiles, tuning.span_counters / pass.digit.bins);
	uint32_t chunks = gpu.multiprocessors * tuning.chunks_per_multiprocessor;

	pass.span_rows = span_tiles * tile_rows;
	pass.spans = divide_up(tiles, span_tiles);

	/* A chunk's counts have 32 bits. */
	pass.chunk_spans = std::min<uint64_t>(divide_up(pass.spans, chunks),
										  UINT32_MAX / pass.span_rows);
	pass.chunks = divide_up(pass.spans, pass.chunk_spans);
	pass.prefetch_rows =
		gpu.multiprocessors * tuning.prefetch_rows_per_multiprocessor;
	if (span_tiles > 1 && pass.prefetch_rows > 0)
		pass.prefetch_rows = tile_rows;
	pass.method = tuning.method;
	pass.crowd = tuning.crowd;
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

		pass.span_starts = tables.take<uint32_t>(pass.spans * bins);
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
		return OffsetsFrom::SCAN;
	if (npasses > 1 && job.keys_out)
		return OffsetsFrom::SEARCH;
	return OffsetsFrom::TALLY;
}

} // namespace

Plan
make_plan(const HpGpu &gpu, const Tuning &tuning, const HpPartitionJob &job,
		  void *scratch)
{
	Arena arena = {reinterpret_cast<uintptr_t>(scratch), 0};
	Cargo cargo = sort_cargo(job);
	Plan plan = {};

	plan.keys = {job.keys, job.rows, job.hash, hp_modulus(job.partitions)};
	if (job.rows > 0 && (job.keys_out || cargo.nriders || cargo.has_others))
	{
		choose_digits(tuning, job.partitions, plan);
		for (uint32_t i = 0; i < plan.npasses; i++)
		{
			Pass &pass = plan.passes[i];

			pass.keys = plan.keys;
			pass.staged_width = cargo.staged_width;
			pass.threads = choose_threads(gpu, tuning, pass);
			cut_input(gpu, tuning, pass);
		}
		place_tables(plan, arena);
		route_cargo(job, cargo, plan, arena);
	}

	plan.offsets_from = choose_offsets(job, plan.npasses);
	if (plan.offsets_from == OffsetsFrom::TALLY)
		plan.slice_totals =
			arena.take<uint64_t>(divide_up(job.partitions + 1, SLICE_VALUES));
	plan.scratch_size = arena.used;
	return plan;
}

} // namespace hashpart
