/*
 * fuzz_peer.c
 *		Send requests, damaged or not, and take the replies.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"

#define PATIENCE_MS 180000

static bool
wait_for_service(void *argument, short events)
{
	struct pollfd event = {((Peer *) argument)->socket, events, 0};

	insist(poll(&event, 1, PATIENCE_MS) > 0, "the service answers");
	return true;
}

Peer
peer_connect(const char *path, Random *random)
{
	Peer self = {.socket = hp_connect(path), .random = random};

	insist(self.socket >= 0, "the service takes connections");
	if (random != NULL)
		self.damage_odds = 1 + random_magnitude(random, 6);
	return self;
}

void
peer_hang_up(Peer *self)
{
	char ignored;

	shutdown(self->socket, SHUT_WR);
	while (wait_for_service(self, POLLIN) &&
		   recv(self->socket, &ignored, 1, 0) > 0)
		continue;
	self->has_ended = true;
}

void
peer_free(Peer *self)
{
	peer_hang_up(self);
	close(self->socket);
	heap_clear(&self->heap);
	free(self->payload);
}

void
peer_add(Peer *self, const void *part, size_t size)
{
	char *payload = realloc(self->payload, self->size + hp_padded(size) + 1);

	if (payload == NULL || self->nparts == MAX_PARTS)
		abort();
	if (size == 0)
		part = "";
	memcpy(memset(payload + self->size, 0, hp_padded(size)), part, size);
	self->payload = payload;
	self->size += hp_padded(size);
	self->part_ends[self->nparts++] = self->size;
}

/* The numbers that matter are mostly near either end of their part. */
static void
damage_number(Random *random, char *part, size_t size)
{
	size_t width = (size_t) 1 << random_below(random, 4);
	size_t count = size / width;
	size_t place = random_below(random, (size_t) 8 << random_below(random, 12));
	uint64_t number = 0;

	if (count == 0)
		return;
	place = one_in(random, 4) ? count - 1 - place % count : place % count;
	memcpy(&number, part + place * width, width);
	if (one_in(random, 3))
		number = random_number(random);
	else if (one_in(random, 2))
		number ^= (uint64_t) 1 << random_below(random, 8 * width);
	else
		number += random_below(random, 3) - 1;
	memcpy(part + place * width, &number, width);
}

static void
damage_payload(Peer *self)
{
	Random *random = self->random;
	uint32_t part = random_below(random, self->nparts);
	size_t start = part > 0 ? self->part_ends[part - 1] : 0;
	size_t size = self->part_ends[part] - start;

	switch (random_below(random, 16))
	{
		case 0:
			self->size = start + random_below(random, size);
			break;
		case 1:
			peer_add(self, &(int64_t){random_number(random)}, sizeof(int64_t));
			break;
		case 2:
			random_fill(random, self->payload + start, size);
			break;
		case 3:
			memset(self->payload + start, one_in(random, 2) ? 0 : 0xFF, size);
			break;
		default:
			for (uint64_t i = random_magnitude(random, 2); i > 0; i--)
				damage_number(random, self->payload + start, size);
			break;
	}
}

/* The service may then wait for a payload, so nothing more is said. */
static void
send_garbled(Peer *self, HpRequest *request)
{
	Random *random = self->random;
	size_t size = one_in(random, 2) ? offsetof(HpRequest, payload) +
										  8 * random_below(random, 2) :
									  random_below(random, sizeof(*request));

	request->version = HP_PROTOCOL_VERSION;
	damage_number(random, (char *) request, offsetof(HpRequest, shape.widths));
	send(self->socket, request, size, MSG_NOSIGNAL);
	peer_hang_up(self);
}

static void
damage(Peer *self, HpRequest *request)
{
	Random *random = self->random;

	self->has_done_damage = true;
	tally.damaged++;
	if (one_in(random, 16))
		send_garbled(self, request);
	else if (one_in(random, 32))
		peer_hang_up(self);
	else if (request->kind == HP_REQUEST_RUN && !one_in(random, 8))
	{
		damage_number(random, (char *) &request->shape,
					  offsetof(HpJobShape, widths) + request->shape.ncolumns);
		request->shape.ncolumns %= HP_MAX_COLUMNS + 1;
	}
	else if (self->nparts > 0 && !one_in(random, 8))
		damage_payload(self);
	else
		request->kind = random_below(random, LENGTH(tally.was_served) + 1);
}

void
peer_send(Peer *self, HpRequestKind kind, const HpJobShape *shape)
{
	HpRequest request = {.kind = kind};

	if (shape != NULL)
		request.shape = *shape;
	if (!self->has_ended && self->random != NULL &&
		one_in(self->random, self->damage_odds))
		damage(self, &request);
	if (hp_request_has_payload(request.kind))
		request.payload = self->size;
	if (request.kind == HP_REQUEST_KEEP && self->size >= sizeof(HpKeep) &&
		self->random != NULL)
	{
		insist(self->nkept < MAX_KEPT, "there is room to note a table");
		self->kept[self->nkept++] = ((HpKeep *) self->payload)->name;
	}

	/* If this fails, the service has ended the conversation, and says why. */
	if (!self->has_ended && wait_for_service(self, POLLOUT) &&
		hp_send_request(self->socket, &request) &&
		hp_request_has_payload(request.kind))
		hp_send_payload(self->socket, self->payload, self->size,
						wait_for_service, self);
	tally.sent += !self->has_ended && self->random != NULL;
	self->last_kind = request.kind == kind ? kind : 0;
	self->size = self->nparts = 0;

	/* These have no reply, for which the caller may be about to wait. */
	if (request.kind != kind &&
		(request.kind == HP_REQUEST_NEXT || request.kind == HP_REQUEST_RELEASE))
		peer_hang_up(self);
}

static void
note_rejection(Peer *self)
{
	insist(self->has_done_damage, "a sound request is not rejected");
	insist(strstr(self->reply.text.text, "refused a request: ") != NULL,
		   "a rejection has a reason");
	tally.rejected++;
	tally.was_rejected[self->last_kind] = true;
	wait_for_service(self, POLLIN);
	insist(hp_receive_reply(self->socket, &(HpReply){0}, NULL) == HP_CLOSED,
		   "a rejection ends the connection");
	self->has_ended = true;
}

HpReplyKind
peer_receive(Peer *self)
{
	HpReply *reply = &self->reply;

	if (self->has_ended)
		return 0;
	wait_for_service(self, POLLIN);
	insist(hp_receive_reply(self->socket, reply, NULL) == HP_RECEIVED,
		   "a request gets a reply");
	self->answer = (HpPayload){heap_copy(&self->heap, NULL, reply->payload),
							   reply->payload};
	insist(hp_receive_payload(self->socket, self->answer.next, reply->payload,
							  wait_for_service, self),
		   "a reply has its payload");

	if (reply->kind == HP_REPLY_FAILED)
		note_rejection(self);
	else if (reply->kind == HP_REPLY_WORKING)
		peer_hang_up(self); /* a join has exploded */
	else if (reply->kind != HP_REPLY_REFUSED && self->random != NULL)
		tally.was_served[self->last_kind] = true;
	return self->has_ended ? 0 : reply->kind;
}

HpReplyKind
peer_ask(Peer *self, HpRequestKind kind)
{
	peer_send(self, kind, NULL);
	return peer_receive(self);
}
