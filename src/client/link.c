/*
 * link.c
 *		A connection to the service.
 */
#include "postgres.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "client/link.h"
#include "client/supervisor.h"

#define BRIEF_WAIT_MS 5000
#define CONNECT_TIMEOUT_MS 10000
#define CONNECT_PAUSE_MS 2

/* How long auto believes that the service cannot start, short of a reload. */
#define FAILURE_MEMORY_MS 60000

static void
close_on_reset(void *link)
{
	hp_link_close(link);
}

HpLink *
hp_link_create(void)
{
	HpLink *link = palloc(sizeof(HpLink));

	*link = (HpLink){
		.peer = -1, .buffer = hp_buffer(), .on_reset = {close_on_reset, link}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &link->on_reset);
	return link;
}

void
hp_link_close(HpLink *link)
{
	if (link->peer < 0)
		return;
	close(link->peer);
	ReleaseExternalFD();
	link->peer = -1;
}

void
hp_link_set_resolve(HpLink *link, HpResolve resolve)
{
	link->patience_ms = resolve == HP_INSIST ? -1 : BRIEF_WAIT_MS;
}

/* A timeout of -1 is none.  Returns whether the socket is ready. */
static bool
sleep_on(const HpLink *link, int socket_event, long timeout_ms)
{
	int events =
		WaitLatchOrSocket(MyLatch,
						  WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | socket_event |
							  (timeout_ms >= 0 ? WL_TIMEOUT : 0),
						  link->peer, timeout_ms, PG_WAIT_EXTENSION);

	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return (events & socket_event) != 0;
}

/* An HpWait.  False once the link's patience is at an end. */
static bool
wait_for_service(void *argument, short events)
{
	HpLink *link = argument;
	double deadline = hp_clock_ms() + (double) link->patience_ms;
	long remaining = link->patience_ms;

	while (!sleep_on(
		link, events == POLLIN ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE,
		remaining))
		if (link->patience_ms >= 0 &&
			(remaining = (long) (deadline - hp_clock_ms())) < 0)
			return hp_fail(&link->reason,
						   "the hashpart service did not answer in %ld seconds",
						   link->patience_ms / 1000);
	return true;
}

void
hp_link_send(HpLink *link, HpRequest *request)
{
	/* The service must not be left waiting for what was never sent. */
	if (link->peer >= 0 && !hp_send_request(link->peer, request))
		shutdown(link->peer, SHUT_WR);
}

void
hp_link_send_simple(HpLink *link, HpRequestKind kind)
{
	HpRequest request;

	request.kind = kind;
	hp_link_send(link, &request);
}

void
hp_link_send_payload(HpLink *link, HpRequestKind kind, StringInfo payload)
{
	HpRequest request;

	Assert(hp_request_has_payload(kind));
	request.kind = kind;
	request.payload = payload->len;
	hp_link_send(link, &request);
	if (link->peer >= 0 &&
		!hp_send_payload(link->peer, payload->data, payload->len,
						 wait_for_service, link))
		shutdown(link->peer, SHUT_WR);
}

static HpOutcome
interpret(HpLink *link, HpReceipt receipt, const HpReply *reply)
{
	if (receipt == HP_CLOSED)
	{
		hp_fail(&link->reason, "the hashpart service stopped unexpectedly");
		return HP_LOST;
	}
	if (receipt == HP_GARBLED)
	{
		hp_fail(&link->reason,
				"the hashpart service is of another version; connect again");

		/* Only the newer side does this, or the two would take turns. */
		if (reply->version < HP_PROTOCOL_VERSION &&
			hp_supervisor_dismiss(link->peer))
			return HP_LOST;
	}
	if (receipt != HP_RECEIVED)
		return HP_FAILED;

	if (reply->kind == HP_REPLY_REVOKED)
	{
		hp_fail(&link->reason,
				"this process was too slow for the hashpart service");
		return HP_REVOKED;
	}
	if (reply->kind == HP_REPLY_FAILED)
		link->reason = reply->text;
	return reply->kind == HP_REPLY_FAILED ? HP_FAILED : HP_SUCCEEDED;
}

HpOutcome
hp_link_await(HpLink *link, HpReply *reply, int *descriptor)
{
	HpReceipt receipt;
	HpOutcome outcome;

	if (link->peer < 0)
		return HP_FAILED;
	while ((receipt = hp_receive_reply(link->peer, reply, descriptor)) ==
			   HP_NOT_YET &&
		   wait_for_service(link, POLLIN))
		continue;

	link->payload = (HpPayload){0};
	if (receipt == HP_RECEIVED && reply->payload > 0)
	{
		link->payload.left = reply->payload;
		link->payload.next = hp_buffer_reserve(&link->buffer, reply->payload);
		if (!hp_receive_payload(link->peer, link->payload.next, reply->payload,
								wait_for_service, link))
			receipt = HP_CLOSED;
	}

	outcome = interpret(link, receipt, reply);
	if (outcome != HP_SUCCEEDED)
		hp_link_close(link);
	return outcome;
}

