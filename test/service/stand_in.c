/*
 * stand_in.c
 *		A device for the service that is really the CPU engine.
 *
 * With it, machines without a GPU test the protocol, the limits and the
 * failures.  A fault is on while a file named "fault.NAME" is in the service's
 * working directory, which is the data directory:
 *
 *		open	the device cannot be opened
 *		full	device memory cannot be had
 *		pin		host memory cannot be pinned
 *		error	a job fails
 *		crash	the service dies in a job
 *		hang	a job does not end; the file "hanging" appears meanwhile
 *
 * The last three spare the job with which the service starts.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/cpu.h"
#include "service/device.h"

#define NUM_DEVICES 2

struct HpLane
{
	HpLayout layout;
	_Alignas(16) char outputs[HP_CHUNK_BYTES];
	char scratch[HP_LANE_SCRATCH_BYTES];
};

const int hp_device_timeout_ms = 8000;

static atomic_bool has_started;

static bool
fault_is_on(const char *file)
{
	return access(file, F_OK) == 0;
}

bool
hp_device_open(int number, HpText *name, HpText *reason)
{
	if (fault_is_on("fault.open"))
		return hp_fail(reason, "injected fault: no driver");
	if (number >= NUM_DEVICES)
		return hp_fail(reason, "there is no CUDA device %d", number);
	snprintf(name->text, sizeof(name->text), "CPU stand-in %d (tests only)",
			 number);
	return true;
}

bool
hp_device_pin(void *chunk, HpText *reason)
{
	(void) chunk;
	return !fault_is_on("fault.pin") ||
		   hp_fail(reason, "injected fault: cannot pin");
}

void
hp_device_unpin(void *chunk)
{
	(void) chunk;
}

HpLane *
hp_lane_create(HpText *reason)
{
	HpLane *lane = fault_is_on("fault.full") ? NULL : malloc(sizeof(HpLane));

	if (lane == NULL)
		hp_fail(reason, "injected fault: the device is full");
	return lane;
}

static bool
inject_job_faults(HpText *reason)
{
	if (fault_is_on("fault.crash"))
		raise(SIGKILL);
	if (fault_is_on("fault.hang"))
	{
		close(creat("hanging", 0600));
		while (fault_is_on("fault.hang"))
			poll(NULL, 0, 10);
		unlink("hanging");
	}
	return !fault_is_on("fault.error") ||
		   hp_fail(reason, "injected fault: illegal memory access");
}

bool
hp_lane_run(HpLane *lane, const HpJobShape *shape, void *chunk, HpText *reason)
{
	const HpJob *job = &lane->layout.job;

	if (atomic_exchange(&has_started, true) && !inject_job_faults(reason))
		return false;

	hp_lay_out(shape, chunk, lane->outputs, &lane->layout);
	if ((job->kind == HP_JOB_MATCH ?
			 hp_cpu_match_scratch(&job->match) :
			 hp_cpu_partition_scratch(&job->partition)) > sizeof(lane->scratch))
		return hp_fail(reason, "job needs too much scratch");

	if (job->kind == HP_JOB_MATCH)
		hp_cpu_match(&job->match, lane->scratch);
	else
		hp_cpu_partition(&job->partition, lane->scratch);
	memcpy(chunk, lane->outputs, lane->layout.output_bytes);
	return true;
}
