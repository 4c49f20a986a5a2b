/*
 * sieve.c
 *		Let a join's table filter the rows of the groups that look it up.
 *
 * A join drops the groups whose keys are not in its table, so they need not be
 * made.  That must hide no error, so nothing on their way may be able to fault.
 */
#include "postgres.h"

#include "compile/join.h"

/* A join's key as each row of a group has it, or NULL. */
static HpWord *
ungroup(HpCompiler *c, HpWord *word)
{
	HpOperator op = word->term.op;
	HpWord *x;
	HpWord *y;

	if (hp_is_constant(word))
		return word;
	if (word->ungrouped != NULL)
		return word->ungrouped;
	if (op != HP_OP_PACK && op != HP_OP_STIR && op != HP_OP_TEXT_HASH)
		return NULL;
	x = ungroup(c, word->arguments[0]);
	y = ungroup(c, word->arguments[1]);
	return x && y ? hp_word(c, op, x, hp_arity(op) > 1 ? y : NULL, word->term.a,
							word->term.b) :
					NULL;
}

/* Of the steps before "end", or of all. */
static bool
steps_need_all_rows(const HpDraft *stage, const HpStepDraft *end)
{
	ListCell *cell;

	foreach(cell, stage->steps)
	{
		const HpStepDraft *step = lfirst(cell);

		if (step == end)
			break;
		if (step->term->may_fault || hp_step_has_epilogue(step->kind) ||
			(step->condition != NULL && step->condition->may_fault))
			return true;
	}
	return false;
}

static bool
has_faulty_output(const HpDraft *stage)
{
	ListCell *cell;

	foreach(cell, stage->outputs)
		if (((HpWord *) lfirst(cell))->may_fault)
			return true;
	return false;
}

/* Groups may be of groups, and the sieve goes to the first rows that it can. */
void
hp_add_sieve(HpCompiler *c, HpDraft *stage, const HpStepDraft *join)
{
	HpWord *key = join->term;
	HpWord *earlier;

	if (hp_step_keeps_unmatched(join->kind))
		return;
	while (stage->from != NULL && !hp_is_constant(key) &&
		   !steps_need_all_rows(stage, join) &&
		   !has_faulty_output(stage->from) &&
		   (earlier = ungroup(c, key)) != NULL)
	{
		stage = stage->from;
		key = earlier;
	}
	if (key != join->term)
		hp_add_step(stage, HP_STEP_SIEVE, key)->table = join->table;
}
