/*
 * operators.h
 *		Terms, and what each operator does to one row.
 *
 * To add an operator, add a line to HP_STRICT_OPERATORS.  Engines, the check of
 * a program and the folding of constants are all made from that list.
 */
#ifndef HASHPART_PROGRAM_OPERATORS_H
#define HASHPART_PROGRAM_OPERATORS_H

#include "lib/program/limbs.h"
#include "lib/program/text.h"

/*
 * An operator's name, its signature and its value.  A signature has a letter
 * for the result and for each argument: w for a word, and t for a text.  The
 * value may use the arguments x and y, the term's numbers a and b, and "fault".
 */
/* clang-format off */
#define HP_STRICT_OPERATORS(OP) \
	/* These wrap around, and are for when the arguments' ranges rule that out. */ \
	OP(ADD, "www", (uint64_t) x + (uint64_t) y) \
	OP(SUBTRACT, "www", (uint64_t) x - (uint64_t) y) \
	OP(MULTIPLY, "www", (uint64_t) x * (uint64_t) y) \
	OP(CHECKED_ADD, "www", hp_fit((__int128) x + y, fault)) \
	OP(CHECKED_SUBTRACT, "www", hp_fit((__int128) x - y, fault)) \
	OP(CHECKED_MULTIPLY, "www", hp_fit((__int128) x * y, fault)) \
	OP(DIVIDE, "www", hp_divide(x, y, fault)) \
	OP(MODULO, "www", hp_modulo(x, y, fault)) \
	OP(FLOOR_DIVIDE, "ww", hp_floor_divide(x, a)) \
	OP(ROUND_DIVIDE, "ww", hp_round_divide(x, a)) \
	OP(ROUND_TO, "www", hp_round_to(x, y, fault)) \
	OP(NEXT_LIMB, "www", hp_next_limb(x, y, fault)) \
	OP(CARRY, "www", hp_fit(hp_wide(x, y) / HP_LIMB_BASE, fault)) \
	OP(LEADING_GROUP, "ww", hp_leading_group(x, a)) \
	OP(MULTIPLY_HIGH, "www", (__int128) x * y >> 64) \
	OP(CHECK, "ww", hp_unless(!hp_is_between(x, a, b), x, fault)) \
	OP(NARROW, "www", hp_unless(y != x >> 63, x, fault)) \
	OP(GREATER, "www", x > y ? x : y) \
	OP(XOR, "www", x ^ y) \
	OP(PACK, "www", (uint64_t) x + (((uint64_t) y - b) << (a & 63))) \
	OP(UNPACK, "ww", (uint64_t) x >> (a & 63) & b) \
	OP(STIR, "www", hp_stir(x, y)) \
	OP(EQUAL, "www", x == y) \
	OP(LESS, "www", x < y) \
	OP(BETWEEN, "ww", hp_is_between(x, a, b)) \
	\
	/* These have b words of the pool, from word a on. */ \
	OP(LOOK_UP, "ww", pool.words[a + ((uint64_t) x < (uint64_t) b ? x : 0)]) \
	OP(RANK, "ww", hp_rank(x, pool.words + a, b)) \
	OP(LOOK_UP_TEXT, "tw", hp_pool_text(pool, pool.words[a + ((uint64_t) x < (uint64_t) b ? x : 0)])) \
	OP(LIKE, "wt", hp_like(hp_text(x), (const HpLikePiece *) (pool.words + a), b / HP_PIECE_WORDS, pool.is_utf8)) \
	\
	OP(FLOAT_ADD, "www", hp_float_result(hp_float(x) + hp_float(y), x, y, false, fault)) \
	OP(FLOAT_SUBTRACT, "www", hp_float_result(hp_float(x) - hp_float(y), x, y, false, fault)) \
	OP(FLOAT_MULTIPLY, "www", hp_float_multiply(x, y, fault)) \
	OP(FLOAT_DIVIDE, "www", hp_float_divide(x, y, fault)) \
	OP(FLOAT_CHECK, "ww", hp_unless(isfinite(hp_float(x)) && fabs(hp_float(x)) > hp_float(a), x, fault)) \
	OP(FLOAT_ORDER, "ww", hp_float_order(hp_float(x))) \
	OP(FLOAT_KEY, "ww", hp_float_order(hp_float(x) + 0.0)) /* -0 becomes 0 */ \
	OP(FLOAT_OF_ORDER, "ww", hp_flip_float(x)) \
	OP(FLOAT_OF_FLOAT4, "ww", hp_float_word(hp_float4(x))) \
	OP(FLOAT_OF_INTEGER, "ww", hp_float_word((double) x)) \
	OP(ROUND_TO_FLOAT4, "ww", hp_round_to_float4(x, fault)) \
	OP(ROUND_TO_INTEGER, "ww", hp_float_to_integer(x, fault)) \
	\
	/* These take a whole numeric, and a scale or a limb for a. */ \
	OP(NUMERIC_OF, "wt", hp_read_numeric(hp_varlena_data(hp_text(x)), a, fault)) \
	OP(NUMERIC_PLACE, "wt", hp_saturate(hp_numeric_place(hp_varlena_data(hp_text(x)), a))) \
	OP(LIMB_OF, "wt", hp_read_limb(hp_varlena_data(hp_text(x)), a, fault)) \
	OP(SCALE_OF, "wt", hp_numeric_scale(hp_varlena_data(hp_text(x)))) \
	\
	OP(MONTH_OF_DAY, "ww", hp_month_of_day(x)) \
	OP(FIRST_DAY, "ww", hp_first_day_of_month(x)) \
	\
	OP(TEXT_EQUAL, "wtt", hp_text_equal(hp_text(x), hp_text(y))) \
	OP(TEXT_LESS, "wtt", hp_text_less(hp_text(x), hp_text(y))) \
	OP(TEXT_HASH, "wt", hp_text_hash(hp_text(x))) \
	OP(LENGTH, "wt", hp_text_length(hp_text(x), pool.is_utf8)) \
	OP(TRIM, "tt", hp_text_word(hp_text_trim(hp_text(x)))) \
	OP(SUBSTRING, "tt", hp_text_word(hp_substring(hp_text(x), a, b, pool.is_utf8)))

