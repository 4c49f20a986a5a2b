/*
 * node.c
 *		Execute Custom Scan (HashpartJoin), alone or with parallel workers.
 *
 * These are the executor's callbacks.  pass.c has the algorithm.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "join/condition.h"
#include "join/node.h"

static Size
work_offset(int participants)
{
	return MAXALIGN(sizeof(HpParallelJoin)) + hp_team_size(participants);
}

static HpJoinWork *
shared_work(HpParallelJoin *parallel)
{
	return (HpJoinWork *) ((char *) parallel +
						   work_offset(parallel->participants));
}

static pg_noinline bool
fetch_tuples(HpJoinNode *node)
{
	const HpPairs *pairs = hp_join_pass_next(node);

	if (pairs == NULL)
		return false;
	hp_tuples_fill(&node->tuples, pairs);

	/* What the nodes above do with them is not this node's time. */
	hp_call_enter(node->join.call, HP_PHASE_OUTPUT);
	return true;
}

static inline TupleTableSlot *
next_tuple(HpJoinNode *node)
{
	if (unlikely(node->tuples.next == node->tuples.count) &&
		!fetch_tuples(node))
		return NULL;
	return hp_tuples_next(&node->tuples);
}

static TupleTableSlot *
exec_plain_join(PlanState *state)
{
	return next_tuple((HpJoinNode *) state);
}

static TupleTableSlot *
exec_join(CustomScanState *scan)
{
	PlanState *state = &scan->ss.ps;
	ExprContext *context = state->ps_ExprContext;

	while ((context->ecxt_scantuple = next_tuple((HpJoinNode *) scan)) != NULL)
	{
		ResetExprContext(context);
		if (ExecQual(state->qual, context))
			return state->ps_ProjInfo != NULL ?
					   ExecProject(state->ps_ProjInfo) :
					   context->ecxt_scantuple;
		InstrCountFiltered1(state, 1);
	}
	return NULL;
}

static void
begin_join(CustomScanState *scan, EState *estate, int flags)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	const CustomScan *plan = (CustomScan *) scan->ss.ps.plan;
	HpJoinColumns columns;
	ListCell *cell;

	/* Each pass reads a child once, forwards. */
	flags &= ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	foreach(cell, plan->custom_plans)
		scan->custom_ps =
			lappend(scan->custom_ps, ExecInitNode(lfirst(cell), estate, flags));

	hp_join_plan_read(plan, &node->plan);
	node->join.rule = &hp_join_rules[node->plan.kind];
	hp_columns_init(&columns, &node->plan, scan->custom_ps);
	hp_tuples_init(&node->tuples, &columns, &scan->ss);
	hp_condition_init(&node->join, &columns, &scan->ss);
	hp_columns_finish(&columns, &node->join);

	node->call_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart join call", ALLOCSET_SMALL_SIZES);
	node->rows_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart join rows", ALLOCSET_DEFAULT_SIZES);
	node->pass_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart join pass", ALLOCSET_DEFAULT_SIZES);

	/* Skip ExecCustomScan(): fetch_tuples() checks for interrupts. */
	if (node->tuples.slot == scan->ss.ps.ps_ResultTupleSlot)
		scan->ss.ps.ExecProcNode = exec_plain_join;
}

static void
rescan_join(CustomScanState *scan)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	PlanState *probe = list_nth(scan->custom_ps, HP_PROBE);
	PlanState *build = list_nth(scan->custom_ps, HP_BUILD);

	hp_join_pass_stop(node);
	node->state = HP_PASS_UNSTARTED;
	if (scan->ss.ps.chgParam != NULL)
	{
		UpdateChangedParamSet(probe, scan->ss.ps.chgParam);
		UpdateChangedParamSet(build, scan->ss.ps.chgParam);
	}

	/* A child whose parameters have changed is rescanned when it is read. */
	if (probe->chgParam == NULL)
		ExecReScan(probe);
	if (build->chgParam != NULL)
		hp_join_pass_forget_build(node);
	else if (node->streamer == NULL)
		ExecReScan(build);
}

static Size
estimate_parallel(CustomScanState *scan, ParallelContext *context)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	int participants = context->nworkers + 1;

	return work_offset(participants) + hp_join_work_size(hp_join_partitions(
										   &node->join.estimate, participants));
}

