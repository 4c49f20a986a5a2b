/*
 * node.c
 *		Execute Custom Scan (HashpartJoin), alone or with parallel workers.
 *
 * A run reads the build side and then the probe side into one store, and then
 * streams pairs.  In parallel, a barrier is in one of three phases:
 *
 * READING	Participants read what is left of the partial children.  Any other
 *			child is read by the first to reach it.  Each then publishes its
 *			runs, and waits for the others that are reading.
 * JOINING	Participants claim work and return rows.  Nobody waits, because a
 *			process that has returned a row may be blocked by the one that
 *			waits.  The last to leave frees the runs.
 * DONE		Nothing is left for a participant that arrives now.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "storage/barrier.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "executor/team.h"
#include "join/condition.h"
#include "join/explain.h"
#include "join/tuples.h"

typedef enum ParallelPhase
{
	READING,
	JOINING,
	DONE
} ParallelPhase;

/* In the query's segment, followed by an HpTeam and an HpJoinWork. */
typedef struct HpParallelJoin
{
	int participants;
	Barrier barrier;
	pg_atomic_flag is_taken[HP_NUM_SIDES]; /* for a side that is not partial */
} HpParallelJoin;

typedef enum HpNodeState
{
	HP_NODE_UNSTARTED,
	HP_NODE_RUNNING,
	HP_NODE_FINISHED
} HpNodeState;

typedef struct HpJoinNode
{
	CustomScanState scan;
	HpTuples tuples;
	HpJoinPlan plan;
	HpJoin join;
	HpJoiner *joiner;
	HpNodeState state;

	MemoryContext call_context; /* lasts until the next run starts */
	MemoryContext run_context; /* the rows; emptied when this process is done */

	HpParallelJoin *parallel; /* NULL when running alone */
	HpJoinFigures figures;	  /* of all runs so far */
} HpJoinNode;

static HpTeam *
shared_team(HpParallelJoin *parallel)
{
	return (HpTeam *) ((char *) parallel + MAXALIGN(sizeof(HpParallelJoin)));
}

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

static void
read_side(HpJoinNode *node, HpSide side)
{
	PlanState *child = list_nth(node->scan.custom_ps, side);

	if (node->parallel == NULL || node->plan.sides[side].is_partial ||
		pg_atomic_test_set_flag(&node->parallel->is_taken[side]))
		hp_join_read_side(&node->join, side,
						  hp_plan_source(node->join.inputs[side], child));
}

static void
read_alone(HpJoinNode *node)
{
	HpJoin *join = &node->join;

	MemoryContextReset(node->call_context);
	MemoryContextSwitchTo(node->call_context);
	hp_join_begin_alone(join);

	MemoryContextSwitchTo(node->run_context);
	join->store = hp_store_create(join->call, join->work->budget);
	read_side(node, HP_BUILD);
	if (pg_atomic_read_u64(&join->work->rows[HP_BUILD]) > 0 ||
		join->rule->returns_unmatched[HP_PROBE])
		read_side(node, HP_PROBE);
	hp_store_publish(join->store);
}

/* False if this participant has come too late. */
static bool
read_together(HpJoinNode *node)
{
	HpParallelJoin *parallel = node->parallel;
	HpJoin *join = &node->join;
	ParallelPhase phase = BarrierAttach(&parallel->barrier);

	if (phase == DONE)
	{
		BarrierDetach(&parallel->barrier);
		return false;
	}

	MemoryContextSwitchTo(node->call_context);
	if (IsParallelWorker())
		join->call = hp_team_attach_call(shared_team(parallel));

	MemoryContextSwitchTo(node->run_context);
	join->store = hp_store_attach(
		join->call, hp_team_store(shared_team(parallel)), join->participant);
	if (phase == READING)
	{
		read_side(node, HP_BUILD);
		read_side(node, HP_PROBE);
		hp_store_publish(join->store);
		hp_call_enter(join->call, HP_PHASE_READ);
		BarrierArriveAndWait(&parallel->barrier, PG_WAIT_EXTENSION);
	}
	return true;
}

static void
start_run(HpJoinNode *node)
{
	if (node->parallel == NULL)
		read_alone(node);
	else if (!read_together(node))
	{
		node->state = HP_NODE_FINISHED;
		return;
	}
	node->joiner = hp_joiner_create(&node->join, node->tuples.capacity);
	node->state = HP_NODE_RUNNING;
}

static void
leave_parallel_run(HpJoinNode *node)
{
	HpParallelJoin *parallel = node->parallel;

	if (BarrierArriveAndDetach(&parallel->barrier))
		hp_store_reset_shared(hp_team_store(shared_team(parallel)));
	hp_team_report(shared_team(parallel), node->join.call);
}

/* End this process's part in the run, whether or not rows are left. */
static void
finish_run(HpJoinNode *node)
{
	if (node->state != HP_NODE_RUNNING)
		return;
	node->state = HP_NODE_FINISHED;
	node->tuples.next = node->tuples.count = 0;
	hp_call_enter(node->join.call, HP_PHASE_STORE);
	hp_joiner_end(node->joiner);
	hp_store_close(node->join.store);
	MemoryContextReset(node->run_context);

	if (node->parallel != NULL)
	{
		leave_parallel_run(node);
		return;
	}
	hp_call_end(node->join.call);
	hp_figures_add_lone_run(&node->figures, &node->join);
}

