/*
 * supervisor.h
 *		The background worker that starts and reaps the GPU service.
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

/* Has the service failed to start since then, and not started after all? */
extern bool hp_supervisor_failed_since(TimestampTz since, HpText *reason);

#endif /* HASHPART_SUPERVISOR_H */
