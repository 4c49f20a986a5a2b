/*
 * aggregate.c
 *		PostgreSQL's aggregates, as words of groups.
 *
 * FILTER makes an argument NULL, and every aggregate here skips NULLs.  With a
 * DISTINCT there are two groupings, and the other aggregates go through both.
 * With several, each takes its argument from another copy of a row, so the
 * first grouping has the sum of their groups and not the product.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compile/aggregate.h"
#include "compile/functions.h"
#include "compile/join.h"
#include "compile/long_numbers.h"

/* Values up to this need four billion rows to overflow a word. */
#define MAX_NARROW_ADDEND (INT64CONST(1) << 31)

/* No number of floats up to these overflows their sum, or that of squares. */
#define MAX_FLOAT8_ADDEND 1e130
#define MAX_FLOAT4_ADDEND 1e25

/* Above the display scales that min and max can tell apart. */
#define SCALE_CODES 64

/* One aggregate being compiled. */
typedef struct Aggregate
{
	HpCompiler *c;
	HpAggregation *aggregation;
	bool is_distinct;
	Oid type;
	HpValue *argument;
} Aggregate;

static HpValue *
argument_of(HpScope *input, const Aggref *aggregate)
{
	HpCompiler *c = input->c;
	HpValue *value;

	input->arms += aggregate->aggfilter != NULL;
	value = aggregate->aggstar ?
				hp_value(BOOLOID, hp_constant(c, true)) :
				hp_compile(input,
						   linitial_node(TargetEntry, aggregate->args)->expr);
	input->arms -= aggregate->aggfilter != NULL;

	if (aggregate->aggfilter == NULL)
		return value;
	return hp_choose_value(c, hp_compile(input, aggregate->aggfilter)->word,
						   value, hp_null_value(c, value->type));
}

static bool
is_simple(const Aggref *aggregate)
{
	return aggregate->aggfnoid < FirstGenbkiObjectId &&
		   aggregate->aggorder == NIL &&
		   list_length(aggregate->args) == !aggregate->aggstar;
}

/* Its place in the list, or -1. */
static int
find_distinct(List *distincts, const Aggref *aggregate)
{
	ListCell *cell;

	foreach(cell, distincts)
		if (equal(lfirst_node(Aggref, cell)->args, aggregate->args) &&
			equal(lfirst_node(Aggref, cell)->aggfilter, aggregate->aggfilter))
			return foreach_current_index(cell);
	return -1;
}

List *
hp_find_distincts(List *expressions)
{
	List *distincts = NIL;
	ListCell *cell;

	foreach(cell,
			pull_var_clause((Node *) expressions,
							PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref) && is_simple(lfirst(cell)) &&
			lfirst_node(Aggref, cell)->aggdistinct != NIL &&
			find_distinct(distincts, lfirst(cell)) < 0)
			distincts = lappend(distincts, lfirst(cell));
	return distincts;
}

/* It is NULL in the other copies of a row. */
static HpValue *
argument_in_copy(const HpAggregation *self, const Aggref *aggregate, int copy)
{
	HpCompiler *c = self->input->c;
	HpValue *value = argument_of(self->input, aggregate);

	if (self->copy == NULL)
		return value;
	return hp_choose_value(c, hp_between(c, self->copy, copy, copy), value,
						   hp_null_value(c, value->type));
}

HpAggregation *
hp_aggregation_begin(HpScope *input, HpDraft *stage, List *keys, bool is_total,
					 List *distincts, HpWord *copy, double rows)
{
	HpAggregation *self = palloc(sizeof(HpAggregation));
	List *first_keys = list_copy(keys);
	ListCell *cell;

	Assert((copy != NULL) == (list_length(distincts) > 1));
	*self = (HpAggregation){input, .distincts = distincts, .copy = copy};
	foreach(cell, distincts)
		first_keys =
			lappend(first_keys,
					hp_group_key(argument_in_copy(self, lfirst(cell),
												  foreach_current_index(cell)),
								 lfirst_node(Aggref, cell)->inputcollid));
	if (distincts != NIL)
	{
		self->first_groups = hp_group(input->c, stage, first_keys, false, rows);
		stage = self->first_groups->reader;
		keys = list_truncate(list_copy(self->first_groups->keys),
							 list_length(keys));
	}
	self->groups = hp_group(input->c, stage, keys, is_total, rows);
	return self;
}

