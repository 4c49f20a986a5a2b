/*
 * pushdown.h
 *		Find the conditions that thin out a scan's heap rows as they are read.
 */
#ifndef HASHPART_FUSED_PUSHDOWN_H
#define HASHPART_FUSED_PUSHDOWN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "compile/expression.h"

/* The share of a table's rows that they are expected to leave. */
extern double hp_share_past_pushdown(PlannerInfo *root, const RelOptInfo *rel);

/* Each compares a Var of the scan's table with a Const. */
extern List *hp_push_down(HpScope *scope, const CustomScan *scan);

#endif /* HASHPART_FUSED_PUSHDOWN_H */
