/*
 * grouping_sets.c
 *		ROLLUP, CUBE and GROUPING SETS.
 *
 * The rows are grouped once, by all keys.  Those groups are joined with the
 * numbers of the sets, lose the keys that a set lacks, and are grouped again.
 * An empty set has a group even if there are no rows, so that is a right join.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "compile/grouping_sets.h"
#include "compile/join.h"

/* A node's sets are prefixes of its keys. */
static void
add_sets(HpGroupingSets *grouping, const Agg *agg)
{
	ListCell *cell;

	for (int i = 0; i < agg->numCols; i++)
		grouping->keys =
			list_append_unique_int(grouping->keys, agg->grpColIdx[i]);
	foreach(cell, agg->groupingSets)
	{
		Bitmapset *set = NULL;

		for (int i = 0; i < list_length(lfirst(cell)); i++)
			set = bms_add_member(set, agg->grpColIdx[i]);
		grouping->sets = lappend(grouping->sets, set);
	}
}

HpGroupingSets
hp_grouping_sets_of(const Agg *agg)
{
	HpGroupingSets grouping = {NIL, NIL};
	ListCell *cell;

	add_sets(&grouping, agg);
	foreach(cell, agg->chain)
		add_sets(&grouping, lfirst_node(Agg, cell));
	return grouping;
}

/* A bit for each key that the numbered set lacks; the last is the lowest. */
static HpWord *
missing_keys(HpCompiler *c, List *sets, HpWord *number, List *keys)
{
	int64 *masks = palloc0(list_length(sets) * sizeof(int64));
	ListCell *cell;

	for (int i = 0; i < list_length(sets); i++)
		foreach(cell, keys)
			masks[i] = 2 * masks[i] +
					   !bms_is_member(lfirst_int(cell), list_nth(sets, i));
	return hp_with_words(c, HP_OP_LOOK_UP, number, masks, list_length(sets));
}

static HpWord *
is_empty_set(HpCompiler *c, List *sets, HpWord *number)
{
	int64 *answers = palloc(list_length(sets) * sizeof(int64));

	for (int i = 0; i < list_length(sets); i++)
		answers[i] = bms_is_empty(list_nth(sets, i));
	return hp_with_words(c, HP_OP_LOOK_UP, number, answers, list_length(sets));
}

void
hp_regroup(HpAggregation *self, const HpGroupingSets *grouping, HpDraft *series,
		   HpValue *number, double rows)
{
	HpCompiler *c = self->input->c;
	HpGroups *first = self->groups;
	List *any_row = list_make1(hp_constant(c, 0));
	HpStepDraft *step =
		hp_join(c, HP_STEP_RIGHT, first->reader, any_row, series, any_row);
	List *keys = NIL;
	ListCell *name;
	ListCell *cell;

	Assert(self->first_groups == NULL && !first->is_total);
	number = hp_value_from_table(step, number);
	hp_add_filter(c, first->reader,
				  hp_binary(c, HP_OP_COALESCE,
							hp_word_through_step(c, step, hp_constant(c, true)),
							is_empty_set(c, grouping->sets, number->word)));
	forboth(name, grouping->keys, cell, first->keys)
	{
		const HpGroupKey *key = lfirst(cell);
		HpWord *is_missing = missing_keys(c, grouping->sets, number->word,
										  list_make1_int(lfirst_int(name)));
		HpValue *value =
			hp_choose_value(c, is_missing, hp_null_value(c, key->value->type),
							hp_value_through_step(c, step, key->value));

		keys = lappend(keys, hp_group_key(value, key->collation));
	}

	self->first_groups = first;
	self->sets_step = step;
	self->groups =
		hp_group(c, first->reader,
				 lappend(keys, hp_group_key(number, InvalidOid)), false, rows);
}

HpValue *
hp_grouping_mask(const HpAggregation *self, const HpGroupingSets *grouping,
				 List *keys)
{
	HpCompiler *c = self->input->c;

	if (grouping->sets == NIL)
		return hp_value(INT4OID, hp_constant(c, 0));
	return hp_value(
		INT4OID,
		missing_keys(c, grouping->sets,
					 ((HpGroupKey *) llast(self->groups->keys))->value->word,
					 keys));
}
