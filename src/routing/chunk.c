/*
 * chunk.c
 *		Rows in memory, to be taken out leaf by leaf.
 *
 * Rows in random order touch another table and other indexes each, and miss
 * every cache.  A chunk holds as many as fit hashpart.work_mem and one job, and
 * the engine groups pointers to them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "nodes/bitmapset.h"
#include "utils/memutils.h"

#include "executor/dispatch.h"
#include "routing/chunk.h"
#include "settings.h"

#define JOB_BYTES_PER_ROW (sizeof(int32) + sizeof(MinimalTuple))
#define MAX_CHUNK_ROWS (HP_MAX_JOB_BYTES / JOB_BYTES_PER_ROW)
#define FIRST_CAPACITY 256
#define MAX_BLOCK_BYTES (1024 * 1024)
#define PROGRESS_ROWS 1024

/* For hp_chunk_fills_pages() */
#define ROWS_PER_LEAF 1024
#define MIN_ROWS 16384

/* Grouped rows lie scattered; asked for together, their misses overlap. */
#define PREFETCH_ROWS 32

/* The engine's input or its output. */
typedef struct RowList
{
	int32 *leaves;
	MinimalTuple *tuples;
} RowList;

struct HpChunk
{
	HpCall *call;
	MemoryContext context; /* holds the tuples, "grouped" and "leaves" */
	RowList added;
	RowList grouped;
	uint32 capacity; /* of "added" */
	uint32 count;
	uint32 next; /* in "grouped" */
	Bitmapset *leaves;
	uint64 nleaves;
};

HpChunk *
hp_chunk_create(HpCall *call)
{
	HpChunk *chunk = palloc0(sizeof(HpChunk));

	chunk->call = call;
	chunk->context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart chunk", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, MAX_BLOCK_BYTES);
	chunk->capacity = FIRST_CAPACITY;
	chunk->added.leaves = palloc(chunk->capacity * sizeof(int32));
	chunk->added.tuples = palloc(chunk->capacity * sizeof(MinimalTuple));
	return chunk;
}

void
hp_chunk_add(HpChunk *chunk, int32 leaf, TupleTableSlot *row)
{
	RowList *added = &chunk->added;
	MemoryContext caller;

	Assert(chunk->grouped.tuples == NULL && chunk->count < MAX_CHUNK_ROWS);
	if (chunk->count == chunk->capacity)
	{
		chunk->capacity *= 2;
		added->leaves =
			repalloc(added->leaves, chunk->capacity * sizeof(int32));
		added->tuples =
			repalloc(added->tuples, chunk->capacity * sizeof(MinimalTuple));
	}

	caller = MemoryContextSwitchTo(chunk->context);
	if (!bms_is_member(leaf, chunk->leaves))
	{
		chunk->leaves = bms_add_member(chunk->leaves, leaf);
		chunk->nleaves++;
	}
	added->leaves[chunk->count] = leaf;
	added->tuples[chunk->count] = ExecCopySlotMinimalTuple(row);
	MemoryContextSwitchTo(caller);
	if (++chunk->count % PROGRESS_ROWS == 0)
		hp_call_advance(chunk->call, PROGRESS_ROWS);
}

bool
hp_chunk_is_full(const HpChunk *chunk)
{
	/* The first list may be half empty; then come the output and scratch. */
	Size lists = chunk->count * 4 * JOB_BYTES_PER_ROW;

	return chunk->count == MAX_CHUNK_ROWS ||
		   MemoryContextMemAllocated(chunk->context, false) + lists >=
			   hp_work_mem_bytes();
}

bool
hp_chunk_fills_pages(const HpChunk *chunk)
{
	return chunk->count >= Max(MIN_ROWS, chunk->nleaves * ROWS_PER_LEAF);
}

void
hp_chunk_group(HpChunk *chunk, int32 nleaves)
{
	RowList grouped = {
		MemoryContextAlloc(chunk->context, chunk->count * sizeof(int32)),
		MemoryContextAlloc(chunk->context,
						   chunk->count * sizeof(MinimalTuple))};
	HpColumn tuples = {chunk->added.tuples, grouped.tuples,
					   sizeof(MinimalTuple)};
	HpPartitionJob job = {.rows = chunk->count,
						  .partitions = nleaves,
						  .hash = HP_HASH_IDENTITY,
						  .key_width = sizeof(int32),
						  .keys = chunk->added.leaves,
						  .keys_out = grouped.leaves,
						  .ncolumns = 1,
						  .columns = &tuples};

	hp_call_advance(chunk->call, chunk->count % PROGRESS_ROWS);
	if (chunk->count > 0)
		hp_partition(chunk->call, &job);
	chunk->grouped = grouped;
}

/* GCC drops the call of a function that only prefetches. */
static pg_attribute_always_inline void
prefetch_rows(const HpChunk *chunk)
{
	uint32 end = Min(chunk->next + PREFETCH_ROWS, chunk->count);

	for (uint32 i = chunk->next; i < end; i++)
	{
		const char *tuple = (const char *) chunk->grouped.tuples[i];

		/* The header, and the first values, which may be in the next line. */
		__builtin_prefetch(tuple);
		__builtin_prefetch(tuple + 2 * SizeofMinimalTupleHeader);
	}
}

MinimalTuple
hp_chunk_next(HpChunk *chunk, int32 *leaf)
{
	if (chunk->next == chunk->count)
		return NULL;

	Assert(chunk->grouped.tuples != NULL);
	if (chunk->next % PREFETCH_ROWS == 0)
		prefetch_rows(chunk);
	*leaf = chunk->grouped.leaves[chunk->next];
	return chunk->grouped.tuples[chunk->next++];
}

void
hp_chunk_reset(HpChunk *chunk)
{
	MemoryContextReset(chunk->context);
	chunk->grouped = (RowList){NULL, NULL};
	chunk->count = 0;
	chunk->next = 0;
	chunk->leaves = NULL;
	chunk->nleaves = 0;
}
