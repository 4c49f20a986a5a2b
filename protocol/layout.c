/*
 * layout.c
 *		Where a job's arrays lie in a chunk, and in device memory.
 */
#include <string.h>

#include "protocol/layout.h"

#define ARRAY_ALIGNMENT 256

/* With no base, a region only measures. */
typedef struct Region
{
	char *base;
	uint64_t used;
} Region;

static void *
place(Region *region, uint64_t count, uint32_t width)
{
	char *array = region->base ? region->base + region->used : NULL;

	region->used += (count * width + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT *
					ARRAY_ALIGNMENT;
	return array;
}

static void
place_partition(const HpJobShape *shape, Region *in, Region *out,
				HpPartitionJob *job, HpColumn *columns)
{
	*job = (HpPartitionJob){.rows = shape->rows,
							.partitions = shape->partitions,
							.hash = shape->hash,
							.key_width = shape->key_width,
							.ncolumns = shape->ncolumns,
							.columns = columns};
	job->keys = place(in, shape->rows, shape->key_width);
	if (shape->wanted & HP_WANT_KEYS)
		job->keys_out = place(out, shape->rows, shape->key_width);
	if (shape->wanted & HP_WANT_OFFSETS)
		job->offsets = place(out, shape->partitions + 1, sizeof(uint64_t));
	if (shape->wanted & HP_WANT_IDS)
		job->ids = place(out, shape->rows, sizeof(uint32_t));
	for (uint32_t i = 0; i < shape->ncolumns; i++)
	{
		HpColumn column = {.width = shape->widths[i]};

		column.in = place(in, shape->rows, column.width);
		column.out = place(out, shape->rows, column.width);
		if (columns != NULL)
			columns[i] = column;
	}
}

static void
place_match(const HpJobShape *shape, Region *in, Region *out, HpMatchJob *job)
{
	job->build_rows = shape->rows;
	job->probe_rows = shape->probe_rows;
	job->build_keys = place(in, job->build_rows, sizeof(uint64_t));
	job->probe_keys = place(in, job->probe_rows, sizeof(uint64_t));
	job->first_match = place(out, job->probe_rows, sizeof(uint32_t));
	job->next_match = place(out, job->build_rows, sizeof(uint32_t));
}

static void
place_job(const HpJobShape *shape, Region *in, Region *out, HpJob *job,
		  HpColumn *columns)
{
	job->kind = shape->kind;
	if (shape->kind == HP_JOB_MATCH)
		place_match(shape, in, out, &job->match);
	else
		place_partition(shape, in, out, &job->partition, columns);
}

void
hp_lay_out(const HpJobShape *shape, void *inputs, void *outputs,
		   HpLayout *layout)
{
	Region in = {inputs, 0};
	Region out = {outputs, 0};

	place_job(shape, &in, &out, &layout->job, layout->columns);
	layout->input_bytes = in.used;
	layout->output_bytes = out.used;
}

void
hp_job_shape(const HpJob *job, HpJobShape *shape)
{
	const HpPartitionJob *partition = &job->partition;

	memset(shape, 0, offsetof(HpJobShape, widths));
	shape->kind = job->kind;
	if (job->kind == HP_JOB_MATCH)
	{
		shape->rows = job->match.build_rows;
		shape->probe_rows = job->match.probe_rows;
		return;
	}
	shape->rows = partition->rows;
	shape->partitions = partition->partitions;
	shape->hash = partition->hash;
	shape->key_width = partition->key_width;
	shape->wanted = (partition->keys_out ? HP_WANT_KEYS : 0) |
					(partition->offsets ? HP_WANT_OFFSETS : 0) |
					(partition->ids ? HP_WANT_IDS : 0);
	for (uint32_t i = 0; i < partition->ncolumns; i++)
		if (partition->columns[i].out != NULL)
			shape->widths[shape->ncolumns++] = partition->columns[i].width;
}

static bool
check_partition(const HpJobShape *shape, HpText *reason)
{
	if (shape->partitions < 1 || shape->partitions > HP_MAX_PARTITIONS)
		return hp_fail(reason, "job has %u partitions", shape->partitions);
	if (shape->hash > HP_HASH_PRECOMPUTED)
		return hp_fail(reason, "job has unknown hash %u", shape->hash);
	if (shape->key_width != 8 &&
		(shape->key_width != 4 || shape->hash == HP_HASH_PRECOMPUTED))
		return hp_fail(reason, "job has keys of %u bytes", shape->key_width);
	if (shape->wanted & ~(HP_WANT_KEYS | HP_WANT_OFFSETS | HP_WANT_IDS))
		return hp_fail(reason, "job has unknown outputs");
	if (shape->ncolumns > HP_MAX_COLUMNS)
		return hp_fail(reason, "job has %u columns", shape->ncolumns);
	for (uint32_t i = 0; i < shape->ncolumns; i++)
		if (shape->widths[i] < 1 || shape->widths[i] > HP_MAX_COLUMN_WIDTH)
			return hp_fail(reason, "job has values of %u bytes",
						   shape->widths[i]);
	return true;
}

bool
hp_shape_check(const HpJobShape *shape, HpText *reason)
{
	Region in = {NULL, 0};
	Region out = {NULL, 0};
	HpJob job;

	if (shape->kind != HP_JOB_PARTITION && shape->kind != HP_JOB_MATCH)
		return hp_fail(reason, "job is of unknown kind %u", shape->kind);
	if (shape->kind == HP_JOB_PARTITION && !check_partition(shape, reason))
		return false;

	/* With this bound on the rows, no size overflows. */
	if (shape->rows > HP_CHUNK_BYTES)
		return hp_fail(reason, "job is too large");
	place_job(shape, &in, &out, &job, NULL);
	if (in.used > HP_CHUNK_BYTES || out.used > HP_CHUNK_BYTES)
		return hp_fail(reason, "job is too large");
	return true;
}

static void
copy_array(const void *to, const void *from, uint64_t count, uint32_t width)
{
	if (to != NULL && count > 0)
		memcpy((void *) to, from, count * width);
}

void
hp_copy_inputs(const HpJob *from, const HpLayout *to)
{
	const HpPartitionJob *job = &from->partition;
	const HpColumn *placed = to->columns;

	if (from->kind == HP_JOB_MATCH)
	{
		copy_array(to->job.match.build_keys, from->match.build_keys,
				   from->match.build_rows, sizeof(uint64_t));
		copy_array(to->job.match.probe_keys, from->match.probe_keys,
				   from->match.probe_rows, sizeof(uint64_t));
		return;
	}
	copy_array(to->job.partition.keys, job->keys, job->rows, job->key_width);
	for (uint32_t i = 0; i < job->ncolumns; i++)
		if (job->columns[i].out != NULL)
			copy_array(placed++->in, job->columns[i].in, job->rows,
					   job->columns[i].width);
}

void
hp_copy_outputs(const HpLayout *from, const HpJob *to)
{
	const HpPartitionJob *job = &to->partition;
	const HpPartitionJob *result = &from->job.partition;
	const HpColumn *placed = from->columns;

	if (to->kind == HP_JOB_MATCH)
	{
		copy_array(to->match.first_match, from->job.match.first_match,
				   to->match.probe_rows, sizeof(uint32_t));
		copy_array(to->match.next_match, from->job.match.next_match,
				   to->match.build_rows, sizeof(uint32_t));
		return;
	}
	copy_array(job->keys_out, result->keys_out, job->rows, job->key_width);
	copy_array(job->offsets, result->offsets, job->partitions + 1,
			   sizeof(uint64_t));
	copy_array(job->ids, result->ids, job->rows, sizeof(uint32_t));
	for (uint32_t i = 0; i < job->ncolumns; i++)
		if (job->columns[i].out != NULL)
			copy_array(job->columns[i].out, placed++->out, job->rows,
					   job->columns[i].width);
}
