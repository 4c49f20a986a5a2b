/*
 * client.c
 *		One connection, and the conversation on it.
 *
 * A client that is idle while others want what it holds loses it, with its
 * connection.  It may yet wake up and write to its chunk, or read its result,
 * so that chunk is left to it and a new one is made.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "service/chunk.h"
#include "service/client.h"
#include "service/gpu.h"

#define GRACE_MS 500

void
hp_send_status(int peer)
{
	const HpServiceSettings *settings = &hp_service.settings;
	HpReply reply = {.kind = HP_REPLY_STATUS};

	reply.usage =
		(HpUsage){.pid = getpid(),
				  .pinned_limit = settings->pinned_megabytes * HP_MEGABYTE};
	reply.has_gpu = hp_gpu_is_open(&reply.text);
	if (reply.has_gpu)
	{
		reply.text = hp_gpu.device.name;
		reply.usage.device_used = hp_gpu.account.used;
		reply.usage.pinned_used =
			hp_pool_state(&hp_gpu.chunks).made * HP_CHUNK_BYTES;
		reply.usage.device_limit = hp_gpu.account.limit;
	}
	hp_send_reply(peer, &reply, -1);
}

void
hp_send_failure(int peer, const HpText *reason)
{
	HpReply reply = {.kind = HP_REPLY_FAILED, .text = *reason};

	hp_send_reply(peer, &reply, -1);
}

bool
hp_reject(const HpClient *client, const char *why)
{
	HpText reason;

	hp_fail(&reason, "the hashpart service refused a request: %s", why);
	hp_send_failure(client->peer, &reason);
	return false;
}

static bool
holds_what_is_wanted(const HpClient *client)
{
	return (client->lease != NULL && hp_pool_state(&hp_gpu.chunks).wanted) ||
		   (client->query != NULL && client->shortages != hp_service.shortages);
}

static bool
wait_for_client(void *argument, short events)
{
	HpClient *client = argument;
	struct pollfd event = {.fd = client->peer, .events = events};
	bool holds_any = client->lease != NULL || client->query != NULL;
	HpReply reply = {.kind = HP_REPLY_REVOKED};

	if (poll(&event, 1, holds_any ? GRACE_MS : -1) != 0 ||
		!holds_what_is_wanted(client))
		return true;

	/* In the middle of a payload, this would be taken for a part of it. */
	if (events == POLLIN)
		hp_send_reply(client->peer, &reply, -1);
	return false;
}

static bool
receive_payload(HpClient *client)
{
	size_t size = client->request.payload;

	if (size > HP_MAX_PAYLOAD)
		return hp_reject(client, "it is too large");
	if (size > client->payload_capacity || client->payload_memory == NULL)
	{
		free(client->payload_memory);
		client->payload_capacity = size + size / 4;
		client->payload_memory = malloc(client->payload_capacity + 1);
		if (client->payload_memory == NULL)
			return hp_reject(client, "there is no memory for it");
	}
	client->payload = (HpPayload){client->payload_memory, size};
	return hp_receive_payload(client->peer, client->payload_memory, size,
							  wait_for_client, client);
}

bool
hp_await_request(HpClient *client)
{
	do
	{
		switch (hp_receive_request(client->peer, &client->request))
		{
			case HP_RECEIVED:
				return !hp_request_has_payload(client->request.kind) ||
					   receive_payload(client);
			case HP_CLOSED:
				client->hung_up = true;
				return false;
			case HP_GARBLED:
				return hp_reject(client,
								 "it is malformed, or of another version");
			case HP_NOT_YET:
				break;
		}
	} while (wait_for_client(client, POLLIN));
	return false;
}

bool
hp_expect_request(HpClient *client, HpRequestKind kind)
{
	return hp_await_request(client) && (client->request.kind == kind ||
										hp_reject(client, "it is out of turn"));
}

void *
hp_answer_add(HpAnswer *answer, const void *part, size_t size)
{
	size_t start = answer->size;

	answer->size += hp_padded(size);
	if (answer->size > answer->capacity || answer->data == NULL)
	{
		answer->capacity = answer->size + start;
		answer->data = hp_realloc(answer->data, answer->capacity, 1);
	}
	memset(answer->data + start, 0, answer->size - start);
	if (part != NULL)
		memcpy(answer->data + start, part, size);
	return answer->data + start;
}

bool
hp_reply(HpClient *client, HpReply reply, HpAnswer *answer, int descriptor)
{
	bool is_sent;

	reply.payload = answer ? answer->size : 0;
	while (!(is_sent = hp_send_reply(client->peer, &reply, descriptor)) &&
		   errno == EAGAIN && wait_for_client(client, POLLOUT))
		continue;
	client->hung_up = !is_sent && errno == EPIPE;
	if (answer == NULL)
		return is_sent;

	is_sent = is_sent && hp_send_payload(client->peer, answer->data,
										 answer->size, wait_for_client, client);
	free(answer->data);
	return is_sent;
}

bool
hp_decline(HpClient *client, HpReplyKind kind, const char *reason)
{
	HpReply reply = {.kind = kind};

	hp_fail(&reply.text, "%s", reason);
	return hp_reply(client, reply, NULL, -1);
}

void
hp_end_lease(HpClient *client, bool client_is_done)
{
	if (client->lease == NULL)
		return;
	if (client_is_done || client->hung_up)
		hp_pool_give_back(&hp_gpu.chunks, client->lease);
	else
	{
		hp_chunk_destroy(client->lease->thing);
		hp_pool_discard(&hp_gpu.chunks, client->lease);
	}
	client->last_lease = client->lease;
	client->lease = NULL;
}
