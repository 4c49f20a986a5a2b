/*
 * check.c
 *		Check a program that has come from a client.
 *
 * All that matters here is memory: every number is in bounds, and no word is
 * taken for a text.  Whatever else is wrong gives a wrong answer or a fault.
 */
#include "lib/program/run.h"

typedef struct Checker
{
	const HpProgram *program;
	const HpStage *stage;
	const HpProgramInput *input; /* NULL if the stage takes another's rows */
	uint8_t last_source[HP_MAX_TERMS]; /* that each term depends on */
} Checker;

static bool
vector_suits(const HpVectorHeader *header, bool has_codes, HpOperator op)
{
	bool has_entries =
		header->encoding == HP_ENTRIES || header->encoding == HP_DICTIONARY;

	if (op == HP_OP_INTEGER)
		return header->encoding == HP_INTEGERS;
	if (op == HP_OP_NUMERIC || op == HP_OP_SCALE)
		return header->encoding != HP_INTEGERS &&
			   header->longest <= HP_MAX_TEXT_BYTES;
	if (op == HP_OP_CODE)
		return has_entries && has_codes;
	return has_entries && header->longest <= HP_MAX_TEXT_BYTES;
}

static bool
column_is_sound(const HpProgramInput *input, const HpTerm *term)
{
	if (input == NULL || (uint64_t) term->a >= input->rows.ncolumns ||
		(uint64_t) term->b > HP_MAX_NUMERIC_SCALE)
		return false;
	for (size_t i = 0; i < input->rows.nsegments; i++)
	{
		size_t vector = i * input->rows.ncolumns + term->a;

		if (!vector_suits(&input->rows.vectors[vector].header,
						  input->codes[vector] != NULL, term->op))
			return false;
	}
	return true;
}

/* The stage whose table a source is, or NULL. */
static const HpStage *
source_stage(const Checker *self, uint64_t source)
{
	const HpStage *stage = self->stage;

	if (source == 0)
		return self->input ? NULL : &self->program->stages[stage->header.from];
	if (source > stage->header.nsteps ||
		!hp_step_is_join(stage->steps[source - 1].kind))
		return NULL;
	return &self->program->stages[stage->steps[source - 1].table];
}

static bool
words_are_sound(HpConstants pool, const HpTerm *term)
{
	const int64_t *words = pool.words + term->a;

	for (int64_t i = 0; term->op == HP_OP_LOOK_UP_TEXT && i < term->b; i++)
		if (((uint64_t) words[i] >> 16) + (words[i] & HP_MAX_TEXT_BYTES) >
			pool.size * sizeof(int64_t))
			return false;
	for (int64_t i = 0; term->op == HP_OP_LIKE && i < term->b / HP_PIECE_WORDS;
		 i++)
	{
		const HpLikePiece *piece = (const HpLikePiece *) words + i;

		if (piece->size > sizeof(piece->literal))
			return false;
	}
	return true;
}

static bool
numbers_are_sound(const Checker *self, const HpTerm *term)
{
	HpConstants pool = self->program->pool;
	const HpStage *table;

	switch (term->op)
	{
		case HP_OP_FLOOR_DIVIDE:
		case HP_OP_ROUND_DIVIDE:
			return term->a > 0;
		case HP_OP_LIMB_OF:
			return hp_is_between(term->a, 0, HP_LIMBS - 1);
		case HP_OP_LEADING_GROUP:
		case HP_OP_NUMERIC_OF:
		case HP_OP_NUMERIC_PLACE:
			return hp_is_between(term->a, 0, HP_MAX_NUMERIC_SCALE);
		case HP_OP_LOOK_UP:
		case HP_OP_RANK:
		case HP_OP_LOOK_UP_TEXT:
		case HP_OP_LIKE:
			return hp_is_between(term->a, 0, pool.size) &&
				   hp_is_between(term->b, 1, pool.size - term->a) &&
				   words_are_sound(pool, term);
		case HP_OP_FIELD:
			table = source_stage(self, term->b);
			return table != NULL &&
				   (uint64_t) term->a < table->header.noutputs &&
				   hp_output_is_text(table, term->a) == term->is_text;
		case HP_OP_HAS_ROW:
			return term->b > 0 && source_stage(self, term->b) != NULL;
		case HP_OP_PASSED:
			return (uint64_t) term->b < self->stage->header.nsteps;
		default:
			return !hp_reads_input(term->op) ||
				   column_is_sound(self->input, term);
	}
}

static bool
fits_letter(char letter, const HpTerm *term, const HpTerm *user)
{
	return letter == '*' ||
		   term->is_text == (letter == '?' ? user->is_text : letter == 't');
}

