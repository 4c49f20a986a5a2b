/*
 * team.c
 *		What the processes of any parallel operation share.
 */
#include "postgres.h"

#include "executor/team.h"

Size
hp_team_size(int participants)
{
	return MAXALIGN(sizeof(HpTeam)) +
		   MAXALIGN(hp_store_shared_size(participants));
}

void
hp_team_begin(HpTeam *team, const HpCall *call)
{
	*team = (HpTeam){.call = call->shared};
	SpinLockInit(&team->mutex);
}

HpStoreShared *
hp_team_store(HpTeam *team)
{
	return (HpStoreShared *) ((char *) team + MAXALIGN(sizeof(HpTeam)));
}

HpCall *
hp_team_attach_call(HpTeam *team)
{
	return hp_call_attach(&team->call);
}

void
hp_team_report(HpTeam *team, HpCall *call)
{
	hp_call_end(call);

	SpinLockAcquire(&team->mutex);
	team->reports++;
	hp_stats_add(&team->stats, &call->stats);
	for (int phase = 0; phase < HP_NUM_PHASES; phase++)
		team->stats.phase_ms[phase] += call->stats.phase_ms[phase];
	SpinLockRelease(&team->mutex);
}

int
hp_team_total(HpTeam *team, HpStats *total)
{
	int reports;

	SpinLockAcquire(&team->mutex);
	reports = team->reports;
	*total = team->stats;
	SpinLockRelease(&team->mutex);
	return reports;
}
