/*
 * node.c
 *		Execute a fused node: return its program's rows, or its stock node's.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "fused/node.h"

PlanState *
hp_stock_core(const HpFusedState *node)
{
	PlanState *core = node->stock;

	while (IsA(core, ResultState))
		core = outerPlanState(core);
	return core;
}

List *
hp_passed_plans(PlanState *plan)
{
	List *children = NIL;

	if (IsA(plan, SubqueryScanState))
		return list_make1(((SubqueryScanState *) plan)->subplan);
	if (IsA(plan, ResultState))
		return list_make1(outerPlanState(plan));
	for (int i = 0; i < castNode(AppendState, plan)->as_nplans; i++)
		children = lappend(children, ((AppendState *) plan)->appendplans[i]);
	return children;
}

static List *
add_scans(List *scans, PlanState *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, SeqScanState))
		return lappend(scans, plan);
	foreach(cell, hp_passed_plans(plan))
		scans = add_scans(scans, lfirst(cell));
	return scans;
}

List *
hp_stock_scans(const HpFusedState *node)
{
	return add_scans(NIL, node->stock);
}

/* Let EXPLAIN and the executor's walks see what hangs on the stock nodes. */
static void
adopt_children(HpFusedState *self)
{
	PlanState *ps = &self->css.ss.ps;
	List *hidden = list_make1(hp_stock_core(self));
	PlanState *core = linitial(hidden);
	ListCell *cell;

	if (self->kind == HP_FUSED_SCAN)
		hidden = hp_stock_scans(self);
	else if (self->kind == HP_FUSED_JOIN)
	{
		hidden = lappend(hidden, innerPlanState(core));
		self->css.custom_ps = list_make2(outerPlanState(core),
										 outerPlanState(innerPlanState(core)));
	}
	else
		self->css.custom_ps =
			list_make1(hp_fused_option(self, HP_SORTS_INPUT) ?
						   outerPlanState(outerPlanState(core)) :
						   outerPlanState(core));

	for (PlanState *gate = self->stock; gate != core;
		 gate = outerPlanState(gate))
		hidden = lappend(hidden, gate);
	foreach(cell, hidden)
		ps->subPlan =
			list_concat(ps->subPlan, ((PlanState *) lfirst(cell))->subPlan);
}

static void
begin_node(CustomScanState *css, EState *estate, int eflags)
{
	HpFusedState *self = (HpFusedState *) css;
	const CustomScan *plan = (CustomScan *) css->ss.ps.plan;

	self->stock = ExecInitNode(linitial(plan->custom_plans), estate, eflags);
	self->context = AllocSetContextCreate(
		estate->es_query_cxt, "hashpart program", ALLOCSET_DEFAULT_SIZES);
	adopt_children(self);
}

static List *
add_fused_nodes(List *nodes, PlanState *plan)
{
	HpFusedState *node = hp_as_fused(plan);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, node ? node->css.custom_ps : hp_passed_plans(plan))
		if (node == NULL ||
			hp_fused_option(node, HP_FUSES_OUTER + foreach_current_index(cell)))
			nodes = add_fused_nodes(nodes, lfirst(cell));
	return node ? lappend(nodes, node) : nodes;
}

List *
hp_fused_nodes(HpFusedState *top)
{
	return add_fused_nodes(NIL, &top->css.ss.ps);
}

/* Else each would try its own program, and meet the failure again. */
static void
turn_to_stock(HpFusedState *top)
{
	ListCell *cell;

	foreach(cell, hp_fused_nodes(top))
	{
		HpFusedState *node = lfirst(cell);

		Assert(node->result == NULL);
		node->is_stock = true;
	}
}

