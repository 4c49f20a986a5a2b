/*
 * groups.c
 *		The sink that aggregates rows by their keys.
 *
 * Each worker has groups of its own, so a hot key costs no more than any other.
 * If the key has a domain, there is a group for each of its values.  Otherwise
 * a hash table finds the groups, which lie in the order of their making.
 */
#include "lib/program/aggregates.h"
#include "lib/program/groups.h"

#define FIRST_SLOT_BITS 12
#define MAX_SLOT_BITS 32

/* So many groups are in the processor's cache, and so few get copies. */
#define CACHED_GROUPS 8192
#define FEW_GROUPS 128

/* A group without a key, or NULL if there is too little memory. */
static inline int64_t *
add_group(HpMachine *machine, HpWorkerGroups *self)
{
	int64_t *row;

	if (self->count % HP_GROUP_BLOCK_ROWS == 0 &&
		(self->blocks[self->count >> HP_GROUP_BLOCK_BITS] =
			 hp_add_block(machine, &machine->arena, &self->list,
						  HP_GROUP_BLOCK_ROWS, self->width)) == NULL)
		return NULL;
	self->list->count++;
	row = hp_group_row(self, self->count++);
	for (uint32_t i = self->nkeys; i < self->width; i++)
		row[i] = self->empty_row[i];
	return row;
}

static bool
make_room_for_blocks(HpMachine *machine, HpWorkerGroups *self, size_t groups)
{
	HpBlock **blocks =
		hp_arena_take(machine, &machine->scratch,
					  (groups / HP_GROUP_BLOCK_ROWS + 1) * sizeof(HpBlock *));

	for (size_t i = 0; blocks != NULL && i * HP_GROUP_BLOCK_ROWS < self->count;
		 i++)
		blocks[i] = self->blocks[i];
	self->blocks = blocks;
	return blocks != NULL;
}

