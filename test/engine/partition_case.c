/*
 * partition_case.c
 *		Make a case's input, and compare each engine with the reference.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "partition_case.h"
#include "reference.h"

/* Keys at the ends of the range, and next to multiples of the modulus. */
static uint64_t
extreme_key(Random *random, uint32_t partitions)
{
	static const uint64_t ends[] = {0,			1u << 31,	1ull << 32,
									1ull << 52, 1ull << 63, UINT64_MAX};
	uint64_t key = random_below(random, 2) ? RANDOM_ITEM(random, ends) :
											 random_word(random);

	if (random_below(random, 2))
		key -= key % partitions;
	key += random_below(random, 5) - 2;
	return random_below(random, 4) ? key : -key;
}

static uint64_t
make_key(Random *random, const PartitionCase *c, uint64_t row, uint64_t common)
{
	switch (c->shape)
	{
		case KEYS_EQUAL:
			return common;
		case KEYS_MOSTLY_EQUAL:
			return random_below(random, 100) ? common : random_word(random);
		case KEYS_ZIPF:
			return random_magnitude(random, 24);
		case KEYS_ASCENDING:
			return row - c->rows / 2;
		case KEYS_RUNS:
			return row / (common % 1000 + 1);
		case KEYS_PACKED:
			return (row % 1000) << 32 | random_below(random, 1000);
		case KEYS_EXTREME:
			return extreme_key(random, c->partitions);
		case KEYS_LAST_PARTITION:
			return (random_below(random, 100) + 1) * c->partitions - 1;
		default:
			return random_word(random);
	}
}

static void *
make_keys(Random *random, const PartitionCase *c)
{
	void *keys = allocate(c->rows * c->key_width);
	uint64_t common = random_word(random);

	for (uint64_t row = 0; row < c->rows; row++)
	{
		uint64_t key = make_key(random, c, row, common);

		if (c->key_width == 4)
			((uint32_t *) keys)[row] = key;
		else
			((uint64_t *) keys)[row] = key;
	}
	return keys;
}

/* The case as a job in host memory, with every output. */
static HpPartitionJob
make_job(Random *random, const PartitionCase *c, HpColumn *columns)
{
	for (uint32_t i = 0; i < c->ncolumns; i++)
	{
		size_t size = c->rows * c->widths[i];
		void *in = allocate(size);

		random_fill(random, in, size);
		columns[i] = (HpColumn){in, allocate(size), c->widths[i]};
	}
	return (HpPartitionJob){
		.rows = c->rows,
		.partitions = c->partitions,
		.hash = c->hash,
		.key_width = c->key_width,
		.ncolumns = c->ncolumns,
		.keys = make_keys(random, c),
		.columns = columns,
		.keys_out = allocate(c->rows * c->key_width),
		.offsets = allocate((c->partitions + 1) * sizeof(uint64_t)),
		.ids = allocate(c->rows * sizeof(uint32_t)),
	};
}

static void
free_job(const HpPartitionJob *job)
{
	for (uint32_t i = 0; i < job->ncolumns; i++)
	{
		free((void *) job->columns[i].in);
		free(job->columns[i].out);
	}
	free((void *) job->keys);
	free(job->keys_out);
	free(job->offsets);
	free(job->ids);
}

static void
try_engine(Trial *trial, const PartitionCase *c, const HpPartitionJob *solved)
{
	static HpColumn columns[HP_MAX_COLUMNS];
	const Engine *engine = trial->engine;
	HpPartitionJob job = *solved;
	size_t scratch_size;

	job.keys = trial_input(trial, "keys", job.keys, job.rows, job.key_width);
	job.keys_out = c->outputs & WANT_KEYS ?
					   trial_output(trial, "keys_out", job.keys_out, job.rows,
									job.key_width) :
					   NULL;
	job.offsets = c->outputs & WANT_OFFSETS ?
					  trial_output(trial, "offsets", job.offsets,
								   job.partitions + 1, sizeof(uint64_t)) :
					  NULL;
	job.ids = c->outputs & WANT_IDS ? trial_output(trial, "ids", job.ids,
												   job.rows, sizeof(uint32_t)) :
									  NULL;
	job.columns = job.ncolumns > 0 ? columns : NULL;
	for (uint32_t i = 0; i < job.ncolumns; i++)
	{
		HpColumn from = solved->columns[i];

		columns[i].width = from.width;
		columns[i].in = trial_input(trial, "in", from.in, job.rows, from.width);
		columns[i].out =
			i == 0 && c->unwanted_column ?
				NULL :
				trial_output(trial, "out", from.out, job.rows, from.width);
	}

	scratch_size = engine->methods->partition_scratch(engine, &job);
	engine->methods->partition(engine, &job,
							   trial_scratch(trial, scratch_size));
	trial_finish(trial);
}

static void
describe(Suite *suite, const PartitionCase *c)
{
	static const char *const hashes[] = {"postgres", "mix64", "identity",
										 "precomputed"};

	snprintf(suite->current_case, sizeof(suite->current_case),
			 "%" PRIu64
			 " rows, %u partitions, %s hash, %u-byte keys of shape %d, "
			 "%u columns (widths %d, %d, ...)%s%s%s%s",
			 c->rows, c->partitions, hashes[c->hash], c->key_width, c->shape,
			 c->ncolumns, c->widths[0], c->widths[1],
			 c->unwanted_column ? ", first unwanted" : "",
			 c->outputs & WANT_KEYS ? ", keys_out" : "",
			 c->outputs & WANT_OFFSETS ? ", offsets" : "",
			 c->outputs & WANT_IDS ? ", ids" : "");
}

void
check_partition(Suite *suite, const PartitionCase *c)
{
	static HpColumn columns[HP_MAX_COLUMNS];
	HpPartitionJob solved;

	describe(suite, c);
	solved = make_job(&suite->random, c, columns);
	reference_partition(&solved);
	for (int i = 0; i < suite->nengines; i++)
		try_engine(&(Trial){suite, &suite->engines[i], NULL}, c, &solved);
	free_job(&solved);
}
