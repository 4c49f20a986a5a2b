/*
 * workers.h
 *		Let a function do some work with a team of its own.
 *
 * The leader creates the team, fills in its state, runs the work, reads the
 * outcome and ends the team.  It is in parallel mode only while the work runs,
 * so it may return rows from the team's store afterwards.  A leader that gets
 * no workers does the same work alone.
 */
#ifndef HASHPART_WORKERS_H
#define HASHPART_WORKERS_H

#include "executor/team.h"

/* One process's view of the team. */
typedef struct HpMember
{
	HpCall *call;
	int processes;	/* as planned; fewer may come */
	void *state;	/* shared, and zeroed at first */
	HpStore *store; /* NULL unless the team has a budget */
	void *local;	/* the leader may set this for itself */

	struct HpWorkersShared *shared; /* NULL if the leader is alone */
	dsm_segment *segment;
} HpMember;

/* Claims parts of the work until none is left.  Must be PGDLLEXPORT. */
typedef void (*HpWork)(HpMember *member);

/* "budget" is for the team's store, or NULL if it needs none. */
extern HpMember *hp_workers_create(HpCall *call, int processes, Size state_size,
								   const HpStoreBudget *budget);

/* Returns when all have done the work, and their figures are in the call. */
#define hp_workers_run(leader, work) hp_workers_run_named(leader, work, #work)
extern void hp_workers_run_named(HpMember *leader, HpWork work,
								 const char *name);

extern void hp_workers_end(HpMember *leader);

#endif /* HASHPART_WORKERS_H */
