/*
 * shmem.h
 *		Small server-wide structs, for a library that was not preloaded.
 */
#ifndef HASHPART_SHMEM_H
#define HASHPART_SHMEM_H

/*
 * Find the named struct, or make it and have "initialize" set it up.  NULL if
 * the server has no shared memory to spare.
 */
extern void *hp_shmem_attach(const char *name, Size size,
							 void (*initialize)(void *memory));

#endif /* HASHPART_SHMEM_H */
