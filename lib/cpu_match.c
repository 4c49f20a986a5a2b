/*
 * cpu_match.c
 *		The match job on the CPU.
 *
 * A lookup reads one word and takes no branch, since a second cache miss or a
 * misprediction would cost more than all the rest.
 *
 * Each key has a single slot.  The first key to reach a slot owns it, and the
 * rows of other keys, on both sides, wait for the next round, which has a new
 * hash and a table sized for them alone.  The hash is a multiplication by an
 * odd number.  Whatever two keys are, few multipliers make them collide, so
 * each round is expected to settle most of its rows.  Duplicates never collide.
 *
 * That hash is also one-to-one, so its top bits, which choose the slot, need
 * not be stored.  An entry holds, from the top down:
 *
 *		the rest of the hash
 *		1 + the place in this round's list of the chain's head, or 0 if empty
 *		a flag: another build key wanted this slot
 */
#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "lib/cpu.h"
#include "lib/cpu_memory.h"

#define CONTESTED ((uint64_t) 1)

/* The golden ratio spreads consecutive keys most evenly. */
#define FIRST_MULTIPLIER 0x9e3779b97f4a7c15

/* A table of up to this size is not worth prefetching. */
#define CACHED_SLOTS 16384
#define PREFETCH_ROWS 24

typedef struct Table
{
	uint64_t *entries;
	uint64_t slots; /* a power of two */
	uint64_t multiplier;
} Table;

typedef struct Hash
{
	uint64_t *entry;
	uint64_t rest;
} Hash;

/* The rows of one side that a round is to settle. */
typedef struct Side
{
	const uint64_t *keys;
	uint32_t *answers;
	uint32_t *rows; /* not read in the first round, which has them all */
	size_t count;
} Side;

/*
 * A build keeps all its rounds for the probes.  To bound their memory, a round
 * that leaves over half of its rows waiting is played again with another hash.
 */
#define MAX_KEPT_ROUNDS 31

typedef struct Round
{
	Table table;
	uint32_t *build_rows;
} Round;

/* Over two for each row, which is also what an entry's low bits need. */
static uint64_t
count_slots(uint64_t rows)
{
	uint64_t slots = 16;

	while (slots <= 2 * rows)
		slots *= 2;
	return slots;
}

static uint64_t
next_multiplier(uint64_t multiplier)
{
	return hp_mix64_combine(0, multiplier) | 1;
}

HP_INLINE Hash
hash_key(Table table, uint64_t key)
{
	uint64_t hash = key * table.multiplier;

	return (Hash){&table.entries[hash >> (64 - __builtin_ctzll(table.slots))],
				  hash * table.slots};
}

HP_INLINE uint64_t
mask_if(bool condition)
{
	return -(uint64_t) condition;
}

HP_INLINE size_t
row_at(Side side, size_t place, bool first_round)
{
	return first_round ? place : side.rows[place];
}

/* The row that an entry's low bits name; HP_NO_MATCH if they name none. */
HP_INLINE uint32_t
head_row(Side build, uint64_t low_bits, bool first_round)
{
	/* A list is preceded by HP_NO_MATCH. */
	return first_round ? low_bits / 2 - 1 : (build.rows - 1)[low_bits / 2];
}

HP_INLINE void
prefetch_ahead(Table table, Side side, size_t place, bool first_round)
{
	size_t end = table.slots > CACHED_SLOTS && side.count > PREFETCH_ROWS ?
					 side.count - PREFETCH_ROWS :
					 0;

	if (place < end)
	{
		size_t row = row_at(side, place + PREFETCH_ROWS, first_round);

		__builtin_prefetch(hash_key(table, side.keys[row]).entry);
		if (first_round)
		{
			hp_read_ahead(&side.keys[row], sizeof(uint64_t));
			hp_read_ahead(&side.answers[row], sizeof(uint32_t));
		}
		else if (place + PREFETCH_ROWS < end)
		{
			row = side.rows[place + PREFETCH_ROWS * 2];
			__builtin_prefetch(&side.keys[row]);
			__builtin_prefetch(&side.answers[row]);
		}
	}
}

/* This and probe_table() return the number of rows that must wait. */
HP_INLINE size_t
build_table(Table table, Side build, uint32_t *waiting, bool first_round)
{
	size_t count = 0;

	memset(table.entries, 0, table.slots * sizeof(uint64_t));
	for (size_t place = 0; place < build.count; place++)
	{
		size_t row = row_at(build, place, first_round);
		Hash hash = hash_key(table, build.keys[row]);
		uint64_t entry = *hash.entry;
		uint64_t ours =
			mask_if(((entry ^ hash.rest) < table.slots) | (entry == 0));
		uint64_t pushed = hash.rest + 2 * (place + 1) + (entry & CONTESTED);

		prefetch_ahead(table, build, place, first_round);
		*hash.entry = (pushed & ours) | ((entry | CONTESTED) & ~ours);
		build.answers[row] =
			head_row(build, entry & (table.slots - 1), first_round);
		waiting[count] = row;
		count += 1 + ours;
	}
	return count;
}

