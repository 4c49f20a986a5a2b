/*
 * key_table.c
 *		A hash table of a whole build side, which outlasts any one look-up.
 *
 * It has open addressing, and a slot for each distinct hash.  A slot names the
 * head of that hash's chain, and fills its other bits from the hash, so that a
 * key which is absent seldom costs a look at a row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "join/key_table.h"
#include "spill/slab.h"

/* While it is small, a sparse table saves mispredicted branches. */
#define SPARSE_SLOTS_PER_ROW 16
#define MAX_SPARSE_SLOTS 65536
#define MIN_SLOTS_PER_ROW 2

#define PREFETCH_ROWS 16
#define ROWS_BETWEEN_CHECKS 4096

void
hp_key_table_init(HpKeyTable *table, const HpMatcher *matcher)
{
	const HpBatch *build = matcher->rows[HP_BUILD];
	uint64 rows = (uint64) build->count + 1;
	uint64 slots =
		pg_nextpower2_64(Max(Min(rows * SPARSE_SLOTS_PER_ROW, MAX_SPARSE_SLOTS),
							 rows * MIN_SLOTS_PER_ROW));

	table->slots =
		MemoryContextAllocHuge(CurrentMemoryContext, slots * sizeof(uint32));
	hp_prefer_huge_pages(table->slots, slots * sizeof(uint32));
	hp_prefer_huge_pages(matcher->next_match, build->count * sizeof(uint32));
	table->slot_mask = (uint32) (slots - 1);
	table->row_mask = (uint32) (pg_nextpower2_64(rows) - 1);
	table->hashes = hp_hashes(build);
}

/* The low bits will not do: all rows may be from one partition. */
static inline uint32
first_slot(HpKeyTable table, uint64 hash)
{
	return (uint32) (hash >> 32) & table.slot_mask;
}

static inline uint32
tag_of(HpKeyTable table, uint64 hash)
{
	return (uint32) hash & ~table.row_mask;
}

/* HP_NO_MATCH for an empty slot. */
static inline uint32
row_in(HpKeyTable table, uint32 slot)
{
	return (slot & table.row_mask) - 1;
}

/* The slot that has this hash, or the empty one that would. */
static inline uint32 *
find_slot(HpKeyTable table, uint64 hash)
{
	for (uint32 i = first_slot(table, hash);; i = (i + 1) & table.slot_mask)
	{
		uint32 slot = table.slots[i];

		if (slot == 0 || ((slot & ~table.row_mask) == tag_of(table, hash) &&
						  table.hashes[row_in(table, slot)] == hash))
			return &table.slots[i];
	}
}

void
hp_key_table_fill(const HpKeyTable *self, HpMatcher *matcher)
{
	const HpKeyTable table = *self;
	const HpBatchColumn *keys = hp_hash_column(matcher->rows[HP_BUILD]);
	uint32 rows = matcher->rows[HP_BUILD]->count;
	bool has_duplicates = false;

	memset(table.slots, 0, ((Size) table.slot_mask + 1) * sizeof(uint32));
	for (uint32 row = 0; row < rows; row++)
	{
		uint64 hash = table.hashes[row];
		uint32 *slot;

		if (row % ROWS_BETWEEN_CHECKS == 0)
			CHECK_FOR_INTERRUPTS();
		if (row + PREFETCH_ROWS < rows)
			__builtin_prefetch(&table.slots[first_slot(
				table, table.hashes[row + PREFETCH_ROWS])]);
		if (keys->has_nulls && keys->nulls[row])
			continue;

		slot = find_slot(table, hash);
		has_duplicates |= *slot != 0;
		matcher->next_match[row] = row_in(table, *slot);
		*slot = tag_of(table, hash) | (row + 1);
	}
	matcher->chains_are_short = !has_duplicates;
}

/* Each stage asks early for the memory that the next will read. */
static void
look_up_in_stages(HpKeyTable table, const uint64 *hashes, uint32 count,
				  HpMatcher *matcher)
{
	for (uint32 i = 0; i < count + 2 * PREFETCH_ROWS; i++)
	{
		uint32 second = i - PREFETCH_ROWS;
		uint32 third = second - PREFETCH_ROWS;

		if (i < count)
			__builtin_prefetch(&table.slots[first_slot(table, hashes[i])]);
		if (second < count)
		{
			uint32 place = first_slot(table, hashes[second]);
			uint32 tag = tag_of(table, hashes[second]);
			uint32 slot = table.slots[place];
			uint32 next = table.slots[(place + 1) & table.slot_mask];

			slot = (slot & ~table.row_mask) == tag ? slot : next;
			slot = (slot & ~table.row_mask) == tag ? slot : 0;
			__builtin_prefetch(table.hashes + (slot & table.row_mask) - 1);
		}
		if (third < count)
			matcher->first_match[third] =
				row_in(table, *find_slot(table, hashes[third]));
	}
}

void
hp_key_table_look_up(const HpKeyTable *self, HpMatcher *matcher)
{
	const HpKeyTable table = *self;
	const uint64 *hashes = hp_hashes(matcher->rows[HP_PROBE]);
	uint32 count = matcher->rows[HP_PROBE]->count;
	uint32 *first_match = matcher->first_match;

	if (table.slot_mask >= MAX_SPARSE_SLOTS)
		look_up_in_stages(table, hashes, count, matcher);
	else
		for (uint32 i = 0; i < count; i++)
			first_match[i] = row_in(table, *find_slot(table, hashes[i]));
}
