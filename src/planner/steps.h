/*
 * steps.h
 *		Plan a query, and say which of its steps hashpart takes.
 */
#ifndef HASHPART_PLANNER_STEPS_H
#define HASHPART_PLANNER_STEPS_H

#include "nodes/plannodes.h"

/* A scan of a table, a join or an aggregate. */
typedef struct HpPlanStep
{
	const char *name;
	const char *reason; /* NULL if hashpart takes it */
} HpPlanStep;

extern void hp_install_step_hooks(void);

/* Appends to "steps": each before its inputs, and subplans last. */
extern PlannedStmt *hp_plan_with_steps(Query *query, const char *text,
									   List **steps);

#endif /* HASHPART_PLANNER_STEPS_H */
