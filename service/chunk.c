/*
 * chunk.c
 *		Memory that a client can map.
 *
 * Each chunk is a memfd, which needs no room in /dev/shm and goes when its last
 * user does.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "service/chunk.h"
#include "service/device.h"
#include "service/memory.h"

static atomic_uint_fast64_t chunks_made;

static bool
map_memory(HpChunk *chunk, HpText *reason)
{
	/* The seal keeps a client from taking pages away from under the others. */
	chunk->descriptor =
		memfd_create("hashpart", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (chunk->descriptor < 0 ||
		ftruncate(chunk->descriptor, chunk->size) != 0 ||
		fcntl(chunk->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
		return hp_fail(reason, "could not create shared memory: %m");

	chunk->memory = mmap(NULL, chunk->size, PROT_READ | PROT_WRITE,
						 MAP_SHARED | (chunk->is_pinned ? MAP_POPULATE : 0),
						 chunk->descriptor, 0);
	if (chunk->memory == MAP_FAILED)
		return hp_fail(reason, "could not map shared memory: %m");
	return true;
}

static void
free_chunk(HpChunk *chunk)
{
	if (chunk->memory != MAP_FAILED)
		munmap(chunk->memory, chunk->size);
	if (chunk->descriptor >= 0)
		close(chunk->descriptor);
	free(chunk);
}

static bool
pin(HpChunk *chunk, HpText *reason)
{
	/* Touch it here, where other threads do not wait on the driver's lock. */
	memset(chunk->memory, 0, chunk->size);
	return hp_device_pin(chunk->memory, chunk->size, reason);
}

HpChunk *
hp_chunk_create(size_t size, bool is_pinned, HpText *reason)
{
	HpChunk *chunk = hp_calloc(1, sizeof(HpChunk));

	*chunk = (HpChunk){MAP_FAILED, size, is_pinned, -1, ++chunks_made};
	if (map_memory(chunk, reason) && (!is_pinned || pin(chunk, reason)))
		return chunk;
	free_chunk(chunk);
	return NULL;
}

void
hp_chunk_destroy(HpChunk *chunk)
{
	if (chunk->is_pinned)
		hp_device_unpin(chunk->memory);
	free_chunk(chunk);
}
