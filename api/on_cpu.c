/*
 * on_cpu.c
 *		Hand a call to the CPU engine.
 */
#include <inttypes.h>

#include "api/call.h"
#include "lib/cpu.h"

bool
hp_measure_on_cpu(HpCall *call, HpNeeds *needs)
{
	if (call->kind == HP_CALL_PARTITION)
		needs->scratch = hp_cpu_partition_scratch(&call->partition);
	else if (call->kind == HP_CALL_BUILD)
		needs->table = hp_cpu_table_size(&call->match);
	else if (call->kind == HP_CALL_PROBE)
		*needs = (HpNeeds){hp_cpu_probe_scratch(&call->match),
						   hp_cpu_table_size(&call->match)};
	return true;
}

static bool
hash_rows(HpCall *call)
{
	HpHashJob job = call->hash;

	for (uint64_t row = 0; job.bounds != NULL && row < job.rows; row++)
		if (!hp_key_is_in_bounds(&job, row))
			return hp_refuse(
				call, HASHPART_BAD_ARGUMENT,
				"bounds of row %" PRIu64 ", %" PRIu64 " and %" PRIu64
				", give no key of under 1 GB within %zu bytes",
				row, job.bounds[row], job.bounds[row + 1], job.size);
	for (uint64_t row = 0; row < job.rows; row++)
		hp_hash_row(&job, row);
	return true;
}

bool
hp_run_on_cpu(HpCall *call)
{
	if (call->kind == HP_CALL_HASH)
		return hash_rows(call);
	if (call->kind == HP_CALL_PARTITION)
		hp_cpu_partition(&call->partition, call->context->scratch);
	else if (call->kind == HP_CALL_BUILD)
		hp_cpu_build(&call->match, call->table);
	else
		hp_cpu_probe(&call->match, call->table, call->context->scratch);
	return true;
}
