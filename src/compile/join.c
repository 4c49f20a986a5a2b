/*
 * join.c
 *		Join a stage with the table of another.
 *
 * An index is on one word.  Keys whose ranges fit into a word together are
 * packed there.  Any others are hashed, and compared by the step's condition.
 */
#include "postgres.h"

#include "compile/functions.h"
#include "compile/join.h"

/* False if they do not fit. */
static bool
pack_keys(HpCompiler *c, List *left, List *right, HpWord **packed)
{
	int bits = 0;

	packed[0] = packed[1] = hp_constant(c, 0);
	for (int i = 0; i < list_length(left); i++)
	{
		HpWord *keys[] = {list_nth(left, i), list_nth(right, i)};
		int64 low = Min(keys[0]->low, keys[1]->low);
		int width = hp_range_bits(low, Max(keys[0]->high, keys[1]->high));

		if (keys[0]->term.is_text || bits + width > HP_MAX_PACKED_BITS)
			return false;
		for (int side = 0; side < 2; side++)
			packed[side] =
				hp_word(c, HP_OP_PACK, packed[side], keys[side], bits, low);
		bits += width;
	}
	return true;
}

void
hp_add_join_condition(HpCompiler *c, HpStepDraft *step, HpWord *condition)
{
	if (step->condition != NULL)
		step->condition = hp_binary(c, HP_OP_AND, step->condition, condition);
	else if (!hp_is_constant(condition) || !condition->term.a)
		step->condition = condition;
}

HpStepDraft *
hp_join(HpCompiler *c, HpStepKind kind, HpDraft *stage, List *keys,
		HpDraft *table, List *table_keys)
{
	HpWord *words[] = {linitial(keys), linitial(table_keys)};
	bool is_exact = (list_length(keys) == 1 && !words[0]->term.is_text) ||
					pack_keys(c, keys, table_keys, words);
	HpStepDraft *step;

	if (!is_exact)
	{
		words[0] = hp_hash_words(c, keys);
		words[1] = hp_hash_words(c, table_keys);
	}
	hp_add_step(table, HP_STEP_PART, words[1])->table = table;
	table->header.sink = HP_SINK_INDEX;
	table->key = words[1];

	hp_add_step(stage, HP_STEP_PART, words[0])->table = table;
	step = hp_add_step(stage, kind, words[0]);
	step->table = table;
	for (int i = 0; !is_exact && i < list_length(keys); i++)
		hp_add_join_condition(
			c, step,
			hp_words_equal(c, list_nth(keys, i),
						   hp_carry(table, step, list_nth(table_keys, i))));
	return step;
}

static HpWord *
carry_word(void *step, HpWord *word)
{
	return hp_carry(((HpStepDraft *) step)->table, step, word);
}

HpValue *
hp_value_from_table(HpStepDraft *step, const HpValue *value)
{
	return hp_map_value(value, carry_word, step);
}

static HpWord *
ask_step(HpOperator op, const HpStepDraft *step)
{
	HpWord *word = hp_leaf(op, false, 0, 0);

	word->step = step;
	word->low = false;
	word->high = true;
	return word;
}

HpWord *
hp_word_through_step(HpCompiler *c, const HpStepDraft *step, HpWord *word)
{
	Assert(hp_step_has_epilogue(step->kind));
	return hp_case(c, ask_step(HP_OP_PASSED, step), word,
				   hp_null(c, word->term.is_text));
}

HpValue *
hp_value_through_step(HpCompiler *c, const HpStepDraft *step,
					  const HpValue *value)
{
	HpValue *result = hp_copy_value(value);

	if (!hp_step_has_epilogue(step->kind))
		return result;
	result->is_constant = false;
	result->word = hp_word_through_step(c, step, value->word);
	return result;
}

/* That is a full join in which nothing matches. */
HpStepDraft *
hp_append(HpCompiler *c, HpDraft *stage, HpDraft *table)
{
	return hp_join(c, HP_STEP_FULL, stage, list_make1(hp_constant(c, 0)), table,
				   list_make1(hp_null(c, false)));
}

HpValue *
hp_appended_value(HpCompiler *c, HpStepDraft *step, HpValue *value,
				  const HpValue *table_value)
{
	return hp_choose_value(c, ask_step(HP_OP_PASSED, step), value,
						   hp_value_from_table(step, table_value));
}

HpWord *
hp_is_in_table(HpCompiler *c, HpDraft *stage, HpWord *key, HpDraft *table,
			   HpWord *table_key, bool has_nulls)
{
	HpStepDraft *step = hp_join(c, HP_STEP_MARK, stage, list_make1(key), table,
								list_make1(table_key));

	return hp_case(c, ask_step(HP_OP_HAS_ROW, step), hp_constant(c, true),
				   has_nulls ? hp_null(c, false) :
							   hp_null_with(c, hp_constant(c, false), key));
}
