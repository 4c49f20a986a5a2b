/*
 * plan.c
 *		A plan's node, or a whole query, as a source.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "utils/guc.h"

#include "planner/query.h"
#include "source/fields.h"
#include "source/pages.h"

#define MAX_FETCHED_VALUES 512

typedef struct ScanSource
{
	HpFieldSource base;
	ScanState *node;
	HpPageReader *reader;
} ScanSource;

typedef struct TupleSource
{
	HpFieldSource base;
	PlanState *plan; /* NULL once it has ended */
	uint32 capacity; /* more than one row only if no value points anywhere */
	Datum *values;	 /* "capacity" for each used field in turn */
	bool *nulls;

	QueryDesc *query;  /* if the plan is a whole one */
	int setting_level; /* for AtEOXact_GUC() */
} TupleSource;

/* What ExecProcNode() would do, were it called for each of a page's rows. */
static uint32
fetch_page(HpFieldSource *source)
{
	ScanSource *self = (ScanSource *) source;
	PlanState *plan = &self->node->ps;
	MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);
	uint32 rows;

	if (plan->instrument != NULL)
		InstrStartNode(plan->instrument);

	/* A parallel scan has been begun already, and so has one that is rerun. */
	if (self->node->ss_currentScanDesc == NULL)
		self->node->ss_currentScanDesc = table_beginscan(
			self->node->ss_currentRelation, plan->state->es_snapshot, 0, NULL);
	rows = hp_page_read_next(self->reader, self->node->ss_currentScanDesc,
							 source->fields);

	if (plan->instrument != NULL)
		InstrStopNode(plan->instrument, rows);
	MemoryContextSwitchTo(caller);
	return rows;
}

static HpSource *
scan_source(const HpInput *input, ScanState *node, const AttrNumber *attnums)
{
	ScanSource *self =
		hp_field_source_create(sizeof(ScanSource), input, fetch_page);
	AttrNumber *used = palloc0(input->nfields * sizeof(AttrNumber));

	for (int i = 0; i < input->nused; i++)
		used[input->used_fields[i]] = attnums[input->used_fields[i]];
	self->node = node;
	self->reader =
		hp_page_reader_create(node->ss_currentRelation, input->nfields, used);
	return &self->base.source;
}

static inline void
keep_tuple(TupleSource *self, TupleTableSlot *slot, uint32 row)
{
	const HpInput *input = self->base.source.input;
	Size start = 0;

	slot_getsomeattrs(slot, input->nfields);
	for (int i = 0; i < input->nused; i++, start += self->capacity)
	{
		int field = input->used_fields[i];

		self->values[start + row] = slot->tts_values[field];
		self->nulls[start + row] = slot->tts_isnull[field];
		if (slot->tts_isnull[field])
			self->base.fields[field].nulls = &self->nulls[start];
	}
}

static uint32
fetch_tuples(HpFieldSource *source)
{
	TupleSource *self = (TupleSource *) source;
	const HpInput *input = source->source.input;
	MemoryContext caller;
	uint32 rows = 0;

	if (self->plan == NULL)
		return 0;
	for (int i = 0; i < input->nused; i++)
		source->fields[input->used_fields[i]].nulls = NULL;

	/* Plan nodes allocate for the whole query in the current context. */
	caller = MemoryContextSwitchTo(self->plan->state->es_query_cxt);
	while (self->plan != NULL && rows < self->capacity)
	{
		TupleTableSlot *slot = ExecProcNode(self->plan);

		if (TupIsNull(slot))
			self->plan = NULL;
		else
			keep_tuple(self, slot, rows++);
	}
	MemoryContextSwitchTo(caller);
	return rows;
}

static TupleSource *
tuple_source(const HpInput *input, PlanState *plan, HpFetch fetch)
{
	TupleSource *self =
		hp_field_source_create(sizeof(TupleSource), input, fetch);
	Size capacity =
		input->all_byval ? MAX_FETCHED_VALUES / input->nused + 1 : 1;

	self->base.source.may_block = true;
	self->plan = plan;
	self->capacity = capacity;
	self->values = palloc(capacity * input->nused * sizeof(Datum));
	self->nulls = palloc(capacity * input->nused);
	for (int i = 0; i < input->nused; i++)
		self->base.fields[input->used_fields[i]].values =
			&self->values[i * capacity];
	return self;
}

HpSource *
hp_plan_source(const HpInput *input, PlanState *plan)
{
	AttrNumber *attnums = palloc(input->nfields * sizeof(AttrNumber));

	if (plan->chgParam != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);

		ExecReScan(plan);
		MemoryContextSwitchTo(caller);
	}
	if (hp_is_bare_scan(plan, input->nfields, attnums))
		return scan_source(input, (ScanState *) plan, attnums);
	return &tuple_source(input, plan, fetch_tuples)->base.source;
}

/*
 * ExecutorRun() gives a plan no workers unless it may push all rows at once.
 * So we pull them, between what it does before and after.
 */
static uint32
fetch_query_tuples(HpFieldSource *source)
{
	TupleSource *self = (TupleSource *) source;
	uint32 rows = fetch_tuples(source);

	if (rows > 0)
		return rows;

	ExecShutdownNode(self->query->planstate);
	if (self->query->plannedstmt->parallelModeNeeded)
		ExitParallelMode();
	AtEOXact_GUC(true, self->setting_level);
	hp_query_end(self->query);
	return 0;
}

HpSource *
hp_query_source(const HpInput *input, QueryDesc *query)
{
	TupleSource *self =
		tuple_source(input, query->planstate, fetch_query_tuples);

	Assert(query->estate->es_junkFilter == NULL);
	self->query = query;
	self->setting_level = hp_turn_setting_off("synchronize_seqscans");
	query->estate->es_use_parallel_mode =
		query->plannedstmt->parallelModeNeeded;
	if (query->plannedstmt->parallelModeNeeded)
		EnterParallelMode();
	return &self->base.source;
}
