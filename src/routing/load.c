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
#include "parser/parsetree.h"
#include "partitioning/partdesc.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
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
#include "routing/statement.h"

typedef struct Load
{
	Relation target;
	HpSourceArgument *source;
	HpStatement *statement;
	HpCall *call;
	ReturnSetInfo *result;
} Load;

/* The planner scribbles on its input, which the inserter still has to read. */
static PlannedStmt *
plan_query(Load *load, const Query *query)
{
	RangeVar *relation = load->source->relation;
	const char *text = load->statement->text;
	Query *copy = copyObjectImpl(query);

	if (query->querySource == QSRC_ORIGINAL && relation != NULL &&
		get_rel_relkind(RangeVarGetRelid(relation, NoLock, false)) !=
			RELKIND_VIEW)
		return hp_plan_in_physical_order(copy, text);
	return linitial(pg_plan_queries(list_make1(copy), text, 0, NULL));
}

static bool
is_the_insert(Load *load, PlannedStmt *plan)
{
	return plan->canSetTag && plan->commandType == CMD_INSERT &&
		   rt_fetch(linitial_int(plan->resultRelations), plan->rtable)->relid ==
			   RelationGetRelid(load->target);
}

static HpLeaves *
start_grouping(Load *load, ModifyTableState *insert, Query *query)
{
	HpWorkload workload = {
		.kind = HP_WORK_MOVE,
		.rows = outerPlan(insert->ps.plan)->plan_rows,
		.partitions = RelationGetPartitionDesc(load->target, true)->nparts,
		.processes = 1};

	hp_call_choose_engine(load->call, &workload);
	return hp_grouping_start(insert, query, load->call);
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
run_plan(Load *load, PlannedStmt *plan, Query *query)
{
	bool grouped = is_the_insert(load, plan);
	HpLeaves *leaves = NULL;
	QueryDesc *run;

	if (grouped)
		hp_grouping_plan(castNode(ModifyTable, plan->planTree));
	run = CreateQueryDesc(plan, load->statement->text, GetActiveSnapshot(),
						  InvalidSnapshot, None_Receiver, NULL, NULL, 0);
	ExecutorStart(run, 0);
	if (grouped)
		leaves = start_grouping(
			load, castNode(ModifyTableState, run->planstate), query);

	hp_executor_run(run);
	if (grouped)
		account_for_leaves(load, leaves);

	ExecutorFinish(run);
	ExecutorEnd(run);
	FreeQueryDesc(run);
}

/* The caller's snapshot, plus what this transaction has written since. */
static void
run_query(Load *load, Query *query)
{
	PlannedStmt *plan = plan_query(load, query);

	CommandCounterIncrement();
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();

	if (plan->commandType == CMD_UTILITY) /* a rule's NOTIFY */
		ProcessUtility(plan, load->statement->text, false,
					   PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver, NULL);
	else
		run_plan(load, plan, query);

	PopActiveSnapshot();
}

/* Rewriting gives the INSERT, and a query for each action of its rules. */
static void
run_load(Load *load)
{
	HpStatement *statement = load->statement;
	ErrorContextCallback context = {error_context_stack,
									hp_statement_error_context, statement};
	int level = hp_turn_setting_off("synchronize_seqscans");
	ListCell *cell;

	error_context_stack = &context;
	foreach(cell, pg_analyze_and_rewrite_fixedparams(
					  statement->tree, statement->text, NULL, 0, NULL))
		run_query(load, lfirst(cell));
	CommandCounterIncrement();
	error_context_stack = context.previous;
	AtEOXact_GUC(true, level);
}

/* The forms with two arguments have neither clause. */
static const char *
optional_clause(FunctionCallInfo fcinfo, int number)
{
	if (number >= PG_NARGS() || PG_ARGISNULL(number))
		return NULL;
	return TextDatumGetCString(PG_GETARG_DATUM(number));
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
	load.statement = hp_statement_create(load.target, load.source,
										 optional_clause(fcinfo, 2),
										 optional_clause(fcinfo, 3));
	run_load(&load);
	table_close(load.target, NoLock);
	hp_call_end(load.call);
	return (Datum) 0;
}