/* The leader does this before the workers start. */
static void
begin_parallel_pass(HpJoinNode *node)
{
	HpParallelJoin *parallel = node->parallel;
	MemoryContext outer = MemoryContextSwitchTo(node->call_context);

	MemoryContextReset(node->call_context);
	hp_join_begin(&node->join, shared_work(parallel), parallel->participants);
	MemoryContextSwitchTo(outer);

	BarrierInit(&parallel->barrier, 0);
	pg_atomic_init_flag(&parallel->build_is_taken);
	parallel->has_read_sides = false;
	hp_team_begin(hp_parallel_team(parallel), node->join.call);
}

/* Workers that a LIMIT has cut short may not have added their figures yet. */
static void
end_parallel_pass(HpJoinNode *node)
{
	HpCall *call = node->join.call;
	bool leader_ran = call->phase != HP_PHASE_PLAN;
	HpJoinFigures pass;
	int reports;

	if (!node->parallel->has_read_sides)
	{
		MemoryContextReset(node->call_context);
		return;
	}
	pass = hp_join_pass_figures(node);
	reports = hp_team_total(hp_parallel_team(node->parallel), &pass.stats);
	hp_figures_add(&node->figures, pass);

	/* For hashpart_last_run(), whose times are the leader's. */
	memcpy(pass.stats.phase_ms, call->stats.phase_ms,
		   sizeof(pass.stats.phase_ms));
	pass.stats.workers = reports - leader_ran;
	call->stats = pass.stats;
	hp_call_resume(call);
	hp_call_end(call);
}

static void
initialize_parallel(CustomScanState *scan, ParallelContext *context,
					void *memory)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	HpParallelJoin *parallel = memory;

	/* Without a segment there will be no workers. */
	if (context->seg == NULL)
		return;

	Assert(!node->has_lone_call);
	node->parallel = parallel;
	parallel->participants = context->nworkers + 1;
	begin_parallel_pass(node);
	hp_store_init_shared(hp_team_store(hp_parallel_team(parallel)),
						 context->seg, parallel->participants,
						 node->join.work->budget);
}

/* This may come before rescan_join() or after it. */
static void
reinitialize_parallel(CustomScanState *scan, ParallelContext *context,
					  void *memory)
{
	HpJoinNode *node = (HpJoinNode *) scan;

	if (node->parallel == NULL)
		return;
	hp_join_pass_stop(node);
	end_parallel_pass(node);
	hp_join_work_discard(node->join.work, scan->ss.ps.state->es_query_dsa);
	begin_parallel_pass(node);
}

static void
initialize_worker(CustomScanState *scan, shm_toc *toc, void *memory)
{
	HpJoinNode *node = (HpJoinNode *) scan;

	node->parallel = memory;
	node->join.work = shared_work(node->parallel);
	node->join.participant = ParallelWorkerNumber + 1;
}

/*
 * Let go of the query's segment.  A pass of one process goes on, since this is
 * also called after each FETCH from a cursor.
 */
static void
shut_down_join(CustomScanState *scan)
{
	HpJoinNode *node = (HpJoinNode *) scan;

	if (node->parallel == NULL)
		return;
	hp_join_pass_stop(node);
	if (!IsParallelWorker())
		end_parallel_pass(node);
	node->parallel = NULL;
	node->join.area = NULL;
}

static void
end_join(CustomScanState *scan)
{
	ListCell *cell;

	shut_down_join(scan);
	hp_join_pass_stop((HpJoinNode *) scan);
	foreach(cell, scan->custom_ps)
		ExecEndNode(lfirst(cell));
}

static void
explain_join(CustomScanState *scan, List *ancestors, ExplainState *es)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	HpJoinFigures figures = node->figures;

	if (node->has_lone_call)
		hp_figures_add(&figures, hp_join_pass_figures(node));
	hp_explain_join(&scan->ss.ps, &node->plan, &figures, ancestors, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = HP_JOIN_NODE_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = end_join,
	.ReScanCustomScan = rescan_join,
	.EstimateDSMCustomScan = estimate_parallel,
	.InitializeDSMCustomScan = initialize_parallel,
	.ReInitializeDSMCustomScan = reinitialize_parallel,
	.InitializeWorkerCustomScan = initialize_worker,
	.ShutdownCustomScan = shut_down_join,
	.ExplainCustomScan = explain_join};

static Node *
create_join_state(CustomScan *plan)
{
	HpJoinNode *node = palloc0(sizeof(HpJoinNode));

	NodeSetTag(node, T_CustomScanState);
	node->scan.methods = &exec_methods;
	return (Node *) node;
}

const CustomScanMethods hp_join_scan_methods = {.CustomName = HP_JOIN_NODE_NAME,
												.CreateCustomScanState =
													create_join_state};
