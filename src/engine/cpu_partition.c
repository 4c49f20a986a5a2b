/*
 * cpu_partition.c
 *		Stable partitioning on the CPU: sort row numbers by id, then gather.
 */
#include <string.h>

#include "engine/cpu.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define ID_BITS 24

size_t
hp_cpu_partition_scratch(const HpPartitionJob *job)
{
	return (2 * job->rows + 1) * sizeof(uint64_t);
}

static void
sort_by_digit(const uint64_t *in, uint64_t *out, uint64_t rows, int shift)
{
	uint64_t starts[DIGITS + 1] = {0};

	for (uint64_t i = 0; i < rows; i++)
		starts[(in[i] >> shift) % DIGITS + 1]++;
	for (int digit = 0; digit < DIGITS; digit++)
		starts[digit + 1] += starts[digit];
	for (uint64_t i = 0; i < rows; i++)
		out[starts[(in[i] >> shift) % DIGITS]++] = in[i];
}

static void
gather(HpColumn column, const uint64_t *order, uint64_t rows)
{
	for (uint64_t i = 0; column.out && i < rows; i++)
		memcpy((char *) column.out + i * column.width,
			   (const char *) column.in + (order[i] >> ID_BITS) * column.width,
			   column.width);
}

void
hp_cpu_partition(const HpPartitionJob *job, void *scratch)
{
	HpModulus modulus = hp_modulus(job->partitions);
	uint64_t *order =
		(uint64_t *) ((char *) scratch + -(uintptr_t) scratch % 8);
	uint64_t *spare = order + job->rows;

	if (job->offsets)
		memset(job->offsets, 0, (job->partitions + 1) * sizeof(uint64_t));
	for (uint64_t i = 0; i < job->rows; i++)
	{
		int64_t key = job->key_width == 4 ? ((const int32_t *) job->keys)[i] :
											((const int64_t *) job->keys)[i];
		uint32_t id = hp_partition_of(job->hash, key, modulus);

		order[i] = i << ID_BITS | id;
		if (job->ids)
			job->ids[i] = id;
		if (job->offsets)
			job->offsets[id + 1]++;
	}
	for (uint32_t id = 0; job->offsets && id < job->partitions; id++)
		job->offsets[id + 1] += job->offsets[id];

	for (int shift = 0; (job->partitions - 1) >> shift; shift += DIGIT_BITS)
	{
		uint64_t *sorted = spare;

		sort_by_digit(order, sorted, job->rows, shift);
		spare = order;
		order = sorted;
	}
	gather((HpColumn){job->keys, job->keys_out, job->key_width}, order,
		   job->rows);
	for (uint32_t i = 0; i < job->ncolumns; i++)
		gather(job->columns[i], order, job->rows);
}
