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

	/* Finer ones that "groups" are made of, for DISTINCT or sets; or NULL. */
	HpGroups *first_groups;

	List *distincts; /* whose arguments are further keys of those */
	HpWord *copy;
	const HpStepDraft *sets_step; /* joins those with grouping sets; or NULL */
} HpAggregation;

/* One Aggref for each argument, with its FILTER, that has a DISTINCT. */
extern List *hp_find_distincts(List *expressions);

/*
 * "distincts" are those of all Aggrefs that will be asked for.  With several,
 * the stage has each row as many times, and "copy" numbers those from 0.
 * Otherwise that is NULL.
 */
extern HpAggregation *hp_aggregation_begin(HpScope *input, HpDraft *stage,
										   List *keys, bool is_total,
										   List *distincts, HpWord *copy,
										   double rows);

/* What kind of spread it is, or 0. */
extern int hp_spread_of(const Aggref *aggregate);

/* NULL if a program cannot do it. */
extern HpValue *hp_aggregate(HpAggregation *self, const Aggref *aggregate);

/* A value of the input that all rows of a group share. */
extern HpValue *hp_shared_value(HpAggregation *self, const HpValue *value);

#endif /* HASHPART_COMPILE_AGGREGATE_H */
