/*
 * program_maker.c
 *		Random programs.
 *
 * A program grows by random parts, of which it keeps those that leave it sound.
 * So little here knows of any operator, and whatever the check lets through by
 * mistake gets its turn.
 */
#include "program_case.h"

#define MAX_STAGES 5
#define MAX_STEPS 4
#define MAX_TERMS 64
#define MAX_OUTPUTS 70 /* more than one word has NULL bits for */
#define TRIES 12

/* The pool has texts' words, then pieces of patterns, then numbers. */
#define POOL_TEXTS 8
#define POOL_PIECES 6
#define POOL_WORDS (POOL_TEXTS + POOL_PIECES * HP_PIECE_WORDS + 8)

typedef struct Parts
{
	HpTerm terms[MAX_TERMS];
	HpStageStep steps[MAX_STEPS];
	HpOutput outputs[MAX_OUTPUTS];
} Parts;

typedef struct Maker
{
	Random *random;
	const HpProgramInput *inputs;
	HpProgram program;
	HpStage stages[MAX_STAGES + 1];
	Parts all_parts[MAX_STAGES];
	int64_t pool[POOL_WORDS];
	bool stays_determinate; /* chance alone leaves few to compare */

	/* Of the stage that is growing */
	const HpStage *stage;
	HpStageHeader *header;
	Parts *parts;
} Maker;

static uint32_t
below(Maker *self, uint64_t limit)
{
	return random_below(self->random, limit);
}

static bool
term_is_determinate(const HpStage *stage, const HpTerm *term)
{
	/* Processors differ in which NaN they give, and programs read its bits. */
	if (term->op >= HP_OP_FLOAT_ADD && term->op <= HP_OP_ROUND_TO_FLOAT4)
		return false;
	return term->op != HP_OP_FIELD || term->b == 0 ||
		   (stage->steps[term->b - 1].kind != HP_STEP_SEMI &&
			stage->steps[term->b - 1].kind != HP_STEP_MARK);
}

bool
stage_is_determinate(const HpStage *stage)
{
	bool is_determinate = stage->header.best == 0;

	for (uint32_t i = 0; i < stage->header.nterms; i++)
		is_determinate &= term_is_determinate(stage, &stage->terms[i]);
	for (uint32_t i = 0; i < stage->header.noutputs; i++)
		is_determinate &= stage->outputs[i].role != HP_ROLE_ANY &&
						  stage->outputs[i].role != HP_ROLE_FLOAT_SUM;
	return is_determinate;
}

/* The stage after the growing one is empty, and lets that have any sink. */
static bool
is_sound(const Maker *self)
{
	return hp_program_is_sound(&self->program, self->inputs, CASE_INPUTS) &&
		   (!self->stays_determinate || stage_is_determinate(self->stage));
}

static void
fill_pool(Maker *self)
{
	for (int i = 0; i < POOL_WORDS; i++)
		self->pool[i] = i < POOL_TEXTS ?
							below(self, 100) << 16 | below(self, 40) :
							random_number(self->random);
	for (int i = 0; i < POOL_PIECES; i++)
	{
		HpLikePiece piece = {.characters = below(self, 5) / 3,
							 .floats = below(self, 2),
							 .size = random_magnitude(self->random, 4) - 1};

		random_text(self->random, piece.literal, sizeof(piece.literal));
		memcpy(self->pool + POOL_TEXTS + i * HP_PIECE_WORDS, &piece,
			   sizeof(piece));
	}
	self->program.pool = (HpConstants){self->pool, POOL_WORDS, below(self, 2)};
}

/* Often one of the latest, so that expressions grow deep. */
static uint16_t
some_term(Maker *self)
{
	uint32_t count = self->header->nterms;

	return count - 1 -
		   below(self, count > 3 && one_in(self->random, 2) ? 3 : count);
}

static bool
try_term(Maker *self, HpTerm term)
{
	if (self->header->nterms == MAX_TERMS)
		return false;
	self->parts->terms[self->header->nterms++] = term;
	if (is_sound(self))
		return true;
	self->header->nterms--;
	return false;
}

