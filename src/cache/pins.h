/*
 * pins.h
 *		Have the service hold some tables' segments, and learn what is valid.
 */
#ifndef HASHPART_PINS_H
#define HASHPART_PINS_H

#include "client/link.h"
#include "executor/call.h"
#include "source/tables.h"

typedef struct HpPinnedSegment
{
	int table;
	BlockNumber first;
	uint32 blocks;
	HpPageSet visible;
	HpPageSet valid; /* for any snapshot that was taken before the pins */
	uint32 rows;	 /* in the valid pages */
} HpPinnedSegment;

/* They are held until the link closes, or is used to pin others. */
typedef struct HpPins
{
	HpLink *link;
	HpLocation location;
	uint64 query; /* its id in the service */
	int count;
	HpPinnedSegment *segments; /* all of the tables', cached or not */
	HpColumnFigures figures;   /* of the first table's first field */
} HpPins;

/*
 * Pin the tables' fields.  Only the tables in "chosen" are looked for in the
 * cache, and those have no obstacle.  NULL on failure, with the reason in the
 * link.
 */
extern HpPins *hp_pin(HpCall *call, HpLink *link, const HpTables *tables,
					  const Bitmapset *chosen, HpLocation location);

/*
 * Count the valid rows as read, in the call and in the tables' statistics.
 * There is a flag for each segment.
 */
extern void hp_count_pinned_rows(HpCall *call, const HpTables *tables,
								 const HpPins *pins, const bool *is_left_out);

#endif /* HASHPART_PINS_H */
