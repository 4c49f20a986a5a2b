/*
 * cpu_partition.c
 *		The partition job on the CPU.
 *
 * Keys are hashed once, in blocks whose ids stay in the first-level cache.  If
 * the partitions are too many for one pass, an id is split in two digits, and
 * each column is sorted by the low one into a spare column and from there by
 * the high one.
 */
#include <string.h>

#include "engine/cpu.h"
#include "engine/cpu_ids.h"
#include "engine/cpu_pass.h"
#include "engine/cpu_scratch.h"

/* Multiplying by 2^40 / radix, rounded up, divides any id exactly. */
#define RECIPROCAL_BITS 40

_Static_assert(HP_PASS_MAX_FANOUT *HP_PASS_MAX_FANOUT >= HP_MAX_PARTITIONS,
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
	return radix < HP_PASS_MAX_FANOUT ? radix + 1 : radix;
}

static uint32_t
high_fanout(uint32_t partitions)
{
	return (partitions - 1) / choose_radix(partitions) + 1;
}

static uint32_t
block_rows(const HpPartitionJob *job, uint64_t first_row)
{
	uint64_t left = job->rows - first_row;

	return left < HP_PASS_BLOCK_ROWS ? left : HP_PASS_BLOCK_ROWS;
}

/* The ids are in the job's output if it has one, and otherwise in buffer. */
static const uint32_t *
hash_block(const HpPartitionJob *job, uint64_t first_row, uint32_t *buffer)
{
	HpPartitionJob block = *job;
	uint32_t *ids = job->ids ? job->ids + first_row : buffer;

	block.keys = (const char *) job->keys + first_row * job->key_width;
	block.rows = block_rows(job, first_row);
	hp_cpu_ids(&block, ids);
	return ids;
}

static void
clear_counts(const HpPartitionJob *job)
{
	if (job->offsets)
		memset(job->offsets, 0, (job->partitions + 1) * sizeof(uint64_t));
}

static void
count_ids(uint64_t *offsets, const uint32_t *ids, uint32_t count)
{
	if (!offsets)
		return;
#pragma GCC unroll 4
	for (uint32_t i = 0; i < count; i++)
		(offsets + 1)[ids[i]]++;
}

static void
sum_counts(const HpPartitionJob *job)
{
	uint64_t sum = 0;

	for (uint32_t id = 1; job->offsets && id <= job->partitions; id++)
		job->offsets[id] = sum += job->offsets[id];
}

static void
count_only(const HpPartitionJob *job)
{
	uint32_t buffer[HP_PASS_BLOCK_ROWS];

	clear_counts(job);
	for (uint64_t row = 0; row < job->rows; row += HP_PASS_BLOCK_ROWS)
		count_ids(job->offsets, hash_block(job, row, buffer),
				  block_rows(job, row));
	sum_counts(job);
}

static void
move_in_one_pass(const HpPartitionJob *job, char *scratch)
{
	HpPass pass = hp_pass_create(job->rows, job->partitions, scratch);
	uint32_t buffer[HP_PASS_BLOCK_ROWS];

	for (uint64_t row = 0; row < job->rows; row += HP_PASS_BLOCK_ROWS)
		hp_pass_add(&pass, row, hash_block(job, row, buffer),
					block_rows(job, row));
	hp_pass_finish(&pass, job->offsets);

	for (uint32_t i = 0; i <= job->ncolumns; i++)
		if (column_at(job, i).out)
			hp_pass_move(&pass, column_at(job, i));
}

/* Also counts the ids, and leaves their high digits in input order. */
static void
plan_low_pass(const HpPartitionJob *job, const HpPass *low,
			  uint32_t *high_digits)
{
	uint32_t radix = low->fanout;
	uint64_t reciprocal = ((uint64_t) 1 << RECIPROCAL_BITS) / radix + 1;
	uint32_t buffer[HP_PASS_BLOCK_ROWS];

	clear_counts(job);
	for (uint64_t row = 0; row < job->rows; row += HP_PASS_BLOCK_ROWS)
	{
		const uint32_t *ids = hash_block(job, row, buffer);
		uint32_t count = block_rows(job, row);

		count_ids(job->offsets, ids, count);
#pragma GCC unroll 4
		for (uint32_t i = 0; i < count; i++)
		{
			uint32_t high = ids[i] * reciprocal >> RECIPROCAL_BITS;

			buffer[i] = ids[i] - high * radix;
			high_digits[row + i] = high;
		}
		hp_pass_add(low, row, buffer, count);
	}
	sum_counts(job);
	hp_pass_finish(low, NULL);
}

static void
move_in_two_passes(const HpPartitionJob *job, char *scratch)
{
	uint32_t radix = choose_radix(job->partitions);
	char *high_memory = scratch + hp_pass_size(job->rows, radix);
	HpPass low = hp_pass_create(job->rows, radix, scratch);
	HpPass high =
		hp_pass_create(job->rows, high_fanout(job->partitions), high_memory);
	void *spare = high_memory + hp_pass_size(job->rows, high.fanout);

	plan_low_pass(job, &low, spare);
	hp_pass_move(&low, (HpColumn){spare, high.tags, sizeof(uint32_t)});
	for (uint64_t row = 0; row < job->rows; row += HP_PASS_BLOCK_ROWS)
		hp_pass_add(&high, row, high.tags + row, block_rows(job, row));
	hp_pass_finish(&high, NULL);

	for (uint32_t i = 0; i <= job->ncolumns; i++)
	{
		HpColumn column = column_at(job, i);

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
	if (job->partitions <= HP_PASS_MAX_FANOUT)
		return HP_SCRATCH_ALIGNMENT + hp_pass_size(job->rows, job->partitions);
	return HP_SCRATCH_ALIGNMENT +
		   hp_pass_size(job->rows, choose_radix(job->partitions)) +
		   hp_pass_size(job->rows, high_fanout(job->partitions)) +
		   job->rows * (width > sizeof(uint32_t) ? width : sizeof(uint32_t));
}

void
hp_cpu_partition(const HpPartitionJob *job, void *scratch)
{
	if (widest_output(job) == 0)
		count_only(job);
	else if (job->partitions <= HP_PASS_MAX_FANOUT)
		move_in_one_pass(job, hp_align_scratch(scratch));
	else
		move_in_two_passes(job, hp_align_scratch(scratch));
}
