/*
 * functions.c
 *		The built-in functions and operators that a program can do.
 *
 * A built-in's name and its argument types say what it means, so one line here
 * stands for all of its overloads.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compile/functions.h"

typedef struct Builtin
{
	const char *name;
	HpTranslator translate; /* NULL if it can only be tabulated */
	int variant;

	/* May PostgreSQL be asked about listed texts?  NULL for never. */
	bool (*cannot_fail)(const HpFunctionCall *call);
} Builtin;

static bool
always(const HpFunctionCall *call)
{
	return true;
}

/* The forms for other types are not written in C, and need an expression. */
static bool
with_two_texts(const HpFunctionCall *call)
{
	return hp_is_text_type(call->arguments[0]->type) &&
		   hp_is_text_type(call->arguments[1]->type);
}

static HpValue *
translate_sum(const HpFunctionCall *call)
{
	HpValue *value = hp_translate_arithmetic(call);

	return value ? value : hp_translate_calendar_sum(call);
}

static const Builtin builtins[] = {
	{"=", hp_translate_comparison, HP_SAME, always},
	{"<>", hp_translate_comparison, HP_BELOW | HP_ABOVE, always},
	{"<", hp_translate_comparison, HP_BELOW, always},
	{"<=", hp_translate_comparison, HP_BELOW | HP_SAME, always},
	{">", hp_translate_comparison, HP_ABOVE, always},
	{">=", hp_translate_comparison, HP_ABOVE | HP_SAME, always},

	{"+", translate_sum, '+'},
	{"-", translate_sum, '-'},
	{"*", hp_translate_arithmetic, '*'},
	{"/", hp_translate_arithmetic, '/'},
	{"%", hp_translate_arithmetic, '%'},
	{"mod", hp_translate_arithmetic, '%'},
	{"@", hp_translate_abs},
	{"abs", hp_translate_abs},
	{"round", hp_translate_round},
	{"floor", hp_translate_whole_part, -1},
	{"ceil", hp_translate_whole_part, 1},
	{"ceiling", hp_translate_whole_part, 1},
	{"trunc", hp_translate_whole_part, 0},
	{"int2", hp_translate_number_cast},
	{"int4", hp_translate_number_cast},
	{"int8", hp_translate_number_cast},
	{"float4", hp_translate_number_cast},
	{"float8", hp_translate_number_cast},
	{"numeric", hp_translate_number_cast},

	{"date", hp_translate_calendar_cast},
	{"timestamp", hp_translate_calendar_cast},
	{"timestamptz", hp_translate_calendar_cast},
	{"extract", hp_translate_extract},
	{"date_part", hp_translate_extract},
	{"date_trunc", hp_translate_date_trunc},

	{"~~", hp_translate_like, false, hp_has_sound_pattern},
	{"!~~", hp_translate_like, true, hp_has_sound_pattern},
	{"substring", hp_translate_substring, 0, hp_has_sound_length},
	{"substr", hp_translate_substring, 0, hp_has_sound_length},
	{"left", hp_translate_substring, 1, always},
	{"length", hp_translate_length, 0, always},
	{"char_length", hp_translate_length, 0, always},
	{"text", hp_translate_text_cast, 0, always},

	{"~~*", NULL, 0, hp_has_sound_pattern},
	{"!~~*", NULL, 0, hp_has_sound_pattern},
	{"~", NULL, 0, hp_has_sound_regex},
	{"!~", NULL, 0, hp_has_sound_regex},
	{"~*", NULL, 0, hp_has_sound_regex},
	{"!~*", NULL, 0, hp_has_sound_regex},
	{"regexp_like", NULL, 0, hp_has_sound_regex},
	{"||", NULL, 0, with_two_texts},
	{"lower", NULL, 0, always},
	{"upper", NULL, 0, always},
	{"initcap", NULL, 0, always},
	{"right", NULL, 0, always},
	{"btrim", NULL, 0, always},
	{"ltrim", NULL, 0, always},
	{"rtrim", NULL, 0, always},
	{"strpos", NULL, 0, always},
	{"position", NULL, 0, always},
	{"starts_with", NULL, 0, always},
};

static const Builtin *
find_builtin(Oid op, Oid function)
{
	const char *name;

	if ((OidIsValid(op) ? op : function) >= FirstGenbkiObjectId)
		return NULL;
	name = OidIsValid(op) ? get_opname(op) : get_func_name(function);
	for (int i = 0; i < lengthof(builtins); i++)
		if (strcmp(builtins[i].name, name) == 0)
			return &builtins[i];
	return NULL;
}

int
hp_comparison_of(Oid op)
{
	const Builtin *builtin = find_builtin(op, InvalidOid);

	return builtin && builtin->translate == hp_translate_comparison ?
			   builtin->variant :
			   0;
}

/* Many functions raise an error under a collation that is not deterministic. */
static bool
may_tabulate(const HpFunctionCall *call, const Builtin *builtin)
{
	bool compares = builtin && builtin->translate == hp_translate_comparison;

	for (int i = 0; i < call->count; i++)
		if (call->arguments[i]->type == BYTEAOID ||
			(!hp_is_text_type(call->arguments[i]->type) &&
			 call->arguments[i]->type != INT4OID))
			return false;
	if (!OidIsValid(call->collation) ||
		(!compares && !hp_is_deterministic(call->collation)))
		return false;

	if (builtin != NULL)
		return builtin->cannot_fail != NULL && builtin->cannot_fail(call);
	return get_func_leakproof(call->function) && func_strict(call->function) &&
		   func_volatile(call->function) == PROVOLATILE_IMMUTABLE;
}

HpValue *
hp_translate_call(HpFunctionCall *call)
{
	const Builtin *builtin = find_builtin(call->op, call->function);
	HpValue *result = NULL;

	for (int i = 0; builtin != NULL && i < call->count; i++)
		if (call->arguments[i]->word->term.op == HP_OP_NULL &&
			func_strict(call->function))
			result = hp_null_value(call->c, call->result_type);

	/* The other arguments are evaluated all the same. */
	for (int i = 0; result != NULL && i < call->count; i++)
		if (call->arguments[i]->word->may_fault)
			result->word =
				hp_null_with(call->c, result->word, call->arguments[i]->word);

	if (result == NULL && may_tabulate(call, builtin))
		result = hp_tabulate(call);
	if (result != NULL || builtin == NULL || builtin->translate == NULL)
		return result;
	call->variant = builtin->variant;
	return builtin->translate(call);
}
