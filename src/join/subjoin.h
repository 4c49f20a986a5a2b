/*
 * subjoin.h
 *		Partition a unit again, when its build rows are far too many.
 */
#ifndef HASHPART_JOIN_SUBJOIN_H
#define HASHPART_JOIN_SUBJOIN_H

#include "join/claims.h"

/*
 * The build window holds the first of a unit's several chunks.  Return the
 * factor by which to multiply the partitions, or 1 if chunks will do better.
 * The window is left at the unit's end.
 */
extern uint32 hp_subjoin_fanout(const HpJoin *join, HpWindow *build);

/*
 * Take all that is left of the current unit, and return it as a join of this
 * process alone whose sides have been read.  The caller closes its store.
 */
extern HpJoin *hp_subjoin_create(HpClaims *claims, HpWindow *windows,
								 uint32 fanout);

#endif /* HASHPART_JOIN_SUBJOIN_H */
