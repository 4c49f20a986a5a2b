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
	Shares shares;

	/* Rows go to one of these two, which has room for all. */
	int64_t *new_rows;
	uint32_t width;
	Groups groups;
};

/* Counts the rows in the figures, and returns how many were added. */
uint32_t run_walk(Machine &machine, const Walk &walk, uint32_t first_step);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_WALK_CUH */
