/*
 * explain.h
 *		What EXPLAIN shows of a HashpartJoin.
 */
#ifndef HASHPART_JOIN_EXPLAIN_H
#define HASHPART_JOIN_EXPLAIN_H

#include "join/join.h"
#include "join/plan.h"

/* For one reading of the sides, or for all. */
typedef struct HpJoinFigures
{
	bool has_streamed;
	bool has_partitioned;
	int64 builds;
	uint32 partitions;
	bool use_gpu;
	HpStats stats; /* of all participants together */
} HpJoinFigures;

/* The total has the largest sizes, and the sums of all else. */
extern void hp_figures_add(HpJoinFigures *total, HpJoinFigures more);

extern void hp_explain_join(PlanState *node, const HpJoinPlan *plan,
							const HpJoinFigures *figures, List *ancestors,
							ExplainState *es);

#endif /* HASHPART_JOIN_EXPLAIN_H */
