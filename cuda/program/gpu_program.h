/*
 * gpu_program.h
 *		The C interface to the GPU's interpreter.
 *
 * Its work goes on the calling thread's own stream, as the engine's does.
 */
#ifndef HASHPART_GPU_PROGRAM_H
#define HASHPART_GPU_PROGRAM_H

#include "lib/program/interpreter.h"

/* A copy within the device. */
typedef struct HpMove
{
	uint8_t *to;
	const uint8_t *from;
	size_t size;
} HpMove;

extern const HpInterpreter hp_gpu_interpreter;

/* Queue some moves, whose list is on the device.  NULL, or what went wrong. */
extern const char *hp_gpu_move(const HpMove *moves, size_t count);

#endif /* HASHPART_GPU_PROGRAM_H */
