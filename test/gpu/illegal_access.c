/*
 * illegal_access.c
 *		Linked into the real service, this gives it a real CUDA error.
 *
 * While the data directory has a file "fault.error", a kernel reads address 0
 * ahead of each allocation and each copy.  That spoils the context.
 */
#include <unistd.h>

#include "service/device.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's */
extern bool __real_hp_device_open(int number, HpDevice *device, HpText *reason);
extern bool __wrap_hp_device_open(int number, HpDevice *device, HpText *reason);
/* NOLINTEND(bugprone-reserved-identifier) */

static HpEngine sound;
static HpEngine faulty;

static void
fault_if_asked(void)
{
	if (access("fault.error", F_OK) == 0)
		hp_gpu_move(NULL, 1);
}

static void *
allocate(size_t size)
{
	fault_if_asked();
	return sound.allocate(size);
}

static void
copy(void *to, const void *from, size_t size)
{
	fault_if_asked();
	sound.copy(to, from, size);
}

bool
__wrap_hp_device_open(int number, HpDevice *device, HpText *reason)
{
	if (!__real_hp_device_open(number, device, reason))
		return false;
	faulty = sound = *device->engine;
	faulty.allocate = allocate;
	faulty.copy = copy;
	device->engine = &faulty;
	return true;
}
