/*
 * steps.c
 *		Pass a tile through a stage's filters and joins.
 *
 * A join may find any number of pairs for a tile.  It passes them on a tile at
 * a time, so it holds nothing but its place among them.
 */
#include "lib/program/cpu.h"

/* What a worker needs for one step. */
typedef struct HpStepSpace
{
	/* Of the tile that leaves the step */
	uint32_t *buffers[HP_MAX_STEPS + 1];
	const uint32_t *positions[HP_MAX_STEPS + 1];

	uint32_t chosen[HP_TILE_ROWS];
	struct Probe
	{
		/* The tile's rows that have candidates left, and where those are */
		uint32_t pending[HP_TILE_ROWS];
		uint32_t next[HP_TILE_ROWS];
		uint32_t end[HP_TILE_ROWS];

		/* Pairs of a row of the tile and a row of the table */
		uint32_t left[HP_TILE_ROWS];
		uint32_t right[HP_TILE_ROWS];

		/* For each row of the tile; later steps may reuse the key's register */
		int64_t keys[HP_TILE_ROWS];
		uint32_t match[HP_TILE_ROWS];
	} probe[];
} HpStepSpace;

typedef struct Probe Probe;

/* A tile in a join. */
typedef struct Join
{
	HpWorker *worker;
	const HpTile *tile;
	uint32_t number;
	HpStageStep step;
	const HpIndex *index;
	Probe *probe;
} Join;

bool
hp_prepare_steps(HpWorker *worker)
{
	HpMachine *machine = worker->machine;
	size_t nbuffers = 1;

	for (uint32_t i = 0; i < worker->stage->header.nsteps; i++)
	{
		size_t size =
			sizeof(HpStepSpace) +
			(hp_step_is_join(worker->stage->steps[i].kind) ? sizeof(Probe) : 0);
		HpStepSpace *space;
		uint32_t *buffer;

		nbuffers += machine->is_read[i + 1];
		space =
			hp_arena_take(machine, &machine->scratch,
						  size + nbuffers * HP_TILE_ROWS * sizeof(uint32_t));
		if (space == NULL)
			return false;
		buffer = (uint32_t *) ((char *) space + size);
		for (uint32_t source = 0; source <= i + 1; source++)
		{
			space->buffers[source] = machine->is_read[source] ? buffer : NULL;
			buffer += machine->is_read[source] ? HP_TILE_ROWS : 0;
		}
		worker->steps[i] = space;
	}
	return true;
}

static HP_VECTORIZED void
pick_positions(const uint32_t *restrict from, uint32_t first,
			   const uint32_t *restrict chosen, size_t count,
			   uint32_t *restrict to)
{
	if (from == NULL)
		for (size_t i = 0; i < count; i++)
			to[i] = first + chosen[i];
	else
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			to[i] = from[chosen[i]];
}

/*
 * The tile that leaves a step: these rows of the one that entered it, or all if
 * "chosen" is NULL, with those of the step's table.
 */
static HpTile
derive_tile(HpWorker *worker, const HpTile *tile, uint32_t step,
			const uint32_t *chosen, const uint32_t *partners, uint32_t count)
{
	HpStepSpace *space = worker->steps[step];
	HpTile result = *tile;

	result.count = count;
	result.positions = space->positions;
	for (uint32_t source = tile->first_source; source <= step; source++)
	{
		space->positions[source] = tile->positions[source];
		if (chosen == NULL || space->buffers[source] == NULL)
			continue;
		pick_positions(tile->positions[source], tile->first, chosen, count,
					   space->buffers[source]);
		space->positions[source] = space->buffers[source];
	}
	space->positions[step + 1] = partners;

	/* With the same rows and no more sources, the registers are still right. */
	if (chosen != NULL || partners != NULL)
		result.serial = hp_next_serial(worker);
	return result;
}

/* "chosen" ascends, and has no row twice. */
static void
pass_chosen(HpWorker *worker, const HpTile *tile, uint32_t step,
			const uint32_t *chosen, const uint32_t *partners, uint32_t count)
{
	HpTile next;

	if (count == 0)
		return;
	next = derive_tile(worker, tile, step, count == tile->count ? NULL : chosen,
					   worker->machine->is_read[step + 1] ? partners : NULL,
					   count);
	hp_pass(worker, &next, step + 1);
}

