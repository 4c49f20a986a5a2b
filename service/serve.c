/*
 * serve.c
 *		Serve a connection's requests in a thread of its own.
 *
 * The thread waits for the device itself.  Jobs of several clients thus overlap
 * upload, kernels and download, and a chunk is never given back while the
 * device may still write to it.
 */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "service/cache.h"
#include "service/chunk.h"
#include "service/gpu.h"
#include "service/program.h"

#define THREAD_STACK_BYTES (2 * HP_MEGABYTE)

static bool
grant_chunk(HpClient *client)
{
	HpReply reply = {.kind = HP_REPLY_GRANT};
	const HpChunk *chunk;
	HpText reason;

	if (hp_gpu_is_usable(&reason))
		client->lease =
			hp_pool_take(&hp_gpu.chunks, client->last_lease, &reason);
	if (client->lease == NULL)
	{
		hp_send_failure(client->peer, &reason);
		return false;
	}
	chunk = client->lease->thing;
	reply.grant.serial = chunk->serial;
	reply.grant.chunk = client->lease->number;
	reply.grant.crowded = hp_service.clients > hp_gpu.chunks.limit;
	return hp_reply(client, reply, NULL, chunk->descriptor);
}

static bool
run_job(HpClient *client)
{
	const HpJobShape *shape = &client->request.shape;
	const HpChunk *chunk = client->lease->thing;
	HpText reason;

	if (!hp_shape_check(shape, &reason))
		return hp_reject(client, reason.text);

	/* Most CUDA errors spoil the context, and only a new process is sound. */
	if (!hp_gpu_run_job(shape, chunk->memory, &reason))
	{
		hp_pool_close(&hp_gpu.chunks);
		hp_send_failure(client->peer, &reason);
		hp_give_up(&reason);
	}
	return hp_reply(client, (HpReply){.kind = HP_REPLY_DONE}, NULL, -1);
}

static bool
serve_job(HpClient *client)
{
	bool finished =
		grant_chunk(client) && hp_expect_request(client, HP_REQUEST_RUN) &&
		run_job(client) && hp_expect_request(client, HP_REQUEST_RELEASE);

	hp_end_lease(client, finished);
	return finished;
}

static bool
serve_request(HpClient *client)
{
	HpRequestKind kind = client->request.kind;

	if (kind == HP_REQUEST_STATUS || kind == HP_REQUEST_FIND_GPU)
		hp_gpu_find(kind == HP_REQUEST_FIND_GPU);
	if (kind == HP_REQUEST_STATUS || kind == HP_REQUEST_FIND_GPU ||
		kind == HP_REQUEST_HELLO)
	{
		hp_send_status(client->peer);
		return true;
	}

	if (kind == HP_REQUEST_LEASE)
		return serve_job(client);
	if (kind == HP_REQUEST_KEEP)
		return hp_serve_keep(client);
	if (kind == HP_REQUEST_STORE)
		return hp_serve_store(client);
	if (kind == HP_REQUEST_PIN)
		return hp_serve_pin(client);
	if (kind == HP_REQUEST_CONFIRM && client->query != NULL)
		return hp_serve_confirm(client);
	if (kind == HP_REQUEST_PATCH)
		return hp_serve_patch(client);
	if (kind == HP_REQUEST_PIPELINE && client->query != NULL)
		return hp_serve_pipeline(client);
	if (kind == HP_REQUEST_INPUT && client->query != NULL)
		return hp_serve_input(client);
	if (kind == HP_REQUEST_PROGRAM && client->inputs != NULL)
		return hp_serve_program(client);
	return hp_reject(client, "it is out of turn");
}

static void
drop_client(HpClient *client)
{
	hp_end_query(client);
	hp_end_inputs(client);
	hp_end_lease(client, false);
	hp_service.clients--;
	close(client->peer);
	free(client->payload_memory);
	free(client);
}

static void *
client_thread(void *client)
{
	while (hp_await_request(client) && serve_request(client))
		continue;
	drop_client(client);
	return NULL;
}

static bool
start_thread(HpClient *client)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	error = pthread_create(&thread, &attributes, client_thread, client);
	pthread_attr_destroy(&attributes);
	return error == 0 || hp_reject(client, "it has no thread to spare");
}

static bool
check_user(const HpClient *client)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(client->peer, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
		peer.uid != geteuid())
		return hp_reject(client, "it is from another user");
	return true;
}

void
hp_serve_client(int peer)
{
	static uint64_t connections;
	HpClient *client = hp_calloc(1, sizeof(HpClient));

	client->peer = peer;
	client->serial = ++connections;
	hp_service.clients++;
	if (!check_user(client) || !start_thread(client))
		drop_client(client);
}
