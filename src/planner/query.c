/*
 * query.c
 *		Plan a source, and start its plan.
 *
 * PostgreSQL plans every source and its executor checks the privileges, so that
 * views, row security and inheritance are right by construction.  Order is not.
 * A named table must come in physical order, so it is planned without indexes,
 * workers, asynchronous children or fused scans, and no scan starts in the
 * middle.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/plancat.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "planner/query.h"
#include "sql/argument_text.h"

/* Empty parameter lists, by which the hooks know a source's plan. */
static ParamListInfoData physical_order;
static ParamListInfoData any_order;

static get_relation_info_hook_type previous_relation_info_hook;

/* Subqueries, such as those of row security policies, are planned as ever. */
static bool
is_planned_with(const PlannerInfo *root, const ParamListInfoData *mark)
{
	return root->glob != NULL && root->glob->boundParams == mark &&
		   root->parent_root == NULL;
}

static void
hide_indexes(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *relation)
{
	if (previous_relation_info_hook != NULL)
		previous_relation_info_hook(root, relid, inherits, relation);
	if (is_planned_with(root, &physical_order))
		relation->indexlist = NIL;
}

bool
hp_source_needs_stock_scan(const PlannerInfo *root, const RelOptInfo *rel)
{
	return is_planned_with(root, &physical_order) ||
		   (is_planned_with(root, &any_order) && rel->baserestrictinfo == NIL);
}

void
hp_install_query_hook(void)
{
	previous_relation_info_hook = get_relation_info_hook;
	get_relation_info_hook = hide_indexes;
}

int
hp_turn_setting_off(const char *name)
{
	int level = NewGUCNestLevel();

	set_config_option(name, "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
	return level;
}

Query *
hp_query_analyze(const char *text)
{
	HpArgumentText statement = {NULL, text};
	List *trees;

	hp_text_begin(&statement);
	trees = hp_text_parse(&statement, "");
	Assert(list_length(trees) == 1);
	trees = pg_analyze_and_rewrite_fixedparams(linitial_node(RawStmt, trees),
											   text, NULL, 0, NULL);
	hp_text_end(&statement);
	return linitial_node(Query, trees);
}

PlannedStmt *
hp_plan_in_physical_order(Query *query, const char *text)
{
	int level = hp_turn_setting_off("enable_async_append");
	PlannedStmt *plan = pg_plan_query(query, text, 0, &physical_order);

	AtEOXact_GUC(true, level);
	return plan;
}

static PlannedStmt *
plan_source(Query *query, const char *text, bool may_be_parallel)
{
	/* By now a view has become a subquery. */
	if (linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_RELATION)
		return hp_plan_in_physical_order(query, text);
	return pg_plan_query(
		query, text, may_be_parallel ? CURSOR_OPT_PARALLEL_OK : 0, &any_order);
}

QueryDesc *
hp_query_start(Query *query, const char *text, bool may_be_parallel,
			   DestReceiver *receiver)
{
	QueryDesc *run = CreateQueryDesc(plan_source(query, text, may_be_parallel),
									 text, GetActiveSnapshot(), InvalidSnapshot,
									 receiver, NULL, NULL, 0);

	ExecutorStart(run, 0);
	return run;
}

void
hp_query_end(QueryDesc *query)
{
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}
