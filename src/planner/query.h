/*
 * query.h
 *		Plan a source, and start its plan.
 */
#ifndef HASHPART_QUERY_H
#define HASHPART_QUERY_H

#include "executor/execdesc.h"
#include "nodes/pathnodes.h"

extern void hp_install_query_hook(void);

/* Returns the level for AtEOXact_GUC(), which an error calls by itself. */
extern int hp_turn_setting_off(const char *name);

/* For a query of one named table.  Run it with synchronize_seqscans off. */
extern PlannedStmt *hp_plan_in_physical_order(Query *query, const char *text);

/*
 * A fused scan returns its rows in no order.  And in place of a bare scan, it
 * would hide the tables, whose cached columns a source takes without tuples.
 */
extern bool hp_source_needs_stock_scan(const PlannerInfo *root,
									   const RelOptInfo *rel);

/* Analyze and rewrite a SELECT that was made of checked arguments. */
extern Query *hp_query_analyze(const char *text);

/* Plan it, check privileges, and start it. */
extern QueryDesc *hp_query_start(Query *query, const char *text,
								 bool may_be_parallel, DestReceiver *receiver);

/* The query need not have been read. */
extern void hp_query_end(QueryDesc *query);

#endif /* HASHPART_QUERY_H */
