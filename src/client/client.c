/*
 * client.c
 *		Have the GPU service do jobs, and hashpart_status().
 *
 * A process has at most one job in flight, and so holds at most one chunk.
 * Whatever else needs the link first collects that job.  The link lasts until
 * the transaction ends, so an idle connection holds nothing of the service's,
 * least of all a dead service's memory.
 *
 * A job that was not begun, or whose chunk was revoked, is simply sent again.
 * Calls thus ride out a reload that replaces the service.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "client/client.h"
#include "settings.h"

#define MAX_ATTEMPTS 8

static HpTicket *in_flight;
static HpLayout layout; /* of that job, in its chunk */

/* Any abort may have cut a conversation short, or freed the ticket. */
static void
forget_service(void)
{
	in_flight = NULL;
	hp_link_close();
}

static void
at_transaction_event(XactEvent event, void *argument)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE &&
		event != XACT_EVENT_PARALLEL_PRE_COMMIT)
		forget_service();
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId id,
						SubTransactionId parent, void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		forget_service();
}

/* The ticket stays open if its job has to be sent again. */
static void
land_job_in_flight(void)
{
	HpTicket *ticket = in_flight;
	HpReply reply;
	HpOutcome outcome;

	if (ticket == NULL)
		return;
	outcome =
		hp_link_await(HP_REPLY_DONE, ticket->resolve, &reply, &ticket->reason);
	in_flight = NULL;
	if (outcome == HP_SUCCEEDED)
	{
		hp_copy_outputs(&layout, &ticket->job);
		hp_link_send_simple(HP_REQUEST_RELEASE);
		ticket->state = HP_TICKET_DONE;
	}
	else if (outcome != HP_REVOKED)
		ticket->state = HP_TICKET_FAILED;
}

bool
hp_client_connect(HpResolve resolve, HpText *reason)
{
	static bool has_callbacks = false;

	if (!has_callbacks)
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		has_callbacks = true;
	}
	land_job_in_flight();
	return hp_link_open(resolve, reason);
}

/* Make a request that can be repeated, to a new service if the old has gone. */
static bool
ask(HpRequestKind request, HpReplyKind expected, HpResolve resolve,
	HpReply *reply, HpText *reason)
{
	for (int i = 0; i < MAX_ATTEMPTS && hp_client_connect(resolve, reason); i++)
	{
		HpOutcome outcome;

		hp_link_send_simple(request);
		outcome = hp_link_await(expected, resolve, reply, reason);
		if (outcome == HP_SUCCEEDED || outcome == HP_FAILED)
			return outcome == HP_SUCCEEDED;
	}
	return false;
}

void
hp_client_submit(HpTicket *ticket)
{
	HpRequest request;
	HpReply reply;
	void *chunk;

	if (!ask(HP_REQUEST_LEASE, HP_REPLY_GRANT, ticket->resolve, &reply,
			 &ticket->reason))
	{
		ticket->state = HP_TICKET_FAILED;
		return;
	}
	request.kind = HP_REQUEST_RUN;
	hp_job_shape(&ticket->job, &request.shape);
	chunk = hp_link_chunk(&reply.grant);
	hp_lay_out(&request.shape, chunk, chunk, &layout);
	hp_link_prefault(&reply.grant, layout.input_bytes);
	hp_copy_inputs(&ticket->job, &layout);
	hp_link_send(&request);
	in_flight = ticket;

	/* Reading on would keep the chunk far longer than the job needs it. */
	if (reply.grant.crowded)
		land_job_in_flight();
}

bool
hp_client_collect(HpTicket *ticket)
{
	land_job_in_flight();
	for (int i = 0; i < MAX_ATTEMPTS && ticket->state == HP_TICKET_OPEN; i++)
	{
		hp_client_submit(ticket);
		land_job_in_flight();
	}
	return ticket->state == HP_TICKET_DONE;
}

PG_FUNCTION_INFO_V1(hashpart_status);

Datum
hashpart_status(PG_FUNCTION_ARGS)
{
	HpReply reply;
	HpText reason;
	bool available =
		ask(HP_REQUEST_STATUS, HP_REPLY_STATUS, HP_IF_PRESENT, &reply, &reason);
	HpUsage usage =
		available ? reply.usage :
					(HpUsage){.device_limit = hp_gpu_memory * HP_MEGABYTE,
							  .pinned_limit = hp_pinned_memory * HP_MEGABYTE};
	Datum text = CStringGetTextDatum(available ? reply.text.text : reason.text);
	Datum values[] = {BoolGetDatum(available),
					  text,
					  text,
					  Int32GetDatum(usage.pid),
					  Int64GetDatum(usage.device_used),
					  Int64GetDatum(usage.device_limit),
					  Int64GetDatum(usage.pinned_used),
					  Int64GetDatum(usage.pinned_limit)};
	bool nulls[lengthof(values)] = {false, !available, available, !available};
	TupleDesc description;

	if (get_call_result_type(fcinfo, NULL, &description) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	PG_RETURN_DATUM(HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(description), values, nulls)));
}
