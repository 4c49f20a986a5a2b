/*
 * segment.h
 *		A segment: some columns of some pages, in an engine's memory.
 *
 * All its columns were read from the same pages at the same moment, and none
 * ever changes.  It lasts until the cache and all queries have let go of it.
 */
#ifndef HASHPART_SEGMENT_H
#define HASHPART_SEGMENT_H

#include "protocol/cache.h"
#include "service/memory.h"

typedef struct HpSegmentColumn
{
	atomic_int references; /* by segments */
	HpAccount *account;
	HpVector vector;
} HpSegmentColumn;

typedef struct HpSegment
{
	atomic_int references;

	/*
	 * The pages that are valid at this LSN of the map.  Under the cache's
	 * lock.
	 */
	HpMapView valid;

	uint32_t npages;
	uint32_t ncolumns;
	HpSegmentPage *pages;
	int16_t *attnums; /* of the columns, together so that a search is quick */
	HpSegmentColumn *columns[];
} HpSegment;

/* A segment as it has come in a payload, into which this points. */
typedef struct HpSegmentMessage
{
	const HpSegmentHeader *header;
	const HpSegmentPage *pages;
	const int16_t *attnums;
	HpPayload vectors;
	size_t bytes; /* that hp_segment_bytes() will give */
} HpSegmentMessage;

/* False unless every offset and code in it is in bounds. */
extern bool hp_segment_parse(HpPayload payload, HpSegmentMessage *message);

/* NULL if the account has too little. */
extern HpSegment *hp_segment_create(const HpSegmentMessage *message,
									HpAccount *account);

/* A new segment that shares those of its columns that are listed. */
extern HpSegment *hp_segment_narrow(const HpSegment *segment,
									const int16_t *attnums, uint32_t count);

/* The segment may be NULL. */
extern void hp_segment_let_go(HpSegment *segment);
extern size_t hp_segment_bytes(const HpSegment *segment);
extern const HpVector *hp_segment_vector(const HpSegment *segment,
										 int16_t attnum);

/* The place of an attribute in an ascending list, or -1. */
extern int hp_find_attnum(const int16_t *attnums, uint32_t count,
						  int16_t attnum);

static inline uint32_t
hp_rows_before_page(const HpSegment *segment, uint32_t page)
{
	return page > 0 ? (uint32_t) segment->pages[page - 1].end : 0;
}

#endif /* HASHPART_SEGMENT_H */
