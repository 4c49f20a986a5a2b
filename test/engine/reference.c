/*
 * reference.c
 *		The plain sequential way, which both engines must equal.
 *
 * It calls nothing of theirs, hash.h included, and divides for each key.
 */
#include <string.h>

#include "reference.h"

#define ROTATE(word, bits) ((word) << (bits) | (word) >> (32 - (bits)))

static uint64_t
postgres_hash(int64_t key)
{
	static const int rotations[] = {14, 11, 25, 16, 4, 14, 24};
	uint32_t state[] = {0xe933553e, 0xc5da07a8, 0xfdfd95ed};
	uint32_t low = (uint64_t) key % (1ull << 32);
	uint32_t high = (uint64_t) key / (1ull << 32);

	state[0] += key >= 0 ? low ^ high : low ^ ~high;
#pragma GCC unroll 7
	for (int i = 0; i < 7; i++)
	{
		uint32_t source = state[(i + 1) % 3];

		state[(i + 2) % 3] ^= source;
		state[(i + 2) % 3] -= ROTATE(source, rotations[i]);
	}
	return ((uint64_t) state[1] << 32) + state[2] + 0x49a0f4dd15e5a8e3;
}

inline uint64_t
reference_mix64(uint64_t key)
{
	key += 0x9e3779b97f4a7c15;
	key ^= key >> 30;
	key *= 0xbf58476d1ce4e5b9;
	key ^= key >> 27;
	key *= 0x94d049bb133111eb;
	return key ^ key >> 31;
}

inline uint32_t
reference_partition_of(HpHash hash, int64_t key, uint32_t partitions)
{
	int64_t rest;

	switch (hash)
	{
		case HP_HASH_POSTGRES:
			return postgres_hash(key) % partitions;
		case HP_HASH_MIX64:
			return reference_mix64(key) % partitions;
		case HP_HASH_IDENTITY:
			rest = key % partitions;
			return rest < 0 ? rest + partitions : rest;
		default:
			return (uint64_t) key % partitions;
	}
}

/* As a baseline, it should not pay for a call to memcpy() on common widths. */
static inline void
move_value(HpColumn column, uint64_t to, uint64_t from)
{
	char *out = (char *) column.out + to * column.width;
	const char *in = (const char *) column.in + from * column.width;

	if (column.width == 8)
		memcpy(out, in, 8);
	else if (column.width == 4)
		memcpy(out, in, 4);
	else
		memcpy(out, in, column.width);
}

static void
scatter(HpPartitionJob job, HpColumn column)
{
	if (!column.out)
		return;
	for (uint64_t row = 0; row < job.rows; row++)
		move_value(column, job.offsets[job.ids[row]]++, row);

	/* Each partition's offset has become its successor's. */
	memmove(job.offsets + 1, job.offsets, job.partitions * sizeof(uint64_t));
	job.offsets[0] = 0;
}

void
reference_partition(const HpPartitionJob *given)
{
	HpPartitionJob job = *given;

	memset(job.offsets, 0, (job.partitions + 1) * sizeof(uint64_t));
	for (uint64_t row = 0; row < job.rows; row++)
	{
		int64_t key = job.key_width == 4 ? ((const int32_t *) job.keys)[row] :
										   ((const int64_t *) job.keys)[row];
		uint32_t id = reference_partition_of(job.hash, key, job.partitions);

		job.ids[row] = id;
		job.offsets[id + 1]++;
	}
	for (uint32_t id = 0; id < job.partitions; id++)
		job.offsets[id + 1] += job.offsets[id];

	scatter(job, (HpColumn){job.keys, job.keys_out, job.key_width});
	for (uint32_t i = 0; i < job.ncolumns; i++)
		scatter(job, job.columns[i]);
}

/* Linear probing in a table that is at most half full. */
static inline uint32_t *
find_slot(const HpMatchJob *job, uint32_t *slots, uint64_t key)
{
	uint32_t count = 2 * job->build_rows + 1;
	uint32_t slot = (reference_mix64(key) >> 32) * count >> 32;

	while (slots[slot] != HP_NO_MATCH && job->build_keys[slots[slot]] != key)
		slot = slot + 1 < count ? slot + 1 : 0;
	return &slots[slot];
}

void
reference_match(const HpMatchJob *given, uint32_t *slots)
{
	HpMatchJob job = *given;

	memset(slots, 0xff, (2 * (size_t) job.build_rows + 1) * sizeof(uint32_t));
	for (uint32_t row = 0; row < job.build_rows; row++)
	{
		uint32_t *slot = find_slot(&job, slots, job.build_keys[row]);

		job.next_match[row] = *slot;
		*slot = row;
	}
	for (uint32_t row = 0; row < job.probe_rows; row++)
		job.first_match[row] = *find_slot(&job, slots, job.probe_keys[row]);
}
