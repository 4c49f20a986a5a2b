/*
 * schedule.h
 *		Share a join's work out among its participants.
 */
#ifndef HASHPART_JOIN_SCHEDULE_H
#define HASHPART_JOIN_SCHEDULE_H

#include "join/side_reader.h"

/* One participant's way through the work. */
typedef struct HpSchedule
{
	const HpJoin *join;
	bool may_split; /* several participants may work on one unit */
	uint32 units;
	uint32 visits; /* to units, claimed or not */
	uint32 unit;
	uint64 end;		   /* of the unit's probe rows that it has claimed */
	uint32 last_piece; /* rows in its latest claim, or 0 in a new unit */
} HpSchedule;

extern void hp_schedule_init(HpSchedule *schedule, const HpJoin *join);

/* Move on to a unit that may have work left.  False after the last. */
extern bool hp_claim_unit(HpSchedule *schedule);

/* Put a reader before the current unit's rows. */
extern void hp_schedule_seek(const HpSchedule *schedule, HpSideReader *reader);

/* Claim the unit's remaining probe rows.  True if those are all of them. */
extern bool hp_claim_rest(const HpSchedule *schedule);

/*
 * Load the probe reader with a piece of the unit.  False if none is left.
 * "links" is how many chain links the piece before led to.
 */
extern bool hp_claim_piece(HpSchedule *schedule, HpSideReader *readers,
						   uint64 links);

static inline HpJoinUnit *
hp_schedule_unit(const HpSchedule *schedule)
{
	return &schedule->join->work->units[schedule->unit];
}

#endif /* HASHPART_JOIN_SCHEDULE_H */
