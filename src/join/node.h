/*
 * node.h
 *		The state of Custom Scan (HashpartJoin), for node.c and pass.c.
 */
#ifndef HASHPART_JOIN_NODE_H
#define HASHPART_JOIN_NODE_H

#include "storage/barrier.h"

#include "executor/team.h"
#include "join/explain.h"
#include "join/pairs.h"
#include "join/streamer.h"
#include "join/tuples.h"

/* In the query's segment, followed by an HpTeam and an HpJoinWork. */
typedef struct HpParallelJoin
{
	int participants;
	Barrier barrier;
	pg_atomic_flag build_is_taken; /* if it is not partial */
	bool has_read_sides;
} HpParallelJoin;

typedef enum HpPassState
{
	HP_PASS_UNSTARTED,
	HP_PASS_RUNNING,
	HP_PASS_FINISHED
} HpPassState;

typedef struct HpJoinNode
{
	CustomScanState scan;
	HpTuples tuples;
	HpJoinPlan plan;
	HpJoin join;
	HpParallelJoin *parallel; /* NULL when running alone */

	HpPassState state;
	HpJoiner *joiner;	  /* if the probe side was partitioned */
	HpStreamer *streamer; /* if not; it may be kept for the next pass */

	MemoryContext call_context; /* lasts until the build side is read again */
	MemoryContext rows_context; /* the store, and the joiner or streamer */
	MemoryContext pass_context; /* the sources */

	bool has_lone_call;	   /* join.call is not yet in the figures */
	HpJoinFigures figures; /* of all earlier calls */
} HpJoinNode;

/* The next pairs of this process's pass, or NULL once it has finished. */
extern const HpPairs *hp_join_pass_next(HpJoinNode *node);

/* End this process's part in the pass, whether or not rows are left. */
extern void hp_join_pass_stop(HpJoinNode *node);

/* Between passes, let go of a build side that has been kept. */
extern void hp_join_pass_forget_build(HpJoinNode *node);

/* Of the current call, once its sides have been read. */
extern HpJoinFigures hp_join_pass_figures(const HpJoinNode *node);

static inline HpTeam *
hp_parallel_team(HpParallelJoin *parallel)
{
	return (HpTeam *) ((char *) parallel + MAXALIGN(sizeof(HpParallelJoin)));
}

#endif /* HASHPART_JOIN_NODE_H */
