/*
 * supervisor.h
 *		The background worker that starts and reaps the service.
 */
#ifndef HASHPART_SUPERVISOR_H
#define HASHPART_SUPERVISOR_H

#include "datatype/timestamp.h"

#include "protocol/protocol.h"

/*
 * Relative to the data directory, whose path may be too long for a socket's.
 * Base backups and pg_rewind leave out what is in this folder.
 */
#define HP_SOCKET_PATH "pg_stat_tmp/hashpart.socket"

/* See that a supervisor is running or about to, without waiting for it. */
extern bool hp_supervisor_launch(HpText *reason);

/* Tell the supervisor behind a connected socket to exit, without waiting. */
extern bool hp_supervisor_dismiss(int peer);

/* Is a service taking requests?  A backend that has heard from one says so. */
extern bool hp_service_is_ready(void);
extern void hp_service_set_ready(bool is_ready);

/* From now on, let a service run even without a GPU. */
extern void hp_service_want_for_cpu(void);

/* Have the cache brought up to date soon, without waiting for it. */
extern void hp_supervisor_ask_for_upkeep(void);

/* Has the service failed to start since then, and not started after all? */
extern bool hp_supervisor_failed_since(TimestampTz since, HpText *reason);

#endif /* HASHPART_SUPERVISOR_H */
