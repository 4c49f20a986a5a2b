/*
 * client.h
 *		Have the service do jobs on its GPU.
 *
 * These functions raise no error but a cancel.  A failure comes back as false,
 * with a reason, and leaves the job's inputs as they were.
 */
#ifndef HASHPART_CLIENT_H
#define HASHPART_CLIENT_H

#include "client/link.h"
#include "protocol/layout.h"

typedef enum HpTicketState
{
	HP_TICKET_OPEN,
	HP_TICKET_DONE,
	HP_TICKET_FAILED
} HpTicketState;

/* The caller sets the first two fields, and zeroes the rest. */
typedef struct HpTicket
{
	HpJob job; /* its shape has been checked */
	HpResolve resolve;
	HpTicketState state;
	HpText reason;
} HpTicket;

/* Start the service if need be, and see that it answers. */
extern bool hp_client_connect(HpResolve resolve, HpText *reason);

/* The ticket must stay in place until it is collected, or an error comes. */
extern void hp_client_submit(HpTicket *ticket);
extern bool hp_client_collect(HpTicket *ticket);

#endif /* HASHPART_CLIENT_H */
