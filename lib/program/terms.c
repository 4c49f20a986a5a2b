/*
 * terms.c
 *		Evaluate terms for a tile, with a tight loop for each operator.
 */
#include "lib/program/cpu.h"

/* The serial of a register that is right for every tile. */
#define LASTING UINT64_MAX

typedef uint32_t Places __attribute__((vector_size(8 * sizeof(uint32_t))));

static const uint8_t no_marks[HP_TILE_ROWS];

/* For each byte, the places of its bits that are set. */
static Places places_of_bits[256];

static inline const uint8_t *
marks_of(const HpRegister *values)
{
	return values->marks ? values->marks : no_marks;
}

HP_INLINE void
loop_strict(HpOperator op, const HpTerm *term, HpConstants pool, uint32_t count,
			const HpRegister *const *arguments, HpRegister *result)
{
	const int64_t *restrict x = arguments[0]->words;
	const int64_t *restrict y = arguments[1]->words;
	const uint8_t *restrict x_marks = marks_of(arguments[0]);
	const uint8_t *restrict y_marks = marks_of(arguments[1]);
	int64_t *restrict words = result->words;
	uint8_t *restrict marks = result->own_marks;
	int64_t a = term->a;
	int64_t b = term->b;
	int64_t any_fault = false;
	bool fault;

	for (size_t i = 0; i < count; i++)
	{
		words[i] = hp_apply_strict(op, x[i], y[i], a, b, pool, &fault);
		any_fault |= fault;
	}

	result->marks = NULL;
	if (!any_fault && x_marks == no_marks && y_marks == no_marks)
		return;
	result->marks = marks;
	for (size_t i = 0; i < count; i++)
		marks[i] = x_marks[i] | y_marks[i];
	for (size_t i = 0; any_fault && i < count; i++)
	{
		hp_apply_strict(op, x[i], y[i], a, b, pool, &fault);
		if (fault && marks[i] == 0)
			marks[i] = HP_MARK_FAULT;
	}
}

HP_INLINE void
loop_logical(HpOperator op, uint32_t count, const HpRegister *const *arguments,
			 HpRegister *result)
{
	const int64_t *restrict x = arguments[0]->words;
	const int64_t *restrict y = arguments[1]->words;
	const int64_t *restrict z = arguments[2]->words;
	const uint8_t *restrict x_marks = marks_of(arguments[0]);
	const uint8_t *restrict y_marks = marks_of(arguments[1]);
	const uint8_t *restrict z_marks = marks_of(arguments[2]);
	int64_t *restrict words = result->words;
	uint8_t *restrict marks = result->own_marks;
	uint8_t any_marks = 0;

	if (x_marks == no_marks && y_marks == no_marks && z_marks == no_marks)
		for (size_t i = 0; i < count; i++)
			words[i] = hp_apply_logical(op, hp_cell(x[i], 0), hp_cell(y[i], 0),
										hp_cell(z[i], 0))
						   .word;
	else
		for (size_t i = 0; i < count; i++)
		{
			HpCell cell = hp_apply_logical(op, hp_cell(x[i], x_marks[i]),
										   hp_cell(y[i], y_marks[i]),
										   hp_cell(z[i], z_marks[i]));

			words[i] = cell.word;
			marks[i] = cell.marks;
			any_marks |= cell.marks;
		}
	result->marks = any_marks ? marks : NULL;
}

