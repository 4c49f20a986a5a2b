/*
 * key_argument.c
 *		The "key" and "columns" arguments: lists of a source's columns.
 *
 * A key is what PARTITION BY HASH takes, or any list of expressions, since that
 * clause wants parentheses around k::text and t.k.  No one rule of the grammar
 * takes both.  So if the clause's rule takes the key, its operator classes are
 * set aside; what is left must be a list of expressions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
#include "utils/varlena.h"

#include "sql/argument_text.h"
#include "sql/key_argument.h"

/*
 * A list of the source's column names needs no quotes for keywords and
 * punctuation.  Returns such a list as SQL, or NULL for any other text.
 */
static char *
quote_column_names(ParseState *scope, const char *string)
{
	StringInfo quoted = makeStringInfo();
	List *names;
	ListCell *cell;

	if (!SplitIdentifierString(pstrdup(string), ',', &names) || names == NIL)
		return NULL;
	foreach(cell, names)
	{
		if (colNameToVar(scope, lfirst(cell), false, -1) == NULL)
			return NULL;
		appendStringInfo(quoted, "%s%s", quoted->len > 0 ? ", " : "",
						 quote_identifier(lfirst(cell)));
	}
	return quoted->data;
}

/* NIL if it is a syntax error. */
static List *
try_parser(const char *sql)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	List *volatile statements = NIL;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode != ERRCODE_SYNTAX_ERROR)
		ReThrowError(error);
	return statements;
}

/* Blank out any operator classes, and return the clause's elements, or NIL. */
static List *
set_classes_aside(char *list)
{
	List *statements =
		try_parser(psprintf("CREATE TABLE t () PARTITION BY HASH (%s)", list));
	HpTokens all = hp_text_tokens(list, -1);
	List *elements;

	if (statements == NIL)
		return NIL;
	elements = castNode(CreateStmt, linitial_node(RawStmt, statements)->stmt)
				   ->partspec->partParams;

	/* A class is the names and dots that end its element. */
	for (int i = 0, element = 0; i <= all.count; i++)
	{
		HpToken end = all.tokens[i];
		int names;

		if (end.depth > 0 || (end.code != ',' && end.code != 0))
			continue;
		names = list_length(
			list_nth_node(PartitionElem, elements, element++)->opclass);
		if (names > 0)
		{
			int start = all.tokens[i - (2 * names - 1)].start;

			memset(list + start, ' ', end.start - start);
		}
	}
	return elements;
}

/* The kind of expression rules out aggregates, subqueries and sets. */
static List *
analyze_list(ParseState *scope, HpArgumentText list)
{
	List *expressions = NIL;
	SelectStmt *values;
	ListCell *cell;

	list.before = "VALUES (";
	hp_text_begin(&list);
	values = castNode(SelectStmt,
					  linitial_node(RawStmt, hp_text_parse(&list, ")"))->stmt);
	list.hint = NULL;
	scope->p_sourcetext = psprintf("%s%s", list.before, list.text);
	foreach(cell, (List *) linitial(values->valuesLists))
	{
		expressions =
			lappend(expressions, transformExpr(scope, lfirst(cell),
											   EXPR_KIND_PARTITION_EXPRESSION));
		hp_refuse_whole_row(scope->p_rtable, llast(expressions));
	}
	hp_text_end(&list);
	return expressions;
}

static void
check_key_column(Node *expression, int number)
{
	if (contain_volatile_functions(expression))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("key column %d must not call a volatile function", number),
			errhint("Give the expression a name in a SELECT source."));
	if (!contain_var_clause(expression))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("key column %d uses no column of the source", number),
			errhint("Give a column by its name, in double quotes if need be."));
}

HpKeyArgument *
hp_key_from_text(const HpSourceArgument *source, const char *string)
{
	HpKeyArgument *key = palloc0(sizeof(HpKeyArgument));
	ParseState *scope = hp_source_scope(source);
	char *list = quote_column_names(scope, string);
	List *elements = NIL;
	List *expressions;

	if (list == NULL)
	{
		list = hp_text_bare_list("key", string);
		elements = set_classes_aside(list);
	}
	expressions = analyze_list(
		scope,
		(HpArgumentText){
			"key", list,
			"A key lists columns or expressions. With an operator class, write it exactly as in PARTITION BY HASH."});

	key->targets = list;
	key->ncolumns = list_length(expressions);
	if (key->ncolumns > PARTITION_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("key must not have more than %d columns",
					   PARTITION_MAX_KEYS));
	Assert(elements == NIL || list_length(elements) == key->ncolumns);
	for (int i = 0; i < key->ncolumns; i++)
	{
		check_key_column(list_nth(expressions, i), i + 1);
		if (elements != NIL)
			key->classes[i] =
				list_nth_node(PartitionElem, elements, i)->opclass;
	}
	return key;
}

Oid
hp_key_argument_class(const HpKeyArgument *argument, int column, Oid type)
{
	List *name = argument->classes[column];

	return name ? ResolveOpClass(name, type, "hash", HASH_AM_OID) : InvalidOid;
}

HpKey *
hp_key_of_targets(const HpKeyArgument *argument, List *targets,
				  HpNamedHash hash, char *hazard)
{
	HpKey *key = hp_key_create(hash.kind, argument->ncolumns);

	Assert(list_length(targets) == argument->ncolumns);
	key->start = hash.start;
	*hazard = PROPARALLEL_SAFE;
	for (int i = 0; i < argument->ncolumns; i++)
	{
		const TargetEntry *target = list_nth(targets, i);
		Oid type = exprType((Node *) target->expr);

		hp_key_set_class(key, i, type, exprCollation((Node *) target->expr),
						 hp_key_argument_class(argument, i, type),
						 IsA(target->expr, Var) ?
							 psprintf("column \"%s\"", target->resname) :
							 psprintf("key column %d", i + 1));
		*hazard =
			hp_worse_hazard(*hazard, hp_key_parallel_hazard(key, i, type));
	}
	return key;
}

List *
hp_columns_from_text(const HpSourceArgument *source, const char *string)
{
	static const char hint[] =
		"Separate names with commas, or pass NULL for all columns.";
	ParseState *scope = hp_source_scope(source);
	char *list = quote_column_names(scope, string);
	List *names = NIL;
	ListCell *cell;

	if (list == NULL)
		list = hp_text_bare_list("columns", string);
	foreach(cell, analyze_list(scope, (HpArgumentText){"columns", list, hint}))
	{
		const Var *column = lfirst(cell);

		if (!IsA(column, Var))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("columns \"%s\" is not a list of column names", string),
				errhint("%s", hint));
		names = lappend(names, get_rte_attribute_name(
								   rt_fetch(column->varno, scope->p_rtable),
								   column->varattno));
	}
	return names;
}
