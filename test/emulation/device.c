/*
 * device.c
 *		The program fuzzer's device, in the host's memory.
 */
#include "lib/cpu.h"
#include "test/engine/program_case.h"

const HpEngine *
open_device(void)
{
	return &hp_cpu_engine;
}
