/*
 * progress.h
 *		The slots in shared memory behind the view hashpart_progress.
 *
 * Every function accepts HP_NO_PROGRESS_SLOT, and then does nothing.
 */
#ifndef HASHPART_PROGRESS_H
#define HASHPART_PROGRESS_H

#include "executor/call.h"

#define HP_NO_PROGRESS_SLOT (-1)

/* HP_NO_PROGRESS_SLOT if all are taken: the call then runs unseen. */
extern int hp_progress_claim(void);
extern void hp_progress_release(int slot);

/* Let a worker count rows in its leader's slot.  Returns the slot to use. */
extern int hp_progress_attach(int slot);

extern void hp_progress_set_phase(int slot, HpPhase phase);
extern void hp_progress_expect(int slot, double rows);
extern void hp_progress_advance(int slot, int64 rows);

#endif /* HASHPART_PROGRESS_H */
