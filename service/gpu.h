/*
 * gpu.h
 *		The service's GPU: its memory, and its turns.
 */
#ifndef HASHPART_SERVICE_GPU_H
#define HASHPART_SERVICE_GPU_H

#include "protocol/layout.h"
#include "service/device.h"
#include "service/memory.h"
#include "service/pool.h"
#include "service/service.h"

typedef struct HpServiceGpu
{
	atomic_bool is_open; /* the rest is valid once this is set */
	HpDevice device;
	HpAccount account;
	HpPool chunks; /* leased to a client for a job, or for a stream */
	HpPool lanes;  /* device memory for a job, held while the device works */
	HpPool turns;  /* held while the device works on segments */
} HpServiceGpu;

extern HpServiceGpu hp_gpu;

/* Open the device and try it out, unless that is done or has failed before. */
extern void hp_gpu_find(bool even_if_failed);

/* Whether it is open.  If not, sets the reason. */
extern bool hp_gpu_is_open(HpText *reason);

/* The same, after a first try. */
extern bool hp_gpu_is_usable(HpText *reason);

/* With the default hashpart.gpu_memory, the limit depends on this. */
extern void hp_gpu_set_caching(bool is_caching);

/*
 * Replace a checked job's inputs in a pinned chunk with its outputs.  After a
 * failure the device is not to be used again.
 */
extern bool hp_gpu_run_job(const HpJobShape *shape, void *chunk,
						   HpText *reason);

/*
 * Other work for either engine goes between these two.  The second waits for
 * it, and ends the service if it has failed.
 */
extern void hp_begin_work(const HpEngine *engine);
extern void hp_finish_work(const HpEngine *engine);

/* End the service, unless the device's failure is NULL. */
extern void hp_give_up_on_failure(const char *failure);

extern void hp_copy_and_finish(const HpEngine *engine, void *to,
							   const void *from, size_t size);

/* End the service if the device has been at one piece of work for too long. */
extern void hp_gpu_check_for_hang(void);

#endif /* HASHPART_SERVICE_GPU_H */
