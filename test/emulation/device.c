/*
 * device.c
 *		The program fuzzer's device, in the host's memory.
 */
#include <stdlib.h>

#include "test/engine/program_case.h"

static void
copy(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

static const char *
finish(void)
{
	return NULL;
}

const HpEngine *
open_device(void)
{
	static const HpEngine engine = {
		.allocate = malloc, .release = free, .copy = copy, .finish = finish};

	return &engine;
}
