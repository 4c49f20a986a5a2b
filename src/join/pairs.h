/*
 * pairs.h
 *		Return the result of a join whose sides have both been partitioned.
 */
#ifndef HASHPART_JOIN_PAIRS_H
#define HASHPART_JOIN_PAIRS_H

#include "join/matcher.h"

/* The most in one row of hashpart_join(). */
#define HP_JOIN_ROW_PAIRS (8 * HP_MAX_PAIRS)

typedef struct HpJoiner HpJoiner;

/*
 * Every participant must have published its runs.  The joiner is in the current
 * memory context, and returns up to "max_pairs" at a time.
 */
extern HpJoiner *hp_joiner_create(const HpJoin *join, uint32 max_pairs);

/*
 * This participant's next pairs, which are at least one and stay valid until
 * the next call.  NULL after the last.  It never waits for another participant.
 */
extern const HpPairs *hp_joiner_next(HpJoiner *joiner);

/* Release what a joiner that has not reached its end holds besides memory. */
extern void hp_joiner_end(HpJoiner *joiner);

#endif /* HASHPART_JOIN_PAIRS_H */
