/*
 * groups.c
 *		The sink that aggregates rows by their keys.
 *
 * Each worker has groups of its own, so a hot key costs no more than any other.
 * If the key has a domain, there is a group for each of its values.  Otherwise
 * a hash table finds the groups, which lie in the order of their making.
 *
 * In the end, groups with equal keys are merged into one of them, and the
 * others become gaps.  No group moves.  A table's slots are in the order of
 * their hashes, so each thread can take one range of hashes from all workers.
 */
#include "lib/program/aggregates.h"
#include "lib/program/cpu.h"

#define BLOCK_BITS 11
#define BLOCK_ROWS (1U << BLOCK_BITS)
#define FIRST_SLOT_BITS 12
#define MAX_SLOT_BITS 32

/*
 * Neighbouring rows of a few groups would each wait for the other's sum to be
 * stored.  So such a group has several copies, which rows take in turn.
 */
#define COPY_BITS 2
#define FEW_GROUPS 128

/* One thread merges about so many groups at a time. */
#define MERGE_ROWS 8192

/* The top half of a hash, and a group's number plus 1.  0 if it is empty. */
typedef struct Slot
{
	uint32_t hash;
	uint32_t group;
} Slot;

typedef struct Groups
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
	Slot *slots;

	const int64_t **keys; /* of a tile */
	int64_t empty_row[];
} Groups;

typedef struct Merge
{
	HpMachine *machine;
	int range_bits;
} Merge;

static inline int64_t *
row_of(const Groups *self, uint32_t group)
{
	return self->blocks[group >> BLOCK_BITS]->words +
		   (size_t) (group % BLOCK_ROWS) * self->width;
}

static inline size_t
home_of(int slot_bits, uint32_t hash)
{
	return (uint64_t) hash >> (32 - slot_bits);
}

/* A group without a key, or NULL if there is too little memory. */
static inline int64_t *
add_group(HpMachine *machine, Groups *self)
{
	int64_t *row;

	if (self->count % BLOCK_ROWS == 0 &&
		(self->blocks[self->count >> BLOCK_BITS] =
			 hp_add_block(machine, &machine->table->arena, &self->list,
						  BLOCK_ROWS, self->width)) == NULL)
		return NULL;
	self->list->count++;
	row = row_of(self, self->count++);
	for (uint32_t i = self->nkeys; i < self->width; i++)
		row[i] = self->empty_row[i];
	return row;
}

static bool
make_room_for_blocks(HpMachine *machine, Groups *self, size_t groups)
{
	HpBlock **blocks =
		hp_arena_take(machine, &machine->scratch,
					  (groups / BLOCK_ROWS + 1) * sizeof(HpBlock *));

	for (size_t i = 0; blocks != NULL && i * BLOCK_ROWS < self->count; i++)
		blocks[i] = self->blocks[i];
	self->blocks = blocks;
	return blocks != NULL;
}

/* At most half of the slots are full. */
static bool
resize(HpMachine *machine, Groups *self, int bits)
{
	size_t mask = ((size_t) 1 << bits) - 1;
	Slot *slots = bits > MAX_SLOT_BITS ?
					  NULL :
					  hp_arena_take_zeroes(machine, &machine->scratch,
										   (mask + 1) * sizeof(Slot));

	if (slots == NULL || !make_room_for_blocks(machine, self, (mask + 1) / 2))
	{
		hp_stop(machine, HP_VERDICT_NO_MEMORY);
		return false;
	}
	for (size_t i = 0; self->slots != NULL && i >> self->slot_bits == 0; i++)
	{
		size_t place = home_of(bits, self->slots[i].hash);

		if (self->slots[i].group == 0)
			continue;
		while (slots[place].group != 0)
			place = (place + 1) & mask;
		slots[place] = self->slots[i];
	}
	if (self->slots != NULL)
		hp_arena_give_back(machine, self->slots);
	self->slots = slots;
	self->slot_bits = bits;
	return true;
}

