/*
 * pins.c
 *		Have the service hold some tables' segments, and learn what is valid.
 */
#include "postgres.h"

#include "access/table.h"
#include "pgstat.h"

#include "cache/pins.h"
#include "cache/table.h"
#include "cache/visibility.h"
#include "cache/wishes.h"
#include "settings.h"
#include "source/pages.h"

/* Doubts pass through shared memory, of which a container has little. */
#define MAX_DOUBTS_AT_ONCE 1024

/* A table that is not chosen gets no visible page, and so no valid one. */
static void
add_table(HpPins *pins, StringInfo request, const HpTables *tables, int number,
		  bool is_chosen)
{
	const HpTable *table = &tables->tables[number];
	Relation relation = is_chosen ? table_open(table->relid, NoLock) : NULL;
	HpPinTable header = {.name = hp_table_name(table->relid, pins->location),
						 .nsegments = hp_count_segments(table->blocks)};
	Size size = header.nsegments * sizeof(HpMapView);
	HpMapView *views;

	if (is_chosen)
		header.version = hp_table_version(relation);
	hp_put(request, &header, sizeof(header));
	hp_put(request, hp_table_attnums(tables, number),
		   tables->nfields * sizeof(AttrNumber));
	views = memset(hp_put(request, NULL, size), 0, size);
	if (is_chosen)
	{
		Assert(hp_cache_obstacle(relation) == NULL);
		hp_read_map(relation, table->blocks, 0, header.nsegments, views);
		table_close(relation, NoLock);
	}

	for (uint32 i = 0; i < header.nsegments; i++)
	{
		BlockNumber first = i * HP_SEGMENT_PAGES;

		pins->segments[pins->count++] = (HpPinnedSegment){
			number, first, Min(table->blocks - first, HP_SEGMENT_PAGES),
			views[i].visible};
	}
}

/*
 * Put the pages that have not changed in "request", for each segment in doubt.
 */
static void
check_doubts(HpCall *call, HpPins *pins, const HpTables *tables,
			 const HpSegmentState *states, StringInfo request)
{
	HpBuffer buffer = hp_buffer();
	HpDoubt *doubts = NULL;
	int count = 0;

	for (int i = 0; i < pins->count; i++)
	{
		if (states[i].in_doubt)
		{
			doubts = hp_buffer_reserve(&buffer, (count + 1) * sizeof(HpDoubt));
			doubts[count].relid = tables->tables[pins->segments[i].table].relid;
			doubts[count].first = pins->segments[i].first;
			doubts[count].pages = states[i].pages;
			memcpy(
				doubts[count++].lsns,
				hp_link_take(pins->link, HP_SEGMENT_PAGES, sizeof(XLogRecPtr)),
				sizeof(doubts->lsns));
		}
		if (count == MAX_DOUBTS_AT_ONCE || (count > 0 && i + 1 == pins->count))
		{
			hp_settle_doubts(call, tables, doubts, count);
			for (int k = 0; k < count; k++)
				hp_put(request, &doubts[k].pages, sizeof(HpPageSet));
			count = 0;
		}
	}
	if (doubts != NULL)
		pfree(doubts);
}

HpPins *
hp_pin(HpCall *call, HpLink *link, const HpTables *tables,
	   const Bitmapset *chosen, HpLocation location)
{
	HpPins *pins = palloc0(sizeof(HpPins));
	HpPin header = {location, tables->count, tables->nfields,
					hp_service_memory(hp_work_mem_bytes())};
	Size nsegments = 0;
	const HpSegmentState *states;
	const HpColumnFigures *figures;
	StringInfoData request;
	HpReply reply;

	for (int i = 0; i < tables->count; i++)
		nsegments += hp_count_segments(tables->tables[i].blocks);
	pins->link = link;
	pins->location = location;
	pins->segments = palloc(nsegments * sizeof(HpPinnedSegment));

	initStringInfo(&request);
	hp_put(&request, &header, sizeof(header));
	for (int i = 0; i < tables->count; i++)
		add_table(pins, &request, tables, i, bms_is_member(i, chosen));
	if (!hp_link_ask(link, HP_REQUEST_PIN, &request, &reply))
		return NULL;
	pins->query = reply.amount;
	states = hp_link_take(link, pins->count, sizeof(HpSegmentState));
	figures = hp_link_take(link, (Size) header.ntables * header.ncolumns,
						   sizeof(HpColumnFigures));
	if (header.ntables > 0)
		pins->figures = figures[0];

	resetStringInfo(&request);
	check_doubts(call, pins, tables, states, &request);
	if (request.len > 0)
	{
		if (!hp_link_ask(link, HP_REQUEST_CONFIRM, &request, &reply))
			return NULL;
		states = hp_link_take(link, pins->count, sizeof(HpSegmentState));
	}
	pfree(request.data);

	for (int i = 0; i < pins->count; i++)
	{
		Assert(!states[i].in_doubt);
		pins->segments[i].valid = states[i].pages;
		pins->segments[i].rows = states[i].rows;
	}
	return pins;
}

void
hp_count_pinned_rows(HpCall *call, const HpTables *tables, const HpPins *pins,
					 const bool *is_left_out)
{
	int64 rows = 0;

	for (int i = 0; i < pins->count; i++)
	{
		int table = pins->segments[i].table;
		Relation relation;

		if (!is_left_out[i] && pins->segments[i].rows > 0)
		{
			rows += pins->segments[i].rows;
			call->stats.batches++;
			call->stats.gpu_batches += pins->location == HP_ON_GPU;
		}
		if (rows == 0 ||
			(i + 1 < pins->count && pins->segments[i + 1].table == table))
			continue;

		relation = table_open(tables->tables[table].relid, NoLock);
		pgstat_count_heap_scan(relation);
		hp_count_returned_tuples(relation, rows);
		table_close(relation, NoLock);
		call->stats.cached_rows += rows;
		hp_call_advance(call, rows);
		rows = 0;
	}
}
