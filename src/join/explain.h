/*
 * explain.h
 *		What EXPLAIN shows of a HashpartJoin.
 */
#ifndef HASHPART_JOIN_EXPLAIN_H
#define HASHPART_JOIN_EXPLAIN_H

#include "join/join.h"
#include "join/plan.h"

/* Plain data, for one run of the node or for all. */
typedef struct HpJoinFigures
{
	int participants; /* those that took part */
	uint32 partitions;
	bool use_gpu;
	HpStats stats;
} HpJoinFigures;

/* The total has the largest run's sizes, and an average participant's times. */
extern void hp_figures_add_run(HpJoinFigures *total, const HpJoinFigures *run);
extern void hp_figures_add_lone_run(HpJoinFigures *total, const HpJoin *join);

extern void hp_explain_join(PlanState *node, const HpJoinPlan *plan,
							const HpJoinFigures *figures, List *ancestors,
							ExplainState *es);

#endif /* HASHPART_JOIN_EXPLAIN_H */
