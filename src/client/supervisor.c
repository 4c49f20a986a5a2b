/*
 * supervisor.c
 *		The background worker that starts and reaps the service.
 *
 * The first backend to want the service launches it.  It owns the listening
 * socket.  When the service has exited, after a fault or for new settings, the
 * next connection there starts another.  If a service cannot start, or has
 * neither a GPU nor work for the CPU, the supervisor leaves the reason in
 * shared memory and exits, which frees its worker slot.
 *
 * It also starts the workers that keep the cache up to date.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/spin.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "cache/upkeep.h"
#include "cache/wishes.h"
#include "client/supervisor.h"
#include "executor/shmem.h"
#include "protocol/spawn.h"
#include "settings.h"

/* A worker that has not appeared by then is taken to be lost. */
#define LAUNCH_TIMEOUT_MS 3000

/* A process that is stuck in the driver must not hold up a shutdown. */
#define REAP_TIMEOUT_MS 5000

typedef struct SupervisorState
{
	slock_t mutex;
	Latch *latch; /* the supervisor's, or NULL if none runs */
	bool service_is_ready;
	bool is_wanted_for_cpu;
	bool upkeep_is_wanted;
	TimestampTz launched_at; /* 0 unless a worker is on its way */
	TimestampTz failed_at;	 /* 0 unless the last start failed */
	HpText failure;
} SupervisorState;

extern PGDLLEXPORT void hp_supervisor_main(Datum argument);

static SupervisorState *state;

/* These are the supervisor's own. */
static int listener = -1;
static HpServiceProcess service; /* pid is 0 while none runs */
static HpServiceSettings service_settings;

/* A failure dates from here: it says nothing of what was wanted since. */
static TimestampTz started_at;

static void
initialize_state(void *memory)
{
	SupervisorState *new_state = memory;

	memset(new_state, 0, sizeof(*new_state));
	SpinLockInit(&new_state->mutex);
}

static bool
attach_state(void)
{
	if (state == NULL)
		state = hp_shmem_attach("hashpart supervisor", sizeof(SupervisorState),
								initialize_state);
	return state != NULL;
}

/* The program lies beside this library, wherever that was loaded from. */
static const char *
program_path(void)
{
	static char path[MAXPGPATH];
	Dl_info library;

	if (dladdr(&listener, &library) == 0)
		elog(ERROR, "could not locate the hashpart library");
	strlcpy(path, library.dli_fname, sizeof(path));
	get_parent_directory(path);
	join_path_components(path, path, "hashpart_service");
	return path;
}

static bool
register_worker(void)
{
	BackgroundWorker worker = {.bgw_name = "hashpart GPU supervisor",
							   .bgw_type = "hashpart GPU supervisor",
							   .bgw_flags = BGWORKER_SHMEM_ACCESS,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = HP_LIBRARY,
							   .bgw_function_name = "hp_supervisor_main"};

	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

bool
hp_supervisor_launch(HpText *reason)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz overdue = TimestampTzPlusMilliseconds(now, -LAUNCH_TIMEOUT_MS);
	bool my_turn;
	bool has_just_failed;

	if (!attach_state())
		return hp_fail(reason, "the server is out of shared memory");

	SpinLockAcquire(&state->mutex);
	my_turn = state->latch == NULL &&
			  (state->launched_at < overdue || state->launched_at > now);
	if (my_turn)
		state->launched_at = now;
	SpinLockRelease(&state->mutex);
	if (!my_turn || register_worker())
		return true;

	SpinLockAcquire(&state->mutex);
	state->launched_at = 0;
	has_just_failed = state->failed_at > overdue;
	SpinLockRelease(&state->mutex);

	/* The supervisor that failed may be about to free the only slot. */
	return has_just_failed ||
		   hp_fail(
			   reason,
			   "no background worker slot is free (see max_worker_processes)");
}

/* The kernel names the process that listened, and not the one that accepted. */
bool
hp_supervisor_dismiss(int peer)
{
	struct ucred listener_owner;
	socklen_t size = sizeof(listener_owner);

	return getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &listener_owner, &size) ==
			   0 &&
		   listener_owner.pid > 0 && kill(listener_owner.pid, SIGTERM) == 0;
}

bool
hp_service_is_ready(void)
{
	return attach_state() && state->service_is_ready;
}

/* A backend may hear from a new service before the supervisor does. */
void
hp_service_set_ready(bool is_ready)
{
	if (!attach_state())
		return;
	SpinLockAcquire(&state->mutex);
	state->service_is_ready = is_ready;
	if (is_ready)
		state->failed_at = 0;
	SpinLockRelease(&state->mutex);
}

void
hp_service_want_for_cpu(void)
{
	if (attach_state())
		state->is_wanted_for_cpu = true;
	pg_memory_barrier();
}

void
hp_supervisor_ask_for_upkeep(void)
{
	HpText ignored;
	Latch *latch;

	if (!attach_state())
		return;
	SpinLockAcquire(&state->mutex);
	state->upkeep_is_wanted = true;
	latch = state->latch;
	SpinLockRelease(&state->mutex);

	if (latch != NULL)
		SetLatch(latch);
	else
		hp_supervisor_launch(&ignored);
}

static bool
take_request_for_upkeep(void)
{
	bool is_wanted;

	SpinLockAcquire(&state->mutex);
	is_wanted = state->upkeep_is_wanted;
	state->upkeep_is_wanted = false;
	SpinLockRelease(&state->mutex);
	return is_wanted;
}

