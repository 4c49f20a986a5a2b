/*
 * match_tests.c
 *		The cases of the match job.
 *
 * Nothing is timed, but the large cases would take hours in quadratic time.
 */
#include <stdio.h>
#include <stdlib.h>

#include "chains.h"
#include "reference.h"
#include "suite.h"

/* How numbers become keys; each way is one-to-one. */
typedef enum Spelling
{
	SPELL_MIXED,
	SPELL_AROUND_ZERO, /* 0 and all ones too, which may look like free slots */
	SPELL_ONE_PARTITION,
	SPELL_HIGH_BITS,
	SPELL_PACKED,
	SPELL_EQUAL_HALVES,
	SPELL_FIBONACCI_STRIDE, /* the bane of multiplicative hashing */
	SPELLINGS
} Spelling;

typedef enum Repeats
{
	REPEATS_NONE,
	REPEATS_FEW,
	REPEATS_ZIPF,
	REPEATS_MOSTLY_ONE,
	REPEATS_ONLY_ONE,
	REPEATS_KINDS
} Repeats;

typedef struct MatchCase
{
	uint32_t build_rows;
	uint32_t probe_rows;
	Spelling spelling;
	Repeats repeats;
} MatchCase;

static uint64_t
spell(Spelling spelling, uint64_t number)
{
	switch (spelling)
	{
		case SPELL_AROUND_ZERO:
			return number % 2 ? ~(number / 2) : number / 2;
		case SPELL_ONE_PARTITION:
			return number * 0xd6e8feb86659fd93 << 24 | 0x5a5a5a;
		case SPELL_HIGH_BITS:
			return number << 40;
		case SPELL_PACKED:
			return number / 1000 << 32 | number % 1000;
		case SPELL_EQUAL_HALVES:
			return number << 32 | number;
		case SPELL_FIBONACCI_STRIDE:
			return number * 2971215073;
		default:
			return hp_mix64_combine(0, number);
	}
}

static uint64_t
build_number(Random *random, const MatchCase *c, uint32_t row)
{
	switch (c->repeats)
	{
		case REPEATS_FEW:
			return random_below(random, c->build_rows / 3 + 1);
		case REPEATS_ZIPF:
			return random_magnitude(random, 20) - 1;
		case REPEATS_MOSTLY_ONE:
			return random_below(random, 10) ? 0 : row;
		case REPEATS_ONLY_ONE:
			return 1;
		default:
			return row;
	}
}

/* Half of the probe keys are some build row's, and the rest may be. */
static HpMatchJob
make_job(Random *random, const MatchCase *c)
{
	uint64_t *build = allocate(c->build_rows * sizeof(uint64_t));
	uint64_t *probe = allocate(c->probe_rows * sizeof(uint64_t));

	for (uint32_t row = 0; row < c->build_rows; row++)
		build[row] = spell(c->spelling, build_number(random, c, row));
	for (uint32_t row = 0; row < c->probe_rows; row++)
		probe[row] = c->build_rows > 0 && random_below(random, 2) ?
						 build[random_below(random, c->build_rows)] :
						 spell(c->spelling, random_magnitude(random, 23) - 1);
	return (HpMatchJob){c->build_rows,
						c->probe_rows,
						build,
						probe,
						allocate(c->probe_rows * sizeof(uint32_t)),
						allocate(c->build_rows * sizeof(uint32_t))};
}

static uint32_t *
fetch(const Engine *engine, const uint32_t *rows, uint32_t count)
{
	size_t size = count * sizeof(uint32_t);

	return engine->methods->copy(allocate(size), rows, size);
}

