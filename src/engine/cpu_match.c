/*
 * cpu_match.c
 *		Matching on the CPU: an open-addressed table of distinct build keys.
 */
#include <string.h>

#include "engine/cpu.h"

static size_t
slot_count(const HpMatchJob *job)
{
	size_t slots = 2;

	while (slots < 2 * (size_t) job->build_rows)
		slots *= 2;
	return slots;
}

size_t
hp_cpu_match_scratch(const HpMatchJob *job)
{
	return (slot_count(job) + 1) * sizeof(uint32_t);
}

static uint32_t *
find_slot(uint32_t *slots, size_t mask, const uint64_t *keys, uint64_t key)
{
	size_t slot = hp_mix64_combine(0, key) & mask;

	while (slots[slot] != HP_NO_MATCH && keys[slots[slot]] != key)
		slot = (slot + 1) & mask;
	return &slots[slot];
}

void
hp_cpu_match(const HpMatchJob *job, void *scratch)
{
	uint32_t *slots =
		(uint32_t *) ((char *) scratch + -(uintptr_t) scratch % 4);
	size_t mask = slot_count(job) - 1;
	const uint64_t *keys = job->build_keys;

	memset(slots, 0xff, (mask + 1) * sizeof(uint32_t));
	for (uint32_t row = 0; row < job->build_rows; row++)
	{
		uint32_t *slot = find_slot(slots, mask, keys, keys[row]);

		job->next_match[row] = *slot;
		*slot = row;
	}
	for (uint32_t row = 0; row < job->probe_rows; row++)
		job->first_match[row] =
			*find_slot(slots, mask, keys, job->probe_keys[row]);
}