/* As the first grouping returns it. */
static HpValue *
distinct_argument(const HpAggregation *self, const Aggref *aggregate)
{
	int place = find_distinct(self->distincts, aggregate);

	Assert(place >= 0);
	return ((HpGroupKey *) list_nth(self->first_groups->keys,
									list_length(self->groups->keys) + place))
		->value;
}

/* The low half, if it is a wide sum. */
static HpWord *
in_groups(HpGroups *groups, HpRole role, HpWord *word, HpWord **high)
{
	HpWord *result = hp_aggregate_word(groups, role, word);

	if (role == HP_ROLE_WIDE_SUM)
		*high = hp_aggregate_word(groups, HP_ROLE_HIGH_HALF, word);
	return result;
}

static HpWord *
accumulate(const Aggregate *self, HpRole role, HpWord *word, HpWord **high)
{
	HpGroups *first = self->aggregation->first_groups;

	if (first != NULL && !self->is_distinct)
	{
		word = in_groups(first, role, word, high);
		if (role == HP_ROLE_WIDE_SUM)
			word = hp_binary(self->c, HP_OP_NARROW, word, *high);
		if (self->aggregation->sets_step != NULL)
			word = hp_word_through_step(self->c, self->aggregation->sets_step,
										word);
		role = role == HP_ROLE_COUNT ? HP_ROLE_SUM : role;
	}
	return in_groups(self->aggregation->groups, role, word, high);
}

static HpWord *
count_values(const Aggregate *self)
{
	return accumulate(self, HP_ROLE_COUNT, self->argument->word, NULL);
}

/* NULL in a group that has no value. */
static HpWord *
if_any(const Aggregate *self, HpWord *word)
{
	HpCompiler *c = self->c;

	if (!self->argument->word->is_nullable &&
		!self->aggregation->groups->is_total &&
		self->aggregation->sets_step == NULL)
		return word;
	return hp_case(c, hp_between(c, count_values(self), 1, PG_INT64_MAX), word,
				   hp_null(c, word->term.is_text));
}

static HpValue *
sum_floats(const Aggregate *self, bool is_average)
{
	HpCompiler *c = self->c;
	HpWord *addend =
		hp_word(c, HP_OP_FLOAT_CHECK, self->argument->word, NULL,
				hp_float_word(self->type == FLOAT4OID ? MAX_FLOAT4_ADDEND :
														MAX_FLOAT8_ADDEND),
				0);
	HpWord *sum =
		if_any(self, accumulate(self, HP_ROLE_FLOAT_SUM, addend, NULL));

	/* An average's sum starts at 0, and not at the first value. */
	if (is_average)
		sum =
			hp_binary(c, HP_OP_FLOAT_DIVIDE,
					  hp_binary(c, HP_OP_FLOAT_ADD, sum,
								hp_constant(c, hp_float_word(0))),
					  hp_unary(c, HP_OP_FLOAT_OF_INTEGER, count_values(self)));
	else if (self->type == FLOAT4OID)
		sum = hp_unary(c, HP_OP_ROUND_TO_FLOAT4, sum);
	return hp_value(self->type, sum);
}

/* The sum of one word of the argument, with its high half if it needs one. */
static HpValue *
sum_words(const Aggregate *self, HpWord *word)
{
	bool is_narrow =
		self->type == INT8OID ||
		(word->low >= -MAX_NARROW_ADDEND && word->high <= MAX_NARROW_ADDEND);
	HpValue *sum = hp_value(self->type, NULL);

	sum->word = accumulate(self, is_narrow ? HP_ROLE_SUM : HP_ROLE_WIDE_SUM,
						   word, &sum->high);
	return sum;
}

static HpValue *
sum_limbs(const Aggregate *self, const HpValue *limb)
{
	HpValue *sum = sum_words(
		self, hp_null_with(self->c, limb->word, self->argument->word));

	sum->rest = limb->rest ? sum_limbs(self, limb->rest) : NULL;
	return sum;
}

