/*
 * plan.c
 *		Read the rows of a running plan's node into batches.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"

#include "source/pages.h"

/* What ExecProcNode() would do, were it called until the scan ends. */
static void
read_bare_scan(HpBatch *batch, ScanState *node, const AttrNumber *attnums)
{
	PlanState *plan = &node->ps;
	int64 rows;

	if (plan->chgParam != NULL)
		ExecReScan(plan);
	if (plan->instrument != NULL)
		InstrStartNode(plan->instrument);

	/* A parallel scan has been begun already, and so has one that is rerun. */
	if (node->ss_currentScanDesc == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);

		node->ss_currentScanDesc = table_beginscan(
			node->ss_currentRelation, plan->state->es_snapshot, 0, NULL);
		MemoryContextSwitchTo(caller);
	}

	batch->may_overlap = true;
	rows = hp_read_pages(batch, node->ss_currentScanDesc, attnums);

	if (plan->instrument != NULL)
		InstrStopNode(plan->instrument, (double) rows);
}

static void
read_tuples(HpBatch *batch, PlanState *plan)
{
	for (;;)
	{
		TupleTableSlot *slot = ExecProcNode(plan);

		if (TupIsNull(slot))
			return;
		slot_getsomeattrs(slot, batch->input->nfields);
		hp_batch_add(batch, slot->tts_values, slot->tts_isnull);
	}
}

void
hp_read_plan(HpBatch *batch, PlanState *plan)
{
	AttrNumber *attnums = palloc(batch->input->nfields * sizeof(AttrNumber));

	if (hp_is_bare_scan(plan, batch->input->nfields, attnums))
		read_bare_scan(batch, (ScanState *) plan, attnums);
	else
		read_tuples(batch, plan);
	pfree(attnums);
}
