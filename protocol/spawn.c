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

#define NUM_SETTINGS (sizeof(HpServiceSettings) / sizeof(int))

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
	const int values[] = {settings.device, settings.gpu_megabytes,
						  settings.pinned_megabytes, settings.cache_megabytes,
						  settings.needs_gpu};
	char numbers[NUM_SETTINGS][16];
	char *arguments[NUM_SETTINGS + 2] = {(char *) program};
	int ends[2];
	pid_t pid = 0;
	int error;

	for (size_t i = 0; i < NUM_SETTINGS; i++)
	{
		snprintf(numbers[i], sizeof(numbers[i]), "%d", values[i]);
		arguments[i + 1] = numbers[i];
	}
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
