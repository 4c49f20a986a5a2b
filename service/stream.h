/*
 * stream.h
 *		Stream a partitioning pipeline's rows to its client.
 */
#ifndef HASHPART_SERVICE_STREAM_H
#define HASHPART_SERVICE_STREAM_H

#include "service/chunk.h"
#include "service/input.h"

typedef struct HpStreamer
{
	HpClient *client;
	const HpEngine *engine;
	HpStream stream;
	uint32_t capacity; /* of a slot, in rows */
	uint32_t piece_rows;
	bool has_area;
	HpOutputColumn *columns;

	HpChunk *chunk;	  /* the client's lease, or else our own */
	uint8_t *image;	  /* NULL if the engine writes to the slots themselves */
	uint32_t *starts; /* of the partitions, in the engine's memory */
	HpEmit emit;
} HpStreamer;

/* Lay the slots out, and get all memory but the execution's scratch. */
extern HpStep hp_streamer_begin(HpStreamer *self, HpClient *client,
								const HpInputPlan *plan,
								const HpPipelineRequest *request);

/* "counts" are the partitions', in host memory.  They are overwritten. */
extern bool hp_streamer_run(HpStreamer *self, const HpExecution *execution,
							uint32_t *counts);

/* The streamer may be all zeroes. */
extern void hp_streamer_end(HpStreamer *self);

#endif /* HASHPART_SERVICE_STREAM_H */