bool
hp_supervisor_failed_since(TimestampTz since, HpText *reason)
{
	bool failed;

	if (!attach_state())
		return false;
	SpinLockAcquire(&state->mutex);
	failed = state->failed_at >= since;
	if (failed)
		*reason = state->failure;
	SpinLockRelease(&state->mutex);
	return failed;
}

/* Record how a start went: NULL for well.  Returns whether that is news. */
static bool
publish_verdict(const HpText *failure)
{
	TimestampTz failed_at = failure ? started_at : 0;
	HpText verdict = failure ? *failure : (HpText){{0}};
	HpText previous;

	SpinLockAcquire(&state->mutex);
	previous = state->failure;
	state->failure = verdict;
	state->failed_at = failed_at;
	SpinLockRelease(&state->mutex);
	return strcmp(previous.text, verdict.text) != 0;
}

static void
fail_to_start(const HpText *reason)
{
	ereport(publish_verdict(reason) ? LOG : DEBUG1,
			errmsg("hashpart cannot use the GPU: %s", reason->text));
	proc_exit(0);
}

/* Returns a status as waitpid() does. */
static int
kill_and_reap(void)
{
	double deadline = hp_clock_ms() + REAP_TIMEOUT_MS;
	int status = SIGKILL;

	/* This does not change the status of a process that is exiting. */
	kill(service.pid, SIGKILL);
	while (waitpid(service.pid, &status, WNOHANG) == 0 &&
		   hp_clock_ms() < deadline)
		pg_usleep(1000);
	close(service.control);
	service.pid = 0;
	return status;
}

static void
clean_up(int code, Datum argument)
{
	if (listener >= 0)
	{
		unlink(HP_SOCKET_PATH);
		close(listener);
	}
	if (service.pid != 0)
		kill_and_reap();
	SpinLockAcquire(&state->mutex);
	state->latch = NULL;
	state->service_is_ready = false;
	SpinLockRelease(&state->mutex);
}

static HpServiceSettings
current_settings(void)
{
	return (HpServiceSettings){hp_device, hp_gpu_memory, hp_pinned_memory,
							   hp_cache_memory};
}

static void
handle_signals(void)
{
	HpServiceSettings settings;

	if (ShutdownRequestPending)
		proc_exit(0);
	if (!ConfigReloadPending)
		return;
	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);

	/* Ask the service to make way for one with the new settings. */
	settings = current_settings();
	if (service.pid != 0 &&
		memcmp(&settings, &service_settings, sizeof(settings)) != 0)
		shutdown(service.control, SHUT_WR);
}

static void
await_readable(int descriptor)
{
	int events;

	do
	{
		events = WaitLatchOrSocket(
			MyLatch,
			WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT |
				WL_EXIT_ON_PM_DEATH,
			descriptor, hp_upkeep_schedule(take_request_for_upkeep()),
			PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		handle_signals();
	} while (!(events & WL_SOCKET_READABLE));
}

/* Follow the service's reports to their end.  Returns whether it got ready. */
static bool
follow_service(HpText *failure)
{
	bool was_ready = false;

	for (;;)
	{
		HpReply report;
		HpReceipt receipt;

		await_readable(service.control);
		receipt = hp_receive_reply(service.control, &report, NULL);
		if (receipt == HP_NOT_YET)
			continue;
		if (receipt == HP_GARBLED)
			hp_fail(failure, "the hashpart service is of another version");
		else if (receipt == HP_RECEIVED && report.kind == HP_REPLY_FAILED)
			*failure = report.text;
		if (receipt != HP_RECEIVED || report.kind != HP_REPLY_STATUS)
			return was_ready;

		was_ready = true;
		publish_verdict(NULL);
		hp_service_set_ready(true);
		ereport(LOG, report.has_gpu ?
						 errmsg("hashpart GPU service (PID %d) started on %s",
								(int) service.pid, report.text.text) :
						 errmsg("hashpart service (PID %d) started",
								(int) service.pid));
	}
}

static void
run_service(void)
{
	HpServiceSettings settings = service_settings = current_settings();
	HpText failure = {{0}};
	bool was_ready;
	int status;

	started_at = GetCurrentTimestamp();
	pg_memory_barrier();
	settings.needs_gpu = !state->is_wanted_for_cpu && !hp_wishes_exist();
	if (!hp_spawn_service(program_path(), settings, listener, &service,
						  &failure))
		fail_to_start(&failure);
	was_ready = follow_service(&failure);
	hp_service_set_ready(false);
	status = kill_and_reap();

	if (failure.text[0] == '\0' && (status != 0 || !was_ready))
	{
		char *how = wait_result_to_str(status);

		hp_fail(&failure, "%s", how);
		pfree(how);
	}
	if (!was_ready)
		fail_to_start(&failure);
	ereport(LOG, errmsg("hashpart service stopped: %s",
						failure.text[0] ? failure.text : "settings changed"));
}

/* Two workers are launched if the first is very slow to appear. */
static bool
become_the_supervisor(void)
{
	bool is_first;

	SpinLockAcquire(&state->mutex);
	is_first = state->latch == NULL;
	if (is_first)
		state->latch = &MyProc->procLatch;
	state->launched_at = 0;
	SpinLockRelease(&state->mutex);
	return is_first;
}

void
hp_supervisor_main(Datum argument)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();

	if (!attach_state() || !become_the_supervisor())
		return;
	before_shmem_exit(clean_up, 0);

	started_at = GetCurrentTimestamp();
	listener = hp_listen(HP_SOCKET_PATH);
	if (listener < 0)
	{
		HpText failure;

		hp_fail(&failure, "could not create socket \"%s\": %m", HP_SOCKET_PATH);
		fail_to_start(&failure);
	}
	for (;;)
	{
		run_service();
		await_readable(listener);
	}
}
