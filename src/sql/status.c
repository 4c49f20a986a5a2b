/*
 * status.c
 *		hashpart_status(), and the figures of a connection's latest call.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "client/link.h"
#include "executor/call.h"
#include "settings.h"

static Datum
form_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc description;

	if (get_call_result_type(fcinfo, NULL, &description) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(description), values, nulls));
}

/* What a service without a GPU would say, if none runs. */
static HpReply
service_status(void)
{
	HpLink *link = hp_link_create();
	HpReply status;

	if (!hp_link_open(link, HP_IF_PRESENT, &status))
		status =
			(HpReply){.text = link->reason,
					  .usage.pinned_limit = hp_pinned_memory * HP_MEGABYTE};
	hp_link_close(link);
	if (!status.has_gpu)
		status.usage.device_limit = hp_gpu_memory < 0 ?
										HP_DEFAULT_GPU_BYTES :
										hp_gpu_memory * HP_MEGABYTE;
	return status;
}

PG_FUNCTION_INFO_V1(hashpart_status);

Datum
hashpart_status(PG_FUNCTION_ARGS)
{
	HpReply status = service_status();
	Datum text = CStringGetTextDatum(status.text.text);
	Datum values[] = {BoolGetDatum(status.has_gpu),
					  text,
					  text,
					  Int32GetDatum(status.usage.pid),
					  Int64GetDatum(status.usage.device_used),
					  Int64GetDatum(status.usage.device_limit),
					  Int64GetDatum(status.usage.pinned_used),
					  Int64GetDatum(status.usage.pinned_limit)};
	bool nulls[lengthof(values)] = {false, !status.has_gpu, status.has_gpu,
									status.usage.pid == 0};

	return form_row(fcinfo, values, nulls);
}

PG_FUNCTION_INFO_V1(hashpart_last_run);

Datum
hashpart_last_run(PG_FUNCTION_ARGS)
{
	const HpCall *call = hp_last_call();
	Datum values[5 + HP_NUM_PHASES];
	bool nulls[lengthof(values)] = {false};
	Datum *value = values;

	if (call == NULL)
		PG_RETURN_NULL();

	*value++ = CStringGetTextDatum(hp_call_engine_name(call));
	*value++ = Int64GetDatum(call->stats.rows);
	*value++ = Int32GetDatum(call->stats.workers);
	*value++ = Int64GetDatum(call->stats.batches);
	*value++ = Int64GetDatum(call->stats.spilled_bytes);
	for (int phase = 0; phase < HP_NUM_PHASES; phase++)
		*value++ =
			Float8GetDatum(rint(call->stats.phase_ms[phase] * 1e3) / 1e3);
	return form_row(fcinfo, values, nulls);
}

PG_FUNCTION_INFO_V1(hashpart_last_cache_use);

Datum
hashpart_last_cache_use(PG_FUNCTION_ARGS)
{
	const HpCall *call = hp_last_call();

	if (call == NULL)
		PG_RETURN_NULL();
	return form_row(
		fcinfo,
		(Datum[]){Int64GetDatum(call->stats.cached_rows),
				  Int64GetDatum(call->stats.rows - call->stats.cached_rows),
				  Int64GetDatum(call->stats.checked_pages),
				  CStringGetTextDatum(call->uncached.text)},
		(bool[]){false, false, false, hp_call_why_uncached(call) == NULL});
}
