/*
 * cpu_scratch.h
 *		Aligning the caller's scratch.
 */
#ifndef HASHPART_CPU_SCRATCH_H
#define HASHPART_CPU_SCRATCH_H

#include <stdint.h>

/* Also the bytes to ask for beyond what is needed. */
#define HP_SCRATCH_ALIGNMENT 64

static inline void *
hp_align_scratch(void *scratch)
{
	return (char *) scratch + -(uintptr_t) scratch % HP_SCRATCH_ALIGNMENT;
}

#endif /* HASHPART_CPU_SCRATCH_H */
