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
	bool is_partial;  /* else one participant reads all of it */
	List *key_fields; /* the child's columns, from 0 */
	List *hash_functions;
} HpSidePlan;

typedef struct HpJoinPlan
{
	HpJoinKind kind;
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

/* The only member of a path's custom_private. */
typedef struct HpJoinPath
{
	HpJoinKind kind;
	double rows[HP_NUM_SIDES];
	bool is_partial[HP_NUM_SIDES];
	List *keys;		   /* of HpPathKey */
	List *join_filter; /* of RestrictInfo */
	List *filter;	   /* of RestrictInfo; applies to unmatched rows too */
	List *outputs;	   /* Vars and PlaceHolderVars that the join returns */
} HpJoinPath;

extern const CustomPathMethods hp_join_path_methods;
extern const CustomScanMethods hp_join_scan_methods;

/* Install the planner hook, and register the node for parallel workers. */
extern void hp_register_join(void);

/* Set a path's rows and costs, from its children and its HpJoinPath. */
extern void hp_cost_join(PlannerInfo *root, CustomPath *custom);

/* How many participants a path's rows are shared among. */
extern double hp_parallel_divisor(const Path *path);

/*
 * The place of a value in a list of expressions, or -1.  A column is the same
 * value below and above an outer join.
 */
extern int hp_find_value(List *expressions, Node *value);

extern void hp_join_plan_read(const CustomScan *scan, HpJoinPlan *plan);

#endif /* HASHPART_JOIN_PLAN_H */