static HpValue *
sum_values(const Aggregate *self, bool is_average)
{
	HpCompiler *c = self->c;
	const HpValue *x = self->argument;
	HpValue *result;

	if (x->form == HP_FORM_FLOAT)
		return sum_floats(self, is_average);
	if (x->type != NUMERICOID && !hp_is_integer_type(x->type))
		return NULL;

	result = sum_words(self, x->word);
	result->word = if_any(self, result->word);
	if (self->type != NUMERICOID)
		return result;
	if (x->form == HP_FORM_LONG)
	{
		result->form = HP_FORM_LONG;
		result->rest = sum_limbs(self, x->rest);
	}

	result->scale = x->scale;
	result->display = x->display ? x->display : hp_constant(c, 0);
	if (!hp_is_constant(result->display))
		result->display = accumulate(
			self, HP_ROLE_MAX, hp_null_with(c, x->display, x->word), NULL);
	if (is_average)
	{
		result->form = HP_FORM_AVERAGE;
		result->count = count_values(self);
	}
	return result;
}

int
hp_spread_of(const Aggref *aggregate)
{
	static const struct
	{
		const char *name;
		int flags;
	} spreads[] = {{"var_pop", 0},
				   {"var_samp", HP_SPREAD_OF_SAMPLE},
				   {"variance", HP_SPREAD_OF_SAMPLE},
				   {"stddev_pop", HP_SPREAD_ROOT},
				   {"stddev_samp", HP_SPREAD_ROOT | HP_SPREAD_OF_SAMPLE},
				   {"stddev", HP_SPREAD_ROOT | HP_SPREAD_OF_SAMPLE}};
	const char *name = get_func_name(aggregate->aggfnoid);

	for (int i = 0; is_simple(aggregate) && i < lengthof(spreads); i++)
		if (strcmp(name, spreads[i].name) == 0)
			return HP_SPREAD | spreads[i].flags;
	return 0;
}

/* Sums of floats would cancel each other, where PostgreSQL's method does not.
 */
static HpValue *
find_spread(const Aggregate *self, int spread)
{
	HpCompiler *c = self->c;
	HpWord *x = self->argument->word;
	HpValue *result;

	if (self->type != NUMERICOID || self->argument->form == HP_FORM_LONG)
		return NULL;
	result = sum_values(self, true);
	result->form = HP_FORM_SPREAD;
	result->spread = spread;
	result->squares = sum_words(self, hp_multiply(c, x, x));
	result->squares->scale = 2 * result->scale;
	result->squares->display =
		hp_product_scale(c, result->display, result->display);
	if (spread & HP_SPREAD_OF_SAMPLE)
		result->word = hp_case(c, hp_between(c, result->count, 2, PG_INT64_MAX),
							   result->word, hp_null(c, false));
	return result;
}

/*
 * Of equal values that look different, PostgreSQL returns the last that it
 * meets.  "order" and "other_order" sort such values opposite ways, so the two
 * extremes are one value unless there is such a tie.
 */
static void
insist_on_one_extreme(const Aggregate *self, HpWord *extreme,
					  HpWord *other_extreme)
{
	HpCompiler *c = self->c;

	hp_insist(self->aggregation->groups,
			  hp_binary(c, HP_OP_COALESCE,
						hp_words_equal(c, extreme, other_extreme),
						hp_constant(c, true)));
}

static HpWord *
extreme_of(const Aggregate *self, HpRole role, HpWord *word)
{
	return if_any(self, accumulate(self, role, word, NULL));
}

/* In FLOAT_ORDER, -0 is -1. */
static HpWord *
swap_zeroes(HpCompiler *c, HpWord *order)
{
	return hp_case(c, hp_between(c, order, -1, 0),
				   hp_binary(c, HP_OP_XOR, order, hp_constant(c, -1)), order);
}

static HpValue *
extreme_float(const Aggregate *self, HpRole role)
{
	HpCompiler *c = self->c;
	HpWord *order = hp_unary(c, HP_OP_FLOAT_ORDER, self->argument->word);
	HpWord *extreme = extreme_of(self, role, order);

	insist_on_one_extreme(
		self, extreme,
		swap_zeroes(c, extreme_of(self, role, swap_zeroes(c, order))));
	return hp_value(self->type, hp_unary(c, HP_OP_FLOAT_OF_ORDER, extreme));
}

