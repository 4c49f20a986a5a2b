/*
 * patch.c
 *		Send the service rows from the heap, to go among the cached ones.
 *
 * A stable partitioning has each changed page's rows between its neighbours'.
 * For the leader to merge them in would copy the whole result, so the service
 * does that.  For the same reason it pays to send it a whole table, even one of
 * which nothing is cached.  But it holds patches in memory.  Where they are too
 * many for that, segments are left out whole, and go through runs.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "utils/memutils.h"

#include "cache/builder.h"
#include "cache/patch.h"
#include "cache/table.h"
#include "settings.h"
#include "source/comparison.h"
#include "source/pages.h"

/* Patches may take this share of the query's memory. */
#define MEMORY_SHARE 2

/* From here on, uncached rows repay the service's start. */
#define MANY_ROWS 1e6

/* The leader alone hashes the keys that the engines cannot. */
#define FEW_PAGES 1024

/* A process claims segments until they have so many pages to read. */
#define CLAIM_PAGES 256

/* A segment that has pages to be read. */
typedef struct Task
{
	HpPinnedSegment segment;
	uint32 number;
	Oid relid;
	bool ends_claim;
} Task;

/* The tasks follow the attribute numbers, and the conditions follow those. */
typedef struct SharedPatches
{
	uint64 query;
	HpLocation location;
	int nfields;
	Size tasks_offset;
	uint32 count;
	pg_atomic_uint32 next;
	pg_atomic_uint32 has_failed;
	HpText reason;
	AttrNumber attnums[FLEXIBLE_ARRAY_MEMBER];
} SharedPatches;

typedef struct Patcher
{
	HpCall *call;
	SharedPatches *shared;
	HpLink *link;
	HpField *fields;
	HpSegmentBuilder *builder;
	HpBlockScan blocks;
	List *comparisons;
	MemoryContext page_context;
} Patcher;

extern PGDLLEXPORT void hp_patch_work(HpMember *member);

static uint32
changed_pages(const HpPinnedSegment *segment)
{
	return segment->blocks - hp_count_pages(&segment->valid);
}

static bool
engines_hash_key(const HpScan *scan)
{
	for (int i = 0; i < scan->input->key->ncolumns; i++)
		if (hp_scan_key_method(scan, i) == HP_KEY_OTHER)
			return false;
	return scan->input->key->start == 0;
}

static double
affordable_pages(const HpScan *scan)
{
	double page_rows = scan->expected_rows / (double) scan->tables->blocks;
	double page_bytes = Min(page_rows * scan->expected_width + 1, BLCKSZ);
	double pages = Min((double) hp_service_memory(hp_work_mem_bytes()) /
						   MEMORY_SHARE / page_bytes,
					   (double) HP_MAX_PATCHED_ROWS / Max(page_rows, 1));

	return engines_hash_key(scan) || hp_scan_processes(scan) == 1 ?
			   pages :
			   Min(pages, FEW_PAGES);
}

/* Values that are not passed as they are go into arrays one by one anyway. */
bool
hp_patches_beat_runs(const HpScan *scan)
{
	return scan->tables != NULL && scan->tables->blocks > 0 &&
		   scan->expected_rows >= MANY_ROWS && scan->input->nvalues > 0 &&
		   scan->input->all_byval && engines_hash_key(scan) &&
		   (double) scan->tables->blocks <= affordable_pages(scan) &&
		   hp_engines_know_formats();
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
	double allowance = affordable_pages(use->scan);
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
	{
		allowance /= 2; /* the runs need memory too */
		qsort(cheapest_first, pins->count, sizeof(*cheapest_first),
			  compare_changes);
	}

	for (int i = 0; i < pins->count; i++)
	{
		const HpPinnedSegment *segment = cheapest_first[i];
		bool *is_left_out = &use->is_left_out[segment - pins->segments];

		*is_left_out |= !can_afford_all && (segment->rows == 0 ||
											changed_pages(segment) > allowance);
		if (*is_left_out)
			continue;
		allowance -= changed_pages(segment);
		takes_any = true;
	}
	pfree(cheapest_first);
	return takes_any;
}

static Task *
shared_tasks(SharedPatches *shared)
{
	return (Task *) ((char *) shared + shared->tasks_offset);
}

static char *
shared_conditions(SharedPatches *shared)
{
	return (char *) (shared_tasks(shared) + shared->count);
}

static void
aim_scan(Patcher *self, const Task *task, HpStretch pages)
{
	int nfields = self->shared->nfields;
	const AttrNumber *attnums =
		self->shared->attnums + (Size) task->segment.table * nfields;

	hp_block_scan_open(&self->blocks, task->segment.table, task->relid, nfields,
					   attnums);
	if (self->builder == NULL)
		self->builder = hp_builder_create(RelationGetDescr(self->blocks.table),
										  nfields, attnums);
	hp_block_scan_aim(&self->blocks, task->segment.first + pages.first,
					  pages.end - pages.first);
}

static bool
send_patch(Patcher *self)
{
	HpCall *call = self->call;
	HpReply reply;
	bool is_sent;

	if (self->builder == NULL || self->builder->npages == 0)
		return true;
	call->stats.batches++;
	call->stats.gpu_batches += self->shared->location == HP_ON_GPU;

	hp_call_enter(call, HP_PHASE_STORE);
	is_sent = hp_builder_send(self->builder, self->link, HP_REQUEST_PATCH,
							  (HpSegmentHeader){.query = self->shared->query},
							  &reply);
	hp_call_enter(call, HP_PHASE_READ);
	return is_sent;
}

