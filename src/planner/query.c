/*
 * query.c
 *		Plan a source, and start its plan.
 *
 * PostgreSQL plans every source and its executor checks the privileges, so that
 * views, row security and inheritance are right by construction.  Order is not.
 * A named table must come in physical order, so it is planned without indexes,
 * workers or asynchronous children, and no scan starts in the middle.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/pathnodes.h"
#include "optimizer/plancat.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "planner/query.h"

/* An empty parameter list, by which the hook knows a named table's plan. */
static ParamListInfoData physical_order;

static get_relation_info_hook_type previous_relation_info_hook;

/* Subqueries of row security policies keep their indexes. */
static void
hide_indexes(PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *relation)
{
	if (previous_relation_info_hook != NULL)
		previous_relation_info_hook(root, relid, inherits, relation);
	if (root->glob != NULL && root->glob->boundParams == &physical_order &&
		root->parent_root == NULL)
		relation->indexlist = NIL;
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

/* The parser takes a relation's own name for its whole row. */
static void
refuse_whole_rows(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		const TargetEntry *target = lfirst_node(TargetEntry, cell);

		if (IsA(target->expr, Var) &&
			((Var *) target->expr)->varattno == InvalidAttrNumber)
			ereport(ERROR,
					(errcode(ERRCODE_UNDEFINED_COLUMN),
					 errmsg("column \"%s\" does not exist", target->resname)));
	}
}

static Query *
analyze_source(const HpSourceArgument *source, List *columns)
{
	ErrorContextCallback context = {error_context_stack,
									hp_source_error_context,
									unconstify(HpSourceArgument *, source)};
	RawStmt *statement = makeNode(RawStmt);
	Query *query;

	statement->stmt = (Node *) hp_source_project(source, columns);
	error_context_stack = &context;
	query = linitial_node(Query, pg_analyze_and_rewrite_fixedparams(
									 statement, source->text, NULL, 0, NULL));
	error_context_stack = context.previous;

	refuse_whole_rows(query);
	return query;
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
plan_source(const HpSourceArgument *source, List *columns)
{
	Query *query = analyze_source(source, columns);

	/* By now a view has become a subquery. */
	if (linitial_node(RangeTblEntry, query->rtable)->rtekind != RTE_RELATION)
		return pg_plan_query(query, source->text, CURSOR_OPT_PARALLEL_OK, NULL);
	return hp_plan_in_physical_order(query, source->text);
}

QueryDesc *
hp_query_start(const HpSourceArgument *source, List *columns)
{
	QueryDesc *query = CreateQueryDesc(
		plan_source(source, columns), source->text, GetActiveSnapshot(),
		InvalidSnapshot, None_Receiver, NULL, NULL, 0);

	ExecutorStart(query, 0);
	return query;
}

void
hp_query_end(QueryDesc *query)
{
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}
