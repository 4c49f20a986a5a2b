/*
 * visibility.c
 *		Tell which pages every snapshot sees alike, and whether they changed.
 *
 * The cache holds copies of all-visible pages, and a query may use a copy only
 * if the page is still that.  Nothing tells us of writes.  We rely on this:
 *
 * (a)	A write clears the page's bit in the visibility map and its
 *		PD_ALL_VISIBLE flag, and advances its LSN, before it can commit.
 * (b)	The bit is set again only when every snapshot sees the page alike, and
 *		setting it advances the LSN of the map page.  Clearing it may not.
 * (c)	A standby replays both, and before it sets a bit it cancels the queries
 *		that would see the page otherwise.  Index-only scans rely on the same.
 *
 * A loader copies a map page's bits and LSN together, and only then reads the
 * heap pages.  It keeps those that had the bit and still have the flag, with
 * their LSNs.  The segment records the map's LSN.
 *
 * A query takes its snapshot, and only then copies the map.  By (a), no write
 * that it must see has cleared a bit that it finds set, unless the bit has been
 * set again since.  The candidates are the cached pages that have the bit.
 *
 * If the map's LSN is the recorded one, by (b) no bit has been set since the
 * loader looked.  A candidate's bit has then been set all along, and its copy
 * is what the snapshot sees.
 *
 * Otherwise the segment is in doubt, and we look at each candidate's header.
 * If it has the flag and the recorded LSN, by (a) it has not been written.  The
 * service then drops every other page of the segment, and records the new LSN,
 * so that the next query need not look again.
 *
 * A flag may reach a standby in a page image ahead of the record that cancels
 * queries.  So the loader reads the map once more, and keeps only the pages
 * whose bits are set then too.
 *
 * The argument needs LSNs, and that they are never used twice.  So table.c
 * allows only logged tables, and the service dies with shared memory.  Nor do
 * we see the conflicts that a serializable transaction must; it reads the heap.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/visibilitymap.h"
#include "miscadmin.h"

#include "cache/upkeep.h"
#include "cache/visibility.h"
#include "executor/workers.h"

#define MAP_BYTES (BLCKSZ - MAXALIGN(SizeOfPageHeaderData))
#define SEGMENTS_PER_MAP_PAGE 32
#define VISIBLE_BITS                                                           \
	(UINT64CONST(0x5555555555555555) * VISIBILITYMAP_ALL_VISIBLE)

/* Looking at a page's header costs about this share of reading its rows. */
#define PAGES_PER_READ 8

StaticAssertDecl(BLCKSZ != 8192 ||
					 MAP_BYTES * BITS_PER_BYTE / BITS_PER_HEAPBLOCK ==
						 SEGMENTS_PER_MAP_PAGE * HP_SEGMENT_PAGES,
				 "a segment must not span two pages of the map");

typedef struct MapPage
{
	XLogRecPtr lsn;
	uint8 bits[BLCKSZ]; /* with zeroes to spare after the last */
} MapPage;

typedef struct SharedDoubts
{
	uint32 count;
	pg_atomic_uint32 next;
	HpDoubt doubts[FLEXIBLE_ARRAY_MEMBER];
} SharedDoubts;

extern PGDLLEXPORT void hp_doubt_work(HpMember *member);

static void
copy_map_page(Relation table, BlockNumber heap_block, MapPage *copy)
{
	Buffer buffer = InvalidBuffer;

	memset(copy, 0, sizeof(*copy));
	(void) visibilitymap_get_status(table, heap_block, &buffer);
	if (!BufferIsValid(buffer))
		return;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	copy->lsn = BufferGetLSNAtomic(buffer);
	memcpy(copy->bits, PageGetContents(BufferGetPage(buffer)), MAP_BYTES);
	UnlockReleaseBuffer(buffer);
}

