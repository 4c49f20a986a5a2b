/*
 * path.h
 *		What the planning of fused scans, joins and aggregates shares.
 *
 * A fused path that the planner is offered has to pay for forming its tuples,
 * and may lose by that.  So the best one of each relation is also kept here,
 * with its cost when a parent fuses with it.
 */
#ifndef HASHPART_FUSED_PATH_H
#define HASHPART_FUSED_PATH_H

#include "optimizer/planner.h"

#include "compile/expression.h"
#include "fused/node.h"

/* Rows as a program can have them. */
typedef struct HpSupply
{
	Path *path; /* NULL if there is none */
	Cost cost;
	double memory; /* of patches, in bytes */
	bool is_fused; /* else the path's tuples are an input */
	bool has_cached;
	double cached_pages[HP_NUM_LOCATIONS];
} HpSupply;

/* What has been found out about a relation, or about a condition. */
typedef struct HpNote
{
	HpSupply supply;
	const char *refusal; /* the latest reason for not having a path */

	Bitmapset *long_columns; /* of a subquery: numerics that are not one word */

	bool is_cursor; /* of a Query: one that does not aggregate */

	bool is_rehearsed;
	double work;			/* of a condition, in ns a row */
	List *scalar_subplans;	/* that one side of a join has to compute */
	bool is_key;			/* it can be a join's */
	double calendar_factor; /* of such a key */
} HpNote;

extern void hp_register_fused_paths(void);

/* Why no program can run now, or NULL. */
extern const char *hp_fusion_obstacle(void);

/* It lasts as long as the memory context in which it was first asked for. */
extern HpNote *hp_note(const void *subject);

/* The same, or an empty one, without the cost of making it. */
extern const HpNote *hp_read_note(const void *subject);

/* Is it in a recursion, or does it refer to an outer query's row? */
extern bool hp_is_run_repeatedly(const PlannerInfo *root);

/* Returns false. */
extern bool hp_decline_rel(RelOptInfo *rel, const char *reason);

/* A path's tuples as an input.  It has no path if that cannot be run twice. */
extern HpSupply hp_supply_tuples(PlannerInfo *root, Path *path);

/* Add all that another has but its path. */
extern void hp_add_supply(HpSupply *sum, const HpSupply *other);

/* The better of a relation's fused path and its cheapest one, as an input. */
extern HpSupply hp_choose_supply(PlannerInfo *root, RelOptInfo *rel,
								 HpSupply fused, bool is_forced);

/*
 * Wrap a stock path, and note it as the relation's.  "options" has one for
 * each HpFusedOption.
 */
extern CustomPath *hp_note_path(HpFusedKind kind, Path *stock,
								const int *options, HpSupply supply);

/* Is there memory for so many rows of its path? */
extern bool hp_result_fits(const HpSupply *supply, double rows);

/* Drop those that only sort and group our nodes' rows, and gain nothing. */
extern void hp_drop_paths_on_our_rows(RelOptInfo *rel, const Path *ours);

/* Offer the relation's noted path, or if it is forced, leave it no other. */
extern void hp_offer_path(RelOptInfo *rel, bool is_forced);

extern bool hp_is_fused_path(const Path *path);

/* The hooks */
extern void hp_plan_scan(PlannerInfo *root, RelOptInfo *rel,
						 RangeTblEntry *rte);
extern void hp_plan_subquery(PlannerInfo *root, RelOptInfo *rel);
extern void hp_plan_union(PlannerInfo *root, RelOptInfo *rel);
extern void hp_plan_output(PlannerInfo *root, RelOptInfo *input,
						   RelOptInfo *final);
extern void hp_plan_join(PlannerInfo *root, RelOptInfo *joinrel,
						 RelOptInfo *outer, RelOptInfo *inner, JoinType type,
						 JoinPathExtraData *extra);
extern void hp_plan_agg(PlannerInfo *root, RelOptInfo *input,
						RelOptInfo *grouped, GroupPathExtraData *extra);
extern void hp_plan_distinct(PlannerInfo *root, RelOptInfo *input,
							 RelOptInfo *distinct);
