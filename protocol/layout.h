/*
 * layout.h
 *		Where a job's arrays lie in a chunk, and in device memory.
 *
 * The inputs are packed one after another, and so are the outputs, so that
 * each way takes one copy.  Both sides work the places out from the job's
 * shape: no offset is ever sent.
 */
#ifndef HASHPART_LAYOUT_H
#define HASHPART_LAYOUT_H

#include "protocol/protocol.h"

typedef struct HpLayout
{
	HpJob job;
	size_t input_bytes;
	size_t output_bytes;
	HpColumn columns[HP_MAX_COLUMNS]; /* what job.partition points to */
} HpLayout;

/* Columns that have no output are left out. */
extern void hp_job_shape(const HpJob *job, HpJobShape *shape);

/* Is this a job that the engines accept, and does it fit a chunk? */
extern bool hp_shape_check(const HpJobShape *shape, HpText *reason);

/* Lay a checked shape out.  The two addresses may be the same. */
extern void hp_lay_out(const HpJobShape *shape, void *inputs, void *outputs,
					   HpLayout *layout);

/* Copy between a job's own arrays and those laid out for its shape. */
extern void hp_copy_inputs(const HpJob *from, const HpLayout *to);
extern void hp_copy_outputs(const HpLayout *from, const HpJob *to);

#endif /* HASHPART_LAYOUT_H */