/* The all-visible bits of 32 pages, without the all-frozen ones between. */
static uint64
visible_bits(const MapPage *map, uint32 first_page)
{
	uint32 bit = first_page * BITS_PER_HEAPBLOCK;
	uint64 words[2];
	uint64 bits;

	memcpy(words, map->bits + bit / BITS_PER_BYTE, sizeof(words));
	bit %= BITS_PER_BYTE;
	bits = words[0] >> bit | words[1] << 1 << (63 - bit);

	bits &= VISIBLE_BITS;
	if (bits == VISIBLE_BITS)
		return PG_UINT32_MAX;
	bits = (bits | bits >> 1) & UINT64CONST(0x3333333333333333);
	bits = (bits | bits >> 2) & UINT64CONST(0x0F0F0F0F0F0F0F0F);
	bits = (bits | bits >> 4) & UINT64CONST(0x00FF00FF00FF00FF);
	bits = (bits | bits >> 8) & UINT64CONST(0x0000FFFF0000FFFF);
	return (uint32) (bits | bits >> 16);
}

void
hp_read_map(Relation table, BlockNumber blocks, uint32 first, uint32 count,
			HpMapView *views)
{
	MapPage map;

	for (uint32 segment = first; segment < first + count; segment++, views++)
	{
		BlockNumber first_block = segment * HP_SEGMENT_PAGES;
		uint32 pages = Min(blocks - first_block, HP_SEGMENT_PAGES);
		uint32 start = segment % SEGMENTS_PER_MAP_PAGE * HP_SEGMENT_PAGES;

		Assert(first_block < blocks);
		if (segment == first || start == 0)
			copy_map_page(table, first_block, &map);

		*views = (HpMapView){.lsn = map.lsn};
		for (uint32 page = 0; page < pages; page += 32)
		{
			uint64 in_segment = (UINT64CONST(1) << Min(pages - page, 32)) - 1;

			views->visible.words[page / 64] |=
				(visible_bits(&map, start + page) & in_segment) << page % 64;
		}
	}
}

Buffer
hp_lock_visible_page(Relation table, BlockNumber block,
					 BufferAccessStrategy strategy, XLogRecPtr *lsn)
{
	Buffer buffer;

	CHECK_FOR_INTERRUPTS();
	buffer =
		ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (PageIsAllVisible(BufferGetPage(buffer)))
	{
		*lsn = BufferGetLSNAtomic(buffer);
		return buffer;
	}
	UnlockReleaseBuffer(buffer);
	return InvalidBuffer;
}

static void
settle(HpDoubt *doubt, BufferAccessStrategy strategy)
{
	Relation table = table_open(doubt->relid, AccessShareLock);

	for (uint32 page = 0; page < HP_SEGMENT_PAGES; page++)
	{
		XLogRecPtr lsn;
		Buffer buffer;

		if (!hp_has_page(&doubt->pages, page))
			continue;
		buffer =
			hp_lock_visible_page(table, doubt->first + page, strategy, &lsn);
		if (!BufferIsValid(buffer) || lsn != doubt->lsns[page])
			hp_drop_page(&doubt->pages, page);
		if (BufferIsValid(buffer))
			UnlockReleaseBuffer(buffer);
	}
	table_close(table, AccessShareLock);
}

void
hp_doubt_work(HpMember *member)
{
	SharedDoubts *shared = member->state;
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);

	for (uint32 i;
		 (i = pg_atomic_fetch_add_u32(&shared->next, 1)) < shared->count;)
	{
		hp_upkeep_yield();
		settle(&shared->doubts[i], strategy);
	}
	FreeAccessStrategy(strategy);
}

void
hp_settle_doubts(HpCall *call, const HpTables *tables, HpDoubt *doubts,
				 int count)
{
	uint64 pages = 0;
	HpMember *leader;
	SharedDoubts *shared;

	for (int i = 0; i < count; i++)
		pages += hp_count_pages(&doubts[i].pages);
	call->stats.checked_pages += (int64) pages;

	leader = hp_workers_create(
		call, Min(1 + hp_tables_workers(tables, pages / PAGES_PER_READ), count),
		offsetof(SharedDoubts, doubts) + count * sizeof(HpDoubt), NULL);
	shared = leader->state;
	shared->count = count;
	pg_atomic_init_u32(&shared->next, 0);
	memcpy(shared->doubts, doubts, count * sizeof(HpDoubt));

	hp_workers_run(leader, hp_doubt_work);
	for (int i = 0; i < count; i++)
		doubts[i].pages = shared->doubts[i].pages;
	hp_workers_end(leader);
}
