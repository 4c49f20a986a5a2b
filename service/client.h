/*
 * client.h
 *		One connection, and the conversation on it.
 *
 * A function that returns false has ended the conversation.
 */
#ifndef HASHPART_SERVICE_CLIENT_H
#define HASHPART_SERVICE_CLIENT_H

#include "protocol/cache.h"
#include "service/pool.h"

typedef struct HpClient
{
	int peer;
	uint64_t serial; /* higher for a later connection */
	bool hung_up;
	HpRequest request; /* the latest */
	HpPayload payload; /* what is left of its payload */
	char *payload_memory;
	size_t payload_capacity;

	/* What it holds, and loses if it is idle while others want that. */
	HpPoolEntry *lease;		 /* a pinned chunk */
	HpPoolEntry *last_lease; /* the client has its pages mapped already */
	struct HpQuery *query;
	unsigned shortages; /* the service's, when the query began */

	struct HpInputs *inputs; /* of its program, or NULL */
} HpClient;

/* A reply's payload as it is put together.  Sending frees it. */
typedef struct HpAnswer
{
	char *data;
	size_t size;
	size_t capacity;
} HpAnswer;

/* Serve a new connection in a thread of its own, and close it in the end. */
extern void hp_serve_client(int peer);

extern void hp_send_status(int peer);
extern void hp_send_failure(int peer, const HpText *reason);

/* Receive the next request, with its payload. */
extern bool hp_await_request(HpClient *client);
extern bool hp_expect_request(HpClient *client, HpRequestKind kind);

/* Add a part, and return it.  It is zeroed if "part" is NULL. */
extern void *hp_answer_add(HpAnswer *answer, const void *part, size_t size);

/* "answer" may be NULL, and "descriptor" -1. */
extern bool hp_reply(HpClient *client, HpReply reply, HpAnswer *answer,
					 int descriptor);

/* Say REFUSED or FULL, and go on. */
extern bool hp_decline(HpClient *client, HpReplyKind kind, const char *reason);

/* End the conversation, because the client has broken its rules. */
extern bool hp_reject(const HpClient *client, const char *why);

/* A chunk that the client may still touch is left to it. */
extern void hp_end_lease(HpClient *client, bool client_is_done);

#endif /* HASHPART_SERVICE_CLIENT_H */
