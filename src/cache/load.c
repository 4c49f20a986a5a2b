/*
 * load.c
 *		Make the cache hold what is wished for of a table.
 *
 * A segment is always loaded whole, with all wished columns from one reading of
 * each page.  So its columns agree, and one record of the map serves them all.
 * visibility.c says why the steps come in this order.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "utils/memutils.h"

#include "cache/builder.h"
#include "cache/evict.h"
#include "cache/load.h"
#include "cache/pins.h"
#include "cache/table.h"
#include "cache/upkeep.h"
#include "cache/visibility.h"
#include "cache/wishes.h"
#include "executor/workers.h"
#include "source/pages.h"

/* Only columns that are mostly NULL or missing grow so far past their pages. */
#define MAX_SEGMENT_BYTES ((Size) 256 * 1024 * 1024)

/* A reload replaces the service, perhaps under our hands. */
#define MAX_SERVICES 3

typedef enum LoadOutcome
{
	LOAD_DONE,
	LOAD_FULL,
	LOAD_LOST,
	LOAD_FAILED
} LoadOutcome;

typedef struct SharedLoad
{
	HpSegmentHeader header;
	BlockNumber blocks;
	int ncolumns;
	AttrNumber attnums[MaxHeapAttributeNumber];

	/* Set by the first process that has to stop, which stops the others. */
	pg_atomic_uint32 outcome;
	HpText reason;
	Size wanted_bytes; /* to evict; a low guess, since we try again */

	uint32 count;
	pg_atomic_uint32 next;
	uint32 segments[FLEXIBLE_ARRAY_MEMBER];
} SharedLoad;

typedef struct Loader
{
	HpCall *call;
	SharedLoad *shared;
	Relation table;
	HpLink *link;
	BufferAccessStrategy strategy;
	HpPageReader *reader;
	HpField *fields;
	HpSegmentBuilder *builder;
} Loader;

extern PGDLLEXPORT void hp_load_work(HpMember *member);

/* False if the page is no longer all-visible. */
static bool
copy_page(Loader *self, BlockNumber block)
{
	OffsetNumber items[MaxHeapTuplesPerPage];
	int count = 0;
	XLogRecPtr lsn;
	Buffer buffer =
		hp_lock_visible_page(self->table, block, self->strategy, &lsn);
	Page page;

	if (!BufferIsValid(buffer))
		return false;
	page = BufferGetPage(buffer);
	for (int item = FirstOffsetNumber,
			 last = Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
		 item <= last; item++)
		if (ItemIdIsNormal(PageGetItemId(page, item)))
			items[count++] = item;

	/* As in a scan, the pin keeps these tuples' values where they are. */
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	hp_page_read(self->reader, buffer, items, count, self->fields);
	hp_builder_add_page(self->builder, lsn, self->fields, count);
	ReleaseBuffer(buffer);
	return true;
}

static LoadOutcome
outcome_of(const HpLink *link, const HpReply *reply)
{
	if (link->peer < 0)
		return LOAD_LOST;
	return reply->kind == HP_REPLY_FULL ? LOAD_FULL : LOAD_FAILED;
}

static LoadOutcome
load_segment(Loader *self, uint32 number)
{
	BlockNumber blocks = self->shared->blocks;
	BlockNumber first = number * HP_SEGMENT_PAGES;
	HpSegmentHeader header = self->shared->header;
	HpMapView afterwards;
	HpReply reply;
	uint32 rows;

	hp_call_enter(self->call, HP_PHASE_READ);
	header.number = number;
	hp_read_map(self->table, blocks, number, 1, &header.map);
	for (uint32 page = 0; page < Min(blocks - first, HP_SEGMENT_PAGES); page++)
	{
		if (!hp_has_page(&header.map.visible, page) ||
			!copy_page(self, first + page))
		{
			hp_drop_page(&header.map.visible, page);
			hp_builder_add_page(self->builder, InvalidXLogRecPtr, NULL, 0);
		}
		if (hp_builder_size(self->builder) > MAX_SEGMENT_BYTES)
		{
			hp_fail(&self->link->reason,
					"the rows are too wide: cache fewer columns");
			return LOAD_FAILED;
		}
	}
	hp_read_map(self->table, blocks, number, 1, &afterwards);
	hp_intersect_pages(&header.map.visible, &afterwards.visible);

	hp_call_enter(self->call, HP_PHASE_STORE);
	rows = self->builder->batch->count;
	if (!hp_builder_send(self->builder, self->link, HP_REQUEST_STORE, header,
						 &reply))
		return outcome_of(self->link, &reply);
	hp_call_advance(self->call, rows);
	return LOAD_DONE;
}

static void
stop_all(Loader *self, LoadOutcome outcome, uint32 segments_left)
{
	SharedLoad *shared = self->shared;
	uint32 expected = LOAD_DONE;

	if (!pg_atomic_compare_exchange_u32(&shared->outcome, &expected, outcome))
		return;
	shared->reason = self->link->reason;
	shared->wanted_bytes =
		(Size) self->builder->payload.len * segments_left / 2;
}