static bool
add_whole_domain(HpMachine *machine, Groups *self, uint32_t domain)
{
	self->copy_bits = domain > 1 && domain <= FEW_GROUPS ? COPY_BITS : 0;
	if (!make_room_for_blocks(machine, self, domain << self->copy_bits))
		return false;
	for (uint32_t group = 0; group < domain << self->copy_bits; group++)
	{
		int64_t *row = add_group(machine, self);

		if (row == NULL)
			return false;
		row[0] = group >> self->copy_bits;
	}
	return true;
}

static void *
begin(HpWorker *worker)
{
	HpMachine *machine = worker->machine;
	const HpStage *stage = worker->stage;
	uint32_t width = stage->header.noutputs;
	Groups *self = hp_arena_take_zeroes(
		machine, &machine->scratch,
		sizeof(Groups) + width * (sizeof(int64_t) + sizeof(int64_t *)));

	if (self == NULL)
		return NULL;
	self->stage = stage;
	self->width = width;
	self->keys = (const int64_t **) (self->empty_row + width);
	for (uint32_t i = 0; i < width; i++)
	{
		self->nkeys += stage->outputs[i].role == HP_ROLE_VALUE;
		self->empty_row[i] = hp_first_state(stage->outputs[i].role);
	}
	self->has_plain_key = self->nkeys == 1 && !hp_output_is_text(stage, 0);

	if (stage->header.domain > 0)
		return add_whole_domain(machine, self, stage->header.domain) ? self :
																	   NULL;
	return resize(machine, self, FIRST_SLOT_BITS) ? self : NULL;
}

static inline bool
words_match(const Groups *self, uint32_t key, int64_t a, int64_t b)
{
	return a == b || (hp_output_is_text(self->stage, key) &&
					  hp_text_equal(hp_text(a), hp_text(b)));
}

HP_INLINE bool
has_keys(const Groups *self, bool is_plain, const int64_t *row, size_t i)
{
	if (is_plain)
		return row[0] == self->keys[0][i];
	for (uint32_t key = 0; key < self->nkeys; key++)
		if (!words_match(self, key, row[key], self->keys[key][i]))
			return false;
	return true;
}

static void
hash_keys(const Groups *self, size_t count, uint64_t *restrict hashes)
{
	memset(hashes, 0, (count + HP_PREFETCH_ROWS) * sizeof(uint64_t));
	for (uint32_t key = 0; key < self->nkeys; key++)
	{
		const int64_t *restrict words = self->keys[key];

		if (hp_output_is_text(self->stage, key))
			for (size_t i = 0; i < count; i++)
				hashes[i] = hp_stir(hashes[i], hp_text_hash(hp_text(words[i])));
		else
			for (size_t i = 0; i < count; i++)
				hashes[i] = hp_stir(hashes[i], words[i]);
	}
}

/* The slot of a row's group, or the empty one where that belongs. */
HP_INLINE Slot *
find_slot(const Groups *self, bool is_plain, uint32_t hash, size_t i)
{
	size_t mask = ((size_t) 1 << self->slot_bits) - 1;

	for (size_t place = home_of(self->slot_bits, hash);;
		 place = (place + 1) & mask)
	{
		Slot *slot = &self->slots[place];

		if (slot->group == 0 ||
			(slot->hash == hash &&
			 has_keys(self, is_plain, row_of(self, slot->group - 1), i)))
			return slot;
	}
}

/* Ask for the slots and then for the groups, which may all miss the cache. */
static void
prefetch_groups(const Groups *self, const uint64_t *hashes, size_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		Slot slot = self->slots[home_of(self->slot_bits, hashes[i] >> 32)];

		__builtin_prefetch(&self->slots[home_of(
			self->slot_bits, hashes[i + HP_PREFETCH_ROWS] >> 32)]);
		__builtin_prefetch(
			row_of(self, slot.hash == hashes[i] >> 32 && slot.group > 0 ?
							 slot.group - 1 :
							 0));
	}
}

