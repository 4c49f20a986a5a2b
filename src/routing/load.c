/*
 * load.c
 *		hashpart_load(): INSERT ... SELECT, with the rows grouped by leaf.
 *
 * The statement goes through the parser, rewriter, planner and executor like
 * any other, so privileges, policies, constraints, triggers and rules are
 * PostgreSQL's business.  The one difference is the node in grouping.c.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "partitioning/partdesc.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "sql/arguments.h"
#include "sql/result.h"
#include "planner/query.h"
#include "routing/grouping.h"
#include "routing/parent.h"
#include "routing/shards.h"

typedef struct Load
{
	Relation target;
	HpSourceArgument *source;
	HpCall *call;
	ReturnSetInfo *result;
} Load;

/* The INSERT, and a query for each action of the target's rules. */
static List *
analyze_insert(Load *load)
{
	InsertStmt *insert = makeNode(InsertStmt);
	RawStmt *statement = makeNode(RawStmt);

	insert->relation =
		makeRangeVar(get_namespace_name(RelationGetNamespace(load->target)),
					 pstrdup(RelationGetRelationName(load->target)), -1);
	insert->selectStmt = (Node *) load->source->select;
	statement->stmt = (Node *) insert;
	return pg_analyze_and_rewrite_fixedparams(statement, load->source->text,
											  NULL, 0, NULL);
}

static PlannedStmt *
plan_query(const HpSourceArgument *source, Query *query)
{
	if (query->querySource == QSRC_ORIGINAL && source->relation != NULL &&
		get_rel_relkind(RangeVarGetRelid(source->relation, NoLock, false)) !=
			RELKIND_VIEW)
		return hp_plan_in_physical_order(query, source->text);
	return linitial(pg_plan_queries(list_make1(query), source->text, 0, NULL));
}

static bool
is_the_insert(Load *load, PlannedStmt *plan)
{
	return plan->canSetTag && plan->commandType == CMD_INSERT &&
		   rt_fetch(linitial_int(plan->resultRelations), plan->rtable)->relid ==
			   RelationGetRelid(load->target);
}

static HpLeaves *
start_grouping(Load *load, ModifyTableState *insert)
{
	MemoryContext caller =
		MemoryContextSwitchTo(insert->ps.state->es_query_cxt);
	HpLeaves *leaves = hp_leaves_create(insert);
	HpWorkload workload = {
		.kind = HP_WORK_MOVE,
		.rows = outerPlan(insert->ps.plan)->plan_rows,
		.partitions = RelationGetPartitionDesc(load->target, true)->nparts,
		.processes = 1};

	MemoryContextSwitchTo(caller);
	hp_call_choose_engine(load->call, &workload);
	hp_grouping_connect(insert, leaves, load->call);
	return leaves;
}

static void
account_for_leaves(Load *load, HpLeaves *leaves)
{
	ListCell *cell;

	foreach(cell, hp_leaves_counts(leaves))
	{
		HpLeafCount *count = lfirst(cell);
		Datum values[] = {ObjectIdGetDatum(count->table),
						  Int64GetDatum(count->rows)};

		hp_result_put(load->result, values, NULL);
		hp_check_shard_at_commit(count->table);
	}
}

static void
run_plan(Load *load, PlannedStmt *plan)
{
	bool grouped = is_the_insert(load, plan);
	HpLeaves *leaves = NULL;
	QueryDesc *query;

	if (grouped)
		hp_grouping_plan(castNode(ModifyTable, plan->planTree));
	query = CreateQueryDesc(plan, load->source->text, GetActiveSnapshot(),
							InvalidSnapshot, None_Receiver, NULL, NULL, 0);
	ExecutorStart(query, 0);
	if (grouped)
		leaves =
			start_grouping(load, castNode(ModifyTableState, query->planstate));

	hp_executor_run(query);
	if (grouped)
		account_for_leaves(load, leaves);

	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}

/* The caller's snapshot, plus what this transaction has written since. */
static void
run_statement(Load *load, PlannedStmt *plan)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();

	if (plan->commandType == CMD_UTILITY) /* a rule's NOTIFY */
		ProcessUtility(plan, load->source->text, false, PROCESS_UTILITY_QUERY,
					   NULL, NULL, None_Receiver, NULL);
	else
		run_plan(load, plan);

	PopActiveSnapshot();
}

static void
run_load(Load *load)
{
	ErrorContextCallback context = {error_context_stack,
									hp_source_error_context, load->source};
	int level = hp_turn_setting_off("synchronize_seqscans");
	ListCell *cell;

	error_context_stack = &context;
	foreach(cell, analyze_insert(load))
		run_statement(load, plan_query(load->source, lfirst(cell)));
	CommandCounterIncrement();
	error_context_stack = context.previous;
	AtEOXact_GUC(true, level);
}

PG_FUNCTION_INFO_V1(hashpart_load);

Datum
hashpart_load(PG_FUNCTION_ARGS)
{
	Load load = {.result = hp_result_begin(fcinfo)};

	load.call = hp_call_begin();
	load.target =
		hp_open_table(DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "target")),
					  RowExclusiveLock);
	hp_check_has_hash_level(load.target);
	load.source = hp_arg_source(fcinfo, 1);
	run_load(&load);
	table_close(load.target, NoLock);
	hp_call_end(load.call);
	return (Datum) 0;
}
