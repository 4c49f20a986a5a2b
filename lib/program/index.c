/*
 * index.c
 *		The sink that builds a join's table, and the search in it.
 *
 * Each key has a slot: its distance from the lowest key if the keys lie close
 * enough together, and otherwise the top of its hash.  A slot is a mere bit,
 * and the rows lie in the order of their slots, so the number of bits set
 * before one says where its rows are.  At two bits a slot this is small enough
 * to stay in the processor's cache, where it turns away most keys that have no
 * match as a Bloom filter would.  Keys that lie close need no comparison.
 *
 * Workers first collect their rows, each with its key in a last word.  Then
 * all threads set the bits, count the rows of each slot if any has several, and
 * move the rows to their places.
 */
#include "lib/program/cpu.h"

#define HASHED_SLOTS_PER_ROW 16

/* Keys lie close if there are at most so many slots for each, or in all. */
#define CLOSE_SLOTS_PER_ROW 256
#define FEW_SLOTS (1 << 21)

/* An index beyond this is not in the cache when it is wanted. */
#define CACHED_SLOTS (1 << 21)

/* The most that the threads' own bitmaps take together, in 32-bit words. */
#define BITMAP_WORDS_PER_ROW 4

typedef struct Collector
{
	HpBlock *blocks;
	HpBlock *null_keys;
	int64_t lowest;
	int64_t highest;
} Collector;

typedef struct Build
{
	HpMachine *machine;
	HpIndex *index;
	uint32_t width;		 /* of a collected row */
	uint32_t keyed_rows; /* those whose key is not NULL */
	uint32_t full_slots;

	/* Threads that set bits in one bitmap would fight over its cache lines. */
	size_t nwords;
	uint32_t nbitmaps;
	uint32_t *bitmaps;
} Build;

HP_INLINE uint64_t
slot_of(const HpIndex *index, bool is_hashed, int64_t key)
{
	uint64_t distance = (uint64_t) key - index->lowest;

	if (is_hashed)
		return hp_stir(0, key) >> index->shift;
	return distance < index->nslots ? distance : index->nslots;
}

HP_INLINE uint32_t
rank_of(HpIndexWord word, uint64_t slot)
{
	return word.rank + __builtin_popcount(word.bits & ((1U << slot % 32) - 1));
}

static HP_VECTORIZED uint32_t
find(const HpIndex index, const HpRegister *keys, size_t count,
	 uint32_t *restrict chosen, uint32_t *restrict ranks)
{
	uint64_t slots[HP_TILE_ROWS + HP_PREFETCH_ROWS];
	bool is_large = index.nslots > CACHED_SLOTS;
	uint8_t is_full[HP_TILE_FLAGS];
	uint32_t found;

	if (index.is_hashed)
		for (size_t i = 0; i < count; i++)
			slots[i] = slot_of(&index, true, keys->words[i]);
	else
		for (size_t i = 0; i < count; i++)
			slots[i] = slot_of(&index, false, keys->words[i]);
	for (size_t i = 0; keys->marks != NULL && i < count; i++)
		slots[i] = keys->marks[i] ? index.nslots : slots[i];
	memset(slots + count, 0, HP_PREFETCH_ROWS * sizeof(uint64_t));

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
	{
		if (is_large)
			__builtin_prefetch(&index.words[slots[i + HP_PREFETCH_ROWS] / 32]);
		is_full[i] = index.words[slots[i] / 32].bits >> slots[i] % 32 & 1;
	}
	found = hp_list_chosen(is_full, count, chosen);
	for (size_t i = 0; i < found; i++)
		ranks[i] =
			rank_of(index.words[slots[chosen[i]] / 32], slots[chosen[i]]);
	return found;
}

uint32_t
hp_index_find(const HpIndex *index, const HpRegister *keys, uint32_t count,
			  uint32_t *chosen, uint32_t *ranks)
{
	return find(*index, keys, count, chosen, ranks);
}