/* Keep the pairs that have equal keys and meet the condition. */
static uint32_t
verify_pairs(const Join *join, uint32_t count)
{
	const HpIndex *index = join->index;
	Probe *probe = join->probe;
	uint32_t *chosen = join->worker->steps[join->number]->chosen;
	uint32_t kept = 0;
	HpTile pairs;

	if (index->is_hashed)
	{
		const int64_t *keys = index->rows + index->width - 1;

		for (uint32_t i = 0; i < count; i++)
			__builtin_prefetch(&keys[(size_t) probe->right[i] * index->width]);
		for (uint32_t i = 0; i < count; i++)
		{
			uint32_t left = probe->left[i];
			uint32_t right = probe->right[i];

			probe->left[kept] = left;
			probe->right[kept] = right;
			kept += keys[(size_t) right * index->width] == probe->keys[left];
		}
		count = kept;
	}
	if (join->step.condition == HP_NO_TERM || count == 0)
		return count;

	pairs = derive_tile(join->worker, join->tile, join->number, probe->left,
						probe->right, count);
	kept = hp_select(join->worker, &pairs, join->step.condition, chosen);
	for (uint32_t i = 0; kept < count && i < kept; i++)
	{
		probe->left[i] = probe->left[chosen[i]];
		probe->right[i] = probe->right[chosen[i]];
	}
	return kept;
}

static void
use_pairs(const Join *join, uint32_t count)
{
	HpWorker *worker = join->worker;
	atomic_uchar *is_matched = worker->machine->is_matched[join->number];
	Probe *probe = join->probe;
	HpTile pairs;

	count = verify_pairs(join, count);
	for (uint32_t i = 0; hp_step_tracks_left(join->step.kind) && i < count; i++)
		probe->match[probe->left[i]] = probe->right[i];

	/* To look first keeps a hot row's cache line shared. */
	for (uint32_t i = 0; hp_step_has_epilogue(join->step.kind) && i < count;
		 i++)
		if (!atomic_load_explicit(&is_matched[probe->right[i]],
								  memory_order_relaxed))
			atomic_store_explicit(&is_matched[probe->right[i]], true,
								  memory_order_relaxed);

	if (!hp_step_returns_pairs(join->step.kind) || count == 0)
		return;
	if (join->index->starts == NULL)
		pass_chosen(worker, join->tile, join->number, probe->left, probe->right,
					count);
	else
	{
		pairs = derive_tile(worker, join->tile, join->number, probe->left,
							probe->right, count);
		hp_pass(worker, &pairs, join->number + 1);
	}
}

/* Are further candidates of a pending row of no use? */
static bool
is_settled(const Join *join, uint32_t i)
{
	const Probe *probe = join->probe;
	HpStepKind kind = join->step.kind;

	return probe->next[i] == probe->end[i] ||
		   (!hp_step_returns_pairs(kind) && hp_step_tracks_left(kind) &&
			probe->match[probe->pending[i]] != HP_NO_ROW);
}

/*
 * A right semi- or antijoin with no more to it than an exact key marks all of a
 * key's rows alike.  If the first is marked, someone sees to the others.
 */
static bool
marks_whole_keys(const Join *join)
{
	return !hp_step_returns_pairs(join->step.kind) &&
		   !hp_step_tracks_left(join->step.kind) &&
		   join->step.condition == HP_NO_TERM && !join->index->is_hashed;
}

/*
 * Each round gives every pending row an equal share of a tile of pairs, so that
 * a semijoin tries few candidates beyond its first match.
 */
static void
use_shared_slots(const Join *join, uint32_t count)
{
	HpMachine *machine = join->worker->machine;
	Probe *probe = join->probe;
	bool skips_marked = marks_whole_keys(join);

	for (uint32_t i = 0; i < count; i++)
	{
		probe->pending[i] = probe->left[i];
		probe->next[i] = join->index->starts[probe->right[i]];
		probe->end[i] = join->index->starts[probe->right[i] + 1];
		if (skips_marked &&
			atomic_load_explicit(
				&machine->is_matched[join->number][probe->next[i]],
				memory_order_relaxed))
			probe->end[i] = probe->next[i];
	}

	while (count > 0 && !hp_has_stopped(machine->state))
	{
		uint32_t share = HP_TILE_ROWS / count;
		uint32_t npairs = 0;
		uint32_t kept = 0;

		for (uint32_t i = 0; i < count; i++)
			for (uint32_t k = 0; k < share && probe->next[i] < probe->end[i];
				 k++, npairs++)
			{
				probe->left[npairs] = probe->pending[i];
				probe->right[npairs] = probe->next[i]++;
			}
		hp_next_serial(join->worker);
		use_pairs(join, npairs);

		for (uint32_t i = 0; i < count; i++)
		{
			bool stays = !is_settled(join, i);

			probe->pending[kept] = probe->pending[i];
			probe->next[kept] = probe->next[i];
			probe->end[kept] = probe->end[i];
			kept += stays;
		}
		count = kept;
	}
}

