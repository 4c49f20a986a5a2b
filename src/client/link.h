/*
 * link.h
 *		This process's connection to the GPU service.
 *
 * Every wait can be cancelled.  Whoever opens the link closes it when an error
 * may have cut a conversation short.
 */
#ifndef HASHPART_LINK_H
#define HASHPART_LINK_H

#include "protocol/protocol.h"

/* How hard to try for the GPU. */
typedef enum HpResolve
{
	HP_IF_HANDY,   /* trust a recent failure to start, and wait only briefly */
	HP_IF_PRESENT, /* try afresh, but wait only briefly */
	HP_INSIST	   /* try afresh, and wait for as long as it takes */
} HpResolve;

/* Anything but success closes the link, and comes with a reason. */
typedef enum HpOutcome
{
	HP_SUCCEEDED,
	HP_REVOKED, /* the service took its chunk back */
	HP_LOST,	/* the service has gone; a new one may do better */
	HP_FAILED
} HpOutcome;

/* Connect, and start the service, unless that is done already. */
extern bool hp_link_open(HpResolve resolve, HpText *reason);
extern void hp_link_close(void);

/* If sending fails, the next wait finds out why. */
extern void hp_link_send(HpRequest *request);
extern void hp_link_send_simple(HpRequestKind kind);

/* Wait for a reply of this kind.  A GRANT's chunk is mapped on arrival. */
extern HpOutcome hp_link_await(HpReplyKind kind, HpResolve resolve,
							   HpReply *reply, HpText *reason);

/* A granted chunk's memory, which is valid until the link closes. */
extern void *hp_link_chunk(const HpGrant *grant);

/* Map the first bytes of that memory at once, rather than a page a fault. */
extern void hp_link_prefault(const HpGrant *grant, size_t bytes);

#endif /* HASHPART_LINK_H */