static bool
slot_has_key(const HpIndex *index, uint32_t rank, int64_t key)
{
	size_t row = index->starts ? index->starts[rank] : rank;
	size_t end = index->starts ? index->starts[rank + 1] : rank + 1;

	while (row < end && index->rows[(row + 1) * index->width - 1] != key)
		row++;
	return row < end;
}

uint32_t
hp_index_select(const HpIndex *index, const HpRegister *keys, uint32_t count,
				uint32_t *chosen)
{
	uint32_t ranks[HP_TILE_ROWS];
	uint32_t found = hp_index_find(index, keys, count, chosen, ranks);
	uint32_t kept = 0;

	if (!index->is_hashed)
		return found;
	for (uint32_t i = 0; i < found; i++)
		if (slot_has_key(index, ranks[i], keys->words[chosen[i]]))
			chosen[kept++] = chosen[i];
	return kept;
}

static void *
begin(HpWorker *worker)
{
	Collector *self = hp_arena_take(worker->machine, &worker->machine->scratch,
									sizeof(Collector));

	if (self != NULL)
		*self = (Collector){.lowest = INT64_MAX, .highest = INT64_MIN};
	return self;
}

static uint32_t
select_by_null(const HpRegister *keys, uint32_t count, bool is_null,
			   uint32_t *chosen)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i++)
	{
		chosen[found] = i;
		found += (keys->marks[i] != 0) == is_null;
	}
	return found;
}

static void
take(HpWorker *worker, const HpTile *tile)
{
	HpMachine *machine = worker->machine;
	Collector *self = worker->sink;
	const HpRegister *keys =
		hp_evaluate_soundly(worker, tile, worker->stage->header.key);
	size_t width = hp_row_words(&worker->stage->header) + 1;
	uint32_t list[HP_TILE_ROWS];
	const uint32_t *chosen = keys->marks ? list : NULL;
	uint32_t count = tile->count;
	int64_t lowest = self->lowest;
	int64_t highest = self->highest;
	int64_t *rows;

	if (chosen != NULL && machine->table->needs_null_keys)
		hp_write_rows(worker, tile, list,
					  select_by_null(keys, count, true, list), width,
					  &machine->scratch, &self->null_keys);
	if (chosen != NULL)
		count = select_by_null(keys, count, false, list);

	rows = hp_write_rows(worker, tile, chosen, count, width, &machine->scratch,
						 &self->blocks);
	for (size_t i = 0; rows != NULL && i < count; i++)
	{
		int64_t key = keys->words[chosen ? chosen[i] : i];

		rows[i * width + width - 1] = key;
		lowest = key < lowest ? key : lowest;
		highest = key > highest ? key : highest;
	}
	self->lowest = lowest;
	self->highest = highest;
}

static uint64_t
count_rows(const HpBlock *list)
{
	uint64_t count = 0;

	for (; list != NULL; list = list->next)
		count += list->count;
	return count;
}

/* Choose the slots.  False if there are too many rows. */
static bool
lay_out(Build *self)
{
	const HpMachine *machine = self->machine;
	HpIndex *index = self->index;
	int64_t highest = INT64_MIN;
	uint64_t keyed_rows = 0;
	uint64_t null_keys = 0;
	uint64_t distance;

	index->lowest = INT64_MAX;
	for (int i = 0; i < machine->run->threads; i++)
	{
		const Collector *part =
			machine->workers[i] ? machine->workers[i]->sink : NULL;

		if (part == NULL)
			continue;
		keyed_rows += count_rows(part->blocks);
		null_keys += count_rows(part->null_keys);
		index->lowest =
			part->lowest < index->lowest ? part->lowest : index->lowest;
		highest = part->highest > highest ? part->highest : highest;
	}
	if (keyed_rows + null_keys > INT32_MAX)
		return false;

	distance = keyed_rows > 0 ? (uint64_t) highest - index->lowest : 0;
	index->is_hashed =
		distance > FEW_SLOTS && distance > keyed_rows * CLOSE_SLOTS_PER_ROW;
	if (index->is_hashed)
		index->shift = __builtin_clzll(keyed_rows * HASHED_SLOTS_PER_ROW - 1);
	index->nslots =
		index->is_hashed ? (UINT64_MAX >> index->shift) + 1 : distance + 1;
	index->count = keyed_rows + null_keys;
	index->width = self->width - !index->is_hashed;
	self->keyed_rows = keyed_rows;
	return true;
}

