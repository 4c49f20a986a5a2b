/*
 * grouping_sets.h
 *		ROLLUP, CUBE and GROUPING SETS.
 */
#ifndef HASHPART_COMPILE_GROUPING_SETS_H
#define HASHPART_COMPILE_GROUPING_SETS_H

#include "compile/aggregate.h"

/* Keys go by numbers: a plan's columns, or a query's sortgroup references. */
typedef struct HpGroupingSets
{
	List *keys; /* of all sets, in the order of the aggregation's */
	List *sets; /* a Bitmapset for each; NIL for a plain GROUP BY */
} HpGroupingSets;

extern HpGroupingSets hp_grouping_sets_of(const Agg *agg);

/*
 * Group an aggregation's groups again, by each set.  The stage "series" has a
 * row for each, which "number" counts from 0.
 */
extern void hp_regroup(HpAggregation *self, const HpGroupingSets *grouping,
					   HpDraft *series, HpValue *number, double rows);

/* GROUPING() of these keys. */
extern HpValue *hp_grouping_mask(const HpAggregation *self,
								 const HpGroupingSets *grouping, List *keys);

#endif /* HASHPART_COMPILE_GROUPING_SETS_H */
