/*
 * service.h
 *		What all of the service's threads share.
 */
#ifndef HASHPART_SERVICE_H
#define HASHPART_SERVICE_H

#include <stdatomic.h>

#include "protocol/spawn.h"

typedef struct HpService
{
	HpServiceSettings settings;
	atomic_int clients;

	/* Raised when memory is refused that an idle query may be holding. */
	atomic_uint shortages;
} HpService;

extern HpService hp_service;

/* Tell the supervisor why, and exit at once. */
extern _Noreturn void hp_give_up(const HpText *reason);

#endif /* HASHPART_SERVICE_H */
