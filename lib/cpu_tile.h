/*
 * cpu_tile.h
 *		A tile: neighbouring rows of one span, few enough for the L1 cache.
 */
#ifndef HASHPART_CPU_TILE_H
#define HASHPART_CPU_TILE_H

#include "lib/cpu_ids.h"
#include "lib/engine.h"

#define HP_TILE_ROWS 1024

typedef struct HpTile
{
	const HpVector *vectors;
	uint32_t number; /* of the first row, in the input */
	uint32_t row;	 /* and in its vectors */
	uint32_t null_keys;

	/* The caller sets the partitions and the counters. */
	HpIdsJob ids;
	uint64_t keys[HP_TILE_ROWS];
	uint32_t results[HP_TILE_ROWS];
} HpTile;

/* Load the keys of rows from "number" on, but none past "end" or their span. */
extern void hp_load_tile(HpTile *tile, const HpExecution *execution,
						 uint32_t number, uint32_t end);

/* Set values[i] to base + code, for the tile's rows of a vector. */
extern void hp_decode_codes(const HpTile *tile, const HpVector *vector,
							uint64_t base, uint64_t *values);

#endif /* HASHPART_CPU_TILE_H */
