/*
 * count.c
 *		Have the service count a scan's cached rows.
 */
#include "postgres.h"

#include "cache/count.h"

HpCacheUse *
hp_start_cached_count(HpScan *scan, const HpCounts *counts)
{
	HpCacheUse *use = hp_use_begin(scan, HP_SINK_COUNT);

	if (use == NULL)
		return NULL;
	use->request.pipeline.ncandidates = counts->ncandidates;
	memcpy(use->request.pipeline.partitions, counts->candidates,
		   counts->ncandidates * sizeof(uint32));
	hp_use_start(use);
	hp_use_leave_rest(use, false);
	return use;
}

bool
hp_finish_cached_count(HpCacheUse *use, HpCounts *counts)
{
	const uint32 *cached;

	if (!hp_use_await(use, NULL))
	{
		hp_use_give_up(use);
		return false;
	}

	cached = hp_link_take(use->pins->link, counts->ncounts + 1, sizeof(uint32));
	for (Size i = 0; i < counts->ncounts; i++)
		counts->rows[i] += cached[i];
	counts->null_keys += cached[counts->ncounts];
	hp_link_close(use->pins->link);
	return true;
}
