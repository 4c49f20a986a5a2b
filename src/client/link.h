/*
 * link.h
 *		A connection to the service.
 *
 * Every wait can be cancelled, and nothing else here raises an error.  A
 * failure closes the link, and leaves its reason there.
 */
#ifndef HASHPART_LINK_H
#define HASHPART_LINK_H

#include "lib/stringinfo.h"

#include "buffer.h"
#include "protocol/cache.h"

/* How hard to try for the service. */
typedef enum HpResolve
{
	HP_IF_HANDY,   /* trust a recent failure to start, and wait only briefly */
	HP_IF_PRESENT, /* try afresh, but wait only briefly */
	HP_INSIST	   /* try afresh, and wait for as long as it takes */
} HpResolve;

typedef enum HpOutcome
{
	HP_SUCCEEDED,
	HP_REVOKED, /* the service took back what we held */
	HP_LOST,	/* the service has gone; a new one may do better */
	HP_FAILED
} HpOutcome;

typedef struct HpLink
{
	int peer;		  /* -1 if the link is closed */
	long patience_ms; /* how long the service may be silent, or -1 */
	HpText reason;

	HpPayload payload; /* what is left of the latest reply's */
	HpBuffer buffer;
	MemoryContextCallback on_reset;
} HpLink;

/* A closed link, which closes again when the current memory context goes. */
extern HpLink *hp_link_create(void);

/* Connect, starting the service if need be, and get its STATUS. */
extern bool hp_link_open(HpLink *link, HpResolve resolve, HpReply *status);

/* The same for work on the CPU, for which a service need not have a GPU. */
extern bool hp_link_open_for_cpu(HpLink *link);

/* Connect, if a service is ready now.  It may then be silent only briefly. */
extern bool hp_link_join(HpLink *link);

/* Close it, and wait until the service has let go of all that it held. */
extern void hp_link_finish(HpLink *link);

extern void hp_link_close(HpLink *link);
extern void hp_link_set_resolve(HpLink *link, HpResolve resolve);

/* If sending fails, the next wait finds out why. */
extern void hp_link_send(HpLink *link, HpRequest *request);
extern void hp_link_send_simple(HpLink *link, HpRequestKind kind);
extern void hp_link_send_payload(HpLink *link, HpRequestKind kind,
								 StringInfo payload);

/* Wait for any reply.  The caller closes a descriptor that it asks for. */
extern HpOutcome hp_link_await(HpLink *link, HpReply *reply, int *descriptor);

/* Is it of that kind?  If not, set the reason; the link stays open. */
extern bool hp_link_expect(HpLink *link, const HpReply *reply,
						   HpReplyKind kind);

/* Send a request with a payload, and expect DONE. */
extern bool hp_link_ask(HpLink *link, HpRequestKind kind, StringInfo payload,
						HpReply *reply);

/* The next part of a reply's payload. */
extern void *hp_link_take(HpLink *link, Size count, Size size);

/* Add a part to a request's payload, and return it.  "part" may be NULL. */
extern void *hp_put(StringInfo payload, const void *part, Size size);

/* Map the service's memory, and close the descriptor.  NULL on failure. */
extern void *hp_map_descriptor(int descriptor, Size size, HpText *reason);

#endif /* HASHPART_LINK_H */
