/*
 * of.c
 *		hashpart_of(): the leaf in which INSERT would put a key.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "sql/arguments.h"
#include "sql/variadic.h"
#include "routing/parent.h"
#include "routing/router.h"

#define FIRST_KEY_ARGUMENT 1

/* How an untyped value is read as a value of the key. */
typedef struct TypeInput
{
	FmgrInfo function;
	Oid parameter;
	int32 modifier;
} TypeInput;

/* What a call site keeps for each parent, and number of values, it is given. */
typedef struct Lookup
{
	Oid parent;
	int nvalues;
	TypeInput *inputs; /* for each value, if the site's are untyped */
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
	bool untyped; /* are they of type hashpart_untyped? */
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
create_call_site(FunctionCallInfo fcinfo, bool untyped)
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
	site->untyped = untyped;
	site->scratch = CreateStandaloneExprContext();
	MemoryContextSwitchTo(caller);
	return site;
}

static char *
describe_key(Relation parent, List *key)
{
	return deparse_expression(
		(Node *) key,
		deparse_context_for(RelationGetRelationName(parent),
							RelationGetRelid(parent)),
		false, false);
}

/* A hash level on top takes its own key, whatever the levels below need. */
static List *
choose_key(Relation parent, int nvalues)
{
	List *key;

	if (hp_is_hash_partitioned(parent) &&
		nvalues == RelationGetPartitionKey(parent)->partnatts)
		return hp_partition_key(parent);

	hp_check_has_hash_level(parent);
	key = hp_key_of_all_levels(parent);
	if (nvalues != list_length(key))
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg_plural("the key of \"%s\" has %d value, not %d",
						   "the key of \"%s\" has %d values, not %d",
						   list_length(key), RelationGetRelationName(parent),
						   list_length(key), nvalues),
			 errdetail("The key is (%s).", describe_key(parent, key))));
	return key;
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
convert_as_insert(Node *value, Node *entry, Relation parent, int position)
{
	Oid type = exprType(value);
	Node *converted = coerce_to_target_type(
		NULL, value, type, exprType(entry), exprTypmod(entry),
		COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (converted == NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg(
				 "value %d of the key of \"%s\" is of type %s but the argument is of type %s",
				 position + 1, RelationGetRelationName(parent),
				 format_type_be(exprType(entry)), format_type_be(type)),
			 errhint("You will need to rewrite or cast the expression.")));
	assign_expr_collations(NULL, converted);
	return expression_planner((Expr *) converted);
}

static TypeInput *
prepare_inputs(List *key)
{
	TypeInput *inputs = palloc(list_length(key) * sizeof(TypeInput));
	ListCell *cell;

	foreach(cell, key)
	{
		TypeInput *input = &inputs[foreach_current_index(cell)];
		Oid function;

		getTypeInputInfo(exprType(lfirst(cell)), &function, &input->parameter);
		fmgr_info(function, &input->function);
		input->modifier = exprTypmod(lfirst(cell));
	}
	return inputs;
}

static Lookup *
create_lookup(CallSite *site, FmgrInfo *function, Relation parent)
{
	HpVariadic *given = site->arguments;
	List *key = choose_key(parent, given->count);
	Lookup *lookup = palloc(sizeof(Lookup));
	TupleDesc arguments = CreateTemplateTupleDesc(given->count);
	List *values = NIL;

	for (int i = 0; i < given->count; i++)
	{
		Node *entry = list_nth(key, i);
		Oid type = site->untyped ?
					   exprType(entry) :
					   given->types[hp_variadic_type_index(given, i)];
		Expr *value = convert_as_insert(argument_expression(function, i, type),
										entry, parent, i);

		TupleDescInitEntry(arguments, i + 1, NULL, type, -1, 0);
		values = lappend(values, makeTargetEntry(value, i + 1, NULL, false));
	}

	lookup->parent = RelationGetRelid(parent);
	lookup->nvalues = given->count;
	lookup->inputs = site->untyped ? prepare_inputs(key) : NULL;
	lookup->arguments = MakeSingleTupleTableSlot(arguments, &TTSOpsVirtual);
	lookup->to_key = ExecBuildProjectionInfo(
		values, site->scratch,
		MakeSingleTupleTableSlot(ExecTypeFromTL(values), &TTSOpsVirtual), NULL,
		NULL);
	lookup->router = hp_router_create(parent, key);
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
		Lookup *lookup = lfirst(cell);

		if (lookup->parent == RelationGetRelid(parent) &&
			lookup->nvalues == site->arguments->count)
			return lookup;
	}

	caller = MemoryContextSwitchTo(site->context);
	site->lookups =
		lappend(site->lookups, create_lookup(site, function, parent));
	MemoryContextSwitchTo(caller);
	return llast(site->lookups);
}

/* A domain's input function has to see a NULL too. */
static Datum
read_untyped(TypeInput *input, Datum value, bool is_null)
{
	return InputFunctionCall(&input->function,
							 is_null ? NULL : TextDatumGetCString(value),
							 input->parameter, input->modifier);
}

static Oid
route_arguments(CallSite *site, Lookup *lookup, Relation parent)
{
	TupleTableSlot *arguments = ExecClearTuple(lookup->arguments);
	ExprContext *scratch = site->scratch;

	for (int i = 0; i < site->arguments->count; i++)
	{
		Datum value = site->arguments->values[i];
		bool is_null = site->arguments->nulls[i];

		if (site->untyped)
			value = read_untyped(&lookup->inputs[i], value, is_null);
		arguments->tts_values[i] = value;
		arguments->tts_isnull[i] = is_null;
	}
	scratch->ecxt_scantuple = ExecStoreVirtualTuple(arguments);
	scratch->ecxt_scantuple = ExecProject(lookup->to_key);
	return hp_route(lookup->router, parent, scratch);
}

static Datum
find_leaf(FunctionCallInfo fcinfo, bool untyped)
{
	FmgrInfo *function = fcinfo->flinfo;
	Relation parent =
		hp_open_table(DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "parent")),
					  AccessShareLock);
	CallSite *site;
	Oid leaf;

	if (function->fn_extra == NULL)
		function->fn_extra = create_call_site(fcinfo, untyped);
	site = function->fn_extra;

	hp_variadic_read(site->arguments, fcinfo);
	leaf = route_arguments(site, find_lookup(site, function, parent), parent);
	ResetExprContext(site->scratch);
	relation_close(parent, NoLock);

	if (!OidIsValid(leaf))
		PG_RETURN_NULL();
	PG_RETURN_OID(leaf);
}

PG_FUNCTION_INFO_V1(hashpart_of);

Datum
hashpart_of(PG_FUNCTION_ARGS)
{
	return find_leaf(fcinfo, false);
}

/*
 * The parser refuses to pass a parameter of no type as "any", so a call in
 * which no value has a type resolves to an overload that takes them as strings.
 */
PG_FUNCTION_INFO_V1(hashpart_of_untyped);

Datum
hashpart_of_untyped(PG_FUNCTION_ARGS)
{
	return find_leaf(fcinfo, true);
}
