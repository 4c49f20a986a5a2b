/*
 * rewrite.h
 *		Other ways to write a query, of which more can run in a program.
 */
#ifndef HASHPART_FUSED_REWRITE_H
#define HASHPART_FUSED_REWRITE_H

#include "optimizer/planner.h"

/* Its functions see one level of a query at a time. */
typedef struct HpRewrite
{
	bool (*may_apply)(Query *query); /* this is quick */
	bool (*apply)(Query *query);	 /* false if it changed nothing */
	bool makes_joins;
	double least_gain; /* the factor by which the plan must be cheaper */
} HpRewrite;

extern const HpRewrite hp_decorrelation;
extern const HpRewrite hp_pregrouping;
extern const HpRewrite hp_distinct_operands;
extern const HpRewrite hp_repeated_with_queries;

/* Plan it as it is and as each rewrite leaves it, and take the best. */
extern PlannedStmt *hp_plan_all_ways(planner_hook_type plan, Query *query,
									 const char *text, int options,
									 ParamListInfo parameters);

/* Returns its number in the range table. */
extern int hp_add_to_from_list(Query *query, Query *subquery);

/* Group by an entry of the targets.  NULL unless it can be hashed and sorted.
 */
extern SortGroupClause *hp_clause_for(TargetEntry *target, List *targets);

/* Can no function tell its equal values apart, as one could 1.0 and 1.00? */
extern bool hp_has_one_form(const Node *value);

#endif /* HASHPART_FUSED_REWRITE_H */
