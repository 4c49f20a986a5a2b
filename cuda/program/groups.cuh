/*
 * groups.cuh
 *		Find a row's group.
 *
 * All warps share the groups.  If the key has a domain, there is a group for
 * each of its values.  Otherwise a hash table finds the groups, which lie in
 * the order of their making.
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

/* The most shared memory for a warp's own totals. */
constexpr size_t OWN_TOTALS_BYTES = 2048;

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
	uint64_t *slots;
	uint64_t nslots; /* a power of 2 */

	/* A warp has its own totals for the first groups, so many times over. */
	uint32_t own_groups;
	uint32_t own_copies; /* a power of 2 */

	__host__ __device__ uint32_t nstates() const { return width - nkeys; }

	__host__ __device__ uint32_t own_words() const
	{
		return own_groups * own_copies * nstates();
	}

	__device__ int64_t *row(uint64_t group) const
	{
		return rows + group * width;
	}

	__device__ void clear_states(uint64_t group) const
	{
		for (uint32_t field = nkeys; field < width; field++)
			row(group)[field] = hp_first_state(fields[field].role);
	}

	/* "values" gives the row's cell for each key. */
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

	/* "made" counts the new groups.  False for a fault. */
	template <typename Values>
	__device__ bool find(const Values &values, uint32_t *made,
						 uint32_t *group) const
	{
		uint64_t first = values(0).word;

		for (uint32_t key = 0; key < nkeys; key++)
			if (values(key).marks & HP_MARK_FAULT)
				return false;
		if (domain > 0 && first >= domain)
			return false;
		*group = domain > 0 ? first : find_or_make(values, made);
		return true;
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

/* For a kernel that makes at most so many. */
Groups make_room_for_groups(Grouping &grouping, Rows &rows, uint64_t more);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_GROUPS_CUH */
