/*
 * device.h
 *		What the service needs of a device, beside its engine.
 *
 * device_cuda.c is the real one, and device_none.c is for a build without CUDA.
 * Tests link a stand-in.  After hp_device_open(), any thread may call any
 * function.
 */
#ifndef HASHPART_DEVICE_H
#define HASHPART_DEVICE_H

#include "cuda/program/gpu_program.h"
#include "protocol/protocol.h"

typedef struct HpDevice
{
	const HpEngine *engine;
	const HpInterpreter *interpreter;
	const char *(*move)(const HpMove *moves, size_t count);
	HpText name;
	size_t memory;
	int timeout_ms; /* work that takes longer has hung */
} HpDevice;

/* After a failure it may be tried again. */
extern bool hp_device_open(int number, HpDevice *device, HpText *reason);

extern bool hp_device_pin(void *memory, size_t size, HpText *reason);
extern void hp_device_unpin(void *memory);

#endif /* HASHPART_DEVICE_H */