#define STRICT_CASE(name, signature, value)                                    \
	case HP_OP_##name:                                                         \
		loop_strict(HP_OP_##name, term, pool, count, arguments, result);       \
		break;

#define LOGICAL_CASE(name, signature, value)                                   \
	case HP_OP_##name:                                                         \
		loop_logical(HP_OP_##name, count, arguments, result);                  \
		break;

static HP_VECTORIZED void
apply(const HpTerm *term, HpConstants pool, uint32_t count,
	  const HpRegister *const *arguments, HpRegister *result)
{
	switch (term->op)
	{
		HP_STRICT_OPERATORS(STRICT_CASE)
		HP_LOGICAL_OPERATORS(LOGICAL_CASE)
		default:
			assert(false);
	}
}

static void
fill(HpRegister *result, const HpTerm *term)
{
	for (size_t i = 0; i < HP_TILE_ROWS; i++)
		result->words[i] = term->op == HP_OP_NULL ? 0 : term->a;
	result->marks = term->op == HP_OP_NULL ?
						memset(result->own_marks, HP_MARK_NULL, HP_TILE_ROWS) :
						NULL;
	result->serial = LASTING;
}

const HpRegister *
hp_evaluate(HpWorker *worker, const HpTile *tile, uint32_t term)
{
	const HpTerm *description = &worker->stage->terms[term];
	HpRegister *result = &worker->registers[term];
	const HpRegister *arguments[HP_MAX_ARGUMENTS];
	const char *letters;

	if (result->serial == tile->serial || result->serial == LASTING)
		return result;
	result->serial = tile->serial;

	if (description->op == HP_OP_CONSTANT || description->op == HP_OP_NULL)
		fill(result, description);
	else if (hp_is_leaf(description->op))
		hp_read_leaf(worker, tile, description, result);
	else
	{
		/* The first argument stands in for those that it does not take. */
		letters = hp_signature(description->op) + 1;
		arguments[0] = arguments[1] = arguments[2] =
			hp_evaluate(worker, tile, description->arguments[0]);
		for (int i = 1; i < HP_MAX_ARGUMENTS && letters[i] != '\0'; i++)
			arguments[i] = hp_evaluate(worker, tile, description->arguments[i]);
		apply(description, worker->machine->run->program->pool, tile->count,
			  arguments, result);
	}
	return result;
}

const HpRegister *
hp_evaluate_soundly(HpWorker *worker, const HpTile *tile, uint32_t term)
{
	const HpRegister *result = hp_evaluate(worker, tile, term);
	uint8_t any_marks = 0;

	if (result->marks != NULL)
		for (size_t i = 0; i < tile->count; i++)
			any_marks |= result->marks[i];
	if (any_marks & HP_MARK_FAULT)
		hp_stop(worker->machine->state, HP_VERDICT_FAULT);
	return result;
}

static void
list_places_of_bits(void)
{
	for (int byte = 0; byte < 256; byte++)
		for (int bit = 0, count = 0; bit < 8; bit++)
			if (byte >> bit & 1)
				places_of_bits[byte][count++] = bit;
}

/* Eight places are written each time, of which the next round keeps some. */
static HP_VECTORIZED uint32_t
list_flags(const uint8_t *flags, uint32_t count, uint32_t *chosen)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i += 8)
	{
		uint32_t bits = hp_eight_bytes(flags + i) * 0x0102040810204080 >> 56;
		Places places = places_of_bits[bits] + i;

		memcpy(chosen + found, &places, sizeof(places));
		found += __builtin_popcount(bits);
	}
	return found;
}

uint32_t
hp_list_chosen(uint8_t *flags, uint32_t count, uint32_t *chosen)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, list_places_of_bits);
	memset(flags + count, 0, 8);
	return list_flags(flags, count, chosen);
}

static HP_VECTORIZED void
flag_truths(const HpRegister *truth, size_t count, uint8_t *restrict flags)
{
	const uint8_t *restrict marks = marks_of(truth);

	for (size_t i = 0; i < count; i++)
		flags[i] = truth->words[i] & (marks[i] == 0);
}

uint32_t
hp_select(HpWorker *worker, const HpTile *tile, uint32_t term, uint32_t *chosen)
{
	uint32_t count = hp_select_by_codes(worker->stage, tile, term, chosen);
	uint8_t flags[HP_TILE_FLAGS];

	if (count != HP_NO_ROW)
		return count;
	flag_truths(hp_evaluate_soundly(worker, tile, term), tile->count, flags);
	return hp_list_chosen(flags, tile->count, chosen);
}
