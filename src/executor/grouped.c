/*
 * grouped.c
 *		A scan's rows in the order of their partitions, piece by piece.
 *
 * The service partitions the rows that it has cached, and those that we send
 * it as patches, and streams them.  A team partitions the others into runs.
 * Both come by partition and then in source order, so they are merged on those
 * two.
 *
 * That order does not depend on which rows were cached.  If the service is lost
 * halfway, we partition the whole tables under the same snapshot, and skip as
 * many rows as we have returned.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "cache/stream.h"
#include "executor/grouped.h"
#include "executor/partition_sink.h"
#include "settings.h"
#include "spill/cursor.h"
#include "spill/run.h"

/* Directories and padding, beside the rows themselves. */
#define RUN_OVERHEAD 1.03

struct HpGrouped
{
	HpScan *scan;
	uint32 partitions;
	Snapshot snapshot;
	uint64 returned;
	uint64 to_skip;

	HpCachedStream *cached; /* NULL if no rows come from the cache */
	HpMember *team;			/* NULL if all do */
	HpCursor *cursor;
	const HpSlice *slice; /* the runs' next, or NULL at their end */
	bool slice_is_spent;
};

typedef struct SharedPlan
{
	uint32 partitions;
	Size batch_memory; /* of all processes; afterwards, the cursor's */
	double rows;
} SharedPlan;

extern PGDLLEXPORT void hp_partition_work(HpMember *member);

void
hp_partition_work(HpMember *member)
{
	const SharedPlan *plan = hp_scan_state(member);

	hp_partition_source(member->call, hp_scan_source(member), member->store,
						(HpRunSet){0, plan->partitions},
						(HpShare){plan->batch_memory / member->processes,
								  plan->rows / member->processes});
	hp_store_publish(member->store);
}

/* "memory" is for runs and batches together. */
static HpStoreBudget
plan_budget(const HpScan *scan, Size memory)
{
	const HpRowType *type = &scan->input->stored_type;
	double width = (double) hp_row_width(type);
	HpStoreBudget budget = {.limit = memory - memory / 4};

	if (hp_row_has_area(type))
		width = Max(width, scan->expected_width + sizeof(HpAreaOffset));
	budget.expected = hp_scan_rows_to_read(scan) * width * RUN_OVERHEAD;

	/* If most runs will go to files anyway, long ones are the better buy. */
	if (budget.expected > 2.0 * (double) budget.limit)
		budget.limit = memory / 8;
	return budget;
}

static void
partition_uncached(HpGrouped *self, Size memory)
{
	HpScan *scan = self->scan;
	HpStoreBudget budget = plan_budget(scan, memory);
	SharedPlan plan = {self->partitions, memory - budget.limit,
					   hp_scan_rows_to_read(scan)};
	int processes = hp_scan_processes(scan);

	hp_call_choose_engine(scan->call,
						  &(HpWorkload){HP_WORK_MOVE, scan->expected_rows,
										self->partitions, processes});
	self->team = hp_scan_team(
		scan, (HpScanTeamPlan){processes, sizeof(SharedPlan), &budget,
							   (double) self->partitions * HP_ROWS_PER_SLICE});
	*(SharedPlan *) hp_scan_state(self->team) = plan;
	hp_workers_run(self->team, hp_partition_work);

	hp_call_enter(scan->call, HP_PHASE_OUTPUT);
	self->cursor = hp_cursor_open(self->team->store, 0,
								  &scan->input->stored_type, plan.batch_memory);
	self->slice_is_spent = true;
}

HpGrouped *
hp_grouped_begin(HpScan *scan, uint32 partitions, uint32 piece_rows)
{
	HpGrouped *self = palloc0(sizeof(HpGrouped));
	Size memory = hp_work_mem_bytes();

	self->scan = scan;
	self->partitions = partitions;
	self->snapshot = GetActiveSnapshot();
	self->cached =
		hp_cached_stream_begin(scan, partitions, piece_rows, &memory);
	if (self->cached == NULL || scan->ranges.blocks > 0)
		partition_uncached(self, memory);
	hp_call_enter(scan->call, HP_PHASE_OUTPUT);
	return self;
}

void
hp_grouped_end(HpGrouped *self)
{
	if (self->cached != NULL)
		hp_cached_stream_end(self->cached);
	if (self->team != NULL)
		hp_workers_end(self->team);
	self->cached = NULL;
	self->team = NULL;
	self->slice = NULL;
	self->slice_is_spent = false;
}

static void
start_again_without_cache(HpGrouped *self)
{
	HpScan *scan = self->scan;

	hp_grouped_end(self);
	hp_tables_check_unchanged(scan->tables);
	self->to_skip = self->returned;

	PushActiveSnapshot(self->snapshot);
	partition_uncached(self, hp_work_mem_bytes());
	PopActiveSnapshot();
}

static bool
merge_next(HpGrouped *self, HpPiece *piece)
{
	if (self->slice_is_spent)
		self->slice = hp_cursor_next(self->cursor);
	self->slice_is_spent = false;

	if (self->cached != NULL)
		switch (hp_cached_stream_next(self->cached, self->slice, piece))
		{
			case HP_STREAM_PIECE:
				return true;
			case HP_STREAM_LOST:
				start_again_without_cache(self);
				return merge_next(self, piece);
			case HP_STREAM_NONE:
				break;
		}

	if (self->slice == NULL)
		return false;
	*piece = (HpPiece){self->slice->partition, hp_cursor_rows(self->cursor), 0,
					   self->slice->rows};
	self->slice_is_spent = true;
	return true;
}

bool
hp_grouped_next(HpGrouped *self, HpPiece *piece)
{
	while (merge_next(self, piece))
	{
		uint32 skipped = Min(self->to_skip, piece->count);

		self->to_skip -= skipped;
		piece->first += skipped;
		piece->count -= skipped;
		self->returned += piece->count;
		if (piece->count > 0)
			return true;
	}
	Assert(self->to_skip == 0);
	return false;
}