static HpTerm
random_term(Maker *self, HpOperator op)
{
	char result = hp_signature(op)[0];
	HpTerm term = {.op = op,
				   .is_text =
					   result == 't' || (result == '?' && below(self, 2)),
				   .a = random_number(self->random),
				   .b = random_number(self->random)};

	for (int i = 0; i < hp_arity(op); i++)
		term.arguments[i] = some_term(self);
	if (op == HP_OP_LIKE)
	{
		term.a = POOL_TEXTS + below(self, POOL_PIECES) * HP_PIECE_WORDS;
		term.b = (1 + below(self, 3)) * HP_PIECE_WORDS;
	}
	else if (hp_is_leaf(op) && !hp_reads_input(op) && below(self, 4) > 0)
	{
		term.a = below(self, 3);
		term.b = self->header->nsteps - below(self, 2);
	}
	return term;
}

static void
add_term(Maker *self, HpOperator op)
{
	for (int i = 0; i < TRIES; i++)
		if (try_term(self, random_term(self, op)))
			return;
}

static void
add_terms(Maker *self)
{
	add_term(self, HP_OP_FIELD);
	for (uint32_t count = below(self, 8); count > 0; count--)
	{
		HpOperator op = below(self, HP_NUM_OPERATORS);

		/* Leaves are a minority of the operators. */
		while (count % 2 == 0 && !hp_is_leaf(op))
			op = below(self, HP_NUM_OPERATORS);
		add_term(self, op);
	}
	add_term(self, below(self, HP_NUM_OPERATORS));
}

static void
add_step(Maker *self)
{
	HpStageStep *step = &self->parts->steps[self->header->nsteps];
	HpStepKind kind = below(self, HP_NUM_STEP_KINDS);
	bool is_added = false;

	for (int i = 0; i < TRIES && !is_added; i++)
	{
		/* With no table to join, many filters would leave no rows. */
		if (i == TRIES - 2 && !one_in(self->random, 4))
			return;
		if (i == TRIES - 2)
		{
			kind = HP_STEP_FILTER;
			add_term(self, HP_OP_BETWEEN);
		}
		*step = (HpStageStep){.kind = kind,
							  .term = some_term(self),
							  .condition = HP_NO_TERM,
							  .table = below(self, self->program.nstages - 1)};
		self->header->nsteps++;
		is_added = is_sound(self);
		self->header->nsteps -= !is_added;
	}
	add_terms(self);
	if (is_added && one_in(self->random, 3))
	{
		step->condition = some_term(self);
		if (!is_sound(self))
			step->condition = HP_NO_TERM;
	}
}

static void
add_output(Maker *self, uint16_t term, HpRole role)
{
	self->parts->outputs[self->header->noutputs++] =
		(HpOutput){.term = term, .role = role};
}

static void
choose_groups(Maker *self)
{
	uint32_t mask = (1 << below(self, 14)) - 1;

	if (one_in(self->random, 2) &&
		try_term(self, (HpTerm){.op = HP_OP_UNPACK,
								.arguments = {some_term(self)},
								.b = mask}))
	{
		add_output(self, self->header->nterms - 1, HP_ROLE_VALUE);
		self->header->domain = mask + !one_in(self->random, 8);
	}
	else
		for (uint32_t keys = 1 + below(self, 2); keys > 0; keys--)
			add_output(self, some_term(self), HP_ROLE_VALUE);

	/* Only the first term, which is a constant, is sure to be sound here. */
	add_output(self, one_in(self->random, 8) ? some_term(self) : 0,
			   HP_ROLE_COUNT);
	for (uint32_t count = below(self, 4); count > 0; count--)
	{
		HpRole role = below(self, HP_NUM_ROLES);

		add_output(self, some_term(self), role);
		if (role == HP_ROLE_WIDE_SUM)
			add_output(self, some_term(self), HP_ROLE_HIGH_HALF);
	}
}

static void
choose_sink(Maker *self, HpStageSink sink, bool is_last)
{
	HpStageHeader *header = self->header;

	if (sink == HP_SINK_GROUPS)
		choose_groups(self);
	else
	{
		for (uint32_t count = one_in(self->random, 30) ? MAX_OUTPUTS :
														 below(self, 6);
			 count > 0; count--)
			add_output(self, some_term(self), HP_ROLE_VALUE);
		header->has_nulls = below(self, 2);
		header->key = some_term(self);
	}
	header->sink = sink;
	if (is_last && one_in(self->random, 3))
		header->best = random_magnitude(self->random, 11);
}

