/*
 * fuzz.h
 *		A client of the service that now and then damages what it says.
 */
#ifndef HASHPART_FUZZ_H
#define HASHPART_FUZZ_H

#include "protocol/program.h"
#include "test/engine/program_case.h"

#define MAX_PARTS 64
#define MAX_KEPT 64

/* What the service has answered, in all conversations. */
typedef struct Tally
{
	uint64_t sent;
	uint64_t damaged;
	uint64_t rejected;
	bool was_served[HP_REQUEST_PROGRAM + 1];
	bool was_rejected[HP_REQUEST_PROGRAM + 1];
} Tally;

typedef struct Peer
{
	int socket;
	Random *random; /* NULL for a peer that does no damage */
	Heap heap;
	uint32_t damage_odds; /* one message in so many */
	bool has_done_damage;
	bool has_ended;

	/* The payload of the next request, and where each of its parts ends */
	char *payload;
	size_t size;
	size_t part_ends[MAX_PARTS];
	uint32_t nparts;

	uint32_t last_kind;
	HpReply reply; /* the latest */
	HpPayload answer;

	/* The tables that it may have left in the cache */
	HpTableName kept[MAX_KEPT];
	uint32_t nkept;
} Peer;

/* fuzz.c */
extern Tally tally;
extern void insist(bool holds, const char *what);

/* fuzz_peer.c */
extern Peer peer_connect(const char *path, Random *random);

/* Returns once the service has closed its end too. */
extern void peer_hang_up(Peer *self);
extern void peer_free(Peer *self);

extern void peer_add(Peer *self, const void *part, size_t size);

/* The request has the parts that were added.  Only RUN has a shape. */
extern void peer_send(Peer *self, HpRequestKind kind, const HpJobShape *shape);

/* The kind of the next reply, or 0 if the conversation has ended. */
extern HpReplyKind peer_receive(Peer *self);
extern HpReplyKind peer_ask(Peer *self, HpRequestKind kind);

/* fuzz_talks.c */
extern void hold_random_conversation(Peer *peer);

#endif /* HASHPART_FUZZ_H */
