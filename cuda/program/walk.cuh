/*
 * walk.cuh
 *		One kernel's worth of a leg.
 */
#ifndef HASHPART_PROGRAM_WALK_CUH
#define HASHPART_PROGRAM_WALK_CUH

#include "cuda/program/code.cuh"

namespace hashpart::program
{

/* Some neighbouring pairs: a parked row's, with part of its leader's run. */
struct Share
{
	uint64_t first_pair;
	uint32_t parked_row;
	uint32_t first_member;
};

/* They ascend, and the first starts at pair 0. */
struct Shares
{
	const Share *list;
	uint32_t count;
};

struct Walk
{
	const Instruction *instructions;
	uint32_t nregisters;
	uint64_t first_item;
	uint32_t nitems;

	HpConstants pool;
	HpProgramInput input;
	bool takes_input; /* the items are its rows */
	Shares shares;

	/* Rows go to one of these two, which has room for so many. */
	int64_t *new_rows;
	uint32_t width;
	Groups groups;
	uint32_t room;
};

/* A kernel does its first items, until they end or room is short. */
struct Walked
{
	uint32_t items;
	uint32_t rows_added;
};

/* With less, a kernel that has more items than room leaves warps idle. */
uint32_t room_for_full_speed();

/* Also counts the rows in the figures. */
Walked run_walk(Machine &machine, const Walk &walk, uint32_t first_step);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_WALK_CUH */
