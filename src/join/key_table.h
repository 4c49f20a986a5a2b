/*
 * key_table.h
 *		A hash table of a whole build side, which outlasts any one look-up.
 */
#ifndef HASHPART_JOIN_KEY_TABLE_H
#define HASHPART_JOIN_KEY_TABLE_H

#include "join/matcher.h"

typedef struct HpKeyTable
{
	uint32 *slots;
	uint32 slot_mask;
	uint32 row_mask; /* the part of a slot that is 1 + a row, or 0 */
	const uint64 *hashes;
} HpKeyTable;

/* Make room for the matcher's build rows. */
extern void hp_key_table_init(HpKeyTable *table, const HpMatcher *matcher);

/* Enter them, and set the matcher's next_match.  This may be done again. */
extern void hp_key_table_fill(const HpKeyTable *self, HpMatcher *matcher);

/* Set the matcher's first_match for its probe rows. */
extern void hp_key_table_look_up(const HpKeyTable *self, HpMatcher *matcher);

#endif /* HASHPART_JOIN_KEY_TABLE_H */
