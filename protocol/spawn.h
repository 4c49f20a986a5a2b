/*
 * spawn.h
 *		How the service is started, and how it reports to its parent.
 *
 * The parent owns the listening socket, so that clients queue there while no
 * service runs.  On the control socket the service sends STATUS when it is
 * ready, with a GPU or without, and FAILED before it gives up.  When the
 * parent shuts that socket, the service finishes the jobs that it has begun
 * and exits.
 */
#ifndef HASHPART_SPAWN_H
#define HASHPART_SPAWN_H

#include "protocol/protocol.h"

/* The service's descriptors. */
#define HP_LISTENER_FD 0
#define HP_CONTROL_FD 3

/* The service's arguments, in this order. */
typedef struct HpServiceSettings
{
	int device;
	int gpu_megabytes; /* or -1 */
	int pinned_megabytes;
	int cache_megabytes;
	int needs_gpu; /* open it at once, and without one give up */
} HpServiceSettings;

typedef struct HpServiceProcess
{
	pid_t pid;
	int control;
} HpServiceProcess;

/* The caller reaps the process, and closes its control socket. */
extern bool hp_spawn_service(const char *program, HpServiceSettings settings,
							 int listener, HpServiceProcess *process,
							 HpText *reason);

#endif /* HASHPART_SPAWN_H */
