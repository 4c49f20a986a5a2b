/*
 * call.h
 *		One call of the library, on its way from the checks to an engine.
 */
#ifndef HASHPART_API_CALL_H
#define HASHPART_API_CALL_H

#include <stdbool.h>

#include "api/hashpart_device.h"
#include "lib/job.h"

/* The most that a value of PostgreSQL's can have. */
#define HP_MAX_KEY_BYTES (((uint64_t) 1 << 30) - 1)

typedef struct HpHashJob
{
	hashpart_hash_kind hash;
	bool is_integer;
	uint64_t width; /* unless there are bounds */
	uint64_t rows;
	const uint8_t *keys;
	size_t size;
	const uint64_t *bounds;
	const uint64_t *previous;
	uint64_t *hashes;
} HpHashJob;

/* An argument that points into the engine's memory.  It is not empty. */
typedef struct HpArray
{
	const char *name;
	const void *start;
	size_t size;
	bool is_written;
} HpArray;

typedef enum HpCallKind
{
	HP_CALL_HASH,
	HP_CALL_PARTITION,
	HP_CALL_BUILD,
	HP_CALL_PROBE
} HpCallKind;

/* Keys in and out, offsets, scratch, and each column in and out. */
#define HP_MAX_ARRAYS (4 + 2 * HASHPART_MAX_COLUMNS)

typedef struct HpCall
{
	const char *function;
	hashpart_context *context;
	hashpart_result result;
	HpCallKind kind;
	union
	{
		HpHashJob hash;
		HpPartitionJob partition;
		HpMatchJob match;
	};
	void *table;
	int narrays;
	HpArray arrays[HP_MAX_ARRAYS];
} HpCall;

typedef struct HpNeeds
{
	size_t scratch;
	size_t table;
} HpNeeds;

/* Each of these that returns false has set the call's result and message. */
HASHPART_API bool hp_refuse(HpCall *call, hashpart_result result,
							const char *format, ...)
	__attribute__((format(printf, 3, 4)));

HASHPART_API bool hp_measure_on_cpu(HpCall *call, HpNeeds *needs);
HASHPART_API bool hp_run_on_cpu(HpCall *call);
HASHPART_API bool hp_measure_on_gpu(HpCall *call, HpNeeds *needs);
HASHPART_API bool hp_run_on_gpu(HpCall *call);

HP_INLINE bool
hp_key_is_in_bounds(const HpHashJob *job, uint64_t row)
{
	return job->bounds[row] <= job->bounds[row + 1] &&
		   job->bounds[row + 1] <= job->size &&
		   job->bounds[row + 1] - job->bounds[row] <= HP_MAX_KEY_BYTES;
}

/* A kernel cannot refuse bad bounds, so it takes such a key as empty. */
HP_INLINE void
hp_hash_row(const HpHashJob *job, uint64_t row)
{
	uint64_t hash = job->previous ? job->previous[row] : 0;

	if (job->is_integer)
		hash = hashpart_add_integer(job->hash, hash,
									job->width == 4 ?
										((const int32_t *) job->keys)[row] :
										((const int64_t *) job->keys)[row]);
	else if (job->bounds == NULL)
		hash = hashpart_add_bytes(job->hash, hash, job->keys + row * job->width,
								  job->width);
	else if (hp_key_is_in_bounds(job, row))
		hash = hashpart_add_bytes(job->hash, hash, job->keys + job->bounds[row],
								  job->bounds[row + 1] - job->bounds[row]);
	else
		hash = hashpart_add_bytes(job->hash, hash, job->keys, 0);
	job->hashes[row] = hash;
}

#endif /* HASHPART_API_CALL_H */
