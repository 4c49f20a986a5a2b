/*
 * functions.c
 *		The library's functions: from arguments to an engine's job.
 */
#include <inttypes.h>

#include "api/check.h"

#define SAME(public, internal)                                                 \
	_Static_assert((int64_t) (public) == (int64_t) (internal), #public)

SAME(HASHPART_POSTGRES, HP_HASH_POSTGRES);
SAME(HASHPART_MIX64, HP_HASH_MIX64);
SAME(HASHPART_IDENTITY, HP_HASH_IDENTITY);
SAME(HASHPART_PRECOMPUTED, HP_HASH_PRECOMPUTED);
SAME(HASHPART_MAX_PARTITIONS, HP_MAX_PARTITIONS);
SAME(HASHPART_MAX_COLUMN_WIDTH, HP_MAX_COLUMN_WIDTH);
SAME(HASHPART_NO_MATCH, HP_NO_MATCH);

const char *
hashpart_version(void)
{
	return HP_VERSION;
}

static bool
check_integers(HpCall *call, const void *keys, uint32_t width, uint64_t rows,
			   uint64_t most_rows)
{
	return hp_require(call, width == 4 || width == 8,
					  "key_width is %u, not 4 or 8", width) &&
		   hp_check_range(call, "rows", rows, 0, most_rows) &&
		   hp_reads(call, "keys", keys, rows * width, width);
}

static bool
finish_hashing(HpCall *call, HpHashJob job)
{
	size_t size = job.rows * sizeof(uint64_t);

	call->hash = job;
	return hp_require(call,
					  job.hash == HASHPART_POSTGRES ||
						  job.hash == HASHPART_MIX64,
					  "hash is %d, not HASHPART_POSTGRES or HASHPART_MIX64",
					  (int) job.hash) &&
		   (job.previous == NULL || job.previous == job.hashes ||
			hp_reads(call, "previous", job.previous, size, sizeof(uint64_t))) &&
		   hp_writes(call, "hashes", job.hashes, size, sizeof(uint64_t)) &&
		   hp_finish(call, NULL, NULL);
}

hashpart_result
hashpart_hash_integers(hashpart_context *context, hashpart_hash_kind hash,
					   const void *keys, uint32_t key_width, uint64_t rows,
					   const uint64_t *previous, uint64_t *hashes)
{
	HpCall call;

	if (hp_begin(&call, __func__, context, HP_CALL_HASH) &&
		check_integers(&call, keys, key_width, rows, HASHPART_MAX_ROWS))
		finish_hashing(&call, (HpHashJob){.hash = hash,
										  .is_integer = true,
										  .width = key_width,
										  .rows = rows,
										  .keys = keys,
										  .previous = previous,
										  .hashes = hashes});
	return call.result;
}

static bool
check_division(HpCall *call, HpHashJob job)
{
	if (job.bounds != NULL)
		return hp_reads(call, "bounds", job.bounds,
						(job.rows + 1) * sizeof(uint64_t), sizeof(uint64_t));
	return hp_require(call, job.width * job.rows == job.size,
					  "bounds is NULL, but size %zu is no multiple of %" PRIu64
					  " rows",
					  job.size, job.rows) &&
		   hp_check_range(call, "size / rows", job.width, 0, HP_MAX_KEY_BYTES);
}

hashpart_result
hashpart_hash_bytes(hashpart_context *context, hashpart_hash_kind hash,
					const void *bytes, size_t size, const uint64_t *bounds,
					uint64_t rows, const uint64_t *previous, uint64_t *hashes)
{
	HpHashJob job = {.hash = hash,
					 .width = rows > 0 ? size / rows : 0,
					 .rows = rows,
					 .keys = bytes,
					 .size = size,
					 .bounds = bounds,
					 .previous = previous,
					 .hashes = hashes};
	HpCall call;

	if (hp_begin(&call, __func__, context, HP_CALL_HASH) &&
		hp_check_range(&call, "rows", rows, 0, HASHPART_MAX_ROWS) &&
		hp_reads(&call, "bytes", bytes, size, 1) && check_division(&call, job))
		finish_hashing(&call, job);
	return call.result;
}

static bool
check_partitioning(HpCall *call, hashpart_hash_kind hash, const void *keys,
				   uint32_t key_width, uint64_t rows, uint32_t partitions)
{
	call->partition = (HpPartitionJob){.rows = rows,
									   .partitions = partitions,
									   .hash = (HpHash) hash,
									   .key_width = key_width,
									   .keys = keys};
	return hp_require(call, (unsigned) hash <= HASHPART_PRECOMPUTED,
					  "hash is %d, not a hashpart_hash_kind", (int) hash) &&
		   check_integers(call, keys, key_width, rows, HASHPART_MAX_ROWS) &&
		   hp_require(call, hash != HASHPART_PRECOMPUTED || key_width == 8,
					  "key_width is 4, but HASHPART_PRECOMPUTED needs 8") &&
		   hp_check_range(call, "partitions", partitions, 1,
						  HASHPART_MAX_PARTITIONS);
}

static bool
add_offsets(HpCall *call, uint64_t *offsets)
{
	call->partition.offsets = offsets;
	return hp_writes(call, "offsets", offsets,
					 (call->partition.partitions + 1) * sizeof(uint64_t),
					 sizeof(uint64_t));
}

static bool
add_keys_out(HpCall *call, void *keys_out)
{
	HpPartitionJob *job = &call->partition;

	job->keys_out = keys_out;
	return hp_writes(call, "keys_out", keys_out, job->rows * job->key_width,
					 job->key_width);
}

static bool
add_columns(HpCall *call, const hashpart_column *given, uint32_t count,
			HpColumn *columns)
{
	if (!hp_check_range(call, "ncolumns", count, 0, HASHPART_MAX_COLUMNS) ||
		!hp_require(call, given != NULL || count == 0, "columns is NULL"))
		return false;

	call->partition.columns = columns;
	call->partition.ncolumns = count;
	for (uint32_t i = 0; i < count; i++)
	{
		size_t size = call->partition.rows * given[i].width;

		columns[i] = (HpColumn){given[i].in, given[i].out, given[i].width};
		if (!hp_check_range(call, "a column's width", given[i].width, 1,
							HASHPART_MAX_COLUMN_WIDTH) ||
			!hp_reads(call, "a column's in", given[i].in, size, 1) ||
			!hp_writes(call, "a column's out", given[i].out, size, 1))
			return false;
	}
	return true;
}

hashpart_result
hashpart_count(hashpart_context *context, hashpart_hash_kind hash,
			   const void *keys, uint32_t key_width, uint64_t rows,
			   uint32_t partitions, uint64_t *offsets)
{
	HpCall call;

	if (hp_begin(&call, __func__, context, HP_CALL_PARTITION) &&
		check_partitioning(&call, hash, keys, key_width, rows, partitions) &&
		add_offsets(&call, offsets))
		hp_finish(&call, NULL, NULL);
	return call.result;
}

hashpart_result
hashpart_partition(hashpart_context *context, hashpart_hash_kind hash,
				   const void *keys, uint32_t key_width, uint64_t rows,
				   uint32_t partitions, uint64_t *offsets, void *keys_out,
				   const hashpart_column *columns, uint32_t ncolumns)
{
	HpColumn list[HASHPART_MAX_COLUMNS];
	HpCall call;

	if (hp_begin(&call, __func__, context, HP_CALL_PARTITION) &&
		check_partitioning(&call, hash, keys, key_width, rows, partitions) &&
		(offsets == NULL || add_offsets(&call, offsets)) &&
		(keys_out == NULL || add_keys_out(&call, keys_out)) &&
		add_columns(&call, columns, ncolumns, list))
		hp_finish(&call, NULL, NULL);
	return call.result;
}

/* What a table's fields add up to once this engine has built it. */
static uint64_t
seal_of(const hashpart_table *table, hashpart_engine engine)
{
	return hp_mix64_combine(hp_mix64_combine(engine, table->rows),
							(uintptr_t) table->memory) |
		   1;
}

static bool
check_side(HpCall *call, const int64_t *keys, uint64_t rows,
		   const hashpart_table *table, const char *name, uint32_t *answers)
{
	return check_integers(call, keys, sizeof(*keys), rows,
						  HASHPART_MAX_JOIN_ROWS) &&
		   hp_require(call, table != NULL, "table is NULL") &&
		   hp_writes(call, name, answers, rows * sizeof(*answers),
					 sizeof(*answers));
}

hashpart_result
hashpart_build(hashpart_context *context, const int64_t *keys, uint64_t rows,
			   hashpart_table *table, uint32_t *next)
{
	HpCall call;

	if (!hp_begin(&call, __func__, context, HP_CALL_BUILD) ||
		!check_side(&call, keys, rows, table, "next", next))
		return call.result;

	call.match = (HpMatchJob){.build_rows = rows,
							  .build_keys = (const uint64_t *) keys,
							  .next_match = next};
	if (hp_finish(&call, table, &table->size))
	{
		table->rows = rows;
		table->seal = context->measure ? 0 : seal_of(table, context->engine);
	}
	else if (call.result == HASHPART_CUDA_ERROR)
		table->seal = 0;
	return call.result;
}

hashpart_result
hashpart_probe(hashpart_context *context, const int64_t *keys, uint64_t rows,
			   const hashpart_table *table, uint32_t *first)
{
	HpCall call;

	if (!hp_begin(&call, __func__, context, HP_CALL_PROBE) ||
		!check_side(&call, keys, rows, table, "first", first) ||
		!hp_check_range(&call, "table's rows", table->rows, 0,
						HASHPART_MAX_JOIN_ROWS) ||
		!hp_require(&call,
					context->measure ||
						table->seal == seal_of(table, context->engine),
					"table was not built in that memory by this engine"))
		return call.result;

	call.match = (HpMatchJob){.build_rows = table->rows,
							  .probe_rows = rows,
							  .probe_keys = (const uint64_t *) keys,
							  .first_match = first};
	hp_finish(&call, table, NULL);
	return call.result;
}
