/*
 * groups.h
 *		Group a stage's rows by some values.
 */
#ifndef HASHPART_COMPILE_GROUPS_H
#define HASHPART_COMPILE_GROUPS_H

#include "compile/value.h"

typedef struct HpGroupKey
{
	HpValue *value;
	Oid collation;
} HpGroupKey;

typedef struct HpGroups
{
	HpCompiler *c;
	HpDraft *stage;	 /* that ends in the groups */
	HpDraft *reader; /* that takes them */
	List *keys;		 /* an HpGroupKey for each, as the reader sees it */
	bool is_total;	 /* there is one group, even of no rows */
} HpGroups;

extern HpGroupKey *hp_group_key(HpValue *value, Oid collation);

/* "rows" is how many the stage is expected to have. */
extern HpGroups *hp_group(HpCompiler *c, HpDraft *stage, List *keys,
						  bool is_total, double rows);

/*
 * An aggregate of a word, as the reader sees it.  It is never NULL, and means
 * nothing without a value.  A wide sum's halves are asked for in turn.
 */
extern HpWord *hp_aggregate_word(HpGroups *groups, HpRole role, HpWord *word);

/* Make the reader fault on a group for which this does not hold. */
extern void hp_insist(HpGroups *groups, HpWord *condition);

#endif /* HASHPART_COMPILE_GROUPS_H */
