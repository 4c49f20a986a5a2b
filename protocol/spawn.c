/*
 * spawn.c
 *		Start the service.
 */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/spawn.h"

/* Returns an error number. */
static int
spawn(char *const *arguments, int listener, int control, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	/* The postmaster signals whole process groups, so the child has its own. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
											  POSIX_SPAWN_SETSIGDEF |
											  POSIX_SPAWN_SETSIGMASK);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);

	posix_spawn_file_actions_init(&actions);
	error =
		posix_spawn_file_actions_adddup2(&actions, listener, HP_LISTENER_FD);
	if (error == 0)
		error =
			posix_spawn_file_actions_adddup2(&actions, control, HP_CONTROL_FD);
	if (error == 0)
		error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments,
							environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

bool
hp_spawn_service(const char *program, HpServiceSettings settings, int listener,
				 HpServiceProcess *process, HpText *reason)
{
	char numbers[3][16];
	char *arguments[] = {(char *) program, numbers[0], numbers[1], numbers[2],
						 NULL};
	int ends[2];
	pid_t pid = 0;
	int error;

	snprintf(numbers[0], sizeof(numbers[0]), "%d", settings.device);
	snprintf(numbers[1], sizeof(numbers[1]), "%d", settings.gpu_megabytes);
	snprintf(numbers[2], sizeof(numbers[2]), "%d", settings.pinned_megabytes);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return hp_fail(reason, "could not create a socket: %m");

	error = spawn(arguments, listener, ends[1], &pid);
	close(ends[1]);
	if (error != 0)
	{
		close(ends[0]);
		return hp_fail(reason, "could not run \"%s\": %s", program,
					   strerror(error));
	}
	process->pid = pid;
	process->control = ends[0];
	return true;
}
