/*
 * chunk.h
 *		Rows in memory, to be taken out leaf by leaf.
 */
#ifndef HASHPART_CHUNK_H
#define HASHPART_CHUNK_H

#include "executor/tuptable.h"

#include "executor/call.h"

typedef struct HpChunk HpChunk;

/* An empty chunk, in the current memory context. */
extern HpChunk *hp_chunk_create(HpCall *call);

/* Copy a row in, and count it as read.  Leaves are numbered from 0. */
extern void hp_chunk_add(HpChunk *chunk, int32 leaf, TupleTableSlot *row);
extern bool hp_chunk_is_full(const HpChunk *chunk);

/*
 * Has it several pages for each of its leaves?  More rows would then help only
 * indexes, and a small chunk stays in the processor's cache.
 */
extern bool hp_chunk_fills_pages(const HpChunk *chunk);

/* After the last row is in.  The rows of each leaf keep their order. */
extern void hp_chunk_group(HpChunk *chunk, int32 nleaves);

/* The next row and its leaf, or NULL.  It is good until the chunk is reset. */
extern MinimalTuple hp_chunk_next(HpChunk *chunk, int32 *leaf);

extern void hp_chunk_reset(HpChunk *chunk);

#endif /* HASHPART_CHUNK_H */
