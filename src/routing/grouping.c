/*
 * grouping.c
 *		The plan node that hands an INSERT its rows leaf by leaf.
 *
 * Rows in random order touch another table and other indexes each, and miss
 * every cache.  This node reads a chunk of rows, has the engine group them by
 * leaf, returns them, and starts over.  It sits right under ModifyTable, where
 * casts and defaults have been applied, so it sees the keys that will be stored
 * and changes nothing but the order of rows of different leaves.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "executor/dispatch.h"
#include "routing/grouping.h"
#include "settings.h"

#define NODE_NAME "HashpartLoad"

#define JOB_BYTES_PER_ROW (sizeof(int32) + sizeof(MinimalTuple))
#define MAX_CHUNK_ROWS (HP_MAX_JOB_BYTES / JOB_BYTES_PER_ROW)
#define FIRST_CHUNK_CAPACITY 256
#define PROGRESS_ROWS 1024

/* Grouped rows lie scattered in memory; asked for together, their misses
 * overlap. */
#define PREFETCH_ROWS 32

/* The engine's input or its output. */
typedef struct RowList
{
	int32 *leaves;
	MinimalTuple *tuples;
} RowList;

typedef struct GroupingState
{
	CustomScanState node;
	HpCall *call;
	HpLeaves *leaves;
	TupleTableSlot *stored_row;
	bool source_done;

	/* The chunk.  Rows before "next" have been returned. */
	MemoryContext tuple_context;
	RowList read;
	RowList grouped;
	uint32 capacity;
	uint32 count;
	uint32 next;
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
	state->tuple_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart chunk", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, 1024 * 1024);

	state->capacity = FIRST_CHUNK_CAPACITY;
	state->read.leaves = palloc(state->capacity * sizeof(int32));
	state->read.tuples = palloc(state->capacity * sizeof(MinimalTuple));
}

static void
add_row(GroupingState *state, TupleTableSlot *row)
{
	RowList *read = &state->read;
	MemoryContext caller;

	if (state->count == state->capacity)
	{
		state->capacity *= 2;
		read->leaves = repalloc(read->leaves, state->capacity * sizeof(int32));
		read->tuples =
			repalloc(read->tuples, state->capacity * sizeof(MinimalTuple));
	}

	read->leaves[state->count] = hp_leaves_route(state->leaves, row);
	caller = MemoryContextSwitchTo(state->tuple_context);
	read->tuples[state->count++] = ExecCopySlotMinimalTuple(row);
	MemoryContextSwitchTo(caller);
}

static bool
chunk_is_full(const GroupingState *state)
{
	/* The list as read may be half empty; then come the output and scratch. */
	Size lists = state->count * 4 * JOB_BYTES_PER_ROW;

	return state->count == MAX_CHUNK_ROWS ||
		   MemoryContextMemAllocated(state->tuple_context, false) + lists >=
			   hp_work_mem_bytes();
}

static void
read_chunk(GroupingState *state)
{
	ExecClearTuple(state->stored_row);
	MemoryContextReset(state->tuple_context);
	state->count = 0;
	state->next = 0;

	do
	{
		TupleTableSlot *row = ExecProcNode(outerPlanState(state));

		if (TupIsNull(row))
		{
			state->source_done = true;
			break;
		}
		add_row(state, row);
		if (state->count % PROGRESS_ROWS == 0)
			hp_call_advance(state->call, PROGRESS_ROWS);
	} while (!chunk_is_full(state));
	hp_call_advance(state->call, state->count % PROGRESS_ROWS);
}

static void
group_chunk(GroupingState *state)
{
	RowList grouped = {
		MemoryContextAlloc(state->tuple_context, state->count * sizeof(int32)),
		MemoryContextAlloc(state->tuple_context,
						   state->count * sizeof(MinimalTuple))};
	HpColumn tuples = {state->read.tuples, grouped.tuples,
					   sizeof(MinimalTuple)};
	HpPartitionJob job = {.rows = state->count,
						  .partitions = hp_leaves_met(state->leaves),
						  .hash = HP_HASH_IDENTITY,
						  .key_width = sizeof(int32),
						  .keys = state->read.leaves,
						  .keys_out = grouped.leaves,
						  .ncolumns = 1,
						  .columns = &tuples};

	hp_partition(state->call, &job);
	state->grouped = grouped;
}

static bool
next_chunk(GroupingState *state)
{
	if (state->source_done)
		return false;

	hp_call_enter(state->call, HP_PHASE_READ);
	read_chunk(state);
	hp_call_enter(state->call, HP_PHASE_PARTITION);
	if (state->count > 0)
		group_chunk(state);
	hp_call_enter(state->call, HP_PHASE_OUTPUT);
	return state->count > 0;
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

static void
prefetch_rows(const GroupingState *state, uint32 first)
{
	for (uint32 i = first; i < Min(first + PREFETCH_ROWS, state->count); i++)
	{
		const char *tuple = (const char *) state->grouped.tuples[i];

		/* The header, and the first values, which may be in the next line. */
		__builtin_prefetch(tuple);
		__builtin_prefetch(tuple + 2 * SizeofMinimalTupleHeader);
	}
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	GroupingState *state = (GroupingState *) node;
	uint32 row;

	if (state->next == state->count && !next_chunk(state))
		return NULL;

	row = state->next++;
	if (row % PREFETCH_ROWS == 0)
		prefetch_rows(state, row);
	hp_leaves_expect(state->leaves, state->grouped.leaves[row]);
	return as_virtual_tuple(state, state->grouped.tuples[row]);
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

/* ModifyTable wants to see the NULL constants of dropped and generated columns.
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

void
hp_grouping_connect(ModifyTableState *insert, HpLeaves *leaves, HpCall *call)
{
	GroupingState *state =
		(GroupingState *) castNode(CustomScanState, outerPlanState(insert));

	state->leaves = leaves;
	state->call = call;
}
