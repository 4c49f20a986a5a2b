/*
 * pass.c
 *		One pass of a HashpartJoin over its children, alone or in parallel.
 *
 * A pass goes through these phases.  In parallel they are a barrier's, and a
 * participant starts at the one that it finds.
 *
 * PEEKING	Each asks the probe side for one row.  If none gets any, the build
 *			side is not read.
 * BUILDING	They read the build side into one store.  If it is not partial, the
 *			first to reach it reads it all.  Its size decides whether the probe
 *			side is streamed, and an empty one may end the pass.
 * STORING	They read the probe side into the store, unless it is streamed, and
 *			publish their runs.
 * JOINING	They return rows.  Nobody waits, because a process that has returned
 *			a row may be blocked by the one that waits.  The last to leave frees
 *			the runs.
 * DONE		Nothing is left for a participant that arrives now.
 *
 * A process that streams alone keeps its table, and starts later passes at
 * JOINING, until a parameter of the build side changes.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "join/node.h"

typedef enum Phase
{
	PEEKING,
	BUILDING,
	STORING,
	JOINING,
	DONE
} Phase;

static HpSource *
open_side(HpJoinNode *node, HpSide side)
{
	MemoryContext caller = MemoryContextSwitchTo(node->pass_context);
	HpSource *source = hp_plan_source(node->join.inputs[side],
									  list_nth(node->scan.custom_ps, side));

	MemoryContextSwitchTo(caller);
	return source;
}

static bool
needs_build_side(const HpJoin *join)
{
	return pg_atomic_read_u32(&join->work->needs_build_side);
}

/* The same in every participant, once the build side has been read. */
static bool
streams(const HpJoin *join)
{
	HpJoinEstimate sizes = join->estimate;
	uint64 rows = pg_atomic_read_u64(&join->work->rows[HP_BUILD]);
	uint64 bytes = pg_atomic_read_u64(&join->work->bytes[HP_BUILD]);

	if (bytes == 0)
		return true;
	sizes.rows[HP_BUILD] = (double) rows;
	sizes.row_bytes[HP_BUILD] = (double) bytes / (double) rows;
	return hp_join_streams(&sizes, join->work->participants,
						   join->work->stream_memory);
}

HpJoinFigures
hp_join_pass_figures(const HpJoinNode *node)
{
	const HpJoin *join = &node->join;

	return (HpJoinFigures){.has_streamed = streams(join),
						   .has_partitioned = !streams(join),
						   .builds = needs_build_side(join),
						   .partitions = join->work->partitions,
						   .use_gpu = join->work->use_gpu,
						   .stats = join->call->stats};
}

static Phase
begin_alone(HpJoinNode *node)
{
	HpJoin *join = &node->join;

	if (node->has_lone_call)
		hp_figures_add(&node->figures, hp_join_pass_figures(node));
	MemoryContextReset(node->call_context);
	MemoryContextSwitchTo(node->call_context);
	hp_join_begin_alone(join);
	node->has_lone_call = true;

	MemoryContextSwitchTo(node->rows_context);
	join->store = hp_store_create(join->call, join->work->budget);
	return PEEKING;
}

static Phase
begin_together(HpJoinNode *node)
{
	HpTeam *team = hp_parallel_team(node->parallel);
	HpJoin *join = &node->join;
	Phase phase = BarrierAttach(&node->parallel->barrier);

	if (phase == DONE)
	{
		BarrierDetach(&node->parallel->barrier);
		return DONE;
	}

	MemoryContextSwitchTo(node->call_context);
	if (IsParallelWorker())
		join->call = hp_team_attach_call(team);
	hp_call_resume(join->call);

	MemoryContextSwitchTo(node->rows_context);
	join->store =
		hp_store_attach(join->call, hp_team_store(team), join->participant);
	join->area = node->scan.ss.ps.state->es_query_dsa;
	return phase;
}

static Phase
end_phase(HpJoinNode *node, Phase phase)
{
	hp_call_enter(node->join.call, HP_PHASE_READ);
	if (node->parallel != NULL)
		BarrierArriveAndWait(&node->parallel->barrier, PG_WAIT_EXTENSION);
	return phase + 1;
}

static void
read_sides(HpJoinNode *node, Phase phase, HpSource *probe)
{
	HpJoin *join = &node->join;

	hp_call_enter(join->call, HP_PHASE_READ);
	if (phase == PEEKING)
	{
		if (!node->plan.peeks || hp_plan_source_has_rows(probe))
			pg_atomic_write_u32(&join->work->needs_build_side, true);
		phase = end_phase(node, phase);
	}
	if (phase == BUILDING)
	{
		if (needs_build_side(join) &&
			(node->parallel == NULL || node->plan.build_is_partial ||
			 pg_atomic_test_set_flag(&node->parallel->build_is_taken)))
			hp_join_read_side(join, HP_BUILD, open_side(node, HP_BUILD));
		phase = end_phase(node, phase);
	}
	if (phase == STORING)
	{
		if (!streams(join))
			hp_join_read_side(join, HP_PROBE, probe);
		hp_store_publish(join->store);
		end_phase(node, phase);
	}
	if (node->parallel != NULL)
		node->parallel->has_read_sides = true;
}

