/*
 * code.cuh
 *		A leg of a stage, as instructions that a tile follows in order.
 *
 * There are no jumps: a row that is dropped leaves the tile.  So a warp decodes
 * each instruction once for all of the rows that are left.
 */
#ifndef HASHPART_PROGRAM_CODE_CUH
#define HASHPART_PROGRAM_CODE_CUH

#include "cuda/program/machine.cuh"
#include "cuda/program/tile.cuh"

namespace hashpart::program
{

/*
 * These follow the terms' operators.  x and y are the first two arguments.  A
 * position is a word like any other, and FIELD and HAS_ROW have one for x.
 * FIELD reads word a of the rows in "memory", and its NULL in bit b.  A column
 * has a LOCATE for x, unless the leg's items are the input's rows.
 */
enum Opcode : uint8_t
{
	OP_ITEM = HP_NUM_OPERATORS, /* its number in the leg */
	OP_PAIR,	   /* the item's parked row << 32 | its table's row */
	OP_LOCATE,	   /* the InputRow at position x */
	OP_FIND,	   /* the leader of key x, by the Search in "memory" */
	OP_VERIFY,	   /* position x if condition y holds, else NO_ROW */
	OP_IS_IN_PART, /* is key x in part b of table a's "width" parts */
	OP_PLACE,	   /* a new row, zero from word a on; none if b and x is NULL */
	OP_GROUP,	   /* the row's Membership */

	/* The rest have no value. */
	OP_KEEP,	   /* drop the row unless x is true */
	OP_KEEP_ROW,   /* drop it unless whether x is a row is a */
	OP_NOTE,	   /* y replaces NO_ROW in word a of row x, if there is one */
	OP_STORE,	   /* y in word a of new row x, and its NULL in bit b */
	OP_NOTE_KEY,   /* x is among an index's keys */
	OP_GROUP_KEY,  /* after GROUP, x is each of its keys in turn */
	OP_ACCUMULATE, /* add y to field a, whose role is b, of group x */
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

/* A block of one warp has room for these with a row for each of 32 lanes. */
constexpr size_t SHARED_MEMORY_BYTES = 48 * 1024;
constexpr uint32_t MAX_REGISTERS = 160;

static_assert(32 * Tile::bytes_per_row(MAX_REGISTERS) + OWN_TOTALS_BYTES +
				  (HP_MAX_STEPS + 3) * sizeof(uint32_t) <=
			  SHARED_MEMORY_BYTES);

/* A parked row has these words, and then its positions. */
enum ParkedWord
{
	PARKED_LEADER,
	PARKED_MATCH,
	PARKED_POSITIONS
};

/* What a leg has an item for. */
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

	bool takes_input(const HpStage &stage) const
	{
		return items == Items::SOURCE_ROWS && !stage.header.takes_stage;
	}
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