static HpValue *
extreme_of_mixed_scales(const Aggregate *self, HpRole role)
{
	HpCompiler *c = self->c;
	const HpValue *x = self->argument;
	HpWord *shifted = hp_times(c, x->word, SCALE_CODES);
	HpWord *code = hp_check(c, x->display, 0, SCALE_CODES - 1);
	HpWord *extreme = extreme_of(self, role, hp_add(c, shifted, code));
	HpWord *other = extreme_of(self, role, hp_subtract(c, shifted, code));
	HpWord *display = hp_rest(c, extreme, SCALE_CODES);

	insist_on_one_extreme(self, extreme,
						  hp_add(c, other, hp_times(c, display, 2)));
	return hp_numeric_value(hp_floor(c, extreme, SCALE_CODES), x->scale,
							display);
}

static HpValue *
extreme_value(const Aggregate *self, HpRole role)
{
	HpValue *x = self->argument;
	HpValue *result = hp_copy_value(x);
	HpWord *words[2];
	bool is_ordered;

	if (x->form == HP_FORM_FLOAT)
		return extreme_float(self, role);
	if (x->form == HP_FORM_NUMERIC && !hp_is_constant(x->display))
		return extreme_of_mixed_scales(self, role);
	if (x->word->term.is_text ||
		!hp_comparable_words(self->c, x, x, InvalidOid, words, &is_ordered) ||
		!is_ordered)
		return NULL;
	result->is_constant = false;
	result->word = extreme_of(self, role, x->word);
	return result;
}

/* The extreme rank among listed texts, which PostgreSQL has put in order. */
static HpValue *
extreme_text(Aggregate *self, HpRole role, Oid collation)
{
	HpValue *ranked = hp_rank_texts(self->c, self->argument, collation);

	if (ranked != NULL)
		ranked->word = extreme_of(self, role, ranked->word);
	return ranked;
}

HpValue *
hp_aggregate(HpAggregation *self, const Aggref *aggregate)
{
	HpCompiler *c = self->input->c;
	const char *name = get_func_name(aggregate->aggfnoid);
	Aggregate call = {c, self, aggregate->aggdistinct != NIL,
					  aggregate->aggtype};
	bool is_min = strcmp(name, "min") == 0 || strcmp(name, "bool_and") == 0 ||
				  strcmp(name, "every") == 0;
	bool is_max = strcmp(name, "max") == 0 || strcmp(name, "bool_or") == 0;

	if (!is_simple(aggregate))
		return NULL;
	call.argument = call.is_distinct ? distinct_argument(self, aggregate) :
									   argument_in_copy(self, aggregate, 0);
	if (c->refusal != NULL)
		return NULL;

	if (strcmp(name, "count") == 0)
		return hp_value(INT8OID, count_values(&call));
	if ((is_min || is_max) && call.argument->form == HP_FORM_LISTED)
		return extreme_text(&call, is_min ? HP_ROLE_MIN : HP_ROLE_MAX,
							aggregate->inputcollid);

	/* A first grouping's sums of limbs would overflow. */
	call.argument = hp_is_long(call.argument) && !is_min && !is_max &&
							self->first_groups == NULL ?
						hp_lengthen(c, call.argument) :
						hp_plain(c, call.argument);
	if (is_min || is_max)
		return extreme_value(&call, is_min ? HP_ROLE_MIN : HP_ROLE_MAX);
	if (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0)
		return sum_values(&call, strcmp(name, "avg") == 0);
	return hp_spread_of(aggregate) ?
			   find_spread(&call, hp_spread_of(aggregate)) :
			   NULL;
}

static HpWord *
shared_word(void *aggregate, HpWord *word)
{
	return accumulate(aggregate, HP_ROLE_ANY, word, NULL);
}

HpValue *
hp_shared_value(HpAggregation *self, const HpValue *value)
{
	Aggregate call = {self->input->c, self, false, value->type,
					  hp_copy_value(value)};
	HpValue *result = hp_map_value(value, shared_word, &call);

	result->word = if_any(&call, result->word);
	return result;
}
