/*
 * partition_node.c
 *		Execute Custom Scan (HashpartPartition).
 *
 * The planner offers the node only where no other node will rescan it.  It
 * cannot know whether a cursor will scroll, though.  If the executor says that
 * one may, we store all rows first, as a function scan does.  So we do if they
 * may point into a TOAST table, which the caller is free to truncate or drop
 * between two rows.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "executor/partition_node.h"
#include "sql/scan.h"

typedef struct PartitionNode
{
	CustomScanState scan;
	FuncExpr *call;
	List *arguments; /* of ExprState */

	MemoryContext context; /* of the result */
	HpScanResult *result;  /* NULL before the first row */

	bool may_scroll;
	Tuplestorestate *rows; /* NULL if they are streamed */
	TupleTableSlot *stored_row;
} PartitionNode;

static void
begin_node(CustomScanState *scan, EState *estate, int flags)
{
	PartitionNode *node = (PartitionNode *) scan;
	const CustomScan *plan = (CustomScan *) scan->ss.ps.plan;
	AclResult permission;

	node->call = linitial_node(FuncExpr, plan->custom_exprs);
	permission =
		hp_function_aclcheck(node->call->funcid, GetUserId(), ACL_EXECUTE);
	if (permission != ACLCHECK_OK)
		aclcheck_error(permission, OBJECT_FUNCTION,
					   get_func_name(node->call->funcid));
	InvokeFunctionExecuteHook(node->call->funcid);

	node->arguments = ExecInitExprList(node->call->args, &scan->ss.ps);
	node->context = AllocSetContextCreate(CurrentMemoryContext, "hashpart_scan",
										  ALLOCSET_DEFAULT_SIZES);
	node->may_scroll = (flags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND)) != 0;
	node->stored_row = ExecInitExtraTupleSlot(
		estate, scan->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
		&TTSOpsMinimalTuple);
}

static FunctionCallInfo
evaluate_arguments(PartitionNode *node)
{
	int count = list_length(node->arguments);
	FunctionCallInfo fcinfo = palloc(SizeForFunctionCallInfo(count));
	FmgrInfo *function = palloc(sizeof(FmgrInfo));

	fmgr_info(node->call->funcid, function);
	fmgr_info_set_expr((Node *) node->call, function);
	InitFunctionCallInfoData(*fcinfo, function, count, node->call->inputcollid,
							 NULL, NULL);
	for (int i = 0; i < count; i++)
		fcinfo->args[i].value = ExecEvalExpr(list_nth(node->arguments, i),
											 node->scan.ss.ps.ps_ExprContext,
											 &fcinfo->args[i].isnull);
	return fcinfo;
}

static TupleTableSlot *
next_streamed_row(PartitionNode *node)
{
	TupleTableSlot *slot = ExecClearTuple(node->scan.ss.ss_ScanTupleSlot);

	if (!hp_scan_result_next(node->result, slot->tts_values))
		return slot;
	memset(slot->tts_isnull, false, slot->tts_tupleDescriptor->natts);
	return ExecStoreVirtualTuple(slot);
}

static void
start_call(PartitionNode *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->context);
	FunctionCallInfo fcinfo = evaluate_arguments(node);
	TupleTableSlot *slot = node->scan.ss.ss_ScanTupleSlot;
	PgStat_FunctionCallUsage usage;

	pgstat_init_function_usage(fcinfo, &usage);
	PushActiveSnapshot(node->scan.ss.ps.state->es_snapshot);
	node->result = hp_scan_result_begin(fcinfo, slot->tts_tupleDescriptor);
	PopActiveSnapshot();
	pgstat_end_function_usage(&usage, true);
	if (node->may_scroll || hp_scan_result_reads_toast(node->result))
		node->rows = tuplestore_begin_heap(node->may_scroll, false, work_mem);
	MemoryContextSwitchTo(caller);

	while (node->rows != NULL && !TTS_EMPTY(next_streamed_row(node)))
	{
		CHECK_FOR_INTERRUPTS();
		tuplestore_puttupleslot(node->rows, slot);
	}
}

static TupleTableSlot *
next_row(ScanState *scan)
{
	PartitionNode *node = (PartitionNode *) scan;
	bool forward = ScanDirectionIsForward(scan->ps.state->es_direction);

	if (node->result == NULL)
		start_call(node);
	if (node->rows == NULL)
		return next_streamed_row(node);

	if (!tuplestore_gettupleslot(node->rows, forward, false, node->stored_row))
		return ExecClearTuple(scan->ss_ScanTupleSlot);
	return ExecCopySlot(scan->ss_ScanTupleSlot, node->stored_row);
}

static bool
recheck_row(ScanState *scan, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
exec_node(CustomScanState *scan)
{
	return ExecScan(&scan->ss, next_row, recheck_row);
}

static void
rescan_node(CustomScanState *scan)
{
	PartitionNode *node = (PartitionNode *) scan;

	ExecScanReScan(&scan->ss);
	if (node->rows != NULL)
		tuplestore_rescan(node->rows);
	else if (node->result != NULL)
	{
		hp_scan_result_end(node->result);
		MemoryContextReset(node->context);
		node->result = NULL;
	}
}

static void
end_node(CustomScanState *scan)
{
	PartitionNode *node = (PartitionNode *) scan;

	if (node->result != NULL)
		hp_scan_result_end(node->result);
	if (node->rows != NULL)
		tuplestore_end(node->rows);
}

static void
explain_node(CustomScanState *scan, List *ancestors, ExplainState *es)
{
	PartitionNode *node = (PartitionNode *) scan;
	const HpCall *call;

	if (es->verbose)
		ExplainPropertyText("Function Call",
							deparse_expression((Node *) node->call,
											   set_deparse_context_plan(
												   es->deparse_cxt,
												   scan->ss.ps.plan, ancestors),
											   true, false),
							es);
	if (!es->analyze || node->result == NULL)
		return;

	call = hp_scan_result_call(node->result);
	ExplainPropertyText("Engine", hp_call_engine_name(call), es);
	ExplainPropertyInteger("Cached Rows", NULL, call->stats.cached_rows, es);
	ExplainPropertyInteger("Heap Rows", NULL,
						   call->stats.rows - call->stats.cached_rows, es);
	if (call->stats.checked_pages > 0)
		ExplainPropertyInteger("Checked Pages", NULL, call->stats.checked_pages,
							   es);
	if (hp_call_why_uncached(call) != NULL)
		ExplainPropertyText("Not Cached", hp_call_why_uncached(call), es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = HP_PARTITION_NODE_NAME,
	.BeginCustomScan = begin_node,
	.ExecCustomScan = exec_node,
	.EndCustomScan = end_node,
	.ReScanCustomScan = rescan_node,
	.ExplainCustomScan = explain_node};

static Node *
create_node(CustomScan *plan)
{
	PartitionNode *node = palloc0(sizeof(PartitionNode));

	NodeSetTag(node, T_CustomScanState);
	node->scan.methods = &exec_methods;
	return (Node *) node;
}

const CustomScanMethods hp_partition_scan_methods = {
	.CustomName = HP_PARTITION_NODE_NAME, .CreateCustomScanState = create_node};
