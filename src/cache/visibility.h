/*
 * visibility.h
 *		Tell which pages every snapshot sees alike, and whether they changed.
 */
#ifndef HASHPART_VISIBILITY_H
#define HASHPART_VISIBILITY_H

#include "storage/bufmgr.h"

#include "executor/call.h"
#include "protocol/cache.h"
#include "source/tables.h"

/* What the map says now of some segments.  No block from "blocks" on is set. */
extern void hp_read_map(Relation table, BlockNumber blocks, uint32 first,
						uint32 count, HpMapView *views);

/*
 * Pin and share-lock a page, and get its LSN.  If it is not all-visible, let go
 * of it and return InvalidBuffer.
 */
extern Buffer hp_lock_visible_page(Relation table, BlockNumber block,
								   BufferAccessStrategy strategy,
								   XLogRecPtr *lsn);

/* Cached pages of a segment whose map page has been written since. */
typedef struct HpDoubt
{
	Oid relid;
	BlockNumber first;
	HpPageSet pages;
	XLogRecPtr lsns[HP_SEGMENT_PAGES]; /* as they were cached */
} HpDoubt;

/* Drop the pages that have changed from each set, with workers if they help. */
extern void hp_settle_doubts(HpCall *call, const HpTables *tables,
							 HpDoubt *doubts, int count);

#endif /* HASHPART_VISIBILITY_H */
