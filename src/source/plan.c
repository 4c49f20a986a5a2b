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
#include "source/nodes.h"
#include "source/pages.h"

typedef struct PlanSource
{
	HpFieldSource base;
	HpNodeReader *reader;

	QueryDesc *query;  /* if the plan is a whole one */
	int setting_level; /* for AtEOXact_GUC() */
} PlanSource;

static uint32
fetch_rows(HpFieldSource *source)
{
	return hp_node_read(((PlanSource *) source)->reader, source->fields,
						source->wanted);
}

static PlanSource *
plan_source(const HpInput *input, PlanState *plan, HpFetch fetch)
{
	PlanSource *self = hp_field_source_create(sizeof(PlanSource), input, fetch);

	self->base.source.may_block = !hp_is_bare_scan(plan, 0, NULL);
	self->reader = hp_node_reader_create(input, plan);
	return self;
}

HpSource *
hp_plan_source(const HpInput *input, PlanState *plan)
{
	return &plan_source(input, plan, fetch_rows)->base.source;
}

bool
hp_plan_source_has_rows(HpSource *source)
{
	return hp_field_source_has_rows((HpFieldSource *) source, 1);
}

/*
 * ExecutorRun() gives a plan no workers unless it may push all rows at once.
 * So we pull them, between what it does before and after.
 */
static uint32
fetch_query_rows(HpFieldSource *source)
{
	PlanSource *self = (PlanSource *) source;
	uint32 rows = fetch_rows(source);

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
	PlanSource *self = plan_source(input, query->planstate, fetch_query_rows);

	Assert(query->estate->es_junkFilter == NULL);
	self->query = query;
	self->setting_level = hp_turn_setting_off("synchronize_seqscans");
	query->estate->es_use_parallel_mode =
		query->plannedstmt->parallelModeNeeded;
	if (query->plannedstmt->parallelModeNeeded)
		EnterParallelMode();
	return &self->base.source;
}
