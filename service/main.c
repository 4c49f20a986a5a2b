/*
 * main.c
 *		The service: the one process of a server that uses CUDA, and that holds
 *		cached columns.
 *
 * It is not attached to PostgreSQL's shared memory, so it can crash without
 * restarting the cluster, and it answers any trouble with the device by
 * exiting.  This thread accepts connections and watches for work that hangs; it
 * leaves the device to the others.  docs/service.md describes the whole.
 */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "service/client.h"
#include "service/gpu.h"

#define WATCH_INTERVAL_MS 500
#define PAUSE_MS 10

/* malloc() grows its heap in steps that huge pages can back. */
#define HEAP_STEP_BYTES (32 * 1024 * 1024)

HpService hp_service;

static atomic_bool was_terminated;

void
hp_give_up(const HpText *reason)
{
	hp_send_failure(HP_CONTROL_FD, reason);

	/* exit() would tear CUDA down under the other threads. */
	_exit(EXIT_FAILURE);
}

static bool
parse_number(const char *text, long least, int *number)
{
	char *end;
	long value = strtol(text, &end, 10);

	*number = (int) value;
	return end != text && *end == '\0' && value >= least && value <= INT_MAX;
}

static bool
parse_arguments(int argc, char **argv, HpServiceSettings *settings)
{
	return argc == 6 && parse_number(argv[1], 0, &settings->device) &&
		   parse_number(argv[2], -1, &settings->gpu_megabytes) &&
		   parse_number(argv[3], HP_CHUNK_BYTES / HP_MEGABYTE,
						&settings->pinned_megabytes) &&
		   parse_number(argv[4], 0, &settings->cache_megabytes) &&
		   parse_number(argv[5], 0, &settings->needs_gpu);
}

/* Older versions of PostgreSQL leave their descriptors open across exec. */
static void
close_inherited_descriptors(void)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, HP_CONTROL_FD + 1, UINT_MAX, 0) == 0)
		return;
#endif
	for (int descriptor = HP_CONTROL_FD + 1; descriptor < 1024; descriptor++)
		close(descriptor);
}

static void
prepare_process(void)
{
	struct rlimit files;

	/* If the parent has died already, the control socket will tell. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_inherited_descriptors();

	/* Memory that one thread frees is to serve the next, and to be trimmed. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
	mallopt(M_MMAP_THRESHOLD, HEAP_STEP_BYTES);

	/* Every process of the server may connect at once. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
	{
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/*
 * Whichever thread gets the signal, the main one wakes as it does for a reload.
 */
static void
handle_sigterm(int number)
{
	int saved_errno = errno;

	(void) number;
	was_terminated = true;
	shutdown(HP_CONTROL_FD, SHUT_RD);
	errno = saved_errno;
}

static void
accept_client(void)
{
	int peer = accept4(HP_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);

	if (peer >= 0)
		hp_serve_client(peer);
	else if (errno != EAGAIN)
		poll(NULL, 0, PAUSE_MS); /* until descriptors or memory come free */
}

static void
serve_until_told_to_stop(void)
{
	for (;;)
	{
		struct pollfd events[] = {{.fd = HP_CONTROL_FD, .events = POLLIN},
								  {.fd = HP_LISTENER_FD, .events = POLLIN}};

		poll(events, 2, hp_service.clients > 0 ? WATCH_INTERVAL_MS : -1);
		if (events[0].revents != 0)
			return;
		if (events[1].revents != 0)
			accept_client();
		hp_gpu_check_for_hang();
	}
}

/* Clients that have no chunk yet take their jobs to the next service. */
static void
finish_leased_jobs(void)
{
	if (!hp_gpu.is_open)
		return;
	hp_pool_close(&hp_gpu.chunks);
	while (hp_pool_state(&hp_gpu.chunks).taken > 0)
	{
		poll(NULL, 0, PAUSE_MS);
		hp_gpu_check_for_hang();
	}
}

int
main(int argc, char **argv)
{
	HpText reason;

	if (!parse_arguments(argc, argv, &hp_service.settings))
	{
		fprintf(stderr, "%s is started by PostgreSQL, not by hand\n", argv[0]);
		return 2;
	}
	prepare_process();
	hp_host_account.limit = hp_host_account.cache_limit =
		hp_service.settings.cache_megabytes * HP_MEGABYTE;
	if (hp_service.settings.needs_gpu && !hp_gpu_is_usable(&reason))
		hp_give_up(&reason);

	sigaction(SIGTERM,
			  &(struct sigaction){.sa_handler = handle_sigterm,
								  .sa_flags = SA_RESTART | SA_RESETHAND},
			  NULL);
	hp_send_status(HP_CONTROL_FD);
	serve_until_told_to_stop();
	finish_leased_jobs();
	if (was_terminated)
		hp_give_up(&(HpText){"it was asked to terminate"});
	_exit(EXIT_SUCCESS);
}
