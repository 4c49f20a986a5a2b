/*
 * groups.c
 *		Group a stage's rows by some values.
 *
 * An engine's keys are never NULL, so NULL gets a value of its own or a further
 * key.  Narrow keys share a word, and if that leaves one word of few values, it
 * is the number of the group.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/cost.h"
#include "utils/builtins.h"

#include "compile/functions.h"
#include "compile/groups.h"

/* A domain this small is worth its groups, however few rows there are. */
#define SMALL_DOMAIN 1024

/* Before its aggregates are known, a group is taken for this large. */
#define GROUP_BYTES 64

/* A GPU sweeps over gaps far faster than it hashes, but runs many programs. */
#define GPU_GROUPS_PER_ROW 4
#define GPU_MEMORY_DIVISOR 8

/* A word that is never NULL, and its place among the engine's keys. */
typedef struct Part
{
	HpWord *word;
	int key;
	int shift; /* unless it has too many bits, and the key to itself */
} Part;

/* How one value is a key. */
typedef struct Key
{
	HpGroupKey given;
	HpWord *word;	 /* equal just if the values are */
	HpWord *variant; /* tells apart equal values that look different; or NULL */
	Part *main;
	Part *is_null; /* NULL if there is no NULL, or it is the main's highest */
} Key;

HpGroupKey *
hp_group_key(HpValue *value, Oid collation)
{
	HpGroupKey *key = palloc(sizeof(HpGroupKey));

	*key = (HpGroupKey){value, collation};
	return key;
}

static Part *
add_part(List **parts, HpWord *word)
{
	Part *part = palloc(sizeof(Part));

	*part = (Part){word};
	*parts = lappend(*parts, part);
	return part;
}

static HpValue *
without_padding(HpCompiler *c, const HpValue *listed)
{
	Datum *texts = palloc(listed->list->count * sizeof(Datum));

	for (int i = 0; i < listed->list->count; i++)
		texts[i] = DirectFunctionCall1(rtrim1, listed->list->texts[i]);
	return hp_listed_value(c, TEXTOID, listed->word, texts,
						   listed->list->count);
}

static void
find_word(HpCompiler *c, Key *key)
{
	HpValue *value = key->given.value;
	HpWord *words[2];

	if (value->form == HP_FORM_LISTED &&
		(value->type == BYTEAOID || hp_is_deterministic(key->given.collation)))
	{
		key->word = value->type == BPCHAROID ? without_padding(c, value)->word :
											   value->word;
		key->variant = key->word != value->word ? value->word : NULL;
		return;
	}

	key->given.value = value = hp_plain(c, value);
	key->word =
		hp_comparable_words(c, value, value, key->given.collation, words,
							NULL) ?
			words[0] :
			hp_refuse(c, "a key of type %s, or its collation, is not supported",
					  format_type_be(value->type));
	if (value->form == HP_FORM_FLOAT)
		key->variant = hp_unary(c, HP_OP_FLOAT_ORDER, value->word);
	else if (value->type == BPCHAROID)
		key->variant = hp_unary(c, HP_OP_LENGTH, value->word);
	else if (value->form == HP_FORM_NUMERIC && !hp_is_constant(value->display))
		key->variant = hp_null_with(c, value->display, value->word);
}

static void
split_key(HpCompiler *c, Key *key, List **parts)
{
	HpWord *word = key->word;
	bool has_spare = !word->term.is_text && word->high < PG_INT64_MAX;
	int64 nothing = 0;
	HpWord *filler;

	if (word->term.is_text)
		filler = hp_with_words(c, HP_OP_LOOK_UP_TEXT, hp_constant(c, 0),
							   &nothing, 1);
	else
		filler = hp_constant(c, word->high + has_spare);
	key->main = add_part(parts, hp_binary(c, HP_OP_COALESCE, word, filler));
	if (word->is_nullable && !has_spare)
		key->is_null = add_part(parts, hp_unary(c, HP_OP_IS_NULL, word));
}

static int
bits_of(const Part *part)
{
	return part->word->term.is_text ?
			   64 :
			   hp_range_bits(part->word->low, part->word->high);
}

static int
compare_bits(const ListCell *a, const ListCell *b)
{
	return bits_of(lfirst(a)) - bits_of(lfirst(b));
}

/* The widest part of a word is its highest, which wastes least of a domain. */
static List *
pack_parts(HpCompiler *c, List *parts)
{
	List *words = list_make1(hp_constant(c, 0));
	int used = 0;
	ListCell *cell;

	list_sort(parts, compare_bits);
	foreach(cell, parts)
	{
		Part *part = lfirst(cell);

		if (used + bits_of(part) > HP_MAX_PACKED_BITS &&
			foreach_current_index(cell) > 0)
		{
			words = lappend(words, hp_constant(c, 0));
			used = 0;
		}
		part->key = list_length(words) - 1;
		part->shift = used;
		llast(words) = bits_of(part) > HP_MAX_PACKED_BITS ?
						   part->word :
						   hp_word(c, HP_OP_PACK, llast(words), part->word,
								   used, part->word->low);
		used += bits_of(part);
	}
	return words;
}

