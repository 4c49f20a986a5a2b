/*
 * merge.c
 *		Merge the workers' groups.
 *
 * Groups with equal keys are merged into one of them, and the
 * others become gaps.  No group moves.  A table's slots are in the order of
 * their hashes, so each thread can take one range of hashes from all workers.
 */
#include "lib/program/aggregates.h"
#include "lib/program/groups.h"

/* One thread merges about so many groups at a time. */
#define MERGE_ROWS 8192

typedef struct Merge
{
	HpMachine *machine;
	int range_bits;
} Merge;

static HpWorkerGroups *
groups_of(const HpMachine *machine, int worker)
{
	return machine->workers[worker] ? machine->workers[worker]->sink : NULL;
}

/* The other group becomes a gap. */
static void
merge_groups(HpMachine *machine, const HpWorkerGroups *self, int64_t *row,
			 int64_t *other)
{
	for (uint32_t field = self->nkeys; field < self->width; field++)
	{
		HpRole role = self->stage->outputs[field].role;

		if (hp_accumulate(role, row + field, other[field],
						  role == HP_ROLE_WIDE_SUM ? other[field + 1] : 0))
			hp_stop(machine->state, HP_VERDICT_FAULT);
	}
	other[self->nkeys] = 0;
}

static void
merge_domain_block(void *argument, uint32_t number)
{
	HpMachine *machine = argument;
	const HpWorkerGroups *first = groups_of(machine, 0);

	for (int i = 1; i < machine->run->threads; i++)
	{
		const HpWorkerGroups *other = groups_of(machine, i);
		HpBlock *block = other ? other->blocks[number] : NULL;

		for (size_t row = 0; block != NULL && row < block->count; row++)
			merge_groups(machine, first,
						 first->blocks[number]->words + row * first->width,
						 block->words + row * first->width);
		if (block != NULL)
			block->count = 0;
	}
	for (uint32_t group = 0; first->copy_bits > 0 && group < first->count;
		 group++)
		if (group % (1 << HP_GROUP_COPY_BITS) != 0)
			merge_groups(
				machine, first,
				hp_group_row(first,
							 group >> HP_GROUP_COPY_BITS << HP_GROUP_COPY_BITS),
				hp_group_row(first, group));
}

/* A group that is being merged. */
typedef struct Entry
{
	uint32_t hash;
	int64_t *row;
} Entry;

/*
 * List a worker's groups of one range of hashes, unless "entries" is NULL, and
 * return their number.  They lie from the range's start up to the first empty
 * slot past its end.
 */
static size_t
list_range(const HpWorkerGroups *self, int range_bits, uint32_t range,
		   Entry *entries)
{
	size_t mask = ((size_t) 1 << self->slot_bits) - 1;
	size_t first = (uint64_t) range << self->slot_bits >> range_bits;
	size_t last =
		((((uint64_t) range + 1) << self->slot_bits) - 1) >> range_bits;
	size_t count = 0;

	for (size_t place = first;
		 place - first <= mask &&
		 (place <= last || self->slots[place & mask].group != 0);
		 place++)
	{
		HpGroupSlot slot = self->slots[place & mask];

		if (slot.group == 0 || hp_home_slot(range_bits, slot.hash) != range)
			continue;
		if (entries != NULL)
			entries[count] =
				(Entry){slot.hash, hp_group_row(self, slot.group - 1)};
		count++;
	}
	return count;
}

static bool
are_same_group(const HpWorkerGroups *self, Entry a, Entry b)
{
	bool are_same = a.hash == b.hash;

	for (uint32_t key = 0; are_same && key < self->nkeys; key++)
		are_same = hp_keys_match(self, key, a.row[key], b.row[key]);
	return are_same;
}

static void
merge_range(void *argument, uint32_t range)
{
	const Merge *merge = argument;
	HpMachine *machine = merge->machine;
	const HpWorkerGroups *first = groups_of(machine, 0);
	size_t count = 0;
	size_t mask;
	Entry *entries;
	uint32_t *slots; /* an entry's number plus 1 */

	for (int i = 0; i < machine->run->threads; i++)
		if (groups_of(machine, i) != NULL)
			count += list_range(groups_of(machine, i), merge->range_bits, range,
								NULL);
	mask = UINT64_MAX >> __builtin_clzll(4 * count + 1);
	entries =
		hp_arena_take(machine, &machine->scratch,
					  count * sizeof(Entry) + (mask + 1) * sizeof(uint32_t));
	if (entries == NULL)
		return;
	slots = memset(entries + count, 0, (mask + 1) * sizeof(uint32_t));

	count = 0;
	for (int i = 0; i < machine->run->threads; i++)
		if (groups_of(machine, i) != NULL)
			count += list_range(groups_of(machine, i), merge->range_bits, range,
								entries + count);
	for (size_t i = 0; i < count; i++)
	{
		size_t place = entries[i].hash & mask;

		while (slots[place] != 0 &&
			   !are_same_group(first, entries[slots[place] - 1], entries[i]))
			place = (place + 1) & mask;
		if (slots[place] == 0)
			slots[place] = i + 1;
		else
			merge_groups(machine, first, entries[slots[place] - 1].row,
						 entries[i].row);
	}
	hp_arena_give_back(machine, entries);
}

void
hp_merge_groups(HpMachine *machine)
{
	uint32_t domain = machine->stage->header.domain;
	Merge merge = {machine, 0};
	uint64_t count = 0;

	for (int i = 0; i < machine->run->threads; i++)
		count += groups_of(machine, i) ? groups_of(machine, i)->count : 0;
	while (count >> merge.range_bits > MERGE_ROWS)
		merge.range_bits++;

	if (domain > 0)
		hp_share_out(machine, (domain - 1) / HP_GROUP_BLOCK_ROWS + 1,
					 merge_domain_block, machine);
	else if (count > groups_of(machine, 0)->count)
		hp_share_out(machine, 1U << merge.range_bits, merge_range, &merge);
}
