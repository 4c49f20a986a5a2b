/*
 * code.cuh
 *		A leg of a stage, as instructions that each thread follows in order.
 *
 * There are no jumps: a thread whose row is dropped ends.  So all lanes of a
 * warp are at the same instruction, and share the cost of decoding it.
 */
#ifndef HASHPART_PROGRAM_CODE_CUH
#define HASHPART_PROGRAM_CODE_CUH

#include "cuda/program/machine.cuh"

namespace hashpart::program
{

/*
 * These follow the terms' operators.  x and y are the first two arguments.  A
 * position is a word like any other, and FIELD and HAS_ROW have one for x.
 * FIELD reads word a of the rows in "memory", and its NULL in bit b.
 */
enum Opcode : uint8_t
{
	OP_ITEM = HP_NUM_OPERATORS, /* the thread's number in the leg */
	OP_PAIR,	   /* pair x's parked row << 32 | its table's row */
	OP_FIND,	   /* the leader of key x, by the Search in "memory" */
	OP_VERIFY,	   /* position x if condition y holds, else NO_ROW */
	OP_IS_IN_PART, /* is key x in part b of table a's "width" parts */

	/* The rest have no value. */
	OP_LOCATE,	 /* columns are read at position x of the input */
	OP_KEEP,	 /* end unless x is true */
	OP_KEEP_ROW, /* end unless whether x is a row is a */
	OP_NOTE,	 /* y replaces NO_ROW in word a of row x, if there is one */
	OP_PLACE,	 /* add a row, zero from word a on; not if b and x is NULL */
	OP_STORE,	 /* x in word a of that row, and its NULL in bit b */
	OP_GROUP,	 /* add the row to its group, and end */
	OP_OUTPUT,	 /* after GROUP, x is the value for each field in turn */
	OP_END
};

constexpr int64_t NO_BIT = -1;

struct alignas(16) Instruction
{
	uint8_t op; /* an HpOperator or an Opcode */
	uint8_t result;
	uint8_t arguments[HP_MAX_ARGUMENTS];
	uint8_t steps; /* that a row has come to, by here; the sink counts */
	uint16_t width;
	int64_t a;
	int64_t b;
	void *memory;
};

/* Registers are in shared memory, of which a warp can have this much. */
constexpr size_t SHARED_MEMORY_BYTES = 48 * 1024;
constexpr size_t REGISTER_BYTES = sizeof(int64_t) + sizeof(uint8_t);
constexpr uint32_t MAX_REGISTERS =
	SHARED_MEMORY_BYTES / WARP_LANES / REGISTER_BYTES;

/* A parked row has these words, and then its positions. */
enum ParkedWord
{
	PARKED_LEADER,
	PARKED_MATCH,
	PARKED_POSITIONS
};

/* What a leg has a thread for. */
enum class Items
{
	SOURCE_ROWS,
	PAIRS,		 /* of a parked row and a row of the step's table */
	PARKED_ROWS, /* once all of their pairs have been tried */
	TABLE_ROWS	 /* in the step's epilogue */
};

struct Leg
{
	Items items;
	uint32_t step;
	uint32_t first_source; /* those before it have no rows */
	const Rows *parked;
};

enum class Ending
{
	NOWHERE,
	PARKED,
	SINK
};

struct Code
{
	std::vector<Instruction> instructions;
	uint32_t nregisters;
	uint32_t first_step;
	Ending ending;
	uint32_t parking_step;
	uint32_t parked_width;
};

Code translate(const Machine &machine, const Leg &leg);

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_CODE_CUH */
