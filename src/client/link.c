/*
 * link.c
 *		This process's connection to the GPU service.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "client/link.h"
#include "client/supervisor.h"

#define BRIEF_WAIT_MS 5000
#define CONNECT_TIMEOUT_MS 10000
#define CONNECT_PAUSE_MS 2
#define FAULT_AROUND_BYTES 65536 /* Linux's default */

/* How long auto believes that the service cannot start, short of a reload. */
#define FAILURE_MEMORY_MS 60000

typedef struct Mapping
{
	uint64 serial; /* 0 if nothing is mapped */
	char *memory;
	size_t prefaulted;
} Mapping;

static int peer = -1;
static Mapping mappings[HP_MAX_CHUNKS];

static void
unmap(Mapping *mapping)
{
	if (mapping->serial != 0)
		munmap(mapping->memory, HP_CHUNK_BYTES);
	*mapping = (Mapping){0};
}

void
hp_link_close(void)
{
	if (peer < 0)
		return;
	for (int i = 0; i < HP_MAX_CHUNKS; i++)
		unmap(&mappings[i]);
	close(peer);
	ReleaseExternalFD();
	peer = -1;
}

/* A timeout of -1 is none.  Without a connection, this only sleeps. */
static void
wait_for_peer(long timeout_ms)
{
	WaitLatchOrSocket(MyLatch,
					  WL_LATCH_SET | WL_EXIT_ON_PM_DEATH |
						  (peer >= 0 ? WL_SOCKET_READABLE : 0) |
						  (timeout_ms >= 0 ? WL_TIMEOUT : 0),
					  peer, timeout_ms, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static bool
map_chunk(const HpGrant *grant, int descriptor, HpText *reason)
{
	Mapping *mapping = &mappings[grant->chunk];
	char *memory;

	if (mapping->serial == grant->serial)
		return true;
	unmap(mapping);
	memory = mmap(NULL, HP_CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
				  descriptor, 0);
	if (memory == MAP_FAILED)
		return hp_fail(reason, "could not map the GPU service's memory: %m");
	*mapping = (Mapping){.serial = grant->serial, .memory = memory};
	return true;
}

void *
hp_link_chunk(const HpGrant *grant)
{
	return mappings[grant->chunk].memory;
}

void
hp_link_prefault(const HpGrant *grant, size_t bytes)
{
	Mapping *mapping = &mappings[grant->chunk];

	/* Reading maps many pages a fault, and maps them for writing as well. */
	for (; mapping->prefaulted < bytes;
		 mapping->prefaulted += FAULT_AROUND_BYTES)
		(void) ((volatile char *) mapping->memory)[mapping->prefaulted];
}

void
hp_link_send(HpRequest *request)
{
	/* The service must not be left waiting for what was never sent. */
	if (!hp_send_request(peer, request))
		shutdown(peer, SHUT_WR);
}

void
hp_link_send_simple(HpRequestKind kind)
{
	HpRequest request;

	request.kind = kind;
	hp_link_send(&request);
}

static HpOutcome
interpret(HpReceipt receipt, const HpReply *reply, HpReplyKind expected,
		  HpText *reason)
{
	if (receipt == HP_CLOSED)
	{
		hp_fail(reason, "the GPU service stopped unexpectedly");
		return HP_LOST;
	}
	if (receipt == HP_NOT_YET)
		hp_fail(reason, "the GPU service did not answer in %d seconds",
				BRIEF_WAIT_MS / 1000);
	else if (receipt == HP_GARBLED)
		hp_fail(
			reason,
			"the GPU service is of another version of hashpart; restart the server");
	else if (reply->kind == expected)
		return HP_SUCCEEDED;
	else if (reply->kind == HP_REPLY_REVOKED)
	{
		hp_fail(reason, "this process was too slow for the GPU service");
		return HP_REVOKED;
	}
	else if (reply->kind == HP_REPLY_FAILED)
		*reason = reply->text;
	else
		hp_fail(reason, "the GPU service answered out of turn");
	return HP_FAILED;
}

HpOutcome
hp_link_await(HpReplyKind kind, HpResolve resolve, HpReply *reply,
			  HpText *reason)
{
	double deadline = hp_clock_ms() + BRIEF_WAIT_MS;
	int descriptor;
	HpReceipt receipt;
	HpOutcome outcome;

	while ((receipt = hp_receive_reply(peer, reply, &descriptor)) == HP_NOT_YET)
	{
		double remaining = deadline - hp_clock_ms();

		if (resolve != HP_INSIST && remaining < 0)
			break;
		wait_for_peer(resolve == HP_INSIST ? -1 : (long) remaining + 1);
	}
	outcome = interpret(receipt, reply, kind, reason);
	if (outcome == HP_SUCCEEDED && kind == HP_REPLY_GRANT &&
		!map_chunk(&reply->grant, descriptor, reason))
		outcome = HP_FAILED;

	if (descriptor >= 0)
		close(descriptor);
	if (outcome != HP_SUCCEEDED)
		hp_link_close();
	return outcome;
}

/* HP_LOST means that nothing listens yet. */
static HpOutcome
connect_socket(HpText *reason)
{
	int error;

	if (!AcquireExternalFD())
	{
		hp_fail(reason, "this process has too many open files");
		return HP_FAILED;
	}
	peer = hp_connect(HP_SOCKET_PATH);
	if (peer >= 0)
		return HP_SUCCEEDED;

	error = errno;
	hp_fail(reason, "could not connect to socket \"%s\": %m", HP_SOCKET_PATH);
	ReleaseExternalFD();
	if (error == ENOENT || error == ECONNREFUSED)
		return hp_supervisor_launch(reason) ? HP_LOST : HP_FAILED;
	return error == EAGAIN ? HP_LOST : HP_FAILED;
}

/* The supervisor's socket takes connections before any service is ready. */
static HpOutcome
await_service(HpResolve resolve, HpText *reason)
{
	HpReply status;

	hp_link_send_simple(HP_REQUEST_STATUS);
	return hp_link_await(HP_REPLY_STATUS, resolve, &status, reason);
}

bool
hp_link_open(HpResolve resolve, HpText *reason)
{
	TimestampTz since;
	double deadline;

	if (peer >= 0)
		return true;
	deadline = hp_clock_ms() + CONNECT_TIMEOUT_MS;
	since = GetCurrentTimestamp();
	if (resolve == HP_IF_HANDY)
		since = Max(TimestampTzPlusMilliseconds(since, -FAILURE_MEMORY_MS),
					PgReloadTime);

	while (!hp_supervisor_failed_since(since, reason))
	{
		HpOutcome outcome;

		if (hp_clock_ms() > deadline)
			break;
		outcome = connect_socket(reason);
		if (outcome == HP_SUCCEEDED)
			outcome = await_service(resolve, reason);
		if (outcome != HP_LOST)
			return outcome == HP_SUCCEEDED;
		wait_for_peer(CONNECT_PAUSE_MS);
	}
	return false;
}
