/*
 * index.cuh
 *		Find the rows of a key.
 *
 * Rows stay where they were written.  One row of each key is its leader, and
 * has a slot: the key's distance from the lowest if the keys lie close enough
 * together, and otherwise the first free one from its hash on.  If keys repeat
 * and a join needs every pair, each leader also has a run of a list of rows.
 */
#ifndef HASHPART_PROGRAM_INDEX_CUH
#define HASHPART_PROGRAM_INDEX_CUH

#include "cuda/program/rows.cuh"

namespace hashpart::program
{

/* It starts empty. */
struct KeyRange
{
	int64_t lowest = INT64_MAX;
	int64_t highest = INT64_MIN;

	__host__ __device__ void take_in(KeyRange other)
	{
		lowest = other.lowest < lowest ? other.lowest : lowest;
		highest = other.highest > highest ? other.highest : highest;
	}
};

struct Search
{
	uint32_t *slots; /* a leader plus 1, or 0 */
	uint64_t nslots;
	int64_t lowest; /* key */
	const int64_t *keys;
	uint32_t width; /* from one key to the next */
	bool is_hashed;
	bool has_null_keys;

	__device__ HpCell key_of(uint64_t row) const
	{
		const int64_t *key = keys + row * width;

		return hp_cell(key[0], has_null_keys ? key[1] : 0);
	}

	__device__ uint64_t first_slot(int64_t key) const
	{
		return is_hashed ? hp_stir(0, key) >> 32 & (nslots - 1) :
						   static_cast<uint64_t>(key) - lowest;
	}

	__device__ uint64_t next_slot(uint64_t slot) const
	{
		return (slot + 1) & (nslots - 1);
	}

	/* Is a search at its end, in a slot that holds this? */
	__device__ bool ends_at(uint32_t held, int64_t key) const
	{
		return !is_hashed || held == 0 ||
			   keys[uint64_t{held - 1} * width] == key;
	}

	/* The same as find() if keys are not hashed, and with no branch. */
	__device__ int64_t first(HpCell key) const
	{
		uint64_t slot = static_cast<uint64_t>(key.word) - lowest;

		return int64_t{key.marks == 0 && slot < nslots ? slots[slot] : 0} - 1;
	}

	/* The key's leader, or NO_ROW. */
	__device__ int64_t find(HpCell key) const
	{
		uint64_t slot = first_slot(key.word);

		if (key.marks != 0 || slot >= nslots)
			return NO_ROW;
		while (!ends_at(slots[slot], key.word))
			slot = next_slot(slot);
		return int64_t{slots[slot]} - 1;
	}
};

struct Run
{
	uint32_t start;
	uint32_t end;
};

struct Index
{
	Array<uint32_t> slots;
	Array<Search> search; /* one */
	bool has_repeats = false;

	/* Only if keys repeat and the table needs pairs */
	Array<Run> runs; /* by leader */
	Array<uint32_t> members;

	bool has_runs() const { return runs.size() > 0; }
};

Index build_index(const Rows &rows, KeyRange keys);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_INDEX_CUH */
