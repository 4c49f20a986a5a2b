/*
 * words.h
 *		Draft a program's terms and stages.
 *
 * A drafted term knows the range of its values, so that checks which cannot
 * fail are left out and narrow keys can share a word.  Equal terms are drafted
 * once, and those that no stage uses are never sent.
 *
 * Nothing here or in the rest of this folder raises an error for what a program
 * cannot do.  It sets the compiler's refusal and goes on with a stand-in.
 */
#ifndef HASHPART_COMPILE_WORDS_H
#define HASHPART_COMPILE_WORDS_H

#include "lib/stringinfo.h"
#include "nodes/execnodes.h"

#include "protocol/program.h"

/* The most bits that keys which share a word may have together. */
#define HP_MAX_PACKED_BITS 62

#define HP_WORD_BUCKETS 127

typedef struct HpCompiler
{
	/* NULL in a rehearsal, which only asks whether something can be done. */
	ExprContext *context;

	/* Where the program is to run, and the bytes that are free there. */
	bool is_for_gpu;
	uint64 free_bytes;

	const char *refusal; /* the first, or NULL */
	List *words;
	struct HpWord *buckets[HP_WORD_BUCKETS]; /* the same, by their hashes */
	StringInfoData pool;
} HpCompiler;

typedef struct HpDraft HpDraft;
typedef struct HpWord HpWord;

typedef struct HpStepDraft
{
	HpStepKind kind;
	HpWord *term;
	HpWord *condition; /* may be NULL */
	HpDraft *table;
} HpStepDraft;

struct HpWord
{
	HpTerm term;
	HpWord
		*arguments[HP_MAX_ARGUMENTS]; /* the first stands in for unused ones */
	const HpStepDraft *step; /* that a leaf refers to; NULL for source 0 */

	HpWord *ungrouped; /* of a group's key: the same in each of its rows */

	int64 low; /* of the values without a mark */
	int64 high;
	bool is_nullable;
	bool may_fault;

	HpWord *next_in_bucket;
	const HpDraft *sent_in; /* the latest stage in which it got a number */
	uint16 number;
};

struct HpDraft
{
	HpStageHeader header; /* less what follows from the rest */
	HpDraft *from;		  /* NULL if it takes an input */
	List *steps;		  /* of HpStepDraft */
	List *outputs;		  /* of HpWord */
	List *roles;
	HpWord *key;
	int number; /* once it is sent */
};

/* "context" evaluates parameters.  All memory is in the current context. */
extern HpCompiler *hp_compiler_create(ExprContext *context);

/* Returns a NULL word. */
extern HpWord *hp_refuse(HpCompiler *c, const char *format, ...)
	pg_attribute_printf(2, 3);

extern HpWord *hp_constant(HpCompiler *c, int64 value);
extern HpWord *hp_null(HpCompiler *c, bool is_text);

/*
 * A leaf that reads something, of any range and never NULL until one says so.
 */
extern HpWord *hp_leaf(HpOperator op, bool is_text, int64 a, int64 b);

extern HpWord *hp_word(HpCompiler *c, HpOperator op, HpWord *x, HpWord *y,
					   int64 a, int64 b);

#define hp_unary(c, op, x) hp_word(c, op, x, NULL, 0, 0)
#define hp_binary(c, op, x, y) hp_word(c, op, x, y, 0, 0)
#define hp_between(c, x, low, high)                                            \
	hp_word(c, HP_OP_BETWEEN, x, NULL, low, high)
#define hp_check(c, x, low, high) hp_word(c, HP_OP_CHECK, x, NULL, low, high)
#define hp_floor(c, x, by) hp_word(c, HP_OP_FLOOR_DIVIDE, x, NULL, by, 0)
#define hp_not(c, x) hp_binary(c, HP_OP_XOR, x, hp_constant(c, true))

/* These fault if 64 bits overflow. */
#define hp_add(c, x, y) hp_binary(c, HP_OP_CHECKED_ADD, x, y)
#define hp_subtract(c, x, y) hp_binary(c, HP_OP_CHECKED_SUBTRACT, x, y)
#define hp_multiply(c, x, y) hp_binary(c, HP_OP_CHECKED_MULTIPLY, x, y)
#define hp_plus(c, x, number) hp_add(c, x, hp_constant(c, number))
#define hp_times(c, x, number) hp_multiply(c, x, hp_constant(c, number))

extern HpWord *hp_case(HpCompiler *c, HpWord *condition, HpWord *x, HpWord *y);

/* "x" where "other" is not NULL, and otherwise NULL. */
extern HpWord *hp_null_with(HpCompiler *c, HpWord *x, HpWord *other);

/* What is left of x after hp_floor(). */
extern HpWord *hp_rest(HpCompiler *c, HpWord *x, int64 by);

/* An operator that has these words in the pool. */
extern HpWord *hp_with_words(HpCompiler *c, HpOperator op, HpWord *x,
							 const void *words, int count);

/* Put a text in the pool, and return its word for HP_OP_LOOK_UP_TEXT. */
extern int64 hp_pool_bytes(HpCompiler *c, const void *bytes, Size size);

static inline bool
hp_is_constant(const HpWord *word)
{
	return word->term.op == HP_OP_CONSTANT;
}

/* The bits that it takes to tell its values apart. */
extern int hp_range_bits(int64 low, int64 high);

/* stages.c */

extern HpDraft *hp_draft_on_input(int input);
extern HpDraft *hp_draft_on_stage(HpDraft *from);

/* For the caller to complete, if it is a join. */
extern HpStepDraft *hp_add_step(HpDraft *stage, HpStepKind kind, HpWord *term);
extern void hp_add_filter(HpCompiler *c, HpDraft *stage, HpWord *condition);

/* One word for several. */
extern HpWord *hp_hash_words(HpCompiler *c, List *words);

/* Returns the field's number.  A value or an aggregate is put there once. */
extern int hp_add_output(HpDraft *stage, HpRole role, HpWord *word);

/*
 * A word of a table's stage, as a stage sees it that takes the table, or that
 * joins with it in this step.
 */
extern HpWord *hp_carry(HpDraft *table, const HpStepDraft *step, HpWord *word);

/*
 * Add the pool, this stage and all that it needs to a request.  Returns the
 * number of stages, unless it refuses.
 */
extern int hp_put_program(HpCompiler *c, HpDraft *last, StringInfo request);

#endif /* HASHPART_COMPILE_WORDS_H */
