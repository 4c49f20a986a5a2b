/*
 * hashpart.h
 *		libhashpart: hash, count, partition, build and probe, on the CPU or on
 *		an NVIDIA GPU.  docs/library.md is the manual.
 *
 * The caller owns all memory.  Nothing that a call writes may overlap another
 * of its arrays, and an empty array may be NULL.  Any number of threads may
 * call at once, each with scratch of its own.
 *
 * Later releases only add to this file, and no hash will ever change.
 */
#ifndef HASHPART_H
#define HASHPART_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HASHPART_API extern "C"
#else
#define HASHPART_API extern
#endif

#define HASHPART_MAX_ROWS (UINT64_C(1) << 38)
#define HASHPART_MAX_JOIN_ROWS ((UINT64_C(1) << 31) - 1)
#define HASHPART_MAX_PARTITIONS 16777216
#define HASHPART_MAX_COLUMNS 64
#define HASHPART_MAX_COLUMN_WIDTH 64

#define HASHPART_NO_MATCH UINT32_MAX

typedef enum hashpart_result
{
	HASHPART_OK = 0,
	HASHPART_BAD_ARGUMENT = 1, /* nothing was written */
	HASHPART_NO_GPU = 2,	   /* or no driver, or a build without CUDA */
	HASHPART_CUDA_ERROR = 3
} hashpart_result;

typedef enum hashpart_engine
{
	HASHPART_CPU = 0, /* works on the calling thread */
	HASHPART_GPU = 1  /* queues work for the current device; never waits */
} hashpart_engine;

typedef enum hashpart_hash_kind
{
	HASHPART_POSTGRES = 0,	 /* as PARTITION BY HASH routes rows */
	HASHPART_MIX64 = 1,		 /* SQL's 'mix64' */
	HASHPART_IDENTITY = 2,	 /* the signed key itself */
	HASHPART_PRECOMPUTED = 3 /* the keys are unsigned 64-bit hashes */
} hashpart_hash_kind;

/*
 * Where calls run.  While "measure" is not 0, a call does no work: it raises
 * scratch_size to what it needs.  Calls in turn can then share one scratch.
 *
 * For the GPU, arrays start on 16-byte boundaries, and scratch and tables on
 * 256-byte ones.
 */
typedef struct hashpart_context
{
	hashpart_engine engine;
	int measure;
	void *stream; /* a cudaStream_t; NULL for the CPU */
	void *scratch;
	size_t scratch_size;
} hashpart_context;

/* Values that move with their keys. */
typedef struct hashpart_column
{
	const void *in;
	void *out;
	uint32_t width; /* in bytes */
} hashpart_column;

/* A hash table.  Measuring a build sets its size; the caller gives memory. */
typedef struct hashpart_table
{
	void *memory;
	size_t size;
	uint64_t rows; /* these two are the library's to set */
	uint64_t seal;
} hashpart_table;

/* Such as "0.2.0". */
HASHPART_API const char *hashpart_version(void);

/* Why this thread's last call failed; "" if it did not. */
HASHPART_API const char *hashpart_message(void);

/*
 * Give each row the hash of a signed key of 4 or 8 bytes.  For a key of several
 * columns, "previous" has the hashes of those before, and may be "hashes"
 * itself; otherwise it is NULL.
 */
HASHPART_API hashpart_result
hashpart_hash_integers(hashpart_context *context, hashpart_hash_kind hash,
					   const void *keys, uint32_t key_width, uint64_t rows,
					   const uint64_t *previous, uint64_t *hashes);

/*
 * The same for text, bytea and uuid.  Key i is the bytes from bounds[i] up to
 * bounds[i + 1].  If "bounds" is NULL, each key has size / rows bytes.
 */
HASHPART_API hashpart_result
hashpart_hash_bytes(hashpart_context *context, hashpart_hash_kind hash,
					const void *bytes, size_t size, const uint64_t *bounds,
					uint64_t rows, const uint64_t *previous, uint64_t *hashes);

/* Set partitions + 1 offsets: where each would start, and then "rows". */
HASHPART_API hashpart_result hashpart_count(
	hashpart_context *context, hashpart_hash_kind hash, const void *keys,
	uint32_t key_width, uint64_t rows, uint32_t partitions, uint64_t *offsets);

/*
 * Group keys and columns by partition, keeping their order within each.
 * "offsets" and "keys_out" may be NULL.  The list of columns is in host memory.
 */
HASHPART_API hashpart_result hashpart_partition(
	hashpart_context *context, hashpart_hash_kind hash, const void *keys,
	uint32_t key_width, uint64_t rows, uint32_t partitions, uint64_t *offsets,
	void *keys_out, const hashpart_column *columns, uint32_t ncolumns);

/*
 * Put keys in a table, and chain the rows of each key in no promised order:
 * next[row] is another such row, or HASHPART_NO_MATCH at the end.
 */
HASHPART_API hashpart_result hashpart_build(hashpart_context *context,
											const int64_t *keys, uint64_t rows,
											hashpart_table *table,
											uint32_t *next);

/*
 * Set first[row] to the start of that key's chain, or to HASHPART_NO_MATCH.
 * The table is only read, and must be where it was built.
 */
HASHPART_API hashpart_result hashpart_probe(hashpart_context *context,
											const int64_t *keys, uint64_t rows,
											const hashpart_table *table,
											uint32_t *first);

#endif /* HASHPART_H */