/* Up to a tile of a block's rows, with their slots. */
typedef struct Stretch
{
	const int64_t *rows;
	uint32_t count;
	uint32_t end;
	uint64_t slots[HP_TILE_ROWS];
} Stretch;

HP_INLINE bool
next_stretch(const Build *self, uint32_t number, Stretch *stretch)
{
	const HpBlock *block = self->machine->blocks[number];
	const HpIndex index = *self->index;
	size_t width = self->width;
	uint32_t left = block->count - stretch->end;

	stretch->rows = block->words + stretch->end * width;
	stretch->count = left < HP_TILE_ROWS ? left : HP_TILE_ROWS;
	stretch->end += stretch->count;
	for (size_t i = 0; i < stretch->count; i++)
		stretch->slots[i] = slot_of(&index, index.is_hashed,
									stretch->rows[i * width + width - 1]);
	return stretch->count > 0;
}

static void
set_bits(void *argument, uint32_t number)
{
	const Build *self = argument;
	uint32_t *bits = memset(self->bitmaps + number * self->nwords, 0,
							self->nwords * sizeof(uint32_t));
	Stretch stretch;

	for (uint32_t block = number; block < self->machine->nblocks;
		 block += self->nbitmaps)
		for (stretch.end = 0; next_stretch(self, block, &stretch);)
			for (size_t i = 0; i < stretch.count; i++)
				bits[stretch.slots[i] / 32] |= 1U << stretch.slots[i] % 32;
}

static HP_VECTORIZED uint32_t
unite_bitmaps(const Build *self)
{
	uint32_t *bits = self->bitmaps;
	uint32_t rank = 0;

	for (size_t other = 1; other < self->nbitmaps; other++)
		for (size_t i = 0; i < self->nwords; i++)
			bits[i] |= bits[other * self->nwords + i];
	for (size_t i = 0; i < self->nwords; i++)
	{
		self->index->words[i] = (HpIndexWord){bits[i], rank};
		rank += __builtin_popcount(bits[i]);
	}
	return rank;
}

static bool
find_full_slots(Build *self)
{
	HpMachine *machine = self->machine;
	uint64_t affordable;

	self->nwords = self->index->nslots / 32 + 1;
	affordable =
		(uint64_t) self->keyed_rows * BITMAP_WORDS_PER_ROW / self->nwords;
	self->nbitmaps = affordable < 1 || machine->nblocks <= 1 ?
						 1 :
					 affordable < (uint64_t) machine->run->threads ?
						 affordable :
						 (uint32_t) machine->run->threads;
	self->bitmaps =
		hp_arena_take(machine, &machine->scratch,
					  self->nbitmaps * self->nwords * sizeof(uint32_t));
	self->index->words = hp_arena_take(machine, &machine->arena,
									   self->nwords * sizeof(HpIndexWord));
	hp_share_out(machine, self->nbitmaps, set_bits, self);
	if (hp_has_stopped(machine->state))
		return false;

	self->full_slots = unite_bitmaps(self);
	hp_arena_give_back(machine, self->bitmaps);
	return true;
}

/*
 * Turn slots into their ranks.  If slots are shared, count the rows on each
 * one's counter, and turn them into what that was before.
 */
