/*
 * fetch.c
 *		Let the host read the entries of a column that is on the device.
 *
 * A column has a small dictionary in each of thousands of segments, and each
 * copy from a device takes a while.  So they are first moved together there.
 */
#include <stdlib.h>

#include "service/gpu.h"
#include "service/program.h"

static uint32_t
lower(uint32_t a, uint32_t b)
{
	return a < b ? a : b;
}

/* Drop the codes, and with them the NULLs of a dictionary's rows. */
static void
keep_entries(HpVector *vector)
{
	HpVectorHeader *header = &vector->header;
	uint32_t start;

	if (header->encoding == HP_DICTIONARY)
		header->nulls_at = HP_NO_PART;
	start = lower(header->nulls_at, lower(header->ends_at, header->bytes_at));
	header->nulls_at -= header->nulls_at == HP_NO_PART ? 0 : start;
	header->ends_at -= header->ends_at == HP_NO_PART ? 0 : start;
	header->bytes_at -= start;
	header->size -= start;
	vector->data += start;
}

static size_t
room_for(const HpVector *vector)
{
	return ((size_t) vector->header.size + 7) / 8 * 8;
}

/* "staging" has room for all of the data, and then for the list of moves. */
static void
move_to_host(HpVector *vectors, uint32_t count, uint8_t *staging, uint8_t *host,
			 size_t size)
{
	const HpEngine *engine = hp_gpu.device.engine;
	HpMove *moves = hp_calloc(count, sizeof(HpMove));
	size_t at = 0;

	for (uint32_t i = 0; i < count; at += room_for(&vectors[i++]))
	{
		moves[i] =
			(HpMove){staging + at, vectors[i].data, vectors[i].header.size};
		vectors[i].data = host + at;
	}
	hp_begin_work(engine);
	engine->copy(staging + size, moves, count * sizeof(HpMove));
	hp_give_up_on_failure(
		hp_gpu.device.move((HpMove *) (staging + size), count));
	engine->copy(host, staging, size);
	hp_finish_work(engine);
	free(moves);
}

bool
hp_fetch_entries(HpQuery *query, HpVector *vectors, uint32_t count)
{
	size_t size = 0;
	size_t staged;
	uint8_t *host;
	uint8_t *staging;

	if (query->account == &query->host)
		return true;
	for (uint32_t i = 0; i < count; i++)
	{
		keep_entries(&vectors[i]);
		size += room_for(&vectors[i]);
	}
	staged = size + count * sizeof(HpMove);
	host = hp_query_allocate(query, &query->host, size);
	staging = host ? hp_allocate(query->account, staged) : NULL;
	if (staging == NULL)
		return false;
	move_to_host(vectors, count, staging, host, size);
	hp_release(query->account, staging, staged);
	return true;
}
