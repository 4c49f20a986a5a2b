/*
 * stand_in.c
 *		A device for the service that is really the CPU engine.
 *
 * Programs run on the GPU's own interpreter, compiled against test/emulation.
 * With it, machines without a GPU test the protocol, the limits and the
 * failures.  A fault is on while a file named "fault.NAME" is in the service's
 * working directory, which is the data directory:
 *
 *		open	the device cannot be opened
 *		slow	opening it does not end; the file "hanging" appears meanwhile
 *		full	device memory cannot be had
 *		spoil	asking for it makes all later work fail
 *		pin		host memory cannot be pinned
 *		error	a job, a pipeline or a program fails
 *		crash	the service dies in a job
 *		hang	a job does not end, likewise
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

#define MEMORY (16384 * HP_MEGABYTE)
#define TIMEOUT_MS 8000

static HpEngine engine;
static HpInterpreter interpreter;
static atomic_bool has_started;
static atomic_bool is_spoiled;
static _Thread_local const char *failure;

static bool
fault_is_on(const char *file)
{
	return access(file, F_OK) == 0;
}

static void
hang_while(const char *file)
{
	if (!fault_is_on(file))
		return;
	close(creat("hanging", 0600));
	while (fault_is_on(file))
		poll(NULL, 0, 10);
	unlink("hanging");
}

static void *
allocate(size_t size)
{
	if (fault_is_on("fault.spoil"))
		is_spoiled = true;
	if (!fault_is_on("fault.full"))
		return hp_cpu_engine.allocate(size);
	failure = "injected fault: the device is full";
	return NULL;
}

static void
inject_faults(void)
{
	if (!atomic_exchange(&has_started, true))
		return;
	if (fault_is_on("fault.crash"))
		raise(SIGKILL);
	hang_while("fault.hang");
	if (fault_is_on("fault.error"))
		failure = "injected fault: illegal memory access";
}

static void
run_job(const HpJob *job, void *scratch)
{
	inject_faults();
	hp_cpu_engine.run_job(job, scratch);
}

static void
count(const HpExecution *execution, uint32_t *counts)
{
	inject_faults();
	hp_cpu_engine.count(execution, counts);
}

static void
emit(const HpExecution *execution, const HpEmit *rows)
{
	inject_faults();
	hp_cpu_engine.emit(execution, rows);
}

static void
begin(HpStageTable *table)
{
	inject_faults();
	hp_gpu_interpreter.begin(table);
}

static const char *
finish(void)
{
	const char *injected = failure;

	failure = NULL;
	if (is_spoiled)
		return "injected fault: the context is spoiled";
	return injected ? injected : hp_cpu_engine.finish();
}

bool
hp_device_open(int number, HpDevice *device, HpText *reason)
{
	hang_while("fault.slow");
	if (fault_is_on("fault.open"))
		return hp_fail(reason, "injected fault: no driver");
	if (number >= NUM_DEVICES)
		return hp_fail(reason, "there is no CUDA device %d", number);

	engine = hp_cpu_engine;
	engine.allocate = allocate;
	engine.run_job = run_job;
	engine.count = count;
	engine.emit = emit;
	engine.finish = finish;
	interpreter = hp_gpu_interpreter;
	interpreter.begin = begin;
	*device = (HpDevice){&engine, &interpreter, hp_gpu_move,
						 {{0}},	  MEMORY,		TIMEOUT_MS};
	snprintf(device->name.text, sizeof(device->name.text),
			 "CPU stand-in %d (tests only)", number);
	return true;
}

bool
hp_device_pin(void *memory, size_t size, HpText *reason)
{
	(void) memory, (void) size;
	return !fault_is_on("fault.pin") ||
		   hp_fail(reason, "injected fault: cannot pin");
}

void
hp_device_unpin(void *memory)
{
	(void) memory;
}