HP_INLINE size_t
probe_table(Table table, Side build, Side probe, bool first_round)
{
	size_t count = 0;

#pragma GCC unroll 2
	for (size_t place = 0; place < probe.count; place++)
	{
		size_t row = row_at(probe, place, first_round);
		Hash hash = hash_key(table, probe.keys[row]);
		uint64_t low_bits = *hash.entry ^ hash.rest;

		prefetch_ahead(table, probe, place, first_round);

		/* Keep the head of a hit, and the flag of a miss. */
		low_bits &= mask_if(low_bits < table.slots) ^ CONTESTED;
		probe.answers[row] = head_row(build, low_bits, first_round);
		probe.rows[count] = row;
		count += low_bits & CONTESTED;
	}
	return count;
}

/*
 * The build side's list is in use to the end, so it changes places with spare.
 */
HP_INLINE void
play_round(Table table, Side *build, Side *probe, uint32_t **spare,
		   bool first_round)
{
	Side built = *build;

	table.slots = count_slots(built.count);
	build->count = build_table(table, built, *spare, first_round);
	probe->count = probe_table(table, built, *probe, first_round);
	build->rows = *spare;
	*spare = built.rows;
}

size_t
hp_cpu_match_scratch(const HpMatchJob *job)
{
	size_t list_entries = 2 * ((size_t) job->build_rows + 1) + job->probe_rows;

	return HP_CACHE_LINE + count_slots(job->build_rows) * sizeof(uint64_t) +
		   list_entries * sizeof(uint32_t);
}

void
hp_cpu_match(const HpMatchJob *job, void *scratch)
{
	Table table = {hp_align_scratch(scratch), count_slots(job->build_rows),
				   FIRST_MULTIPLIER};
	uint32_t *list = (uint32_t *) (table.entries + table.slots) + 1;
	uint32_t *spare = list + job->build_rows + 1;
	Side build = {job->build_keys, job->next_match, list, job->build_rows};
	Side probe = {job->probe_keys, job->first_match, spare + job->build_rows,
				  job->probe_rows};

	list[-1] = spare[-1] = HP_NO_MATCH;
	play_round(table, &build, &probe, &spare, true);
	while (build.count > 0)
	{
		table.multiplier = next_multiplier(table.multiplier);
		play_round(table, &build, &probe, &spare, false);
	}
}

static size_t
count_kept_slots(uint64_t rows)
{
	size_t slots = count_slots(rows);

	while ((rows /= 2) > 0)
		slots += count_slots(rows);
	return slots;
}

/* The rounds, their entries, and their lists of rows. */
size_t
hp_cpu_table_size(const HpMatchJob *job)
{
	return HP_CACHE_LINE + MAX_KEPT_ROUNDS * sizeof(Round) +
		   count_kept_slots(job->build_rows) * sizeof(uint64_t) +
		   ((size_t) job->build_rows + MAX_KEPT_ROUNDS) * sizeof(uint32_t);
}

void
hp_cpu_build(const HpMatchJob *job, void *table)
{
	Round *rounds = hp_align_scratch(table);
	Table next = {(uint64_t *) (rounds + MAX_KEPT_ROUNDS), 0, FIRST_MULTIPLIER};
	uint32_t *waiting =
		(uint32_t *) (next.entries + count_kept_slots(job->build_rows));
	Side build = {job->build_keys, job->next_match, NULL, job->build_rows};

	for (int i = 0; i == 0 || build.count > 0; i++)
	{
		size_t left;

		assert(i < MAX_KEPT_ROUNDS);
		*waiting++ = HP_NO_MATCH;
		next.slots = count_slots(build.count);
		do
		{
			rounds[i] = (Round){next, build.rows};
			left = i == 0 ? build_table(next, build, waiting, true) :
							build_table(next, build, waiting, false);
			next.multiplier = next_multiplier(next.multiplier);
		} while (left > build.count / 2);

		next.entries += next.slots;
		build.rows = waiting;
		build.count = left;
		waiting += left;
	}
}

size_t
hp_cpu_probe_scratch(const HpMatchJob *job)
{
	return HP_CACHE_LINE + (size_t) job->probe_rows * sizeof(uint32_t);
}

/* The last round has no contested slot, so no row waits for another. */
void
hp_cpu_probe(const HpMatchJob *job, void *table, void *scratch)
{
	const Round *round = hp_align_scratch(table);
	Side probe = {job->probe_keys, job->first_match, hp_align_scratch(scratch),
				  job->probe_rows};

	probe.count = probe_table(round->table, (Side){0}, probe, true);
	while (probe.count > 0)
	{
		round++;
		probe.count = probe_table(
			round->table, (Side){.rows = round->build_rows}, probe, false);
	}
}
