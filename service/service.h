/*
 * service.h
 *		What the service's threads share.
 */
#ifndef HASHPART_SERVICE_H
#define HASHPART_SERVICE_H

#include <stdatomic.h>

#include "protocol/spawn.h"
#include "service/pool.h"

typedef struct HpService
{
	HpServiceSettings settings;
	HpText device_name;
	HpPool chunks; /* leased to a client for one job */
	HpPool lanes;  /* held only while the device works */
	atomic_int clients;
} HpService;

extern void hp_send_status(HpService *service, int peer);
extern void hp_send_failure(int peer, const HpText *reason);

/* Tell the supervisor why, and exit at once. */
extern _Noreturn void hp_give_up(const HpText *reason);

/* Serve a new connection in a thread of its own, and close it in the end. */
extern void hp_serve_client(HpService *service, int peer);

#endif /* HASHPART_SERVICE_H */
