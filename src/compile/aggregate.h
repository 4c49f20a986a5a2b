/*
 * aggregate.h
 *		PostgreSQL's aggregates, as words of groups.
 */
#ifndef HASHPART_COMPILE_AGGREGATE_H
#define HASHPART_COMPILE_AGGREGATE_H

#include "compile/expression.h"
#include "compile/groups.h"

typedef struct HpAggregation
{
	HpScope *input;
	HpGroups *groups;

	/* For DISTINCT, rows are first grouped by its argument too.  Or NULL. */
	HpGroups *distinct_groups;
	const Aggref *distinct;
} HpAggregation;

/* The expressions have all of the Aggrefs that will be asked for. */
extern HpAggregation *hp_aggregation_begin(HpScope *input, HpDraft *stage,
										   List *keys, bool is_total,
										   List *expressions, double rows);

/* NULL if a program cannot do it. */
extern HpValue *hp_aggregate(HpAggregation *self, const Aggref *aggregate);

/* A value of the input that all rows of a group share. */
extern HpValue *hp_shared_value(HpAggregation *self, const HpValue *value);

#endif /* HASHPART_COMPILE_AGGREGATE_H */
