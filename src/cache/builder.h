/*
 * builder.h
 *		Gather the rows of some pages, and send them as a segment.
 */
#ifndef HASHPART_BUILDER_H
#define HASHPART_BUILDER_H

#include "utils/rel.h"

#include "cache/encode.h"
#include "client/link.h"
#include "source/batch.h"

typedef struct HpSegmentBuilder
{
	HpRowType type;
	const AttrNumber *attnums;
	HpNumerics *numerics;
	HpBatch *batch;
	uint32 npages;
	HpSegmentPage pages[HP_MAX_PATCH_PAGES];
	StringInfoData payload; /* the latest that was sent */
} HpSegmentBuilder;

/* For these columns of a row.  All memory is in the current context. */
extern HpSegmentBuilder *hp_builder_create(TupleDesc row, int ncolumns,
										   const AttrNumber *attnums);

/* "fields" has one for each column, and is not read if there are no rows. */
extern void hp_builder_add_page(HpSegmentBuilder *self, uint64 mark,
								const HpField *fields, uint32 rows);

/* For rows that are of no table, which fill pages of their own. */
extern void hp_builder_add_row(HpSegmentBuilder *self, const HpField *fields);

/* Is it time to send a patch? */
extern bool hp_builder_has_patch(const HpSegmentBuilder *self);

/* The bytes of the rows so far, before they are encoded. */
extern Size hp_builder_size(const HpSegmentBuilder *self);

extern void hp_builder_reset(HpSegmentBuilder *self);

/* Send STORE or PATCH as hp_link_ask() does, and start on the next segment. */
extern bool hp_builder_send(HpSegmentBuilder *self, HpLink *link,
							HpRequestKind kind, HpSegmentHeader header,
							HpReply *reply);

#endif /* HASHPART_BUILDER_H */
