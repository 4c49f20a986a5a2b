/*
 * groups.h
 *		One worker's groups, as they are made and as they are merged.
 */
#ifndef HASHPART_PROGRAM_GROUPS_H
#define HASHPART_PROGRAM_GROUPS_H

#include "lib/program/cpu.h"

#define HP_GROUP_BLOCK_BITS 11
#define HP_GROUP_BLOCK_ROWS (1U << HP_GROUP_BLOCK_BITS)

/*
 * Neighbouring rows of a few groups would each wait for the other's sum to be
 * stored.  So such a group has several copies, which rows take in turn.
 */
#define HP_GROUP_COPY_BITS 2

/* The top half of a hash, and a group's number plus 1.  0 if it is empty. */
typedef struct HpGroupSlot
{
	uint32_t hash;
	uint32_t group;
} HpGroupSlot;

typedef struct HpWorkerGroups
{
	const HpStage *stage;
	uint32_t nkeys;
	uint32_t width;
	int copy_bits;
	bool has_plain_key; /* one word */

	HpBlock *list;
	HpBlock **blocks; /* by number */
	uint32_t count;
	int slot_bits;
	HpGroupSlot *slots;

	const int64_t **keys; /* of a tile */
	int64_t empty_row[];
} HpWorkerGroups;

static inline int64_t *
hp_group_row(const HpWorkerGroups *self, uint32_t group)
{
	return self->blocks[group >> HP_GROUP_BLOCK_BITS]->words +
		   (size_t) (group % HP_GROUP_BLOCK_ROWS) * self->width;
}

static inline size_t
hp_home_slot(int slot_bits, uint32_t hash)
{
	return (uint64_t) hash >> (32 - slot_bits);
}

static inline bool
hp_keys_match(const HpWorkerGroups *self, uint32_t key, int64_t a, int64_t b)
{
	return a == b || (hp_output_is_text(self->stage, key) &&
					  hp_text_equal(hp_text(a), hp_text(b)));
}

/* Leave one group for each key among all workers'. */
extern void hp_merge_groups(HpMachine *machine);

#endif /* HASHPART_PROGRAM_GROUPS_H */