/* The columns past the stock node's are for a program alone. */
static TupleTableSlot *
store_row(TupleTableSlot *slot, int ncolumns)
{
	for (int i = ncolumns; i < slot->tts_tupleDescriptor->natts; i++)
		slot->tts_isnull[i] = true;
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
next_stock_row(HpFusedState *self, TupleTableSlot *slot)
{
	TupleTableSlot *row = ExecProcNode(self->stock);

	if (TupIsNull(row))
		return NULL;
	slot_getallattrs(row);
	memcpy(slot->tts_values, row->tts_values, row->tts_nvalid * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, row->tts_nvalid * sizeof(bool));
	return store_row(slot, row->tts_nvalid);
}

static TupleTableSlot *
next_result_row(HpFusedState *self, TupleTableSlot *slot)
{
	HpFusedResult *result = self->result;
	MemoryContext caller;
	const int64_t *row;
	int i;

	if (result->next == result->rows)
		return NULL;
	row = hp_result_row(result, result->order ? result->order[result->next] :
												result->next);
	result->next++;

	caller = MemoryContextSwitchTo(
		self->css.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	for (i = 0; i < list_length(result->columns); i++)
		slot->tts_values[i] =
			hp_read_value(list_nth(result->columns, i), &result->layout,
						  result->memory, row, &slot->tts_isnull[i]);
	MemoryContextSwitchTo(caller);
	return store_row(slot, i);
}

static TupleTableSlot *
next_row(ScanState *scan)
{
	HpFusedState *self = (HpFusedState *) scan;
	TupleTableSlot *slot = ExecClearTuple(scan->ss_ScanTupleSlot);

	if (!self->is_stock && self->result == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(self->context);

		self->result = hp_run_fused(self);
		MemoryContextSwitchTo(caller);
		if (self->result == NULL)
		{
			MemoryContextReset(self->context);
			turn_to_stock(self);
		}
	}
	return self->result ? next_result_row(self, slot) :
						  next_stock_row(self, slot);
}

static bool
recheck_row(ScanState *scan, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
execute_node(CustomScanState *css)
{
	return ExecScan(&css->ss, next_row, recheck_row);
}

static void
rescan_node(CustomScanState *css)
{
	HpFusedState *self = (HpFusedState *) css;

	ExecScanReScan(&css->ss);
	if (css->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(self->stock, css->ss.ps.chgParam);
	if (self->stock->chgParam == NULL)
		ExecReScan(self->stock);

	if (css->ss.ps.chgParam != NULL)
	{
		self->result = NULL;
		MemoryContextReset(self->context);
	}
	else if (self->result != NULL)
		self->result->next = 0;
}

static void
end_node(CustomScanState *css)
{
	HpFusedState *self = (HpFusedState *) css;

	MemoryContextDelete(self->context);
	ExecEndNode(self->stock);
}

static const CustomExecMethods exec_methods = {.CustomName = "HashpartFused",
											   .BeginCustomScan = begin_node,
											   .ExecCustomScan = execute_node,
											   .EndCustomScan = end_node,
											   .ReScanCustomScan = rescan_node,
											   .ExplainCustomScan =
												   hp_explain_fused};

HpFusedState *
hp_as_fused(PlanState *plan)
{
	return IsA(plan, CustomScanState) &&
				   ((CustomScanState *) plan)->methods == &exec_methods ?
			   (HpFusedState *) plan :
			   NULL;
}

static Node *
create_state(CustomScan *plan)
{
	HpFusedState *self =
		(HpFusedState *) newNode(sizeof(HpFusedState), T_CustomScanState);

	self->css.methods = &exec_methods;
	self->kind = plan->methods - hp_fused_scan_methods;
	return (Node *) self;
}

/* They are not parallel safe, so no worker has to find them by name. */
const CustomScanMethods hp_fused_scan_methods[HP_NUM_FUSED_KINDS] = {
	[HP_FUSED_SCAN] = {"HashpartScan", create_state},
	[HP_FUSED_JOIN] = {"HashpartJoin", create_state},
	[HP_FUSED_AGG] = {"HashpartAgg", create_state}};
