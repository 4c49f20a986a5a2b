/*
 * chunk.h
 *		Memory that a client can map.
 */
#ifndef HASHPART_CHUNK_H
#define HASHPART_CHUNK_H

#include "protocol/protocol.h"

typedef struct HpChunk
{
	void *memory;
	size_t size;
	bool is_pinned;
	int descriptor;
	uint64_t serial; /* never 0 */
} HpChunk;

extern HpChunk *hp_chunk_create(size_t size, bool is_pinned, HpText *reason);

/* Clients that have mapped the chunk keep its memory, no longer pinned. */
extern void hp_chunk_destroy(HpChunk *chunk);

#endif /* HASHPART_CHUNK_H */