static HP_VECTORIZED void
draw_places(const HpIndex *index, uint32_t *counters, Stretch *stretch)
{
	uint64_t *slots = stretch->slots;

	for (size_t i = 0; i < stretch->count; i++)
	{
		slots[i] = rank_of(index->words[slots[i] / 32], slots[i]);
		if (counters != NULL)
			__builtin_prefetch(&counters[slots[i]]);
	}
	for (uint32_t i = 0, end; counters != NULL && i < stretch->count;)
	{
		uint32_t place;

		for (end = i + 1; end < stretch->count && slots[end] == slots[i];)
			end++;
		place =
			__atomic_fetch_add(&counters[slots[i]], end - i, __ATOMIC_RELAXED);
		while (i < end)
			slots[i++] = place++;
	}
}

static void
count_slot_rows(void *argument, uint32_t number)
{
	const Build *self = argument;
	Stretch stretch;

	for (stretch.end = 0; next_stretch(self, number, &stretch);)
		draw_places(self->index, self->index->starts + 1, &stretch);
}

/*
 * As a slot's counter moves from its start to its end, it becomes the next's.
 */
static void
move_rows(void *argument, uint32_t number)
{
	const Build *self = argument;
	const HpIndex *index = self->index;
	size_t width = index->width;
	Stretch stretch;

	for (stretch.end = 0; next_stretch(self, number, &stretch);)
	{
		draw_places(index, index->starts ? index->starts + 1 : NULL, &stretch);
		for (size_t i = 0; i < stretch.count; i++)
		{
			int64_t *to = index->rows + stretch.slots[i] * width;

			if (i + HP_PREFETCH_ROWS < stretch.count)
				__builtin_prefetch(
					index->rows + stretch.slots[i + HP_PREFETCH_ROWS] * width,
					1);
			for (size_t word = 0; word < width; word++)
				to[word] = stretch.rows[i * self->width + word];
		}
	}
}

static void
move_null_keys(const Build *self)
{
	const HpMachine *machine = self->machine;
	size_t width = self->index->width;
	int64_t *to = self->index->rows + self->keyed_rows * width;

	for (int i = 0; i < machine->run->threads; i++)
	{
		const Collector *part =
			machine->workers[i] ? machine->workers[i]->sink : NULL;

		for (const HpBlock *block = part ? part->null_keys : NULL;
			 block != NULL; block = block->next)
			for (size_t row = 0; row < block->count; row++, to += width)
				memcpy(to, block->words + row * self->width,
					   width * sizeof(int64_t));
	}
}

static bool
find_starts(Build *self)
{
	HpMachine *machine = self->machine;
	uint32_t *starts = self->index->starts = hp_arena_take_zeroes(
		machine, &machine->arena, (self->full_slots + 1) * sizeof(uint32_t));

	hp_share_out(machine, machine->nblocks, count_slot_rows, self);
	if (hp_has_stopped(machine->state))
		return false;
	for (uint32_t i = 1, start = 0; i <= self->full_slots; i++)
	{
		uint32_t rows = starts[i];

		starts[i] = start;
		start += rows;
	}
	return true;
}

static HpBlock *
list_of(const void *sink)
{
	return ((const Collector *) sink)->blocks;
}

static void
finish(HpMachine *machine)
{
	HpIndex *index = &machine->index;
	Build self = {.machine = machine,
				  .index = index,
				  .width = hp_row_words(&machine->stage->header) + 1};

	if (!hp_gather_blocks(machine, list_of) || !lay_out(&self))
	{
		hp_stop(machine->state, HP_VERDICT_NO_MEMORY);
		return;
	}
	if (!find_full_slots(&self) ||
		(!machine->table->needs_rows && !index->is_hashed))
		return;

	if (self.full_slots < self.keyed_rows && !find_starts(&self))
		return;
	index->rows =
		hp_arena_take(machine, &machine->arena,
					  (size_t) index->count * index->width * sizeof(int64_t));
	if (index->width > 0 || index->starts != NULL)
		hp_share_out(machine, machine->nblocks, move_rows, &self);
	if (!hp_has_stopped(machine->state))
		move_null_keys(&self);
}

const HpSink hp_index_sink = {begin, take, finish};