HP_INLINE bool
find_groups(HpMachine *machine, Groups *self, bool is_plain, size_t count,
			int64_t **rows)
{
	uint64_t hashes[HP_TILE_ROWS + HP_PREFETCH_ROWS];

	if ((self->count + count) >> (self->slot_bits - 1) != 0 &&
		!resize(machine, self, self->slot_bits + 1))
		return false;
	hash_keys(self, count, hashes);
	if (self->count > MERGE_ROWS)
		prefetch_groups(self, hashes, count);

	for (size_t i = 0; i < count; i++)
	{
		Slot *slot;

		/* Rows often come in the order of their keys. */
		if (is_plain && i > 0 && self->keys[0][i] == self->keys[0][i - 1])
		{
			rows[i] = rows[i - 1];
			continue;
		}
		slot = find_slot(self, is_plain, hashes[i] >> 32, i);
		if (slot->group != 0)
		{
			rows[i] = row_of(self, slot->group - 1);
			continue;
		}
		if ((rows[i] = add_group(machine, self)) == NULL)
			return false;
		*slot = (Slot){hashes[i] >> 32, self->count};
		for (uint32_t key = 0; key < (is_plain ? 1 : self->nkeys); key++)
			rows[i][key] = self->keys[key][i];
	}
	return true;
}

static HP_VECTORIZED bool
find_in_domain(HpMachine *machine, const Groups *self, size_t count,
			   int64_t **restrict rows)
{
	const int64_t *restrict keys = self->keys[0];
	const Groups copy = *self;
	int64_t *first = row_of(self, 0);
	uint64_t highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = (uint64_t) keys[i] > highest ? (uint64_t) keys[i] : highest;
	if (highest >= self->stage->header.domain)
	{
		hp_stop(machine, HP_VERDICT_FAULT);
		return false;
	}
	if (self->copy_bits == 0)
		for (size_t i = 0; i < count; i++)
			rows[i] = row_of(&copy, keys[i]);
	else
		for (size_t i = 0; i < count; i++)
			rows[i] = first +
					  (uint32_t) (keys[i] << COPY_BITS | i % (1 << COPY_BITS)) *
						  (size_t) copy.width;
	return true;
}

HP_INLINE bool
loop_role(HpRole role, const HpRegister *values, size_t count,
		  int64_t *const *rows, size_t field, bool has_one_group)
{
	const int64_t *restrict words = values->words;
	const uint8_t *restrict marks = values->marks;
	int64_t state[2] = {hp_first_state(role), 0};
	bool fault = false;

#define ACCUMULATE(to)                                                         \
	(fault |= hp_accumulate(role, to, role == HP_ROLE_COUNT ? 1 : words[i],    \
							words[i] >> 63))

	if (has_one_group)
	{
		for (size_t i = 0; i < count; i++)
			if (marks == NULL || marks[i] == 0)
				ACCUMULATE(state);
		return hp_accumulate(role, rows[0] + field, state[0], state[1]) ||
			   fault;
	}
	if (marks == NULL)
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			ACCUMULATE(rows[i] + field);
	else
		for (size_t i = 0; i < count; i++)
			if (marks[i] == 0)
				ACCUMULATE(rows[i] + field);
	return fault;
}

#define ROLE_CASE(name)                                                        \
	case name:                                                                 \
		return loop_role(name, values, count, rows, field, has_one_group)

static HP_VECTORIZED bool
accumulate(HpRole role, const HpRegister *values, size_t count,
		   int64_t *const *rows, size_t field, bool has_one_group)
{
	switch (role)
	{
		ROLE_CASE(HP_ROLE_COUNT);
		ROLE_CASE(HP_ROLE_SUM);
		ROLE_CASE(HP_ROLE_WIDE_SUM);
		ROLE_CASE(HP_ROLE_FLOAT_SUM);
		ROLE_CASE(HP_ROLE_MIN);
		ROLE_CASE(HP_ROLE_MAX);
		ROLE_CASE(HP_ROLE_ANY);
		default:
			return false;
	}
}