/* These see NULLs.  A ? stands for the term's own kind of value. */
#define HP_LOGICAL_OPERATORS(OP) \
	OP(AND, "www", hp_connect_cells(x, y, false)) \
	OP(OR, "www", hp_connect_cells(x, y, true)) \
	OP(IS_NULL, "w*", hp_cell(x.marks & HP_MARK_NULL, x.marks & HP_MARK_FAULT)) \
	OP(COALESCE, "???", x.marks == HP_MARK_NULL ? y : x) \
	OP(CASE, "?w??", hp_choose(x, y, z))

/* These have no arguments.  Those that read the input read its column a. */
#define HP_LEAVES(OP) \
	OP(CONSTANT, "w", a) \
	OP(NULL, "?", 0) \
	OP(INTEGER, "w", any value that is passed as it is) \
	OP(NUMERIC, "w", the value times 10^b) \
	OP(SCALE, "w", the display scale of a numeric) \
	OP(CODE, "w", the number of the value among those of the column) \
	OP(TEXT, "t", the data of a varlena) \
	OP(BYTES, "t", all bytes of a value) \
	OP(FIELD, "?", field a of source b) \
	OP(HAS_ROW, "w", whether source b has a row) \
	OP(PASSED, "w", true; but NULL in the epilogue of step b or of a later one)
/* clang-format on */

#define HP_ALL_OPERATORS(OP)                                                   \
	HP_STRICT_OPERATORS(OP) HP_LOGICAL_OPERATORS(OP) HP_LEAVES(OP)

