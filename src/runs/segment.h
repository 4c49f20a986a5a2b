/*
 * segment.h
 *		Ask for a large piece of memory that one can do without.
 */
#ifndef HASHPART_SEGMENT_H
#define HASHPART_SEGMENT_H

#include "storage/dsm.h"

/* As dsm_create(), but NULL if the system has too little to spare. */
extern dsm_segment *hp_segment_try_create(Size size);

/* Local memory, or NULL. */
extern void *hp_segment_try_allocate(MemoryContext context, Size size);

#endif /* HASHPART_SEGMENT_H */