void
hp_load_work(HpMember *member)
{
	SharedLoad *shared = member->state;
	Relation table = table_open(shared->header.name.relation, AccessShareLock);
	Loader self = {
		member->call,
		shared,
		table,
		hp_link_create(),
		GetAccessStrategy(BAS_BULKREAD),
		hp_page_reader_create(table, shared->ncolumns, shared->attnums),
		palloc(shared->ncolumns * sizeof(HpField)),
		hp_builder_create(RelationGetDescr(table), shared->ncolumns,
						  shared->attnums)};
	uint32 i;

	if (!hp_link_join(self.link))
		stop_all(&self, LOAD_LOST, 0);
	while (pg_atomic_read_u32(&shared->outcome) == LOAD_DONE &&
		   (i = pg_atomic_fetch_add_u32(&shared->next, 1)) < shared->count)
	{
		LoadOutcome outcome;

		hp_upkeep_yield();
		outcome = load_segment(&self, shared->segments[i]);
		if (outcome != LOAD_DONE)
			stop_all(&self, outcome, shared->count - i);
	}
	hp_link_close(self.link);
	table_close(table, NoLock);
}

/* Load the segments in which some all-visible page is not valid. */
static LoadOutcome
load_segments(HpCall *call, const HpTables *tables, const HpKeep *keep,
			  const HpPins *pins, Size *wanted_bytes, HpText *reason)
{
	uint32 *segments = palloc(pins->count * sizeof(uint32));
	int count = 0;
	uint64 blocks = 0;
	HpMember *leader;
	SharedLoad *shared;
	LoadOutcome outcome;

	for (int i = 0; i < pins->count; i++)
	{
		uint32 visible = hp_count_pages(&pins->segments[i].visible);

		if (hp_count_pages(&pins->segments[i].valid) < visible)
		{
			segments[count++] = i;
			blocks += visible;
		}
	}
	if (count == 0)
		return LOAD_DONE;

	leader = hp_workers_create(
		call, Min(1 + hp_tables_workers(tables, blocks), count),
		offsetof(SharedLoad, segments) + count * sizeof(uint32), NULL);
	shared = leader->state;
	shared->header = (HpSegmentHeader){keep->version, keep->name};
	shared->blocks = tables->blocks;
	shared->ncolumns = tables->nfields;
	memcpy(shared->attnums, tables->attnums,
		   tables->nfields * sizeof(AttrNumber));
	pg_atomic_init_u32(&shared->outcome, LOAD_DONE);
	shared->count = count;
	pg_atomic_init_u32(&shared->next, 0);
	memcpy(shared->segments, segments, count * sizeof(uint32));

	hp_workers_run(leader, hp_load_work);
	outcome = pg_atomic_read_u32(&shared->outcome);
	*wanted_bytes = shared->wanted_bytes;
	*reason = shared->reason;
	hp_workers_end(leader);
	return outcome;
}

/* A wished column may have been dropped, perhaps by this very transaction. */
static Bitmapset *
loadable_columns(Relation table, HpTableName name)
{
	Bitmapset *wished = hp_wished_columns(name);

	return bms_difference(wished, hp_obstructed_columns(table, wished));
}

static LoadOutcome
try_to_load(HpCall *call, Relation table, HpTableName name, Size *wanted_bytes,
			HpText *reason)
{
	HpKeep keep = {hp_table_version(table), name};
	AttrNumber *attnums =
		hp_list_attnums(loadable_columns(table, name), &keep.ncolumns);
	HpLink *link = hp_link_create();
	const HpTables *tables;
	const HpPins *pins = NULL;
	HpReply reply;
	bool has_started;
	LoadOutcome outcome;

	if (keep.ncolumns == 0)
		return LOAD_DONE;
	tables = hp_tables_of_relation(table, (int) keep.ncolumns, attnums);
	keep.nsegments = hp_count_segments(tables->blocks);

	has_started = name.location == HP_ON_CPU ?
					  hp_link_open_for_cpu(link) :
					  hp_link_open(link, HP_IF_PRESENT, &reply);
	if (has_started && hp_send_keep(link, &keep, attnums, &reply))
		pins = hp_pin(call, link, tables, bms_make_singleton(0), name.location);
	outcome = has_started && link->peer < 0 ? LOAD_LOST : LOAD_FAILED;
	*reason = link->reason;

	/* Our own pins would keep the old segments' memory from the new. */
	hp_link_finish(link);
	return pins ?
			   load_segments(call, tables, &keep, pins, wanted_bytes, reason) :
			   outcome;
}

bool
hp_load_table(HpCall *call, Relation table, HpLocation location, HpText *reason)
{
	HpTableName name = hp_table_name(RelationGetRelid(table), location);
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart loading", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	int services = 1;
	Size wanted_bytes = 0;
	LoadOutcome outcome;

	do
	{
		MemoryContextReset(context);
		outcome = try_to_load(call, table, name, &wanted_bytes, reason);
	} while ((outcome == LOAD_LOST && services++ < MAX_SERVICES) ||
			 (outcome == LOAD_FULL && hp_evict_for(name, wanted_bytes)));

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	hp_set_cut_short(name, outcome == LOAD_FULL);
	return outcome == LOAD_DONE;
}