/*
 * A domain must not dwarf the rows, and cannot be taken in parts.  On the CPU
 * each thread has all of it.
 */
static uint32
choose_domain(const HpCompiler *c, List *words, double rows)
{
	const HpWord *key = linitial(words);
	double groups = ((double) key->high + 1) *
					(c->is_for_gpu ? 1 : max_parallel_workers_per_gather + 1);
	double most_groups = c->is_for_gpu ? rows * GPU_GROUPS_PER_ROW : rows;
	double most_bytes =
		(double) c->free_bytes / (c->is_for_gpu ? GPU_MEMORY_DIVISOR : 2);

	if (list_length(words) > 1 || key->term.is_text || key->low < 0 ||
		key->high >= HP_MAX_DOMAIN)
		return 0;
	return key->high < SMALL_DOMAIN || (groups <= most_groups &&
										groups * GROUP_BYTES <= most_bytes) ?
			   key->high + 1 :
			   0;
}

static HpWord *
read_part(HpGroups *self, List *words, const Part *part)
{
	HpCompiler *c = self->c;
	int bits = bits_of(part);
	HpWord *word = hp_carry(self->stage, NULL, list_nth(words, part->key));

	if (bits > HP_MAX_PACKED_BITS)
		return word;
	word = hp_word(c, HP_OP_UNPACK, word, NULL, part->shift,
				   (INT64CONST(1) << bits) - 1);
	word->high = Min(word->high, part->word->high - part->word->low);
	return hp_plus(c, word, part->word->low);
}

HpWord *
hp_aggregate_word(HpGroups *groups, HpRole role, HpWord *word)
{
	HpWord *field;

	if (role == HP_ROLE_COUNT && !word->is_nullable && !word->may_fault)
		word = hp_constant(groups->c, true);
	field = hp_leaf(HP_OP_FIELD, word->term.is_text && role == HP_ROLE_ANY,
					hp_add_output(groups->stage, role, word), 0);
	if (role == HP_ROLE_COUNT)
		field->low = 0;
	return field;
}

void
hp_insist(HpGroups *groups, HpWord *condition)
{
	hp_add_filter(groups->c, groups->reader,
				  hp_check(groups->c, condition, true, true));
}

static HpWord *
any_word(void *groups, HpWord *word)
{
	return hp_aggregate_word(groups, HP_ROLE_ANY, word);
}

/*
 * Which of 1.0 and 1.00 names their group depends on the order of the rows, so
 * that is left to PostgreSQL.
 */
static HpValue *
read_key(HpGroups *self, List *words, const Key *key)
{
	HpCompiler *c = self->c;
	HpValue *value = hp_copy_value(key->given.value);
	HpWord *main = read_part(self, words, key->main);
	HpWord *is_null = key->is_null ? read_part(self, words, key->is_null) :
					  key->word->is_nullable ?
									 hp_between(c, main, key->word->high + 1,
												key->word->high + 1) :
									 hp_constant(c, false);

	value->is_constant = false;
	value->word = main;
	if (key->variant != NULL)
	{
		value = hp_map_value(key->given.value, any_word, self);
		hp_insist(self, hp_not(c, hp_binary(c, HP_OP_LESS,
											hp_aggregate_word(self, HP_ROLE_MIN,
															  key->variant),
											hp_aggregate_word(self, HP_ROLE_MAX,
															  key->variant))));
	}
	value->word =
		hp_case(c, is_null, hp_null(c, value->word->term.is_text), value->word);
	if (key->variant == NULL && !hp_is_constant(value->word))
		value->word->ungrouped = key->word;
	return value;
}

HpGroups *
hp_group(HpCompiler *c, HpDraft *stage, List *keys, bool is_total, double rows)
{
	HpGroups *self = palloc(sizeof(HpGroups));
	Key *split = palloc0(list_length(keys) * sizeof(Key));
	List *parts = NIL;
	List *words;
	HpWord *count;
	ListCell *cell;

	*self = (HpGroups){c, stage, hp_draft_on_stage(stage), NIL, is_total};
	for (int i = 0; i < list_length(keys); i++)
	{
		split[i].given = *(HpGroupKey *) list_nth(keys, i);
		find_word(c, &split[i]);
		split_key(c, &split[i], &parts);
	}
	words = pack_parts(c, parts);

	stage->header.sink = HP_SINK_GROUPS;
	stage->header.domain = choose_domain(c, words, rows);
	if (stage->header.domain == 0)
		hp_add_step(stage, HP_STEP_PART, hp_hash_words(c, words))->table =
			stage;
	foreach(cell, words)
		hp_add_output(stage, HP_ROLE_VALUE, lfirst(cell));
	count = hp_aggregate_word(self, HP_ROLE_COUNT, hp_constant(c, true));
	if (!is_total)
		hp_add_filter(c, self->reader, hp_between(c, count, 1, PG_INT64_MAX));

	for (int i = 0; i < list_length(keys); i++)
	{
		split[i].given.value = read_key(self, words, &split[i]);
		self->keys = lappend(self->keys, &split[i].given);
	}
	return self;
}