static void
close_store(HpJoin *join)
{
	if (join->store != NULL)
		hp_store_close(join->store);
	join->store = NULL;
}

static void
start_anew(HpJoinNode *node)
{
	HpJoin *join = &node->join;
	Phase phase = node->parallel ? begin_together(node) : begin_alone(node);
	HpSource *probe;
	bool may_stream;

	if (phase == DONE)
	{
		node->state = HP_PASS_FINISHED;
		return;
	}

	/* Before peeking, or others could finish while we hold a probe row. */
	may_stream = !hp_join_marks(join->rule, HP_BUILD) ||
				 hp_shared_marks_enter(&join->work->stream_marks);
	probe = open_side(node, HP_PROBE);
	read_sides(node, phase, probe);

	if (!streams(join))
		node->joiner = hp_joiner_create(join, node->tuples.capacity);
	else if (may_stream)
		node->streamer = hp_streamer_create(join, node->tuples.capacity);
	if (node->streamer != NULL)
	{
		if (node->parallel == NULL)
			close_store(join);
		hp_streamer_start(node->streamer, probe);
	}
	node->state = HP_PASS_RUNNING;
}

static void
start_with_kept_build(HpJoinNode *node)
{
	HpSharedMarks *marks = &node->join.work->stream_marks;

	Assert(node->parallel == NULL);
	hp_call_resume(node->join.call);
	hp_shared_marks_init(marks);
	hp_shared_marks_enter(marks);
	hp_streamer_start(node->streamer, open_side(node, HP_PROBE));
	node->state = HP_PASS_RUNNING;
}

void
hp_join_pass_forget_build(HpJoinNode *node)
{
	if (node->joiner != NULL)
		hp_joiner_end(node->joiner);
	close_store(&node->join);
	node->joiner = NULL;
	node->streamer = NULL;
	MemoryContextReset(node->rows_context);
}

static void
release_rows(HpJoinNode *node)
{
	node->tuples.next = node->tuples.count = 0;
	if (node->parallel != NULL || node->streamer == NULL ||
		!needs_build_side(&node->join))
		hp_join_pass_forget_build(node);
	MemoryContextReset(node->pass_context);
}

static void
end_call(HpJoinNode *node)
{
	HpParallelJoin *parallel = node->parallel;

	node->state = HP_PASS_FINISHED;
	if (parallel == NULL)
	{
		hp_call_end(node->join.call);
		return;
	}
	hp_team_report(hp_parallel_team(parallel), node->join.call);
	if (BarrierArriveAndDetach(&parallel->barrier))
		hp_store_reset_shared(hp_team_store(hp_parallel_team(parallel)));
}

void
hp_join_pass_stop(HpJoinNode *node)
{
	if (node->state != HP_PASS_RUNNING)
		return;
	release_rows(node);

	/* EXPLAIN does not count this as the node's time either. */
	hp_call_resume(node->join.call);
	end_call(node);
}

/*
 * EXPLAIN divides a child's rows among those who ran it.  So that this does not
 * depend on who came late, they too ask it for a row, which nobody needs now.
 */
static void
visit_missed_children(HpJoinNode *node)
{
	const HpJoin *join = &node->join;
	bool was_run[HP_NUM_SIDES] = {
		[HP_PROBE] = node->plan.peeks ||
					 pg_atomic_read_u64(&join->work->bytes[HP_BUILD]) > 0 ||
					 join->rule->returns_unmatched[HP_PROBE],
		[HP_BUILD] = node->plan.build_is_partial && needs_build_side(join)};

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		PlanState *child = list_nth(node->scan.custom_ps, side);

		if (was_run[side] && child->instrument != NULL &&
			(!child->instrument->running || child->chgParam != NULL))
			ExecProcNode(child);
	}
}

const HpPairs *
hp_join_pass_next(HpJoinNode *node)
{
	MemoryContext caller;
	const HpPairs *pairs = NULL;

	if (node->state == HP_PASS_FINISHED)
		return NULL;

	caller = MemoryContextSwitchTo(node->rows_context);
	if (node->state == HP_PASS_RUNNING)
		hp_call_resume(node->join.call);
	else if (node->streamer != NULL)
		start_with_kept_build(node);
	else
		start_anew(node);

	if (node->streamer != NULL)
		pairs = hp_streamer_next(node->streamer);
	else if (node->joiner != NULL)
		pairs = hp_joiner_next(node->joiner);
	MemoryContextSwitchTo(caller);
	if (pairs != NULL)
		return pairs;

	if (node->state == HP_PASS_RUNNING)
	{
		hp_call_enter(node->join.call, HP_PHASE_STORE);
		release_rows(node);
		end_call(node);
	}
	if (node->parallel != NULL)
		visit_missed_children(node);
	return NULL;
}
