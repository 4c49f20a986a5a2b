/*
 * job.h
 *		The two jobs that an engine does on plain arrays.
 *
 * Engines are type-blind and know nothing of PostgreSQL.  The caller owns all
 * memory, scratch included.  Arrays do not overlap, and are in the memory of
 * the processor that runs the job, aligned as their types are for the CPU and
 * to 16 bytes for the GPU.  Inputs are never written, and nothing past an
 * array's end is touched.
 *
 * NULLs are the caller's business: their flags move as a column of bytes, and
 * a batch with a NULL key arrives hashed, as HP_HASH_PRECOMPUTED.
 */
#ifndef HASHPART_JOB_H
#define HASHPART_JOB_H

#include <stddef.h>
#include <stdint.h>

#include "lib/hash.h"

#define HP_MAX_COLUMNS 4096
#define HP_MAX_COLUMN_WIDTH 64

/* Fixed-width values that move with their keys. */
typedef struct HpColumn
{
	const void *in;
	void *out;
	uint32_t width; /* 1 to HP_MAX_COLUMN_WIDTH bytes */
} HpColumn;

/*
 * Group rows by partition, keeping their order within each.
 *
 * Any output may be NULL, and then costs nothing: offsets alone is a count,
 * and without offsets neither time nor scratch grows with the partitions.
 */
typedef struct HpPartitionJob
{
	uint64_t rows;
	uint32_t partitions; /* 1 to HP_MAX_PARTITIONS */
	HpHash hash;
	uint32_t key_width; /* 4 or 8; always 8 for HP_HASH_PRECOMPUTED */
	uint32_t ncolumns;
	const void *keys;		 /* signed integers */
	const HpColumn *columns; /* this list is always in host memory */
	void *keys_out;
	uint64_t *offsets; /* partitions + 1 entries; the last is rows */
	uint32_t *ids;	   /* each row's partition, in input order */
} HpPartitionJob;

#define HP_NO_MATCH UINT32_MAX

/*
 * Find, for each probe key, the build rows with the same key.
 *
 * The answer is a chain in no promised order: first_match[probe row], then
 * next_match[build row] until HP_NO_MATCH.  Its size is thus known beforehand,
 * however many pairs it stands for, and the caller streams them at its own
 * pace.  Keys may be any 64 bits.  Those of one job come from a few
 * partitions, so their low 24 bits may all be alike.
 *
 * The job can also be done in halves, with a table kept between them.  A build
 * uses only the build side's fields; a probe uses the others, and build_rows.
 */
typedef struct HpMatchJob
{
	uint32_t build_rows; /* each count is below 2^31, and may be 0 */
	uint32_t probe_rows;
	const uint64_t *build_keys;
	const uint64_t *probe_keys;
	uint32_t *first_match; /* probe_rows entries */
	uint32_t *next_match;  /* build_rows entries */
} HpMatchJob;

typedef enum HpJobKind
{
	HP_JOB_PARTITION = 1,
	HP_JOB_MATCH
} HpJobKind;

typedef struct HpJob
{
	HpJobKind kind;
	union
	{
		HpPartitionJob partition;
		HpMatchJob match;
	};
} HpJob;

#endif /* HASHPART_JOB_H */
