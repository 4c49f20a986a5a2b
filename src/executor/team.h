/*
 * team.h
 *		What the processes of any parallel operation share.
 *
 * A team is a leader and its workers.  They have the leader's choice of engine
 * and its row of progress in common, write their runs to one store, and add up
 * their figures.  A plan node's team is started by the Gather above it; a
 * function starts its own with workers.h.
 */
#ifndef HASHPART_TEAM_H
#define HASHPART_TEAM_H

#include "storage/spin.h"

#include "spill/store.h"

/* In a shared segment, followed by the store's state. */
typedef struct HpTeam
{
	HpCallShared call;

	slock_t mutex; /* protects the rest */
	int reports;
	HpStats stats;
} HpTeam;

/* A multiple of MAXALIGN, with the store's state. */
extern Size hp_team_size(int participants);

/* The leader does this before workers start, once it has chosen the engine. */
extern void hp_team_begin(HpTeam *team, const HpCall *call);

extern HpStoreShared *hp_team_store(HpTeam *team);

/* A worker's part in the leader's call. */
extern HpCall *hp_team_attach_call(HpTeam *team);

/* End this process's call, and add its figures and times to the team's. */
extern void hp_team_report(HpTeam *team, HpCall *call);

/* The sums so far.  Returns how many processes have reported. */
extern int hp_team_total(HpTeam *team, HpStats *total);

#endif /* HASHPART_TEAM_H */