static void
try_engine(Trial *trial, const HpMatchJob *solved)
{
	Engine *engine = trial->engine;
	HpMatchJob job = *solved;
	size_t scratch_size;
	const char *fault;
	uint32_t row;

	job.build_keys =
		trial_input(trial, "build_keys", job.build_keys, job.build_rows, 8);
	job.probe_keys =
		trial_input(trial, "probe_keys", job.probe_keys, job.probe_rows, 8);
	job.first_match =
		trial_output(trial, "first_match", NULL, job.probe_rows, 4);
	job.next_match = trial_output(trial, "next_match", NULL, job.build_rows, 4);
	scratch_size = engine->methods->match_scratch(engine, &job);
	engine->methods->match(engine, &job, trial_scratch(trial, scratch_size));
	job.first_match = fetch(engine, job.first_match, job.probe_rows);
	job.next_match = fetch(engine, job.next_match, job.build_rows);
	trial_finish(trial);

	fault = compare_chains(&job, solved, &row);
	if (fault)
		fail(engine, "%s, at row %u", fault, row);
	free(job.first_match);
	free(job.next_match);
}

static void
check_match(Suite *suite, MatchCase c)
{
	HpMatchJob solved = make_job(&suite->random, &c);
	uint32_t *slots = allocate((2 * c.build_rows + 1) * sizeof(uint32_t));

	snprintf(suite->current_case, sizeof(suite->current_case),
			 "%u build rows, %u probe rows, spelling %d, repeats %d",
			 c.build_rows, c.probe_rows, c.spelling, c.repeats);
	reference_match(&solved, slots);
	for (int i = 0; i < suite->nengines; i++)
		try_engine(&(Trial){suite, &suite->engines[i], NULL}, &solved);
	free(slots);
	free((void *) solved.build_keys);
	free((void *) solved.probe_keys);
	free(solved.first_match);
	free(solved.next_match);
}

static void
check_size(Suite *suite, uint32_t build_rows, uint32_t probe_rows,
		   Repeats repeats)
{
	check_match(suite,
				(MatchCase){build_rows, probe_rows,
							random_below(&suite->random, SPELLINGS), repeats});
}

static void
test_tiny(Suite *suite)
{
	static const uint32_t rows[] = {0, 1, 2, 9, 5000};

	for (size_t i = 0; i < LENGTH(rows); i++)
		for (size_t j = 0; j < LENGTH(rows); j++)
			check_match(suite, (MatchCase){rows[i], rows[j], SPELL_AROUND_ZERO,
										   REPEATS_NONE});
}

static void
test_thresholds(Suite *suite)
{
	for (int bits = 1; bits <= suite->row_bits; bits++)
		for (int step = -1; step <= 1; step++)
			check_size(suite, (1 << bits) + step, (1 << bits) - step,
					   REPEATS_NONE);
}

static void
test_patterns(Suite *suite)
{
	uint32_t rows = 1 << suite->row_bits;

	for (Spelling spelling = 0; spelling < SPELLINGS; spelling++)
		check_match(suite,
					(MatchCase){rows - 99, rows, spelling, REPEATS_NONE});
}

static void
test_duplicates(Suite *suite)
{
	uint32_t rows = 1 << suite->row_bits;

	for (Repeats repeats = REPEATS_FEW; repeats < REPEATS_KINDS; repeats++)
	{
		check_size(suite, rows, rows, repeats);
		check_match(suite, (MatchCase){3000, rows, SPELL_AROUND_ZERO, repeats});
	}
}

/* A GPU's table then has regions, and partitions the larger probe side. */
static void
test_large(Suite *suite)
{
	uint32_t rows = (1 << suite->row_bits) + 77;

	for (Repeats repeats = 0; repeats < REPEATS_KINDS; repeats++)
		check_size(suite, rows, repeats == REPEATS_FEW ? rows / 2 : 2 * rows,
				   repeats);
}

static void
test_anything(Suite *suite)
{
	Random *random = &suite->random;

	for (int i = 0; i < (suite->small ? 20 : 200); i++)
	{
		uint32_t build_rows = random_magnitude(random, suite->row_bits);
		uint32_t probe_rows = random_magnitude(random, suite->row_bits);

		check_size(suite, build_rows, probe_rows,
				   random_below(random, REPEATS_KINDS));
	}
}

const Test match_tests[] = {
	{"match empty and tiny sides", test_tiny},
	{"match row counts around thresholds", test_thresholds},
	{"match patterned keys", test_patterns},
	{"match duplicate keys", test_duplicates},
	{"match large sides", test_large},
	{"match random jobs", test_anything},
	{0},
};