static bool
term_is_sound(Checker *self, uint32_t number)
{
	const HpTerm *term = &self->stage->terms[number];
	uint8_t *last_source = &self->last_source[number];

	if (term->op >= HP_NUM_OPERATORS || term->is_text > 1 ||
		!fits_letter(hp_signature(term->op)[0], term, term) ||
		!numbers_are_sound(self, term))
		return false;

	*last_source =
		term->op == HP_OP_FIELD || term->op == HP_OP_HAS_ROW ? term->b : 0;
	for (int i = 0; i < hp_arity(term->op); i++)
	{
		uint32_t argument = term->arguments[i];

		if (argument >= number ||
			!fits_letter(hp_signature(term->op)[i + 1],
						 &self->stage->terms[argument], term))
			return false;
		if (self->last_source[argument] > *last_source)
			*last_source = self->last_source[argument];
	}
	return true;
}

static bool
is_word(const Checker *self, uint32_t term, uint32_t last_source)
{
	return term < self->stage->header.nterms &&
		   !self->stage->terms[term].is_text &&
		   self->last_source[term] <= last_source;
}

/* An earlier stage's table, which nothing else uses. */
static bool
claim_table(const HpProgram *program, uint32_t user, uint32_t table,
			bool is_index, bool *is_used)
{
	if (table >= user || is_used[table] ||
		(program->stages[table].header.sink == HP_SINK_INDEX) != is_index)
		return false;
	return is_used[table] = true;
}

static bool
tables_are_sound(const HpProgram *program, uint32_t number, bool *is_used)
{
	const HpStage *stage = &program->stages[number];

	for (uint32_t i = 0; i < stage->header.nsteps; i++)
	{
		HpStageStep step = stage->steps[i];

		if (step.kind >= HP_NUM_STEP_KINDS || step.table > number ||
			(hp_step_is_join(step.kind) &&
			 !claim_table(program, number, step.table, true, is_used)))
			return false;
	}
	return !stage->header.takes_stage ||
		   claim_table(program, number, stage->header.from, false, is_used);
}

static bool
outputs_are_sound(const HpStage *stage)
{
	bool is_grouped = stage->header.sink == HP_SINK_GROUPS;
	HpRole previous = HP_ROLE_VALUE;
	uint32_t nkeys = 0;

	for (uint32_t i = 0; i < stage->header.noutputs; i++)
	{
		HpRole role = stage->outputs[i].role;

		if (stage->outputs[i].term >= stage->header.nterms ||
			role >= (is_grouped ? HP_NUM_ROLES : HP_ROLE_VALUE + 1) ||
			(previous == HP_ROLE_VALUE ? role > HP_ROLE_COUNT :
										 role == HP_ROLE_VALUE) ||
			(previous == HP_ROLE_WIDE_SUM) != (role == HP_ROLE_HIGH_HALF) ||
			(hp_output_is_text(stage, i) && role != HP_ROLE_VALUE &&
			 role != HP_ROLE_ANY))
			return false;
		nkeys += role == HP_ROLE_VALUE;
		previous = role;
	}
	return !is_grouped ||
		   (nkeys > 0 && previous != HP_ROLE_VALUE &&
			previous != HP_ROLE_WIDE_SUM && !stage->header.has_nulls &&
			stage->terms[stage->outputs[nkeys].term].op == HP_OP_CONSTANT &&
			(stage->header.domain == 0 ||
			 (nkeys == 1 && !hp_output_is_text(stage, 0))));
}

static bool
stage_is_sound(const HpProgram *program, uint32_t number,
			   const HpProgramInput *inputs, uint32_t ninputs)
{
	const HpStage *stage = &program->stages[number];
	const HpStageHeader *header = &stage->header;
	Checker self = {program, stage, NULL, {0}};

	if ((!header->takes_stage && header->from >= ninputs) ||
		header->nterms > HP_MAX_TERMS || header->nsteps > HP_MAX_STEPS ||
		header->noutputs > HP_MAX_OUTPUTS || header->sink > HP_SINK_GROUPS ||
		header->domain > HP_MAX_DOMAIN || header->best > HP_MAX_BEST_ROWS ||
		(header->best > 0 && number + 1 < program->nstages))
		return false;
	if (!header->takes_stage)
		self.input = &inputs[header->from];

	for (uint32_t i = 0; i < header->nterms; i++)
		if (!term_is_sound(&self, i))
			return false;
	for (uint32_t i = 0; i < header->nsteps; i++)
		if (!is_word(&self, stage->steps[i].term, i) ||
			(stage->steps[i].condition != HP_NO_TERM &&
			 !is_word(&self, stage->steps[i].condition, i + 1)))
			return false;
	return outputs_are_sound(stage) &&
		   ((header->sink != HP_SINK_INDEX && header->best == 0) ||
			is_word(&self, header->key, header->nsteps));
}

bool
hp_program_is_sound(const HpProgram *program, const HpProgramInput *inputs,
					uint32_t ninputs)
{
	bool is_used[HP_MAX_STAGES] = {false};

	if (program->nstages < 1 || program->nstages > HP_MAX_STAGES ||
		program->stages[program->nstages - 1].header.sink != HP_SINK_ROWS)
		return false;
	for (uint32_t i = 0; i < program->nstages; i++)
		if (!tables_are_sound(program, i, is_used) ||
			!stage_is_sound(program, i, inputs, ninputs))
			return false;
	return true;
}
