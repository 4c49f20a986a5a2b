/*
 * slab.h
 *		Ask for a large piece of memory that one can do without.
 */
#ifndef HASHPART_SLAB_H
#define HASHPART_SLAB_H

#include "storage/dsm.h"

/* As dsm_create(), but NULL if the system has too little to spare. */
extern dsm_segment *hp_slab_try_create(Size size);

/* Local memory, or NULL. */
extern void *hp_slab_try_allocate(MemoryContext context, Size size);

/* They halve the cost of the first touch, and of reading at random. */
extern void hp_prefer_huge_pages(void *memory, Size size);

#endif /* HASHPART_SLAB_H */
