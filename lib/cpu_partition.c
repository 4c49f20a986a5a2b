/*
 * cpu_partition.c
 *		The partition job on the CPU.
 *
 * If the partitions are too many for one pass, an id is split in two digits.
 * Each column is then sorted by the low one into a spare column, and from there
 * by the high one.  Ids are never stored for later: to hash a key again costs
 * less than to move its id.
 */
#include <stdbool.h>
#include <string.h>

#include "lib/cpu.h"
#include "lib/cpu_memory.h"
#include "lib/cpu_pass.h"

/* As many output streams as the second-level cache and TLB can follow. */
#define MAX_FANOUT 4096

/* A pass whose whole output stays in the last-level cache may have more. */
#define CACHED_ROWS (1 << 20)
#define MAX_CACHED_FANOUT 65536

/* Ids that are only counted stay in the first-level cache. */
#define COUNT_BLOCK_ROWS 2048

_Static_assert(HP_MAX_PARTITIONS / MAX_FANOUT <= MAX_FANOUT,
			   "two passes are enough");

/* The keys are the last of the job's columns. */
static HpColumn
column_at(const HpPartitionJob *job, uint32_t index)
{
	if (index < job->ncolumns)
		return job->columns[index];
	return (HpColumn){job->keys, job->keys_out, job->key_width};
}

/* 0 if nothing is to move. */
static size_t
widest_output(const HpPartitionJob *job)
{
	size_t widest = 0;

	for (uint32_t i = 0; i <= job->ncolumns; i++)
	{
		HpColumn column = column_at(job, i);

		if (column.out && column.width > widest)
			widest = column.width;
	}
	return widest;
}

static void
resolve_if_reused(const HpPartitionJob *job, HpPass *pass)
{
	if (job->ncolumns + (job->keys_out != NULL) > 1)
		hp_pass_resolve(pass);
}

/*
 * The low digit's fanout: near the square root, but odd if it can be.  Streams
 * that are a power of two apart compete for the same cache and TLB sets.
 */
static uint32_t
choose_radix(uint32_t partitions)
{
	uint32_t radix = 2;

	while (radix * radix < partitions)
		radix *= 2;
	return radix < MAX_FANOUT ? radix + 1 : radix;
}

static uint32_t
high_fanout(uint32_t partitions)
{
	return (partitions - 1) / choose_radix(partitions) + 1;
}

static bool
fits_one_pass(const HpPartitionJob *job)
{
	return job->partitions <= MAX_FANOUT ||
		   (job->partitions <= MAX_CACHED_FANOUT &&
			job->partitions <= job->rows && job->rows <= CACHED_ROWS);
}

static HpIdsJob
ids_of(const HpPartitionJob *job, const void *keys)
{
	return (HpIdsJob){.rows = job->rows,
					  .partitions = job->partitions,
					  .hash = job->hash,
					  .key_width = job->key_width,
					  .keys = keys};
}

/* The keys are the job's, in any order. */
static void
count_offsets(const HpPartitionJob *job, const void *keys)
{
	uint32_t ids[COUNT_BLOCK_ROWS];
	uint64_t *counts = job->offsets + 1;
	uint64_t sum = 0;

	memset(job->offsets, 0, (job->partitions + 1) * sizeof(uint64_t));
	for (uint64_t row = 0; row < job->rows; row += COUNT_BLOCK_ROWS)
	{
		HpIdsJob block = hp_ids_slice(ids_of(job, keys), row, COUNT_BLOCK_ROWS);

		block.results = ids;
		hp_cpu_ids(&block);
#pragma GCC unroll 4
		for (uint64_t i = 0; i < block.rows; i++)
			counts[ids[i]]++;
	}
	for (uint32_t id = 0; id < job->partitions; id++)
		counts[id] = sum += counts[id];
}

static void
move_in_one_pass(const HpPartitionJob *job, void *scratch)
{
	HpPass pass = hp_pass_plan(ids_of(job, job->keys), job->partitions,
							   job->offsets, scratch);

	resolve_if_reused(job, &pass);
	for (uint32_t i = 0; i <= job->ncolumns; i++)
		if (column_at(job, i).out)
			hp_pass_move(&pass, column_at(job, i));
}

static HpPass
plan_digit(const HpPartitionJob *job, const void *keys, HpDigit digit,
		   void *memory)
{
	HpIdsJob digits = ids_of(job, keys);
	HpPass pass;

	digits.digit = digit;
	digits.radix = choose_radix(job->partitions);
	pass = hp_pass_plan(digits,
						digit == HP_DIGIT_LOW ? digits.radix :
												high_fanout(job->partitions),
						NULL, memory);
	resolve_if_reused(job, &pass);
	return pass;
}

static void
move_in_two_passes(const HpPartitionJob *job, char *scratch)
{
	char *high_memory =
		scratch + hp_pass_size(job->rows, choose_radix(job->partitions));
	void *spare =
		high_memory + hp_pass_size(job->rows, high_fanout(job->partitions));
	HpPass low = plan_digit(job, job->keys, HP_DIGIT_LOW, scratch);
	HpPass high;

	hp_pass_move(&low, (HpColumn){job->keys, spare, job->key_width});
	high = plan_digit(job, spare, HP_DIGIT_HIGH, high_memory);

	/* In this order, the keys use only a few counts at a time. */
	if (job->offsets)
		count_offsets(job, spare);
	if (job->keys_out)
		hp_pass_move(&high, (HpColumn){spare, job->keys_out, job->key_width});

	for (uint32_t i = 0; i < job->ncolumns; i++)
	{
		HpColumn column = job->columns[i];

		if (!column.out)
			continue;
		hp_pass_move(&low, (HpColumn){column.in, spare, column.width});
		hp_pass_move(&high, (HpColumn){spare, column.out, column.width});
	}
}

size_t
hp_cpu_partition_scratch(const HpPartitionJob *job)
{
	size_t width = widest_output(job);

	if (width == 0)
		return 0;
	if (fits_one_pass(job))
		return HP_CACHE_LINE + hp_pass_size(job->rows, job->partitions);
	return HP_CACHE_LINE +
		   hp_pass_size(job->rows, choose_radix(job->partitions)) +
		   hp_pass_size(job->rows, high_fanout(job->partitions)) +
		   job->rows * (width > job->key_width ? width : job->key_width);
}

void
hp_cpu_partition(const HpPartitionJob *job, void *scratch)
{
	if (job->ids)
	{
		HpIdsJob ids = ids_of(job, job->keys);

		ids.results = job->ids;
		hp_cpu_ids(&ids);
	}
	if (widest_output(job) == 0)
	{
		if (job->offsets)
			count_offsets(job, job->keys);
	}
	else if (fits_one_pass(job))
		move_in_one_pass(job, hp_align_scratch(scratch));
	else
		move_in_two_passes(job, hp_align_scratch(scratch));
}
