/*
 * cpu_memory.h
 *		Aligning scratch, and reading ahead.
 */
#ifndef HASHPART_CPU_MEMORY_H
#define HASHPART_CPU_MEMORY_H

#include "lib/job.h"

#define HP_CACHE_LINE 64
#define HP_READ_AHEAD_BYTES 2048

/* Scratch must be HP_CACHE_LINE bytes larger than what is needed. */
static inline void *
hp_align_scratch(void *scratch)
{
	return (char *) scratch + -(uintptr_t) scratch % HP_CACHE_LINE;
}

/*
 * Say that these bytes of an array are being walked through.  The processor's
 * own prefetcher loses track of that among scattered accesses, which on a Xeon
 * doubles the time of a move.
 */
HP_INLINE void
hp_read_ahead(const void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += HP_CACHE_LINE)
		__builtin_prefetch((const char *) bytes + done + HP_READ_AHEAD_BYTES);
}

#endif /* HASHPART_CPU_MEMORY_H */
