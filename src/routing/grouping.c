/*
 * grouping.c
 *		The plan node that hands an INSERT its rows leaf by leaf.
 *
 * This node reads a chunk of rows, has it grouped by leaf, passes the rows on,
 * and starts over.  It sits right under ModifyTable, where casts and defaults
 * have been applied, so it sees the keys that will be stored and changes
 * nothing but the order of rows of different leaves.  It returns only the rows
 * that the inserter cannot write in bulk.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"

#include "routing/chunk.h"
#include "routing/grouping.h"
#include "routing/inserter.h"

#define NODE_NAME "HashpartLoad"
#define NO_LEAF (-1)

typedef struct GroupingState
{
	CustomScanState node;
	HpCall *call;
	HpLeaves *leaves;
	HpInserter *inserter;
	HpChunk *chunk;
	TupleTableSlot *stored_row;
	bool source_done;
	int32 leaf;	  /* of the latest row that left the chunk */
	bool in_bulk; /* does the inserter take that leaf's rows? */
} GroupingState;

static void
begin_grouping(CustomScanState *node, EState *estate, int flags)
{
	GroupingState *state = (GroupingState *) node;
	PlanState *source =
		ExecInitNode(outerPlan(node->ss.ps.plan), estate, flags);

	outerPlanState(node) = source;
	state->stored_row = ExecInitExtraTupleSlot(
		estate, ExecGetResultType(source), &TTSOpsMinimalTuple);
	state->leaf = NO_LEAF;
}

static bool
has_read_enough(const GroupingState *state)
{
	return hp_chunk_is_full(state->chunk) ||
		   (hp_chunk_fills_pages(state->chunk) &&
			!hp_leaves_indexed(state->leaves));
}

static void
read_chunk(GroupingState *state)
{
	ExecClearTuple(state->stored_row);
	hp_chunk_reset(state->chunk);
	do
	{
		TupleTableSlot *row = ExecProcNode(outerPlanState(state));

		if (TupIsNull(row))
		{
			state->source_done = true;
			break;
		}
		hp_chunk_add(state->chunk, hp_leaves_route(state->leaves, row), row);
	} while (!has_read_enough(state));
}

/* The next row in grouped order, or NULL. */
static MinimalTuple
next_tuple(GroupingState *state, int32 *leaf)
{
	MinimalTuple tuple = hp_chunk_next(state->chunk, leaf);

	if (tuple != NULL)
		return tuple;

	hp_inserter_flush(state->inserter);
	if (state->source_done)
		return NULL;

	hp_call_enter(state->call, HP_PHASE_READ);
	read_chunk(state);
	hp_call_enter(state->call, HP_PHASE_PARTITION);
	hp_chunk_group(state->chunk, hp_leaves_met(state->leaves));
	hp_call_enter(state->call, HP_PHASE_OUTPUT);
	return hp_chunk_next(state->chunk, leaf);
}

static void
turn_to_leaf(GroupingState *state, int32 leaf)
{
	/* Rows that wait must be counted as the previous leaf's. */
	hp_inserter_flush(state->inserter);
	state->in_bulk = hp_inserter_set_leaf(
		state->inserter, hp_leaves_expect(state->leaves, leaf));
	state->leaf = leaf;
}

/* ModifyTable takes a virtual tuple as it is, and would copy any other. */
static TupleTableSlot *
as_virtual_tuple(GroupingState *state, MinimalTuple tuple)
{
	TupleTableSlot *stored = state->stored_row;
	TupleTableSlot *result = state->node.ss.ps.ps_ResultTupleSlot;
	int ncolumns = result->tts_tupleDescriptor->natts;

	ExecStoreMinimalTuple(tuple, stored, false);
	slot_getallattrs(stored);
	ExecClearTuple(result);
	memcpy(result->tts_values, stored->tts_values, ncolumns * sizeof(Datum));
	memcpy(result->tts_isnull, stored->tts_isnull, ncolumns * sizeof(bool));
	return ExecStoreVirtualTuple(result);
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	GroupingState *state = (GroupingState *) node;
	MinimalTuple tuple;
	int32 leaf;

	while ((tuple = next_tuple(state, &leaf)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (leaf != state->leaf)
			turn_to_leaf(state, leaf);
		if (!state->in_bulk)
			return as_virtual_tuple(state, tuple);
		hp_inserter_add(state->inserter, tuple);
	}
	return NULL;
}

static void
end_grouping(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

/* No ReScan: ModifyTable has none either. */
static const CustomExecMethods exec_methods = {.CustomName = NODE_NAME,
											   .BeginCustomScan =
												   begin_grouping,
											   .ExecCustomScan = next_row,
											   .EndCustomScan = end_grouping};

static Node *
create_state(CustomScan *plan)
{
	GroupingState *state = palloc0(sizeof(GroupingState));

	NodeSetTag(state, T_CustomScanState);
	state->node.methods = &exec_methods;
	return (Node *) state;
}

static const CustomScanMethods plan_methods = {
	.CustomName = NODE_NAME, .CreateCustomScanState = create_state};

/*
 * ModifyTable wants to see the NULL constants of dropped and generated
 * columns.
 */
static List *
pass_through(List *source_columns)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, source_columns)
	{
		TargetEntry *column = flatCopyTargetEntry(lfirst(cell));

		if (!IsA(column->expr, Const))
			column->expr = (Expr *) makeVarFromTargetEntry(OUTER_VAR, column);
		columns = lappend(columns, column);
	}
	return columns;
}

void
hp_grouping_plan(ModifyTable *insert)
{
	CustomScan *node = makeNode(CustomScan);
	Plan *plan = &node->scan.plan;
	Plan *source = outerPlan(insert);

	node->methods = &plan_methods;
	plan->startup_cost = source->startup_cost;
	plan->total_cost = source->total_cost;
	plan->plan_rows = source->plan_rows;
	plan->plan_width = source->plan_width;
	plan->targetlist = pass_through(source->targetlist);
	outerPlan(plan) = source;
	outerPlan(insert) = plan;
}

HpLeaves *
hp_grouping_start(ModifyTableState *insert, Query *query, HpCall *call)
{
	GroupingState *state =
		(GroupingState *) castNode(CustomScanState, outerPlanState(insert));
	MemoryContext caller =
		MemoryContextSwitchTo(insert->ps.state->es_query_cxt);

	state->call = call;
	state->leaves = hp_leaves_create(insert);
	state->inserter = hp_inserter_create(insert, query);
	state->chunk = hp_chunk_create(call);
	MemoryContextSwitchTo(caller);
	return state->leaves;
}
