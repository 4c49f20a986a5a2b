/*
 * main.c
 *		The GPU service: the one process of a server that uses CUDA.
 *
 * It is not attached to PostgreSQL's shared memory, so it can crash without
 * restarting the cluster, and it answers any trouble with the device by
 * exiting.  This thread accepts connections and watches for jobs that hang; it
 * leaves the device to the others.  docs/service.md describes the whole.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "service/chunk.h"
#include "service/device.h"
#include "service/service.h"

/* For a chip newer than the build, the driver first compiles every kernel. */
#define START_TIMEOUT_S 600

#define WATCH_INTERVAL_MS 500
#define PAUSE_MS 10

static HpService service;

void
hp_give_up(const HpText *reason)
{
	hp_send_failure(HP_CONTROL_FD, reason);

	/* exit() would tear CUDA down under the other threads. */
	_exit(EXIT_FAILURE);
}

static bool
parse_number(const char *text, size_t least, int *number)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	*number = (int) value;
	return end != text && *end == '\0' && value >= least && value <= INT_MAX;
}

static bool
parse_arguments(int argc, char **argv, HpServiceSettings *settings)
{
	return argc == 4 && parse_number(argv[1], 0, &settings->device) &&
		   parse_number(argv[2], HP_LANE_BYTES / HP_MEGABYTE,
						&settings->gpu_megabytes) &&
		   parse_number(argv[3], HP_CHUNK_BYTES / HP_MEGABYTE,
						&settings->pinned_megabytes);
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

	/* Every process of the server may connect at once. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
	{
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void *
make_chunk(HpText *reason)
{
	return hp_chunk_create(reason);
}

static void *
make_lane(HpText *reason)
{
	return hp_lane_create(reason);
}

/* Find out now if the device is full, or cannot run the kernels. */
static bool
try_a_job(HpText *reason)
{
	static const HpJobShape shape = {.kind = HP_JOB_PARTITION,
									 .rows = 1000,
									 .partitions = 3,
									 .key_width = 8,
									 .wanted = HP_WANT_KEYS | HP_WANT_OFFSETS};
	HpPoolEntry *lane = hp_pool_take(&service.lanes, NULL, reason);
	HpPoolEntry *chunk =
		lane ? hp_pool_take(&service.chunks, NULL, reason) : NULL;

	if (chunk == NULL ||
		!hp_lane_run(lane->thing, &shape, ((HpChunk *) chunk->thing)->memory,
					 reason))
		return false;
	hp_pool_give_back(&service.chunks, chunk);
	hp_pool_give_back(&service.lanes, lane);
	return true;
}

static void
open_device(void)
{
	const HpServiceSettings *settings = &service.settings;
	HpText reason;

	hp_pool_init(&service.chunks, make_chunk,
				 settings->pinned_megabytes * HP_MEGABYTE / HP_CHUNK_BYTES);
	hp_pool_init(&service.lanes, make_lane,
				 settings->gpu_megabytes * HP_MEGABYTE / HP_LANE_BYTES);

	alarm(START_TIMEOUT_S);
	if (!hp_device_open(settings->device, &service.device_name, &reason) ||
		!try_a_job(&reason))
		hp_give_up(&reason);
	alarm(0);
}

static void
check_for_hang(void)
{
	HpText reason;

	if (hp_pool_state(&service.lanes).longest_hold_ms > hp_device_timeout_ms)
	{
		hp_fail(&reason, "the device did not finish a job in %d seconds",
				hp_device_timeout_ms / 1000);
		hp_give_up(&reason);
	}
}

static void
accept_client(void)
{
	int peer = accept4(HP_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);

	if (peer >= 0)
		hp_serve_client(&service, peer);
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

		poll(events, 2, service.clients > 0 ? WATCH_INTERVAL_MS : -1);
		if (events[0].revents != 0)
			return;
		if (events[1].revents != 0)
			accept_client();
		check_for_hang();
	}
}

/* Clients that have no chunk yet take their jobs to the next service. */
static void
finish_leased_jobs(void)
{
	hp_pool_close(&service.chunks);
	while (hp_pool_state(&service.chunks).taken > 0)
	{
		poll(NULL, 0, PAUSE_MS);
		check_for_hang();
	}
}

int
main(int argc, char **argv)
{
	if (!parse_arguments(argc, argv, &service.settings))
	{
		fprintf(stderr, "%s is started by PostgreSQL, not by hand\n", argv[0]);
		return 2;
	}
	prepare_process();
	open_device();
	hp_send_status(&service, HP_CONTROL_FD);
	serve_until_told_to_stop();
	finish_leased_jobs();
	_exit(EXIT_SUCCESS);
}