/* Pass on the tile's rows that have a match, or those that have none. */
static void
pass_by_match(const Join *join, bool has_match)
{
	Probe *probe = join->probe;
	uint32_t count = 0;

	for (uint32_t i = 0; i < join->tile->count; i++)
	{
		probe->left[count] = i;
		probe->right[count] = probe->match[i];
		count += (probe->match[i] != HP_NO_ROW) == has_match;
	}
	pass_chosen(join->worker, join->tile, join->number, probe->left,
				probe->right, count);
}

static void
join_tile(const Join *join)
{
	const HpRegister *keys =
		hp_evaluate_soundly(join->worker, join->tile, join->step.term);
	HpStepKind kind = join->step.kind;
	Probe *probe = join->probe;
	uint32_t rows = join->tile->count;
	uint32_t count =
		hp_index_find(join->index, keys, rows, probe->left, probe->right);

	if (join->index->is_hashed)
		memcpy(probe->keys, keys->words, rows * sizeof(int64_t));
	if (hp_step_tracks_left(kind))
		memset(probe->match, 0xFF, rows * sizeof(uint32_t));
	if (join->index->starts == NULL)
		use_pairs(join, count);
	else
		use_shared_slots(join, count);

	if (kind == HP_STEP_MARK)
		pass_chosen(join->worker, join->tile, join->number, NULL, probe->match,
					rows);
	else if (hp_step_tracks_left(kind))
		pass_by_match(join, kind == HP_STEP_SEMI);
}

static uint32_t
select_part(HpWorker *worker, const HpTile *tile, HpStageStep step,
			uint32_t *chosen)
{
	const HpStageTable *table = &worker->machine->state->tables[step.table];
	const HpRegister *keys;
	uint32_t count = 0;

	if (table->parts == 1)
		return tile->count;
	keys = hp_evaluate_soundly(worker, tile, step.term);
	for (uint32_t i = 0; i < tile->count; i++)
	{
		HpCell key = hp_cell(keys->words[i], keys->marks ? keys->marks[i] : 0);

		chosen[count] = i;
		count += hp_part_of(key, step.table, table->parts) == table->part;
	}
	return count;
}

static uint32_t
select_by_sieve(HpWorker *worker, const HpTile *tile, HpStageStep step,
				uint32_t *chosen)
{
	const HpStageTable *table = &worker->machine->state->tables[step.table];

	if (!hp_can_sieve(table))
		return tile->count;
	return hp_index_select(&((const HpMachine *) table->machine)->index,
						   hp_evaluate_soundly(worker, tile, step.term),
						   tile->count, chosen);
}

void
hp_pass(HpWorker *worker, const HpTile *tile, uint32_t step)
{
	const HpStage *stage = worker->stage;
	HpStepSpace *space;

	assert(tile->count > 0 && tile->count <= HP_TILE_ROWS);
	worker->figures.rows[step] += tile->count;
	if (step == stage->header.nsteps)
	{
		hp_sink_of(stage)->take(worker, tile);
		return;
	}

	space = worker->steps[step];
	if (stage->steps[step].kind == HP_STEP_FILTER)
		pass_chosen(
			worker, tile, step, space->chosen, NULL,
			hp_select(worker, tile, stage->steps[step].term, space->chosen));
	else if (stage->steps[step].kind == HP_STEP_PART)
		pass_chosen(
			worker, tile, step, space->chosen, NULL,
			select_part(worker, tile, stage->steps[step], space->chosen));
	else if (stage->steps[step].kind == HP_STEP_SIEVE)
		pass_chosen(
			worker, tile, step, space->chosen, NULL,
			select_by_sieve(worker, tile, stage->steps[step], space->chosen));
	else
		join_tile(&(Join){worker, tile, step, stage->steps[step],
						  &hp_source_machine(worker->machine, step + 1)->index,
						  space->probe});
}

void
hp_pass_epilogue(HpWorker *worker, uint32_t step, uint32_t first,
				 uint32_t count)
{
	const atomic_uchar *is_matched = worker->machine->is_matched[step];
	bool wants_match = worker->stage->steps[step].kind == HP_STEP_RIGHT_SEMI;
	HpStepSpace *space = worker->steps[step];
	HpTile tile = {.serial = hp_next_serial(worker),
				   .first_source = step + 1,
				   .positions = space->positions};

	for (uint32_t row = first; row < first + count; row++)
	{
		space->chosen[tile.count] = row;
		tile.count += atomic_load_explicit(&is_matched[row],
										   memory_order_relaxed) == wants_match;
	}
	space->positions[step + 1] = space->chosen;
	if (tile.count > 0)
		hp_pass(worker, &tile, step + 1);
}