#define HP_OPERATOR_NAME(name, signature, value) HP_OP_##name,

typedef enum HpOperator
{
	HP_ALL_OPERATORS(HP_OPERATOR_NAME) HP_NUM_OPERATORS
} HpOperator;

#define HP_MAX_ARGUMENTS 3
#define HP_PIECE_WORDS ((int64_t) (sizeof(HpLikePiece) / sizeof(int64_t)))

typedef struct HpTerm
{
	uint8_t op; /* an HpOperator */
	uint8_t is_text;
	uint16_t arguments[HP_MAX_ARGUMENTS];
	int64_t a;
	int64_t b;
} HpTerm;

/* A program's larger constants. */
typedef struct HpConstants
{
	const int64_t *words;
	uint32_t size; /* in words */
	bool is_utf8;  /* else each character is one byte */
} HpConstants;

#define HP_MARK_NULL 1
#define HP_MARK_FAULT 2

/* One row's value.  With any mark, the word means nothing. */
typedef struct HpCell
{
	int64_t word;
	uint8_t marks;
} HpCell;

HP_INLINE HpCell
hp_cell(int64_t word, uint8_t marks)
{
	HpCell cell = {word, marks};

	return cell;
}

/* The pool's texts have their offsets in it for addresses. */
HP_INLINE int64_t
hp_pool_text(HpConstants pool, int64_t word)
{
	return word + hp_text_word(hp_bytes(pool.words, 0));
}

/* AND or OR, which stop at their first argument if that decides. */
HP_INLINE HpCell
hp_connect_cells(HpCell x, HpCell y, bool deciding)
{
	bool x_decides = (x.marks == 0) & (x.word == deciding);
	bool y_decides =
		(y.marks == 0) & (y.word == deciding) & (x.marks < HP_MARK_FAULT);
	bool is_decided = x_decides | y_decides;

	return hp_cell(is_decided == deciding, is_decided ? 0 : x.marks | y.marks);
}

HP_INLINE HpCell
hp_choose(HpCell condition, HpCell x, HpCell y)
{
	bool holds = (condition.marks == 0) & (condition.word != 0);

	return hp_cell(holds ? x.word : y.word,
				   (holds ? x.marks : y.marks) |
					   (condition.marks & HP_MARK_FAULT));
}

#define HP_OPERATOR_CASE(name, signature, value)                               \
	case HP_OP_##name:                                                         \
		return value;

/* Where "op" is a constant, only its own line is left of these. */
HP_INLINE int64_t
hp_apply_strict(HpOperator op, int64_t x, int64_t y, int64_t a, int64_t b,
				HpConstants pool, bool *fault)
{
	*fault = false;
	switch (op)
	{
		HP_STRICT_OPERATORS(HP_OPERATOR_CASE)
		default:
			return 0;
	}
}

HP_INLINE HpCell
hp_apply_logical(HpOperator op, HpCell x, HpCell y, HpCell z)
{
	switch (op)
	{
		HP_LOGICAL_OPERATORS(HP_OPERATOR_CASE)
		default:
			return x;
	}
}

#define HP_OPERATOR_SIGNATURE(name, signature, value) signature,

static inline const char *
hp_signature(HpOperator op)
{
	static const char *const signatures[] = {
		HP_ALL_OPERATORS(HP_OPERATOR_SIGNATURE)};

	return signatures[op];
}

static inline int
hp_arity(HpOperator op)
{
	return (int) strlen(hp_signature(op)) - 1;
}

static inline bool
hp_is_strict(HpOperator op)
{
	return op < HP_OP_AND;
}

static inline bool
hp_is_leaf(HpOperator op)
{
	return op >= HP_OP_CONSTANT;
}

static inline bool
hp_reads_input(HpOperator op)
{
	return op >= HP_OP_INTEGER && op <= HP_OP_BYTES;
}

#endif /* HASHPART_PROGRAM_OPERATORS_H */
