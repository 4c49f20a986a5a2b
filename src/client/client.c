/*
 * client.c
 *		Have the service do jobs on its GPU.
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

#include <sys/mman.h>
#include <unistd.h>

#include "access/xact.h"

#include "client/client.h"

#define MAX_ATTEMPTS 8
#define FAULT_AROUND_BYTES 65536 /* Linux's default */

typedef struct Mapping
{
	uint64 serial; /* 0 if nothing is mapped */
	char *memory;
	size_t prefaulted;
} Mapping;

static HpLink job_link = {.peer = -1};
static Mapping mappings[HP_MAX_CHUNKS];
static bool has_mappings;

static HpTicket *in_flight;
static HpLayout layout; /* of that job, in its chunk */

static void
unmap(Mapping *mapping)
{
	if (mapping->serial != 0)
		munmap(mapping->memory, HP_CHUNK_BYTES);
	*mapping = (Mapping){0};
}

/* Any abort may have cut a conversation short, or freed the ticket. */
static void
forget_service(void)
{
	in_flight = NULL;
	for (int i = 0; i < HP_MAX_CHUNKS && has_mappings; i++)
		unmap(&mappings[i]);
	has_mappings = false;
	hp_link_close(&job_link);
}

/* Takes the descriptor. */
static bool
map_chunk(const HpGrant *grant, int descriptor, HpText *reason)
{
	Mapping *mapping = &mappings[grant->chunk];
	char *memory;

	if (mapping->serial == grant->serial)
	{
		close(descriptor);
		return true;
	}
	unmap(mapping);
	memory = hp_map_descriptor(descriptor, HP_CHUNK_BYTES, reason);
	if (memory == NULL)
		return false;
	*mapping = (Mapping){.serial = grant->serial, .memory = memory};
	return has_mappings = true;
}

/* Reading maps many pages a fault, and maps them for writing as well. */
static void
prefault(Mapping *mapping, size_t bytes)
{
	for (; mapping->prefaulted < bytes;
		 mapping->prefaulted += FAULT_AROUND_BYTES)
		(void) ((volatile char *) mapping->memory)[mapping->prefaulted];
}

static HpOutcome
await(HpReplyKind kind, HpTicket *ticket, HpReply *reply)
{
	int descriptor = -1;
	HpOutcome outcome;

	hp_link_set_resolve(&job_link, ticket->resolve);
	outcome = hp_link_await(&job_link, reply,
							kind == HP_REPLY_GRANT ? &descriptor : NULL);
	if (outcome == HP_SUCCEEDED &&
		(!hp_link_expect(&job_link, reply, kind) ||
		 (kind == HP_REPLY_GRANT &&
		  !map_chunk(&reply->grant, descriptor, &job_link.reason))))
		outcome = HP_FAILED;
	if (outcome != HP_SUCCEEDED)
	{
		ticket->reason = job_link.reason;
		forget_service();
	}
	return outcome;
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
	outcome = await(HP_REPLY_DONE, ticket, &reply);
	in_flight = NULL;
	if (outcome == HP_SUCCEEDED)
	{
		hp_copy_outputs(&layout, &ticket->job);
		hp_link_send_simple(&job_link, HP_REQUEST_RELEASE);
		ticket->state = HP_TICKET_DONE;
	}
	else if (outcome != HP_REVOKED)
		ticket->state = HP_TICKET_FAILED;
}

bool
hp_client_connect(HpResolve resolve, HpText *reason)
{
	static bool has_callbacks = false;
	HpReply status;

	if (!has_callbacks)
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		has_callbacks = true;
	}
	land_job_in_flight();
	if (job_link.peer >= 0 ||
		(hp_link_open(&job_link, resolve, &status) && status.has_gpu))
		return true;

	*reason = job_link.peer >= 0 ? status.text : job_link.reason;
	hp_link_close(&job_link);
	return false;
}

/* From a new service, if the old has gone. */
static bool
lease_chunk(HpTicket *ticket, HpReply *reply)
{
	for (int i = 0; i < MAX_ATTEMPTS &&
					hp_client_connect(ticket->resolve, &ticket->reason);
		 i++)
	{
		HpOutcome outcome;

		hp_link_send_simple(&job_link, HP_REQUEST_LEASE);
		outcome = await(HP_REPLY_GRANT, ticket, reply);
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
	Mapping *chunk;

	if (!lease_chunk(ticket, &reply))
	{
		ticket->state = HP_TICKET_FAILED;
		return;
	}
	request.kind = HP_REQUEST_RUN;
	hp_job_shape(&ticket->job, &request.shape);
	chunk = &mappings[reply.grant.chunk];
	hp_lay_out(&request.shape, chunk->memory, chunk->memory, &layout);
	prefault(chunk, layout.input_bytes);
	hp_copy_inputs(&ticket->job, &layout);
	hp_link_send(&job_link, &request);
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