/* Returns how many rows of the page are left in the fields. */
static uint32
apply_conditions(Patcher *self, uint32 rows)
{
	uint16 kept[MaxHeapTuplesPerPage];
	MemoryContext caller = MemoryContextSwitchTo(self->page_context);
	int count =
		hp_compare_rows(self->comparisons, self->fields, (int) rows, kept);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(self->page_context);
	hp_page_keep(self->blocks.reader, kept, count);
	return count;
}

static bool
patch_segment(Patcher *self, const Task *task)
{
	const HpPinnedSegment *segment = &task->segment;
	uint32 rows_read = 0;

	for (HpStretch pages = {0};
		 hp_next_stretch(&segment->valid, false, segment->blocks, &pages);)
	{
		uint32 rows;

		aim_scan(self, task, pages);
		while ((rows = hp_page_read_next(self->blocks.reader, self->blocks.scan,
										 self->fields)) > 0)
		{
			BlockNumber page =
				((HeapScanDesc) self->blocks.scan)->rs_cblock - segment->first;

			rows_read += rows;
			if (self->comparisons != NIL &&
				(rows = apply_conditions(self, rows)) == 0)
				continue;
			hp_builder_add_page(self->builder,
								(uint64) task->number * HP_SEGMENT_PAGES + page,
								self->fields, rows);
			if (hp_builder_has_patch(self->builder) && !send_patch(self))
				return false;
		}
	}
	hp_call_advance(self->call, rows_read);
	return !task->ends_claim || send_patch(self);
}

/* Whoever draws a claim's first task does all of the claim. */
static bool
patch_claims(Patcher *self)
{
	SharedPatches *shared = self->shared;
	const Task *tasks = shared_tasks(shared);
	uint32 i;

	while (!pg_atomic_read_u32(&shared->has_failed) &&
		   (i = pg_atomic_fetch_add_u32(&shared->next, 1)) < shared->count)
	{
		if (i > 0 && !tasks[i - 1].ends_claim)
			continue;
		do
		{
			if (!patch_segment(self, &tasks[i]))
				return false;
		} while (!tasks[i++].ends_claim);
	}
	return true;
}

void
hp_patch_work(HpMember *member)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart patches", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	SharedPatches *shared = member->state;
	Patcher self = {member->call, shared, member->local,
					palloc(shared->nfields * sizeof(HpField))};
	List *conditions = stringToNode(shared_conditions(shared));
	ListCell *cell;

	foreach(cell, conditions)
		self.comparisons =
			lappend(self.comparisons, hp_comparison_create(lfirst(cell), NULL));
	self.page_context = AllocSetContextCreate(context, "hashpart comparisons",
											  ALLOCSET_SMALL_SIZES);
	self.blocks = hp_block_scan();
	if (self.link == NULL)
		hp_link_join(self.link = hp_link_create());
	if ((self.link->peer < 0 || !patch_claims(&self)) &&
		pg_atomic_exchange_u32(&shared->has_failed, true) == false)
		shared->reason = self.link->reason;

	hp_block_scan_close(&self.blocks);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

/* Returns how many there are, and adds up their pages. */
static uint32
list_tasks(const HpTables *tables, const HpPins *pins, const bool *is_left_out,
		   Task *tasks, uint64 *pages)
{
	uint64 claimed = 0;
	uint32 count = 0;

	for (int i = 0; i < pins->count; i++)
	{
		const HpPinnedSegment *segment = &pins->segments[i];

		if (is_left_out[i] || changed_pages(segment) == 0)
			continue;
		*pages += changed_pages(segment);
		tasks[count] = (Task){*segment, i, tables->tables[segment->table].relid,
							  *pages - claimed >= CLAIM_PAGES};
		if (tasks[count++].ends_claim)
			claimed = *pages;
	}
	if (count > 0)
		tasks[count - 1].ends_claim = true;
	return count;
}

bool
hp_send_patches(HpCall *call, const HpTables *tables, const HpPins *pins,
				const bool *is_left_out, List *conditions)
{
	Task *tasks = palloc(pins->count * sizeof(Task));
	uint64 pages = 0;
	uint32 count = list_tasks(tables, pins, is_left_out, tasks, &pages);
	Size attnums_size =
		(Size) tables->count * tables->nfields * sizeof(AttrNumber);
	Size tasks_offset =
		MAXALIGN(offsetof(SharedPatches, attnums) + attnums_size);
	const char *text;
	HpMember *leader;
	SharedPatches *shared;
	bool has_failed;

	if (count == 0)
		return true;
	text = nodeToString(conditions);
	leader = hp_workers_create(
		call, 1 + hp_tables_workers(tables, pages),
		tasks_offset + count * sizeof(Task) + strlen(text) + 1, NULL);
	leader->local = pins->link;
	shared = leader->state;
	shared->query = pins->query;
	shared->location = pins->location;
	shared->nfields = tables->nfields;
	shared->tasks_offset = tasks_offset;
	shared->count = count;
	pg_atomic_init_u32(&shared->next, 0);
	pg_atomic_init_u32(&shared->has_failed, false);
	memcpy(shared->attnums, tables->attnums, attnums_size);
	memcpy(shared_tasks(shared), tasks, count * sizeof(Task));
	memcpy(shared_conditions(shared), text, strlen(text) + 1);

	hp_workers_run(leader, hp_patch_work);
	has_failed = pg_atomic_read_u32(&shared->has_failed);
	if (has_failed)
		pins->link->reason = shared->reason;
	hp_workers_end(leader);
	return !has_failed;
}
