/*
 * patch.c
 *		Send the service the rows of changed pages, to go among the cached ones.
 *
 * A stable partitioning has each changed page's rows between its neighbours'.
 * To merge them in here would copy the whole result, so the service does that.
 * But this process reads them alone, and the service holds them in memory.
 * Where they are too many for that, a segment is better left to the heap whole.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "utils/memutils.h"

#include "cache/builder.h"
#include "cache/patch.h"
#include "source/pages.h"

/* So many pages are read in less time than workers take to start. */
#define FEW_PAGES 1024

/* Patches may take this share of the query's memory, and of a team's time. */
#define MEMORY_SHARE 4
#define TIME_SHARE 2

#define MAX_PATCH_BYTES ((Size) 2 * 1024 * 1024)

typedef struct Patcher
{
	HpLink *link;
	int64 rows;

	/* For the table at hand */
	Relation table;
	TableScanDesc scan;
	HpPageReader *reader;
	HpField *fields;
	HpSegmentBuilder *builder;
} Patcher;

static uint32
changed_pages(const HpPinnedSegment *segment)
{
	return segment->blocks - hp_count_pages(&segment->valid);
}

static double
affordable_pages(const HpCacheUse *use)
{
	const HpScan *scan = use->scan;
	double blocks = (double) scan->tables->blocks;
	double page_bytes =
		Min(scan->expected_rows / blocks * scan->expected_width + 1, BLCKSZ);
	double by_memory = (double) use->request.memory / MEMORY_SHARE / page_bytes;
	int processes = hp_scan_processes(scan);

	if (processes == 1)
		return by_memory;
	return Min(by_memory, Max(blocks / processes / TIME_SHARE, FEW_PAGES));
}

static int
compare_changes(const void *left, const void *right)
{
	return (int) changed_pages(*(const HpPinnedSegment *const *) left) -
		   (int) changed_pages(*(const HpPinnedSegment *const *) right);
}

bool
hp_choose_patches(HpCacheUse *use)
{
	const HpPins *pins = use->pins;
	const HpPinnedSegment **cheapest_first =
		palloc(pins->count * sizeof(HpPinnedSegment *));
	double allowance = affordable_pages(use);
	double changed = 0;
	bool can_afford_all;
	bool takes_any = false;

	for (int i = 0; i < pins->count; i++)
	{
		cheapest_first[i] = &pins->segments[i];
		changed += changed_pages(&pins->segments[i]);
	}

	/* To patch what is not cached at all pays only if no run is needed then. */
	can_afford_all = changed <= allowance;
	if (!can_afford_all)
		qsort(cheapest_first, pins->count, sizeof(*cheapest_first),
			  compare_changes);

	for (int i = 0; i < pins->count; i++)
	{
		const HpPinnedSegment *segment = cheapest_first[i];
		bool *is_left_out = &use->is_left_out[segment - pins->segments];

		*is_left_out |= !can_afford_all && (segment->rows == 0 ||
											changed_pages(segment) > allowance);
		if (*is_left_out)
			continue;
		allowance -= changed_pages(segment);
		takes_any |= segment->rows > 0;
	}
	pfree(cheapest_first);
	return takes_any;
}

static bool
send_patch(Patcher *self)
{
	HpReply reply;

	return self->builder->npages == 0 ||
		   hp_builder_send(self->builder, self->link, HP_REQUEST_PATCH,
						   (HpSegmentHeader){0}, &reply);
}

static bool
patch_segment(Patcher *self, const HpPinnedSegment *segment, uint64 number)
{
	for (HpStretch pages = {0};
		 hp_next_stretch(&segment->valid, false, segment->blocks, &pages);)
	{
		uint32 rows;

		hp_scan_blocks(&self->scan, self->table, segment->first + pages.first,
					   pages.end - pages.first);
		while ((rows = hp_page_read_next(self->reader, self->scan,
										 self->fields)) > 0)
		{
			BlockNumber page =
				((HeapScanDesc) self->scan)->rs_cblock - segment->first;

			hp_builder_add_page(self->builder, number * HP_SEGMENT_PAGES + page,
								self->fields, rows);
			self->rows += rows;
			if ((self->builder->npages == HP_MAX_PATCH_PAGES ||
				 hp_builder_size(self->builder) > MAX_PATCH_BYTES) &&
				!send_patch(self))
				return false;
		}
	}
	return true;
}

/* Patch the segments from *next on that are of the same table. */
static bool
patch_table(Patcher *self, const HpCacheUse *use, int *next)
{
	const HpTables *tables = use->scan->tables;
	const HpPinnedSegment *segments = use->pins->segments;
	int table = segments[*next].table;
	const AttrNumber *attnums = hp_table_attnums(tables, table);
	bool is_sent = true;

	self->table = table_open(tables->tables[table].relid, NoLock);
	self->scan = NULL;
	self->reader = hp_page_reader_create(self->table, tables->nfields, attnums);
	self->fields = palloc(tables->nfields * sizeof(HpField));
	self->builder = hp_builder_create(RelationGetDescr(self->table),
									  tables->nfields, attnums);

	for (;
		 is_sent && *next < use->pins->count && segments[*next].table == table;
		 ++*next)
		is_sent = use->is_left_out[*next] ||
				  patch_segment(self, &segments[*next], *next);

	if (self->scan != NULL)
		table_endscan(self->scan);
	table_close(self->table, NoLock);
	return is_sent && send_patch(self);
}

int64
hp_send_patches(HpCacheUse *use)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart patches", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Patcher self = {use->pins->link};
	bool is_sent = true;

	for (int next = 0; is_sent && next < use->pins->count;)
	{
		if (use->is_left_out[next] ||
			changed_pages(&use->pins->segments[next]) == 0)
			next++;
		else
		{
			is_sent = patch_table(&self, use, &next);
			MemoryContextReset(context);
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return is_sent ? self.rows : -1;
}