static void
take(HpWorker *worker, const HpTile *tile)
{
	HpMachine *machine = worker->machine;
	Groups *self = worker->sink;
	const HpOutput *outputs = self->stage->outputs;
	uint32_t domain = self->stage->header.domain;
	int64_t *rows[HP_TILE_ROWS];
	bool is_found;

	if (hp_has_stopped(machine))
		return;
	for (uint32_t key = 0; key < self->nkeys; key++)
		self->keys[key] =
			hp_evaluate_soundly(worker, tile, outputs[key].term)->words;

	if (domain > 0)
		is_found =
			find_in_domain(machine, self, domain == 1 ? 1 : tile->count, rows);
	else if (self->has_plain_key)
		is_found = find_groups(machine, self, true, tile->count, rows);
	else
		is_found = find_groups(machine, self, false, tile->count, rows);

	for (uint32_t field = self->nkeys; is_found && field < self->width; field++)
		if (accumulate(outputs[field].role,
					   hp_evaluate_soundly(worker, tile, outputs[field].term),
					   tile->count, rows, field, domain == 1))
			hp_stop(machine, HP_VERDICT_FAULT);
}

static Groups *
groups_of(const HpMachine *machine, int worker)
{
	return machine->workers[worker] ? machine->workers[worker]->sink : NULL;
}

/* The other group becomes a gap. */
static void
merge_groups(HpMachine *machine, const Groups *self, int64_t *row,
			 int64_t *other)
{
	for (uint32_t field = self->nkeys; field < self->width; field++)
	{
		HpRole role = self->stage->outputs[field].role;

		if (hp_accumulate(role, row + field, other[field],
						  role == HP_ROLE_WIDE_SUM ? other[field + 1] : 0))
			hp_stop(machine, HP_VERDICT_FAULT);
	}
	other[self->nkeys] = 0;
}

static void
merge_domain_block(void *argument, uint32_t number)
{
	HpMachine *machine = argument;
	const Groups *first = groups_of(machine, 0);

	for (int i = 1; i < machine->run->threads; i++)
	{
		const Groups *other = groups_of(machine, i);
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
		if (group % (1 << COPY_BITS) != 0)
			merge_groups(machine, first,
						 row_of(first, group >> COPY_BITS << COPY_BITS),
						 row_of(first, group));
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
list_range(const Groups *self, int range_bits, uint32_t range, Entry *entries)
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
		Slot slot = self->slots[place & mask];

		if (slot.group == 0 || home_of(range_bits, slot.hash) != range)
			continue;
		if (entries != NULL)
			entries[count] = (Entry){slot.hash, row_of(self, slot.group - 1)};
		count++;
	}
	return count;
}

static bool
are_same_group(const Groups *self, Entry a, Entry b)
{
	bool are_same = a.hash == b.hash;

	for (uint32_t key = 0; are_same && key < self->nkeys; key++)
		are_same = words_match(self, key, a.row[key], b.row[key]);
	return are_same;
}

static void
merge_range(void *argument, uint32_t range)
{
	const Merge *merge = argument;
	HpMachine *machine = merge->machine;
	const Groups *first = groups_of(machine, 0);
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

static HpBlock *
list_of(const void *sink)
{
	return ((const Groups *) sink)->list;
}

static void
finish(HpMachine *machine)
{
	uint32_t domain = machine->stage->header.domain;
	Merge merge = {machine, 0};
	uint64_t count = 0;

	for (int i = 0; i < machine->run->threads; i++)
		count += groups_of(machine, i) ? groups_of(machine, i)->count : 0;
	while (count >> merge.range_bits > MERGE_ROWS)
		merge.range_bits++;

	if (domain > 0)
		hp_share_out(machine, (domain - 1) / BLOCK_ROWS + 1, merge_domain_block,
					 machine);
	else if (count > groups_of(machine, 0)->count)
		hp_share_out(machine, 1U << merge.range_bits, merge_range, &merge);
	hp_gather_blocks(machine, list_of);
}

const HpSink hp_groups_sink = {begin, take, finish};
