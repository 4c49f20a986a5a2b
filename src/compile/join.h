/*
 * join.h
 *		Join a stage with the table of another.
 */
#ifndef HASHPART_COMPILE_JOIN_H
#define HASHPART_COMPILE_JOIN_H

#include "compile/value.h"

/*
 * End "table" in an index, and add a step that looks "stage"'s rows up in it.
 * The keys are lists of words from hp_compile_key().
 */
extern HpStepDraft *hp_join(HpCompiler *c, HpStepKind kind, HpDraft *stage,
							List *keys, HpDraft *table, List *table_keys);

extern void hp_add_join_condition(HpCompiler *c, HpStepDraft *step,
								  HpWord *condition);

/* A value of the table's stage, or of the other, as it is after the step. */
extern HpValue *hp_value_from_table(HpStepDraft *step, const HpValue *value);
extern HpValue *hp_value_through_step(HpCompiler *c, const HpStepDraft *step,
									  const HpValue *value);
extern HpWord *hp_word_through_step(HpCompiler *c, const HpStepDraft *step,
									HpWord *word);

/* After the stage's own rows, pass on all of a table's. */
extern HpStepDraft *hp_append(HpCompiler *c, HpDraft *stage, HpDraft *table);

/* After such a step: the value of whichever side a row is from. */
extern HpValue *hp_appended_value(HpCompiler *c, HpStepDraft *step,
								  HpValue *value, const HpValue *table_value);

/* key IN (the table's keys), with SQL's NULLs. */
extern HpWord *hp_is_in_table(HpCompiler *c, HpDraft *stage, HpWord *key,
							  HpDraft *table, HpWord *table_key,
							  bool has_nulls);

/* If the stage takes groups, have only those made that the join may keep. */
extern void hp_add_sieve(HpCompiler *c, HpDraft *stage,
						 const HpStepDraft *join);

#endif /* HASHPART_COMPILE_JOIN_H */
