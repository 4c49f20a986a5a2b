/*
 * explain.c
 *		hashpart_explain().
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "planner/steps.h"
#include "sql/argument_text.h"
#include "sql/arguments.h"
#include "sql/result.h"

/* The query is planned for any values, and its plan is started with NULLs. */
static ParamListInfo
null_parameters(const Oid *types, int count)
{
	ParamListInfo parameters = makeParamList(count);

	for (int i = 0; i < count; i++)
	{
		if (!OidIsValid(types[i]) || types[i] == UNKNOWNOID)
			ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
					errmsg("could not determine data type of parameter $%d",
						   i + 1));
		parameters->params[i] =
			(ParamExternData){.isnull = true, .ptype = types[i]};
	}
	return parameters;
}

static Query *
analyze(const HpArgumentText *argument, ParamListInfo *parameters)
{
	List *statements = hp_text_parse(argument, "");
	Oid *types = NULL;
	int count = 0;
	Query *query;

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("query must be one statement, not %d",
					   list_length(statements)));
	query = hp_analyze_with_parameters(linitial_node(RawStmt, statements),
									   argument->text, &types, &count);
	if (query->commandType == CMD_UTILITY)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot explain the utility statement %s",
					   CreateCommandName(query->utilityStmt)),
				errhint("If it has a query in it, pass that alone."));
	*parameters = null_parameters(types, count);
	return query;
}

/* As for EXPLAIN, the executor does that when it starts. */
static void
check_privileges(PlannedStmt *plan, const char *text, ParamListInfo parameters)
{
	QueryDesc *query =
		CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot,
						None_Receiver, parameters, NULL, 0);

	ExecutorStart(query, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}

PG_FUNCTION_INFO_V1(hashpart_explain);

Datum
hashpart_explain(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	HpArgumentText argument = {
		"query", TextDatumGetCString(hp_arg_not_null(fcinfo, 0, "query"))};
	ParamListInfo parameters;
	List *steps = NIL;
	ListCell *cell;

	hp_text_begin(&argument);
	foreach(cell, QueryRewrite(analyze(&argument, &parameters)))
	{
		Query *query = lfirst(cell);

		/* A rule may add a NOTIFY. */
		if (query->commandType != CMD_UTILITY)
			check_privileges(hp_plan_with_steps(query, argument.text, &steps),
							 argument.text, parameters);
	}
	hp_text_end(&argument);

	foreach(cell, steps)
	{
		const HpPlanStep *step = lfirst(cell);
		bool is_used = step->reason == NULL;
		Datum values[] = {CStringGetTextDatum(step->name),
						  BoolGetDatum(is_used),
						  is_used ? 0 : CStringGetTextDatum(step->reason)};

		hp_result_put(result, values, (bool[]){false, false, is_used});
	}
	return (Datum) 0;
}
