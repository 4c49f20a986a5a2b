/*
 * device_none.c
 *		The service's device, in a build without CUDA.
 */
#include <stdlib.h>

#include "service/device.h"

bool
hp_device_open(int number, HpDevice *device, HpText *reason)
{
	(void) number, (void) device;
	return hp_fail(reason, "hashpart was built without CUDA");
}

bool
hp_device_pin(void *memory, size_t size, HpText *reason)
{
	(void) memory, (void) size, (void) reason;
	abort();
}

void
hp_device_unpin(void *memory)
{
	(void) memory;
	abort();
}
