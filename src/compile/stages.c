/*
 * stages.c
 *		Draft stages, and put them in a request.
 *
 * A stage gets an output whenever a later one asks for it, so none is complete
 * before the whole program is.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "client/link.h"
#include "compile/words.h"

/* A stage on its way into a request. */
typedef struct Sender
{
	const HpDraft *stage;
	StringInfoData terms;
} Sender;

HpDraft *
hp_draft_on_input(int input)
{
	HpDraft *stage = palloc0(sizeof(HpDraft));

	stage->header.from = input;

	return stage;
}

HpDraft *
hp_draft_on_stage(HpDraft *from)
{
	HpDraft *stage = hp_draft_on_input(0);

	stage->from = from;
	return stage;
}

HpStepDraft *
hp_add_step(HpDraft *stage, HpStepKind kind, HpWord *term)
{
	HpStepDraft *step = palloc(sizeof(HpStepDraft));

	*step = (HpStepDraft){kind, term};
	stage->steps = lappend(stage->steps, step);
	return step;
}

HpWord *
hp_hash_words(HpCompiler *c, List *words)
{
	HpWord *hash = NULL;
	ListCell *cell;

	foreach(cell, words)
	{
		HpWord *word = lfirst(cell);

		if (word->term.is_text)
			word = hp_unary(c, HP_OP_TEXT_HASH, word);
		else if (hash == NULL && list_length(words) > 1)
			word = hp_binary(c, HP_OP_STIR, hp_constant(c, 0), word);
		hash = hash ? hp_binary(c, HP_OP_STIR, hash, word) : word;
	}
	return hash;
}

/*
 * Two bounds of one value become one test, if nothing between them may fault.
 */
static bool
narrow_earlier_filter(HpCompiler *c, HpDraft *stage, const HpWord *bounds)
{
	for (int i = list_length(stage->steps) - 1; i >= 0; i--)
	{
		HpStepDraft *step = list_nth(stage->steps, i);
		const HpWord *earlier = step->term;

		if (step->kind != HP_STEP_FILTER || earlier->may_fault)
			return false;
		if (earlier->term.op != HP_OP_BETWEEN ||
			earlier->arguments[0] != bounds->arguments[0])
			continue;
		step->term = hp_between(c, bounds->arguments[0],
								Max(earlier->term.a, bounds->term.a),
								Min(earlier->term.b, bounds->term.b));
		return true;
	}
	return false;
}

void
hp_add_filter(HpCompiler *c, HpDraft *stage, HpWord *condition)
{
	if (hp_is_constant(condition) && condition->term.a)
		return;
	if (condition->term.op != HP_OP_BETWEEN ||
		!narrow_earlier_filter(c, stage, condition))
		hp_add_step(stage, HP_STEP_FILTER, condition);
}

int
hp_add_output(HpDraft *stage, HpRole role, HpWord *word)
{
	int field;

	for (field = 0; field < list_length(stage->outputs); field++)
		if (list_nth(stage->outputs, field) == word &&
			list_nth_int(stage->roles, field) == role)
			return field;
	stage->outputs = lappend(stage->outputs, word);
	stage->roles = lappend_int(stage->roles, role);
	stage->header.has_nulls |=
		word->is_nullable && stage->header.sink != HP_SINK_GROUPS;
	return field;
}

HpWord *
hp_carry(HpDraft *table, const HpStepDraft *step, HpWord *word)
{
	HpWord *field = hp_leaf(HP_OP_FIELD, word->term.is_text,
							hp_add_output(table, HP_ROLE_VALUE, word), 0);

	field->step = step;
	field->low = word->low;
	field->high = word->high;
	field->is_nullable =
		word->is_nullable || (step != NULL && (step->kind == HP_STEP_LEFT ||
											   step->kind == HP_STEP_ANTI ||
											   step->kind == HP_STEP_FULL));
	return field;
}

static int
place_of_step(const HpDraft *stage, const HpStepDraft *step)
{
	int place = 0;

	while (list_nth(stage->steps, place) != step)
		place++;
	return place;
}

/* Its number in the stage, which it gets after its arguments. */
static uint16
send_word(Sender *self, HpWord *word)
{
	HpTerm term;

	check_stack_depth();
	if (word == NULL)
		return HP_NO_TERM;
	if (word->sent_in == self->stage)
		return word->number;

	term = word->term;
	for (int i = 0; i < hp_arity(term.op); i++)
		term.arguments[i] = send_word(self, word->arguments[i]);
	if (word->step != NULL)
		term.b =
			place_of_step(self->stage, word->step) + (term.op != HP_OP_PASSED);

	word->sent_in = self->stage;
	word->number = self->terms.len / sizeof(HpTerm);
	hp_put(&self->terms, &term, sizeof(HpTerm));
	return word->number;
}

static void
put_stage(HpCompiler *c, const HpDraft *stage, StringInfo request)
{
	HpStageHeader header = stage->header;
	HpStageStep *steps =
		palloc(list_length(stage->steps) * sizeof(HpStageStep));
	HpOutput *outputs = palloc(list_length(stage->outputs) * sizeof(HpOutput));
	Sender self = {stage};
	ListCell *cell;
	ListCell *role;

	initStringInfo(&self.terms);
	foreach(cell, stage->steps)
	{
		const HpStepDraft *step = lfirst(cell);

		steps[header.nsteps++] =
			(HpStageStep){step->kind, send_word(&self, step->term),
						  send_word(&self, step->condition),
						  step->table ? step->table->number : 0};
	}
	forboth(cell, stage->outputs, role, stage->roles)
		outputs[header.noutputs++] =
			(HpOutput){send_word(&self, lfirst(cell)), lfirst_int(role)};
	header.key = send_word(&self, stage->key);
	header.nterms = self.terms.len / sizeof(HpTerm);
	header.takes_stage = stage->from != NULL;
	header.from = stage->from ? stage->from->number : header.from;

	if (header.nterms > HP_MAX_TERMS || header.nsteps > HP_MAX_STEPS ||
		header.noutputs > HP_MAX_OUTPUTS)
		hp_refuse(c, "the expressions are too many");
	hp_put(request, &header, sizeof(header));
	hp_put(request, self.terms.data, self.terms.len);
	hp_put(request, steps, header.nsteps * sizeof(HpStageStep));
	hp_put(request, outputs, header.noutputs * sizeof(HpOutput));
}

static void
put_with_needs(HpCompiler *c, HpDraft *stage, StringInfo request, int *count)
{
	ListCell *cell;

	if (stage == NULL)
		return;
	check_stack_depth();
	foreach(cell, stage->steps)
		if (hp_step_is_join(((HpStepDraft *) lfirst(cell))->kind))
			put_with_needs(c, ((HpStepDraft *) lfirst(cell))->table, request,
						   count);

	/* Its sieves need the numbers of those tables. */
	put_with_needs(c, stage->from, request, count);
	stage->number = (*count)++;
	put_stage(c, stage, request);
}

int
hp_put_program(HpCompiler *c, HpDraft *last, StringInfo request)
{
	int count = 0;

	hp_put(request, c->pool.data, c->pool.len);
	put_with_needs(c, last, request, &count);
	if (count > HP_MAX_STAGES)
		hp_refuse(c, "the joins are too many");
	return count;
}
