/*
 * plan.h
 *		What the planner tells the executor about a HashpartJoin.
 *
 * The node's children are its probe side and its build side, in that order.
 * Each key is a column of a child.  The scan tuple has a column for every value
 * of either child that the node's expressions name.
 */
#ifndef HASHPART_JOIN_PLAN_H
#define HASHPART_JOIN_PLAN_H

#include "nodes/extensible.h"

#include "join/kind.h"

#define HP_JOIN_NODE_NAME "HashpartJoin"

typedef struct HpSidePlan
{
	double rows;	  /* in all participants together */
	List *key_fields; /* the child's columns, from 0 */
	List *hash_functions;
} HpSidePlan;

typedef struct HpJoinPlan
{
	HpJoinKind kind;
	bool peeks; /* at the probe side, before it reads the other */
	bool favours_streaming;
	bool build_is_partial; /* else one participant reads all of it */
	HpSidePlan sides[HP_NUM_SIDES];
	List *column_sides; /* for each column of the scan tuple */
	List *column_fields;
	List *key_clauses; /* an OpExpr for each key */
	List *join_filter; /* what else a match must satisfy */
} HpJoinPlan;

/* A key of a path.  Either side may be the left argument of its clause. */
typedef struct HpPathKey
{
	RestrictInfo *clause;
	Expr *expressions[HP_NUM_SIDES];
	Oid hash_functions[HP_NUM_SIDES];
} HpPathKey;

/* It takes no parameters, so the planner never copies it. */
typedef struct HpJoinPath
{
	CustomPath custom; /* in parallel, its probe side is partial */
	HpJoinKind kind;
	double rows[HP_NUM_SIDES];
	bool build_is_partial;
	bool favours_streaming;
	Selectivity
		matched_share; /* of probe rows, for a unique build side; or -1 */
	List *keys;		   /* of HpPathKey */
	List *join_filter; /* of RestrictInfo */
	List *filter;	   /* of RestrictInfo; applies to unmatched rows too */
	List *outputs;	   /* Vars and PlaceHolderVars that the join returns */
} HpJoinPath;

extern const CustomPathMethods hp_join_path_methods;
extern const CustomScanMethods hp_join_scan_methods;

/*
 * For whoever explains a plan.  It is called with the reason why the node is
 * not offered for a join relation, or else with a path that is about to compete
 * with the relation's others, and may be freed afterwards.  One relation may
 * get several calls of both kinds, and one that no good plan uses may get none.
 */
typedef void (*HpJoinReportHook)(PlannerInfo *root, RelOptInfo *joinrel,
								 const char *reason, const Path *path);

extern HpJoinReportHook hp_join_report_hook;

static inline void
hp_report_join(PlannerInfo *root, RelOptInfo *joinrel, const char *reason,
			   const Path *path)
{
	if (hp_join_report_hook != NULL)
		hp_join_report_hook(root, joinrel, reason, path);
}

#define HP_UNGATED_REASON                                                      \
	"a condition names no column, which needs PostgreSQL 17"

/* Install the planner hooks, and register the node for parallel workers. */
extern void hp_register_join(void);

/* Set a path's rows and costs, once all else in it is set. */
extern void hp_cost_join(PlannerInfo *root, HpJoinPath *join);

/* How many participants a path's rows are shared among. */
extern double hp_parallel_divisor(const Path *path);

/*
 * The place of a value in a list of expressions, or -1.  A column is the same
 * value below and above an outer join.
 */
extern int hp_find_value(List *expressions, Node *value);

extern void hp_join_plan_read(const CustomScan *scan, HpJoinPlan *plan);

#endif /* HASHPART_JOIN_PLAN_H */