/* At most half of the slots are full. */
static bool
resize(HpMachine *machine, HpWorkerGroups *self, int bits)
{
	size_t mask = ((size_t) 1 << bits) - 1;
	HpGroupSlot *slots =
		bits > MAX_SLOT_BITS ?
			NULL :
			hp_arena_take_zeroes(machine, &machine->scratch,
								 (mask + 1) * sizeof(HpGroupSlot));

	if (slots == NULL || !make_room_for_blocks(machine, self, (mask + 1) / 2))
	{
		hp_stop(machine->state, HP_VERDICT_NO_MEMORY);
		return false;
	}
	for (size_t i = 0; self->slots != NULL && i >> self->slot_bits == 0; i++)
	{
		size_t place = hp_home_slot(bits, self->slots[i].hash);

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
add_whole_domain(HpMachine *machine, HpWorkerGroups *self, uint32_t domain)
{
	self->copy_bits =
		domain > 1 && domain <= FEW_GROUPS ? HP_GROUP_COPY_BITS : 0;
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
	HpWorkerGroups *self = hp_arena_take_zeroes(
		machine, &machine->scratch,
		sizeof(HpWorkerGroups) + width * (sizeof(int64_t) + sizeof(int64_t *)));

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

HP_INLINE bool
has_keys(const HpWorkerGroups *self, bool is_plain, const int64_t *row,
		 size_t i)
{
	if (is_plain)
		return row[0] == self->keys[0][i];
	for (uint32_t key = 0; key < self->nkeys; key++)
		if (!hp_keys_match(self, key, row[key], self->keys[key][i]))
			return false;
	return true;
}

static void
hash_keys(const HpWorkerGroups *self, size_t count, uint64_t *restrict hashes)
{
	memset(hashes, 0, count * sizeof(uint64_t));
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
HP_INLINE HpGroupSlot *
find_slot(const HpWorkerGroups *self, bool is_plain, uint32_t hash, size_t i)
{
	size_t mask = ((size_t) 1 << self->slot_bits) - 1;

	for (size_t place = hp_home_slot(self->slot_bits, hash);;
		 place = (place + 1) & mask)
	{
		HpGroupSlot *slot = &self->slots[place];

		if (slot->group == 0 ||
			(slot->hash == hash &&
			 has_keys(self, is_plain, hp_group_row(self, slot->group - 1), i)))
			return slot;
	}
}

/* Ask for the slots and then for the groups, which may all miss the cache. */
HP_INLINE void
prefetch_groups(const HpWorkerGroups *self, const uint64_t *hashes,
				size_t count)
{
	size_t mask = ((size_t) 1 << self->slot_bits) - 1;

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(
			&self->slots[hp_home_slot(self->slot_bits, hashes[i] >> 32)]);
	for (size_t i = 0; i < count; i++)
	{
		uint32_t hash = hashes[i] >> 32;
		size_t place = hp_home_slot(self->slot_bits, hash);

		while (self->slots[place].hash != hash && self->slots[place].group != 0)
			place = (place + 1) & mask;
		if (self->slots[place].group != 0)
			__builtin_prefetch(
				hp_group_row(self, self->slots[place].group - 1));
	}
}

HP_INLINE bool
find_groups(HpMachine *machine, HpWorkerGroups *self, bool is_plain,
			size_t count, int64_t **rows)
{
	uint64_t hashes[HP_TILE_ROWS];

	if ((self->count + count) >> (self->slot_bits - 1) != 0 &&
		!resize(machine, self, self->slot_bits + 1))
		return false;
	hash_keys(self, count, hashes);
	if (self->count > CACHED_GROUPS)
		prefetch_groups(self, hashes, count);

	for (size_t i = 0; i < count; i++)
	{
		HpGroupSlot *slot;

		/* Rows often come in the order of their keys. */
		if (is_plain && i > 0 && self->keys[0][i] == self->keys[0][i - 1])
		{
			rows[i] = rows[i - 1];
			continue;
		}
		slot = find_slot(self, is_plain, hashes[i] >> 32, i);
		if (slot->group != 0)
		{
			rows[i] = hp_group_row(self, slot->group - 1);
			continue;
		}
		if ((rows[i] = add_group(machine, self)) == NULL)
			return false;
		*slot = (HpGroupSlot){hashes[i] >> 32, self->count};
		for (uint32_t key = 0; key < (is_plain ? 1 : self->nkeys); key++)
			rows[i][key] = self->keys[key][i];
	}
	return true;
}

static HP_VECTORIZED bool
find_in_domain(HpMachine *machine, const HpWorkerGroups *self, size_t count,
			   int64_t **restrict rows)
{
	const int64_t *restrict keys = self->keys[0];
	const HpWorkerGroups copy = *self;
	int64_t *first = hp_group_row(self, 0);
	uint64_t highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = (uint64_t) keys[i] > highest ? (uint64_t) keys[i] : highest;
	if (highest >= self->stage->header.domain)
	{
		hp_stop(machine->state, HP_VERDICT_FAULT);
		return false;
	}
	if (self->copy_bits == 0)
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(rows[i] = hp_group_row(&copy, keys[i]), 1);
	else
		for (size_t i = 0; i < count; i++)
			rows[i] = first + (uint32_t) (keys[i] << HP_GROUP_COPY_BITS |
										  i % (1 << HP_GROUP_COPY_BITS)) *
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
	HpWorkerGroups *self = worker->sink;
	const HpOutput *outputs = self->stage->outputs;
	uint32_t domain = self->stage->header.domain;
	int64_t *rows[HP_TILE_ROWS];
	bool is_found;

	if (hp_has_stopped(machine->state))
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
			hp_stop(machine->state, HP_VERDICT_FAULT);
}

static HpBlock *
list_of(const void *sink)
{
	return ((const HpWorkerGroups *) sink)->list;
}

static void
finish(HpMachine *machine)
{
	hp_merge_groups(machine);
	hp_gather_blocks(machine, list_of);
}

const HpSink hp_groups_sink = {begin, take, finish};