static void
add_sink(Maker *self, bool is_last)
{
	static const HpStageSink sinks[] = {HP_SINK_ROWS, HP_SINK_INDEX,
										HP_SINK_INDEX, HP_SINK_GROUPS};
	HpStageSink sink =
		is_last ? HP_SINK_ROWS : RANDOM_ITEM(self->random, sinks);
	HpStageHeader before = *self->header;

	self->program.nstages -= is_last;
	for (int i = 0; i < TRIES; i++)
	{
		choose_sink(self, sink, is_last);
		if (is_sound(self))
			return;
		*self->header = before;
	}
}

static void
add_stage(Maker *self, uint32_t number, bool is_last)
{
	HpStage *stage = &self->stages[number];

	self->program.nstages = number + 2;
	self->stage = stage;
	self->header = &stage->header;
	self->parts = &self->all_parts[number];
	*stage = (HpStage){.header = {.takes_stage = below(self, 3) > 0,
								  .from = number - 1 - below(self, 2)},
					   .terms = self->parts->terms,
					   .steps = self->parts->steps,
					   .outputs = self->parts->outputs};
	if (!stage->header.takes_stage || !is_sound(self))
		stage->header = (HpStageHeader){.from = below(self, CASE_INPUTS)};

	add_term(self, HP_OP_CONSTANT);
	add_term(self, HP_OP_INTEGER);
	add_term(self, HP_OP_TEXT);
	add_terms(self);
	for (uint32_t count = below(self, number > 0 ? MAX_STEPS + 1 : 2);
		 count > 0; count--)
		add_step(self);
	add_sink(self, is_last);
}

/* Change one number of an array of numbers of this width. */
static void
change_number(Maker *self, void *array, size_t size, size_t width)
{
	char *place = (char *) array + below(self, size / width) * width;
	uint64_t number = 0;

	if (size == 0)
		return;
	memcpy(&number, place, width);
	number = one_in(self->random, 2) ? number + 2ULL * below(self, 2) - 1 :
									   (uint64_t) random_number(self->random);
	memcpy(place, &number, width);
}

static void
mutate(Maker *self)
{
	uint32_t number = below(self, self->program.nstages);
	HpStageHeader *header = &self->stages[number].header;
	Parts *parts = &self->all_parts[number];

	switch (below(self, 6))
	{
		case 0:
			change_number(self, header, sizeof(*header), sizeof(uint32_t));
			break;
		case 1:
			change_number(self, parts->steps,
						  header->nsteps * sizeof(HpStageStep),
						  sizeof(uint16_t));
			break;
		case 2:
			change_number(self, parts->outputs,
						  header->noutputs * sizeof(HpOutput),
						  sizeof(uint16_t));
			break;
		case 3:
			change_number(self, self->pool, sizeof(self->pool), 1);
			break;
		default:
			change_number(self, parts->terms, header->nterms * sizeof(HpTerm),
						  1 << below(self, 4));
			break;
	}

	/* The service takes as many parts as the header says. */
	header->nterms %= MAX_TERMS + 1;
	header->nsteps %= MAX_STEPS + 1;
	header->noutputs %= MAX_OUTPUTS + 1;
}

HpProgram
random_program(Random *random, Heap *heap, const HpProgramInput *inputs,
			   int mutations)
{
	Maker *self = heap_copy(heap, NULL, sizeof(Maker));
	uint32_t nstages = 1 + random_below(random, MAX_STAGES);
	HpProgram program;

	self->random = random;
	self->inputs = inputs;
	self->stays_determinate = one_in(random, 2);
	self->program.stages = self->stages;
	fill_pool(self);
	for (uint32_t i = 0; i < nstages; i++)
		add_stage(self, i, i + 1 == nstages);
	while (mutations-- > 0)
		mutate(self);

	for (HpStage *stage = self->stages; stage < self->stages + nstages; stage++)
	{
		stage->terms = heap_copy(heap, stage->terms,
								 stage->header.nterms * sizeof(HpTerm));
		stage->steps = heap_copy(heap, stage->steps,
								 stage->header.nsteps * sizeof(HpStageStep));
		stage->outputs = heap_copy(heap, stage->outputs,
								   stage->header.noutputs * sizeof(HpOutput));
	}
	program = self->program;
	program.stages = heap_copy(heap, self->stages, nstages * sizeof(HpStage));
	program.pool.words = heap_copy(heap, self->pool, sizeof(self->pool));
	return program;
}
