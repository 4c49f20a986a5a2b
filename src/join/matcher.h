/*
 * matcher.h
 *		Make a join's result of some probe rows and some build rows.
 */
#ifndef HASHPART_JOIN_MATCHER_H
#define HASHPART_JOIN_MATCHER_H

#include "join/join.h"

#define HP_MAX_PAIRS 1024

/* Result rows, each as the numbers of its two rows. */
typedef struct HpPairs
{
	uint32 count;
	const HpBatch *rows[HP_NUM_SIDES]; /* NULL for a side that all pairs lack */
	uint32 row[HP_NUM_SIDES][HP_MAX_PAIRS];
} HpPairs;

typedef struct HpMatcher
{
	const HpJoin *join;
	uint32 max_pairs;
	HpBatch *rows[HP_NUM_SIDES];

	/* The caller links rows with equal hashes, as an HpMatchJob does. */
	uint32 *first_match;
	uint32 *next_match;
	bool chains_are_short; /* it knows that none has two rows */
	bool *build_marks;	   /* it sets this, if the kind of join marks them */

	bool *probe_marks;
	uint32 row;		 /* the next probe row whose chain is to be walked */
	uint32 *link;	 /* the rest of the chain of the row before, or NULL */
	uint64 links;	 /* walked for these probe rows */
	uint32 lone_row; /* the next that may be returned without a partner */
	HpPairs pairs;
} HpMatcher;

/* The caller refills the batches, whose capacities must not grow. */
extern void hp_matcher_init(HpMatcher *matcher, const HpJoin *join,
							uint32 max_pairs, HpBatch *probe, HpBatch *build);

/* The probe rows are new. */
extern void hp_matcher_start_probe_rows(HpMatcher *matcher);

/* The chains are new. */
extern void hp_matcher_start_chains(HpMatcher *matcher);

/* Set the pairs to the next matches.  False once all chains are walked. */
extern bool hp_matcher_next_matches(HpMatcher *matcher);

/* Has every probe row had the one match that it may? */
extern bool hp_matcher_probe_is_spent(const HpMatcher *matcher);

/*
 * Set the pairs to the next of a side's rows that the join returns alone, once
 * their marks are final.  False after the last, and then it starts anew.
 */
extern bool hp_matcher_next_lone_rows(HpMatcher *matcher, HpSide side);

/* The keys' hashes, which are the last column. */
static inline const HpBatchColumn *
hp_hash_column(const HpBatch *rows)
{
	return &rows->columns[rows->type->ncolumns - 1];
}

static inline const uint64 *
hp_hashes(const HpBatch *rows)
{
	return (const uint64 *) hp_hash_column(rows)->entries;
}

#endif /* HASHPART_JOIN_MATCHER_H */
