/*
 * serve.c
 *		Serve one connection.
 *
 * A thread takes its client's jobs through the steps that protocol.h lists, and
 * waits for the device itself.  Jobs of several clients thus overlap upload,
 * kernels and download, and a chunk is never given back while the device may
 * still write to it.
 *
 * A client that keeps a chunk from others for too long loses it.  It may yet
 * wake up and write there, or read its result, so that chunk is left to it and
 * a new one is made.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "service/chunk.h"
#include "service/device.h"
#include "service/service.h"

#define LEASE_GRACE_MS 500
#define THREAD_STACK_BYTES (2 * HP_MEGABYTE)

typedef struct Client
{
	HpService *service;
	int peer;
	bool hung_up;
	HpPoolEntry *lease;		 /* NULL between jobs */
	HpPoolEntry *last_lease; /* the client has its pages mapped already */
	HpRequest request;
} Client;

void
hp_send_status(HpService *service, int peer)
{
	HpReply reply = {.kind = HP_REPLY_STATUS, .text = service->device_name};

	reply.usage = (HpUsage){
		.pid = getpid(),
		.device_used = hp_pool_state(&service->lanes).made * HP_LANE_BYTES,
		.device_limit = service->settings.gpu_megabytes * HP_MEGABYTE,
		.pinned_used = hp_pool_state(&service->chunks).made * HP_CHUNK_BYTES,
		.pinned_limit = service->settings.pinned_megabytes * HP_MEGABYTE};
	hp_send_reply(peer, &reply, -1);
}

void
hp_send_failure(int peer, const HpText *reason)
{
	HpReply reply = {.kind = HP_REPLY_FAILED, .text = *reason};

	hp_send_reply(peer, &reply, -1);
}

/* Here and below, false ends the connection. */
static bool
refuse(const Client *client, const char *why)
{
	HpText reason;

	hp_fail(&reason, "the GPU service refused a request: %s", why);
	hp_send_failure(client->peer, &reason);
	return false;
}

/* Sending fails only if the client has gone; the next receipt tells. */
static void
notify(const Client *client, HpReplyKind kind)
{
	HpReply reply = {.kind = kind};

	hp_send_reply(client->peer, &reply, -1);
}

static bool
await_request(Client *client)
{
	for (;;)
	{
		struct pollfd event = {.fd = client->peer, .events = POLLIN};
		int ready = poll(&event, 1, client->lease ? LEASE_GRACE_MS : -1);

		switch (hp_receive_request(client->peer, &client->request))
		{
			case HP_RECEIVED:
				return true;
			case HP_CLOSED:
				client->hung_up = true;
				return false;
			case HP_GARBLED:
				return refuse(client, "it is malformed, or of another version");
			case HP_NOT_YET:
				break;
		}
		if (ready == 0 && hp_pool_state(&client->service->chunks).wanted)
		{
			notify(client, HP_REPLY_REVOKED);
			return false;
		}
	}
}

static bool
expect_request(Client *client, HpRequestKind kind)
{
	if (!await_request(client))
		return false;
	return client->request.kind == kind || refuse(client, "it is out of turn");
}

static bool
grant_chunk(Client *client)
{
	HpService *service = client->service;
	HpReply reply = {.kind = HP_REPLY_GRANT};
	const HpChunk *chunk;
	HpText reason;

	client->lease = hp_pool_take(&service->chunks, client->last_lease, &reason);
	if (client->lease == NULL)
	{
		hp_send_failure(client->peer, &reason);
		return false;
	}
	chunk = client->lease->thing;
	reply.grant.serial = chunk->serial;
	reply.grant.chunk = client->lease->number;
	reply.grant.crowded = service->clients > service->chunks.limit;
	client->hung_up = !hp_send_reply(client->peer, &reply, chunk->descriptor);
	return !client->hung_up;
}

static bool
run_job(Client *client)
{
	HpPool *lanes = &client->service->lanes;
	const HpJobShape *shape = &client->request.shape;
	const HpChunk *chunk = client->lease->thing;
	HpPoolEntry *lane;
	HpText reason;

	if (!hp_shape_check(shape, &reason))
		return refuse(client, reason.text);

	/* Most CUDA errors spoil the context, and only a new process is sound. */
	lane = hp_pool_take(lanes, NULL, &reason);
	if (lane == NULL ||
		!hp_lane_run(lane->thing, shape, chunk->memory, &reason))
	{
		hp_pool_close(&client->service->chunks);
		hp_send_failure(client->peer, &reason);
		hp_give_up(&reason);
	}
	hp_pool_give_back(lanes, lane);
	notify(client, HP_REPLY_DONE);
	return true;
}

static void
end_lease(Client *client, bool client_is_done)
{
	HpPool *chunks = &client->service->chunks;

	if (client_is_done)
		hp_pool_give_back(chunks, client->lease);
	else
	{
		hp_chunk_destroy(client->lease->thing);
		hp_pool_discard(chunks, client->lease);
	}
	client->last_lease = client->lease;
	client->lease = NULL;
}

static bool
serve_job(Client *client)
{
	bool finished = grant_chunk(client) &&
					expect_request(client, HP_REQUEST_RUN) && run_job(client) &&
					expect_request(client, HP_REQUEST_RELEASE);

	if (client->lease != NULL)
		end_lease(client, finished || client->hung_up);
	return finished;
}

static bool
serve_request(Client *client)
{
	switch (client->request.kind)
	{
		case HP_REQUEST_STATUS:
			hp_send_status(client->service, client->peer);
			return true;
		case HP_REQUEST_LEASE:
			return serve_job(client);
		default:
			return refuse(client, "it is out of turn");
	}
}

static void
drop_client(Client *client)
{
	client->service->clients--;
	close(client->peer);
	free(client);
}

static void *
client_thread(void *client)
{
	while (await_request(client) && serve_request(client))
		continue;
	drop_client(client);
	return NULL;
}

static bool
start_thread(Client *client)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	error = pthread_create(&thread, &attributes, client_thread, client);
	pthread_attr_destroy(&attributes);
	return error == 0 || refuse(client, "it has no thread to spare");
}

static bool
check_user(const Client *client)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(client->peer, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
		peer.uid != geteuid())
		return refuse(client, "it is from another user");
	return true;
}

void
hp_serve_client(HpService *service, int peer)
{
	Client *client = calloc(1, sizeof(Client));

	if (client == NULL)
	{
		close(peer);
		return;
	}
	client->service = service;
	client->peer = peer;
	service->clients++;
	if (!check_user(client) || !start_thread(client))
		drop_client(client);
}