static pg_noinline bool
fetch_tuples(HpJoinNode *node)
{
	MemoryContext outer = MemoryContextSwitchTo(node->run_context);
	const HpPairs *pairs = NULL;

	if (node->state == HP_NODE_UNSTARTED)
		start_run(node);
	if (node->state == HP_NODE_RUNNING)
		pairs = hp_joiner_next(node->joiner);
	MemoryContextSwitchTo(outer);

	if (pairs == NULL)
		finish_run(node);
	else
		hp_tuples_fill(&node->tuples, pairs);
	return pairs != NULL;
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
	HpLayout layout;
	ListCell *cell;

	/* Each run reads a child once, forwards. */
	flags &= ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	foreach(cell, plan->custom_plans)
		scan->custom_ps =
			lappend(scan->custom_ps, ExecInitNode(lfirst(cell), estate, flags));

	hp_join_plan_read(plan, &node->plan);
	node->join.rule = &hp_join_rules[node->plan.kind];
	hp_layout_init(&layout, &node->plan, scan->custom_ps);
	hp_tuples_init(&node->tuples, &layout, &scan->ss);
	hp_condition_init(&node->join, &layout, &scan->ss);
	hp_layout_finish(&layout, &node->join);

	node->call_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart join call", ALLOCSET_SMALL_SIZES);
	node->run_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart join run", ALLOCSET_DEFAULT_SIZES);

	/* Skip ExecCustomScan(): fetch_tuples() checks for interrupts. */
	if (node->tuples.slot == scan->ss.ps.ps_ResultTupleSlot)
		scan->ss.ps.ExecProcNode = exec_plain_join;
}

static void
rescan_join(CustomScanState *scan)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	ListCell *cell;

	finish_run(node);
	node->state = HP_NODE_UNSTARTED;
	foreach(cell, scan->custom_ps)
	{
		PlanState *child = lfirst(cell);

		if (scan->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(child, scan->ss.ps.chgParam);
		if (child->chgParam == NULL)
			ExecReScan(child);
	}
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
begin_parallel_run(HpJoinNode *node)
{
	HpParallelJoin *parallel = node->parallel;
	MemoryContext outer = MemoryContextSwitchTo(node->call_context);

	MemoryContextReset(node->call_context);
	hp_join_begin(&node->join, shared_work(parallel), parallel->participants);
	MemoryContextSwitchTo(outer);

	BarrierInit(&parallel->barrier, 0);
	for (int side = 0; side < HP_NUM_SIDES; side++)
		pg_atomic_init_flag(&parallel->is_taken[side]);
	hp_team_begin(shared_team(parallel), node->join.call);
}

/* Workers that a LIMIT has cut short may not have added their figures yet. */
static void
end_parallel_run(HpJoinNode *node)
{
	HpCall *call = node->join.call;
	bool leader_ran = call->phase != HP_PHASE_PLAN;
	HpJoinFigures run = {.partitions = node->join.work->partitions,
						 .use_gpu = node->join.work->use_gpu};

	run.participants = hp_team_total(shared_team(node->parallel), &run.stats);
	if (run.participants == 0)
	{
		MemoryContextReset(node->call_context);
		return;
	}
	hp_figures_add_run(&node->figures, &run);

	/* For hashpart_last_run(), whose times are the leader's. */
	hp_call_enter(call, HP_PHASE_OUTPUT);
	memcpy(run.stats.phase_ms, call->stats.phase_ms,
		   sizeof(run.stats.phase_ms));
	run.stats.workers = run.participants - leader_ran;
	call->stats = run.stats;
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

	node->parallel = parallel;
	parallel->participants = context->nworkers + 1;
	begin_parallel_run(node);
	hp_store_init_shared(hp_team_store(shared_team(parallel)), context->seg,
						 parallel->participants, node->join.work->budget);
}

/* This may come before rescan_join() or after it. */
static void
reinitialize_parallel(CustomScanState *scan, ParallelContext *context,
					  void *memory)
{
	HpJoinNode *node = (HpJoinNode *) scan;

	if (node->parallel == NULL)
		return;
	finish_run(node);
	end_parallel_run(node);
	begin_parallel_run(node);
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
 * Let go of the query's segment.  A run of one process goes on, since this is
 * also called after each FETCH from a cursor.
 */
static void
shut_down_join(CustomScanState *scan)
{
	HpJoinNode *node = (HpJoinNode *) scan;

	if (node->parallel == NULL)
		return;
	finish_run(node);
	if (!IsParallelWorker())
		end_parallel_run(node);
	node->parallel = NULL;
}

static void
end_join(CustomScanState *scan)
{
	ListCell *cell;

	shut_down_join(scan);
	finish_run((HpJoinNode *) scan);
	foreach(cell, scan->custom_ps)
		ExecEndNode(lfirst(cell));
}

/* EXPLAIN comes before the end of a run that a LIMIT has cut short. */
static void
explain_join(CustomScanState *scan, List *ancestors, ExplainState *es)
{
	HpJoinNode *node = (HpJoinNode *) scan;
	HpJoinFigures figures = node->figures;

	if (node->state == HP_NODE_RUNNING && node->parallel == NULL)
		hp_figures_add_lone_run(&figures, &node->join);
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
