/*
 * count.c
 *		Have the service count a scan's cached rows.
 */
#include "postgres.h"

#include "cache/count.h"
#include "cache/use.h"

bool
hp_count_cached(HpScan *scan, HpCounts *counts)
{
	HpCacheUse *use = hp_use_begin(scan, HP_SINK_COUNT);
	const uint32 *cached;

	if (use == NULL)
		return false;
	use->request.pipeline.ncandidates = counts->ncandidates;
	memcpy(use->request.pipeline.partitions, counts->candidates,
		   counts->ncandidates * sizeof(uint32));
	if (!hp_use_run(use, NULL))
		return false;

	cached = hp_link_take(use->pins->link, counts->ncounts + 1, sizeof(uint32));
	for (Size i = 0; i < counts->ncounts; i++)
		counts->rows[i] = cached[i];
	counts->null_keys = cached[counts->ncounts];
	hp_link_close(use->pins->link);

	hp_use_leave_rest(use, false);
	return true;
}
