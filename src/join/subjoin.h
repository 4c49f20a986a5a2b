/*
 * subjoin.h
 *		Partition a unit again, when its build rows are far too many.
 */
#ifndef HASHPART_JOIN_SUBJOIN_H
#define HASHPART_JOIN_SUBJOIN_H

#include "join/schedule.h"

/*
 * The build reader holds the first of a unit's several chunks.  Return the
 * factor by which to multiply the partitions, or 1 if chunks will do better.
 * The reader is left at the unit's end.
 */
extern uint32 hp_subjoin_fanout(const HpJoin *join, HpSideReader *build);

/*
 * Return the current unit, all of which the caller has claimed, as a join of
 * this process alone whose sides have been read.  The caller closes its store.
 */
extern HpJoin *hp_subjoin_create(HpSchedule *schedule, HpSideReader *readers,
								 uint32 fanout);

#endif /* HASHPART_JOIN_SUBJOIN_H */
