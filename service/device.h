/*
 * device.h
 *		What the service needs of a device.
 *
 * device_cuda.c is the real one.  Tests link a stand-in in its place.  After
 * hp_device_open(), any thread may call any function.
 */
#ifndef HASHPART_DEVICE_H
#define HASHPART_DEVICE_H

#include "protocol/layout.h"

/* A lane is a stream, with device memory for one job and its scratch. */
typedef struct HpLane HpLane;

#define HP_LANE_BYTES (128 * HP_MEGABYTE)
#define HP_LANE_SCRATCH_BYTES (HP_LANE_BYTES - 2 * HP_CHUNK_BYTES)

/* A job that takes longer than this has hung. */
extern const int hp_device_timeout_ms;

extern bool hp_device_open(int number, HpText *name, HpText *reason);

extern bool hp_device_pin(void *chunk, HpText *reason);
extern void hp_device_unpin(void *chunk);

extern HpLane *hp_lane_create(HpText *reason);

/*
 * Replace a checked job's inputs in a pinned chunk with its outputs.  After a
 * failure the device is not to be used again.
 */
extern bool hp_lane_run(HpLane *lane, const HpJobShape *shape, void *chunk,
						HpText *reason);

#endif /* HASHPART_DEVICE_H */
