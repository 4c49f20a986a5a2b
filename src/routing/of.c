/*
 * of.c
 *		hashpart_of(): the leaf in which INSERT would put a key.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "sql/arguments.h"
#include "sql/variadic.h"
#include "routing/router.h"

#define FIRST_KEY_ARGUMENT 1

/* What a call site keeps for each parent that it is given. */
typedef struct Lookup
{
	Oid parent;
	TupleTableSlot *arguments;
	ProjectionInfo *to_key; /* converts the arguments */
	HpRouter *router;
} Lookup;

typedef struct CallSite
{
	MemoryContext context; /* holds the lookups */
	List *lookups;
	uint64 table_changes; /* when they were made */
	HpVariadic *arguments;
	ExprContext *scratch;
} CallSite;

/* PL/pgSQL keeps a call site while its transaction goes on to alter tables. */
static uint64 table_changes = 0;

static void
count_table_change(Datum unused, Oid table)
{
	table_changes++;
}

static CallSite *
create_call_site(FunctionCallInfo fcinfo)
{
	static bool watching_tables = false;
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	CallSite *site = palloc0(sizeof(CallSite));

	if (!watching_tables)
		CacheRegisterRelcacheCallback(count_table_change, (Datum) 0);
	watching_tables = true;

	site->context = AllocSetContextCreate(CurrentMemoryContext, "hashpart_of",
										  ALLOCSET_DEFAULT_SIZES);
	site->arguments = hp_variadic_create(fcinfo, FIRST_KEY_ARGUMENT);
	site->scratch = CreateStandaloneExprContext();
	MemoryContextSwitchTo(caller);
	return site;
}

static void
check_value_count(Relation parent, int nvalues)
{
	int wanted = RelationGetPartitionKey(parent)->partnatts;

	if (nvalues != wanted)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg_plural("the key of \"%s\" has %d value, not %d",
									  "the key of \"%s\" has %d values, not %d",
									  wanted, RelationGetRelationName(parent),
									  wanted, nvalues)));
}

/* An argument as the parser would see it in the VALUES list of an INSERT. */
static Node *
argument_expression(FmgrInfo *function, int position, Oid type)
{
	if (type == UNKNOWNOID && IsA(function->fn_expr, FuncExpr))
	{
		Node *literal = list_nth(((FuncExpr *) function->fn_expr)->args,
								 FIRST_KEY_ARGUMENT + position);

		if (IsA(literal, Const))
			return copyObjectImpl(literal);
	}
	return (Node *) makeVar(1, position + 1, type, -1, get_typcollation(type),
							0);
}

static Expr *
convert_as_insert(Node *value, Oid type, Relation parent, int position)
{
	PartitionKey key = RelationGetPartitionKey(parent);
	Node *converted = coerce_to_target_type(
		NULL, value, type, key->parttypid[position], key->parttypmod[position],
		COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (converted == NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg(
				 "value %d of the key of \"%s\" is of type %s but the argument is of type %s",
				 position + 1, RelationGetRelationName(parent),
				 format_type_be(key->parttypid[position]),
				 format_type_be(type)),
			 errhint("You will need to rewrite or cast the expression.")));
	assign_expr_collations(NULL, converted);
	return expression_planner((Expr *) converted);
}

static Lookup *
create_lookup(CallSite *site, FmgrInfo *function, Relation parent)
{
	int nvalues = RelationGetPartitionKey(parent)->partnatts;
	Lookup *lookup = palloc(sizeof(Lookup));
	TupleDesc arguments = CreateTemplateTupleDesc(nvalues);
	List *key = NIL;

	for (int i = 0; i < nvalues; i++)
	{
		Oid type =
			site->arguments->types[hp_variadic_type_index(site->arguments, i)];
		Expr *value;

		TupleDescInitEntry(arguments, i + 1, NULL, type, -1, 0);
		value = convert_as_insert(argument_expression(function, i, type), type,
								  parent, i);
		key = lappend(key, makeTargetEntry(value, i + 1, NULL, false));
	}

	lookup->parent = RelationGetRelid(parent);
	lookup->arguments = MakeSingleTupleTableSlot(arguments, &TTSOpsVirtual);
	lookup->to_key = ExecBuildProjectionInfo(
		key, site->scratch,
		MakeSingleTupleTableSlot(ExecTypeFromTL(key), &TTSOpsVirtual), NULL,
		NULL);
	lookup->router = hp_router_create(parent);
	return lookup;
}

static Lookup *
find_lookup(CallSite *site, FmgrInfo *function, Relation parent)
{
	MemoryContext caller;
	ListCell *cell;

	if (site->table_changes != table_changes)
	{
		MemoryContextReset(site->context);
		site->lookups = NIL;
		site->table_changes = table_changes;
	}
	foreach(cell, site->lookups)
	{
		if (((Lookup *) lfirst(cell))->parent == RelationGetRelid(parent))
			return lfirst(cell);
	}

	caller = MemoryContextSwitchTo(site->context);
	site->lookups =
		lappend(site->lookups, create_lookup(site, function, parent));
	MemoryContextSwitchTo(caller);
	return llast(site->lookups);
}

static Oid
route_arguments(CallSite *site, Lookup *lookup, Relation parent)
{
	TupleTableSlot *arguments = ExecClearTuple(lookup->arguments);
	ExprContext *scratch = site->scratch;

	for (int i = 0; i < site->arguments->count; i++)
	{
		arguments->tts_values[i] = site->arguments->values[i];
		arguments->tts_isnull[i] = site->arguments->nulls[i];
	}
	scratch->ecxt_scantuple = ExecStoreVirtualTuple(arguments);
	scratch->ecxt_scantuple = ExecProject(lookup->to_key);
	return hp_route(lookup->router, parent, scratch);
}

PG_FUNCTION_INFO_V1(hashpart_of);

Datum
hashpart_of(PG_FUNCTION_ARGS)
{
	FmgrInfo *function = fcinfo->flinfo;
	Relation parent = hp_open_hash_partitioned(
		DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "parent")),
		AccessShareLock);
	CallSite *site;
	Oid leaf;

	if (function->fn_extra == NULL)
		function->fn_extra = create_call_site(fcinfo);
	site = function->fn_extra;

	hp_variadic_read(site->arguments, fcinfo);
	check_value_count(parent, site->arguments->count);
	leaf = route_arguments(site, find_lookup(site, function, parent), parent);
	ResetExprContext(site->scratch);
	relation_close(parent, NoLock);

	if (!OidIsValid(leaf))
		PG_RETURN_NULL();
	PG_RETURN_OID(leaf);
}
