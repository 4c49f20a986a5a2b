/*
 * groups.cuh
 *		Find a row's group, and add the row to it.
 *
 * All threads share the groups, and change them with atomics.  If the key has a
 * domain, there is a group for each of its values, and a small domain has many
 * copies so that threads seldom meet.  Otherwise a hash table finds the groups,
 * which lie in the order of their making.
 */
#ifndef HASHPART_PROGRAM_GROUPS_CUH
#define HASHPART_PROGRAM_GROUPS_CUH

#include "cuda/program/rows.cuh"

namespace hashpart::program
{

struct GroupField
{
	HpRole role;
	bool is_text;
};

/* A value or a state for one field.  Only a wide sum has a high half. */
struct Partial
{
	int64_t state[2];
	bool has_fault;
};

/* Returns whether there is a fault. */
__device__ inline bool
accumulate_atomically(HpRole role, int64_t *state, Partial part)
{
	int64_t word = part.state[0];
	int64_t before[2] = {0, 0};

	if (role == HP_ROLE_COUNT)
		fetch_add(state, word);
	else if (role == HP_ROLE_FLOAT_SUM)
		atomicAdd(reinterpret_cast<double *>(state), hp_float(word));
	else if (role == HP_ROLE_MIN)
		lower_to(state, word);
	else if (role == HP_ROLE_MAX)
		raise_to(state, word);
	else if (role == HP_ROLE_ANY && word != 0)
		post(state, word);
	else if (role == HP_ROLE_SUM || role == HP_ROLE_WIDE_SUM)
	{
		/* The same addition again shows whether it carried or overflowed. */
		before[0] = fetch_add(state, word);
		part.has_fault |= hp_accumulate(role, before, word, part.state[1]);
		if (before[1] != 0)
			fetch_add(state + 1, before[1]);
	}
	return part.has_fault;
}

/* The groups, as one kernel sees them. */
struct Groups
{
	/* A slot is 0, or has half of a hash and then its group plus 1. */
	static constexpr uint32_t BEING_MADE = UINT32_MAX;

	const GroupField *fields;
	uint32_t nkeys;
	uint32_t width;
	int64_t *rows;
	uint32_t count; /* when the kernel started */

	uint32_t domain;
	uint32_t copies;

	uint64_t *slots;
	uint64_t nslots; /* a power of 2 */

	__device__ int64_t *row(uint64_t group) const
	{
		return rows + group * width;
	}

	__device__ void clear_states(uint64_t group) const
	{
		for (uint32_t field = nkeys; field < width; field++)
			row(group)[field] = hp_first_state(fields[field].role);
	}

	/* "values" gives the row's cell for each field. */
	template <typename Values>
	__device__ bool has_keys(uint32_t group, const Values &values) const
	{
		for (uint32_t key = 0; key < nkeys; key++)
		{
			int64_t own = peek(&row(group)[key]);
			int64_t word = values(key).word;

			if (own != word && !(fields[key].is_text &&
								 hp_text_equal(hp_text(own), hp_text(word))))
				return false;
		}
		return true;
	}

	template <typename Values>
	__device__ uint32_t hash_keys(const Values &values) const
	{
		uint64_t hash = 0;

		for (uint32_t key = 0; key < nkeys; key++)
			hash = hp_stir(hash, fields[key].is_text ?
									 hp_text_hash(hp_text(values(key).word)) :
									 values(key).word);
		return hash >> 32;
	}

	/*
	 * The thread that claims a slot makes the group, and posts its number after
	 * a fence.  Others need that number to address the group, and read its keys
	 * past their own cache, so they see all of it.
	 */
	template <typename Values>
	__device__ uint32_t find_or_make(const Values &values, uint32_t *made) const
	{
		uint64_t hash = hash_keys(values);

		for (uint64_t place = hash & (nslots - 1);;
			 place = (place + 1) & (nslots - 1))
		{
			uint64_t slot = claim(&slots[place], hash << 32 | BEING_MADE);

			if (slot == 0)
			{
				uint32_t group = count + take_place(made);

				for (uint32_t key = 0; key < nkeys; key++)
					row(group)[key] = values(key).word;
				clear_states(group);
				__threadfence();
				post(&slots[place], slot = hash << 32 | (group + 1));
			}
			if (slot >> 32 != hash)
				continue;
			while (static_cast<uint32_t>(slot) == BEING_MADE)
				slot = peek(&slots[place]);
			if (has_keys(static_cast<uint32_t>(slot) - 1, values))
				return static_cast<uint32_t>(slot) - 1;
		}
	}

	/* A warp has one copy of a single group, and adds up its rows first. */
	__device__ uint32_t copy_of(uint32_t key) const
	{
		uint32_t thread = thread_number();

		return (domain == 1 ? thread / WARP_LANES : thread) % copies * domain +
			   key;
	}

	/* Lanes with one group take their turn as one.  True for a fault. */
	template <typename Values>
	__device__ bool add_to(uint32_t group, const Values &values) const
	{
		cg::coalesced_group peers =
			cg::labeled_partition(cg::coalesced_threads(), group);
		bool has_fault = false;

		for (uint32_t field = nkeys; field < width; field++)
		{
			HpRole role = fields[field].role;
			HpCell value = values(field);
			Partial part = {{hp_first_state(role), 0}, false};

			if (role == HP_ROLE_HIGH_HALF)
				continue;
			if (value.marks == 0)
				part = {
					{role == HP_ROLE_COUNT ? 1 : value.word, value.word >> 63},
					false};
			if (peers.size() > 1)
				part = cg::reduce(peers, part,
								  [role](Partial sum, Partial other)
								  {
									  sum.has_fault |=
										  hp_accumulate(role, sum.state,
														other.state[0],
														other.state[1]) ||
										  other.has_fault;
									  return sum;
								  });
			if (peers.thread_rank() == 0)
				has_fault |=
					accumulate_atomically(role, row(group) + field, part);
		}
		return has_fault;
	}

	/* "made" counts the new groups.  Returns whether there is a fault. */
	template <typename Values>
	__device__ bool take(const Values &values, uint32_t *made) const
	{
		uint64_t key = values(0).word;

		for (uint32_t field = 0; field < width; field++)
			if (values(field).marks & HP_MARK_FAULT)
				return true;
		if (domain > 0 && key >= domain)
			return true;
		return add_to(domain > 0 ? copy_of(key) : find_or_make(values, made),
					  values);
	}
};

/* What the groups need beside their rows. */
struct Grouping
{
	Groups view = {};
	Array<GroupField> fields;
	Array<uint64_t> slots;
};

Grouping begin_groups(Rows &rows);

/* For a kernel with so many rows. */
Groups make_room_for_groups(Grouping &grouping, Rows &rows, uint64_t more);

void finish_groups(const Grouping &grouping, Rows &rows);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_GROUPS_CUH */
