/*
 * totals.cuh
 *		Add a warp's rows to their groups.
 *
 * Atomics on one word take turns.  So lanes with the same group, its peers, add
 * up first.  A warp also has totals of its own for the first groups, in shared
 * memory, and hands those in when it ends.  A small domain has several copies
 * there, so that a lane has few peers or none.
 */
#ifndef HASHPART_PROGRAM_TOTALS_CUH
#define HASHPART_PROGRAM_TOTALS_CUH

#include "cuda/program/groups.cuh"

namespace hashpart::program
{

constexpr uint32_t NO_GROUP = UINT32_MAX;

/* A value or a state for one field.  Only a wide sum has a high half. */
struct Partial
{
	int64_t state[2];
	bool has_fault;
};

/* The lowest of the peers gets the total.  Each round halves their number. */
__device__ __forceinline__ Partial
add_up(HpRole role, uint32_t peers, Partial part)
{
	uint32_t rank = rank_among(peers);
	uint32_t above = peers & ~1U << lane();

	for (; __any_sync(ALL_LANES, above != 0); rank /= 2)
	{
		int next = __ffs(above) - 1;
		int64_t low = __shfl_sync(ALL_LANES, part.state[0], next);
		int64_t high = role == HP_ROLE_WIDE_SUM ?
						   __shfl_sync(ALL_LANES, part.state[1], next) :
						   0;
		uint32_t taken = __ballot_sync(ALL_LANES, rank % 2);

		if (rank % 2 == 0 && above != 0)
			part.has_fault |= hp_accumulate(role, part.state, low, high);
		above = rank % 2 == 0 ? above & ~taken : 0;
	}
	return part;
}

/* Returns whether there is a fault. */
__device__ __forceinline__ bool
accumulate_atomically(HpRole role, int64_t *state, Partial part)
{
	int64_t word = part.state[0];
	int64_t before[2] = {0, 0};
	bool has_fault = false;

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
		has_fault = hp_accumulate(role, before, word, part.state[1]);
		if (before[1] != 0)
			fetch_add(state + 1, before[1]);
	}
	return has_fault;
}

/* A lane's group, and its peers.  It has none if it has no group. */
struct Membership
{
	uint32_t group;
	uint32_t peers;
};

/* Only all lanes together may call its functions. */
class Totals
{
  public:
	__device__ Totals(const Groups &groups, int64_t *memory)
		: groups(groups), states(memory)
	{
		for (uint32_t i = lane(); i < groups.own_words(); i += WARP_LANES)
			states[i] = hp_first_state(
				groups.fields[groups.nkeys + i % groups.nstates()].role);
	}

	__device__ Membership join(uint32_t group) const
	{
		uint32_t peers = groups.own_copies == WARP_LANES ?
							 1U << lane() :
							 __match_any_sync(ALL_LANES, slot_of(group));

		return {group, group == NO_GROUP ? 0 : peers};
	}

	/* Returns whether there is a fault. */
	__device__ __forceinline__ bool add(HpRole role, uint32_t field,
										Membership member, HpCell value) const
	{
		Partial part = {{hp_first_state(role), 0}, false};

		if (role == HP_ROLE_COUNT)
			part.state[0] = __popc(member.peers &
								   __ballot_sync(ALL_LANES, value.marks == 0));
		else
			part = add_up(role, member.peers,
						  value.marks == 0 ?
							  Partial{{value.word, value.word >> 63}, false} :
							  part);
		__syncwarp();

		if (!is_leader(member))
			return part.has_fault;
		if (member.group >= groups.own_groups)
			return accumulate_atomically(role, groups.row(member.group) + field,
										 part) ||
				   part.has_fault;
		return hp_accumulate(role, state_of(slot_of(member.group), field),
							 part.state[0], part.state[1]) ||
			   part.has_fault;
	}

	/* Returns whether there is a fault. */
	__device__ bool hand_in() const
	{
		uint32_t nslots = groups.own_groups * groups.own_copies;
		bool has_fault = false;

		__syncwarp();
		for (uint32_t slot = lane(); slot - lane() < nslots; slot += WARP_LANES)
		{
			bool has_rows = slot < nslots && *state_of(slot, groups.nkeys) != 0;
			uint32_t group = has_rows ? slot / groups.own_copies : NO_GROUP;
			uint32_t peers = __match_any_sync(ALL_LANES, group);

			for (uint32_t field = groups.nkeys; field < groups.width; field++)
				has_fault |=
					hand_in_field({group, has_rows ? peers : 0}, slot, field);
		}
		return has_fault;
	}

  private:
	const Groups &groups;
	int64_t *states;

	__device__ static bool is_leader(Membership member)
	{
		return member.peers != 0 && rank_among(member.peers) == 0;
	}

	__device__ uint32_t slot_of(uint32_t group) const
	{
		return group * groups.own_copies + (lane() & (groups.own_copies - 1));
	}

	__device__ int64_t *state_of(uint32_t slot, uint32_t field) const
	{
		return states + slot * groups.nstates() + (field - groups.nkeys);
	}

	__device__ bool hand_in_field(Membership member, uint32_t slot,
								  uint32_t field) const
	{
		HpRole role = groups.fields[field].role;
		Partial part = {};

		if (member.peers != 0)
			part.state[0] = *state_of(slot, field);
		if (member.peers != 0 && role == HP_ROLE_WIDE_SUM)
			part.state[1] = *state_of(slot, field + 1);
		part = add_up(role, member.peers, part);
		return (is_leader(member) &&
				accumulate_atomically(role, groups.row(member.group) + field,
									  part)) ||
			   part.has_fault;
	}
};

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_TOTALS_CUH */
