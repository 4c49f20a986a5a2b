/*
 * marks.h
 *		Which build rows have matched, among all who probe them.
 *
 * Each participant marks rows in memory of its own.  One that runs out of probe
 * rows leaves its marks behind, and the last to do so gathers them and returns
 * the rows that depend on them.  So nobody waits.
 */
#ifndef HASHPART_JOIN_MARKS_H
#define HASHPART_JOIN_MARKS_H

#include "storage/spin.h"
#include "utils/dsa.h"

#include "buffer.h"

/* For one set of build rows, which all participants number alike. */
typedef struct HpSharedMarks
{
	slock_t mutex;
	int probers;
	bool is_gathered;
	dsa_pointer left_behind; /* a list */
} HpSharedMarks;

typedef struct HpMarks
{
	HpBuffer flags;
	uint64 rows;
} HpMarks;

/* Have a flag for so many rows, and return the first.  New ones are false. */
extern bool *hp_marks_cover(HpMarks *marks, uint64 rows);

extern void hp_shared_marks_init(HpSharedMarks *shared);

/* To be done before taking a probe row.  False if all have been probed. */
extern bool hp_shared_marks_enter(HpSharedMarks *shared);

/*
 * To be done once no probe row is left to take.  True for the last, whose marks
 * are then everyone's.  A process that is alone needs no area.
 */
extern bool hp_shared_marks_leave(HpSharedMarks *shared, HpMarks *marks,
								  dsa_area *area);

/* Free what a run that was cut short has left behind. */
extern void hp_shared_marks_discard(HpSharedMarks *shared, dsa_area *area);

#endif /* HASHPART_JOIN_MARKS_H */
