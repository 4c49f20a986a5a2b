/*
 * hot_keys.c
 *		hashpart_hot_keys(): a source's most frequent keys.
 *
 * Exact counts take a count for every key, which is PostgreSQL's GROUP BY with
 * its workers and its spilling.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "planner/query.h"
#include "sql/arguments.h"
#include "sql/result.h"

static int
top_argument(FunctionCallInfo fcinfo, int number)
{
	int top = DatumGetInt32(hp_arg_not_null(fcinfo, number, "top"));

	if (top < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("top must not be negative"));
	return top;
}

/* Nothing in it is found through the caller's search_path. */
static char *
counting_statement(const char *keys, int ncolumns, int top)
{
	StringInfo columns = makeStringInfo();

	for (int i = 1; i <= ncolumns; i++)
		appendStringInfo(columns, "%skey%d", i > 1 ? ", " : "", i);
	return psprintf(
		"SELECT (%s)::pg_catalog.text, pg_catalog.count(*), "
		"pg_catalog.float8div(pg_catalog.count(*), pg_catalog.sum(pg_catalog.count(*)) OVER ()) "
		"FROM (%s) keys (%s) GROUP BY %s ORDER BY 2 DESC LIMIT %d",
		columns->data, keys, columns->data, columns->data, top);
}

static Oid
class_equality(Oid opclass)
{
	Oid type = get_opclass_input_type(opclass);
	Oid equality = get_opfamily_member(get_opclass_family(opclass), type, type,
									   HTEqualStrategyNumber);

	if (!OidIsValid(equality))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the key's operator class has no equality operator"));
	return equality;
}

/*
 * Two things that SQL cannot say: group by an operator class's equality, and
 * order ties by the key only if its type has an order.
 */
static void
adjust_grouping(Query *query, const HpKeyArgument *key)
{
	List *targets =
		linitial_node(RangeTblEntry, query->rtable)->subquery->targetList;

	Assert(list_length(query->groupClause) == key->ncolumns);
	for (int i = 0; i < key->ncolumns; i++)
	{
		SortGroupClause *group = list_nth(query->groupClause, i);
		const TargetEntry *target = list_nth(targets, i);
		Oid opclass =
			hp_key_argument_class(key, i, exprType((Node *) target->expr));

		if (OidIsValid(opclass) && class_equality(opclass) != group->eqop)
		{
			group->eqop = class_equality(opclass);
			group->sortop = InvalidOid;
			group->hashable = true;
		}
		if (OidIsValid(group->sortop))
			query->sortClause =
				lappend(query->sortClause, copyObjectImpl(group));
	}
}

/* This also refuses a key that cannot be hashed, as the other functions do. */
static bool
is_parallel_safe(const char *keys, const HpKeyArgument *key)
{
	char hazard;

	hp_key_of_targets(key, hp_query_analyze(keys)->targetList,
					  (HpNamedHash){HP_HASH_POSTGRES}, &hazard);
	return hazard == PROPARALLEL_SAFE;
}

PG_FUNCTION_INFO_V1(hashpart_hot_keys);
Datum
hashpart_hot_keys(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	HpSourceArgument *source = hp_arg_source(fcinfo, 0);
	HpKeyArgument *key = hp_arg_key(fcinfo, 1, source);
	char *keys = hp_source_select(source, key->targets);
	bool may_be_parallel = is_parallel_safe(keys, key);
	char *text =
		counting_statement(keys, key->ncolumns, top_argument(fcinfo, 2));
	Query *query = hp_query_analyze(text);
	DestReceiver *rows = CreateTuplestoreDestReceiver();
	QueryDesc *run;

	adjust_grouping(query, key);
	SetTuplestoreDestReceiverParams(rows, result->setResult,
									CurrentMemoryContext, false, NULL, NULL);
	run = hp_query_start(query, text, may_be_parallel, rows);
	hp_executor_run(run);
	hp_query_end(run);
	return (Datum) 0;
}