extern void hp_plan_best(PlannerInfo *root, RelOptInfo *input,
						 RelOptInfo *ordered);

/* plan.c */

extern const CustomPathMethods hp_fused_path_methods[HP_NUM_FUSED_KINDS];

/*
 * A path's custom_private: the options, HAVING, and columns a scan must read.
 */
#define hp_path_options(path) linitial((path)->custom_private)
#define hp_path_expressions(path) lsecond((path)->custom_private)

/* rehearsal.c */

/* Compiles with made-up columns, to learn whether the executor will manage. */
typedef struct HpRehearsal
{
	HpScope scope;
	PlannerInfo *root;
	bool takes_subplans; /* hashed IN */
	bool takes_scalar_subplans;
	List *scalar_subplans;
	bool takes_any_column; /* whole rows and system columns too */
	Cost setup_cost;	   /* of subplans */
	List *columns;
} HpRehearsal;

/* Before planning has begun "root" is NULL, and no text has few values. */
extern HpRehearsal *hp_rehearse(PlannerInfo *root);

/* Expressions, or RestrictInfos. */
extern void hp_rehearse_all(HpRehearsal *self, List *expressions);

/* Of all that has been compiled, in ns a row. */
extern double hp_rehearsed_work(const HpRehearsal *self);

/* grouping_sets_path.c */

/* The stock Agg clears its tables even if it is never run.  They can grow. */
#define HP_FIRST_STOCK_GROUPS 1024

/* One of the planner's own, or NULL. */
extern const GroupingSetsPath *hp_find_sets_path(const RelOptInfo *grouped);

/* Why a program cannot group by sets of these expressions, or NULL. */
extern const char *hp_sets_obstacle(List *keys, List *distincts);

/* A list of SortGroupClauses for each. */
extern List *hp_list_sets(const GroupingSetsPath *path);

/* Is its input to be sorted by the group_pathkeys? */
extern bool hp_sets_need_sorting(const GroupingSetsPath *path);

/* The same without HAVING, for another input and target. */
extern Path *hp_copy_sets_path(const GroupingSetsPath *model, Path *input,
							   PathTarget *target);

/* calendars.c */

/* How many times as many pairs a join's key finds as the planner expects. */
extern double hp_calendar_factor(PlannerInfo *root,
								 const RestrictInfo *equality);

/* scan_path.c */

/* Rehearse a relation's conditions and columns, and add their cost. */
extern void hp_add_conditions(HpSupply *supply, HpRehearsal *rehearsal,
							  const RelOptInfo *rel, double rows);

/* exists.c */

extern void hp_register_exists(void);

/* subplan.c */

/* Or does it need a value from outside, other than these parameters? */
extern bool hp_may_fail(Node *node, List *parameters);

/*
 * Does it aggregate plain tables, with no groups, and so make one row?  It may
 * also read a WITH query of "outer", if that is not NULL and reads it too.
 */
extern bool hp_aggregates_tables(Query *query, const Query *outer);

/* Is it a scalar subquery that raises no error, whichever row it is run for? */
extern bool hp_subplan_cannot_fail(const PlannerInfo *root,
								   const SubPlan *subplan);

/* cost.c; "work" is in ns of one thread */

extern Cost hp_serial_cost(double work);
extern Cost hp_input_cost(void);

/* These are for the engine that would take the supply. */
extern bool hp_is_for_gpu(const HpSupply *supply);
extern Cost hp_shared_cost(const HpSupply *supply, double rows, double work);
extern Cost hp_pinning_cost(const HpSupply *supply);

/* For each row that goes into a patch, and that comes out of a result. */
extern double hp_encoding_work(List *columns);
extern double hp_decoding_work(List *columns);

/*
 * How often its stages run if a table is this large, tries in vain included.
 * 0 if that is too often, or if not even the patches fit.
 */
extern double hp_count_passes(const HpSupply *supply, double bytes);

/* What a random access to so many bytes adds. */
extern double hp_miss_work(double bytes);

#endif /* HASHPART_FUSED_PATH_H */