void
hp_link_finish(HpLink *link)
{
	HpReply ignored;

	if (link->peer >= 0 && shutdown(link->peer, SHUT_WR) == 0)
		hp_link_await(link, &ignored, NULL);
	hp_link_close(link);
}

bool
hp_link_expect(HpLink *link, const HpReply *reply, HpReplyKind kind)
{
	if (reply->kind == HP_REPLY_REFUSED || reply->kind == HP_REPLY_FULL)
		link->reason = reply->text;
	else if (reply->kind != kind)
		hp_fail(&link->reason, "the hashpart service answered out of turn");
	return reply->kind == kind;
}

bool
hp_link_ask(HpLink *link, HpRequestKind kind, StringInfo payload,
			HpReply *reply)
{
	reply->kind = HP_REPLY_FAILED;
	hp_link_send_payload(link, kind, payload);
	return hp_link_await(link, reply, NULL) == HP_SUCCEEDED &&
		   hp_link_expect(link, reply, HP_REPLY_DONE);
}

void *
hp_link_take(HpLink *link, Size count, Size size)
{
	void *part = hp_take(&link->payload, count, size);

	if (part == NULL && count > 0)
		elog(ERROR, "reply from the hashpart service is too short");
	return part;
}

void *
hp_put(StringInfo payload, const void *part, Size size)
{
	char *place;

	enlargeStringInfo(payload, (int) Min(hp_padded(size), MaxAllocSize));
	place = payload->data + payload->len;
	payload->len += (int) hp_padded(size);
	memset(place + size, 0, hp_padded(size) - size);
	return part != NULL ? memcpy(place, part, size) : place;
}

void *
hp_map_descriptor(int descriptor, Size size, HpText *reason)
{
	void *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

	if (memory == MAP_FAILED)
		hp_fail(reason, "could not map the hashpart service's memory: %m");
	close(descriptor);
	return memory == MAP_FAILED ? NULL : memory;
}

/* HP_LOST means that nothing listens yet. */
static HpOutcome
connect_socket(HpLink *link)
{
	int error;

	Assert(link->peer < 0);
	if (!AcquireExternalFD())
	{
		hp_fail(&link->reason, "this process has too many open files");
		return HP_FAILED;
	}
	link->peer = hp_connect(HP_SOCKET_PATH);
	if (link->peer >= 0)
		return HP_SUCCEEDED;

	error = errno;
	hp_fail(&link->reason, "could not connect to socket \"%s\": %m",
			HP_SOCKET_PATH);
	ReleaseExternalFD();
	if (error == ENOENT || error == ECONNREFUSED)
		return hp_supervisor_launch(&link->reason) ? HP_LOST : HP_FAILED;
	return error == EAGAIN ? HP_LOST : HP_FAILED;
}

/* The supervisor's socket takes connections before any service is ready. */
static HpOutcome
await_service(HpLink *link, HpRequestKind greeting, HpReply *status)
{
	HpOutcome outcome;

	hp_link_send_simple(link, greeting);
	outcome = hp_link_await(link, status, NULL);
	if (outcome == HP_SUCCEEDED)
		hp_service_set_ready(true);
	return outcome;
}

static bool
open_link(HpLink *link, HpRequestKind greeting, HpReply *status)
{
	double deadline = hp_clock_ms() + CONNECT_TIMEOUT_MS;
	TimestampTz since = GetCurrentTimestamp();

	if (greeting == HP_REQUEST_STATUS)
		since = Max(TimestampTzPlusMilliseconds(since, -FAILURE_MEMORY_MS),
					PgReloadTime);

	while (!hp_supervisor_failed_since(since, &link->reason) &&
		   hp_clock_ms() <= deadline)
	{
		HpOutcome outcome = connect_socket(link);

		if (outcome == HP_SUCCEEDED)
			outcome = await_service(link, greeting, status);
		if (outcome != HP_LOST)
			return outcome == HP_SUCCEEDED;
		sleep_on(link, 0, CONNECT_PAUSE_MS);
	}
	return false;
}

bool
hp_link_open(HpLink *link, HpResolve resolve, HpReply *status)
{
	hp_link_set_resolve(link, resolve);
	return open_link(
		link, resolve == HP_IF_HANDY ? HP_REQUEST_STATUS : HP_REQUEST_FIND_GPU,
		status);
}

bool
hp_link_open_for_cpu(HpLink *link)
{
	HpReply status;

	hp_service_want_for_cpu();
	hp_link_set_resolve(link, HP_IF_PRESENT);
	return open_link(link, HP_REQUEST_HELLO, &status);
}

bool
hp_link_join(HpLink *link)
{
	hp_link_set_resolve(link, HP_IF_HANDY);
	if (!hp_service_is_ready())
		return hp_fail(&link->reason, "the hashpart service is not running");
	return connect_socket(link) == HP_SUCCEEDED;
}
