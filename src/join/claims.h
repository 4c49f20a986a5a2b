/*
 * claims.h
 *		Share a join's work out among its participants.
 */
#ifndef HASHPART_JOIN_CLAIMS_H
#define HASHPART_JOIN_CLAIMS_H

#include "join/window.h"

/* One participant's way through the work. */
typedef struct HpClaims
{
	const HpJoin *join;
	bool may_split; /* several participants may work on one unit */
	uint32 units;
	uint32 visits; /* to units, claimed or not */
	uint32 unit;
	uint64 end;		   /* of the unit's probe rows that it has claimed */
	uint32 last_piece; /* rows in its latest claim, or 0 in a new unit */
} HpClaims;

extern void hp_claims_init(HpClaims *claims, const HpJoin *join);

/* Move on to a unit that may have work left.  False after the last. */
extern bool hp_claim_unit(HpClaims *claims);

/* Put a window before the current unit's rows. */
extern void hp_claims_seek(const HpClaims *claims, HpWindow *window);

/*
 * Claim all of the unit's remaining probe rows, and return the first's number.
 */
extern uint64 hp_claim_rest(const HpClaims *claims);

/*
 * Load the probe window with a piece of the unit.  False if none is left.
 * "links" is how many chain links the piece before led to.
 */
extern bool hp_claim_piece(HpClaims *claims, HpWindow *windows, uint64 links);

#endif /* HASHPART_JOIN_CLAIMS_H */
