/*
 * source_argument.c
 *		The "source" argument: a relation, or one SELECT that writes nothing.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_clause.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "sql/argument_text.h"
#include "sql/source_argument.h"

#define QUERY_ALIAS "source"

static HpSourceArgument *
relation_source(RangeVar *relation)
{
	HpSourceArgument *source = palloc(sizeof(HpSourceArgument));
	const char *catalog = relation->catalogname;
	List *statements;

	source->text = psprintf(
		"%s%s%s%s", relation->inh ? "" : "ONLY ",
		catalog ? quote_identifier(catalog) : "", catalog ? "." : "",
		quote_qualified_identifier(relation->schemaname, relation->relname));
	statements =
		raw_parser(psprintf("TABLE %s", source->text), RAW_PARSE_DEFAULT);
	source->select =
		castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
	source->relation = linitial_node(RangeVar, source->select->fromClause);
	source->relation->location = -1;
	return source;
}

/*
 * As in a regclass, the name of a relation that exists needs no quotes for a
 * keyword, or for punctuation after a dot.  No query looks like that.
 */
static RangeVar *
existing_relation(const char *string)
{
	HpTokens first = hp_text_tokens(string, 2);
	RangeVar *relation;
	List *names;

	if ((first.count == 2 && first.tokens[1].code != '.') ||
		!SplitIdentifierString(pstrdup(string), '.', &names) || names == NIL)
		return NULL;
	relation = makeRangeVarFromNameList(
		textToQualifiedNameList(cstring_to_text(string)));
	return OidIsValid(RangeVarGetRelid(relation, NoLock, true)) ? relation :
																  NULL;
}

/* Blank out the semicolons at both ends, and return the tokens between. */
static HpTokens
trim_semicolons(char *text)
{
	HpTokens all = hp_text_tokens(text, -1);

	for (; all.count > 0 && all.tokens[0].code == ';'; all.count--)
		text[all.tokens++->start] = ' ';
	while (all.count > 0 && all.tokens[all.count - 1].code == ';')
		text[all.tokens[--all.count].start] = ' ';
	return all;
}

static bool
begins_with_name(HpTokens text)
{
	if (hp_token_is_keyword(text.tokens[0], "select"))
		return false;
	return hp_token_is_keyword(text.tokens[0], "only") || text.count == 1 ||
		   text.tokens[1].code == '.' || text.tokens[1].code == ';';
}

static void
refuse_source(const char *problem)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("source must not contain %s", problem)));
}

static bool
refuse_writes(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, IntoClause))
		refuse_source("SELECT INTO");
	if (IsA(node, LockingClause))
		refuse_source("row locks such as FOR UPDATE");
	if (IsA(node, CommonTableExpr) &&
		!IsA(((CommonTableExpr *) node)->ctequery, SelectStmt))
		refuse_source("data-modifying statements in WITH");
	return raw_expression_tree_walker(node, refuse_writes, context);
}

static SelectStmt *
only_select(List *statements)
{
	Node *statement;

	if (list_length(statements) != 1)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("source must be one statement, not %d",
							   list_length(statements))));

	statement = linitial_node(RawStmt, statements)->stmt;
	if (!IsA(statement, SelectStmt))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("source must be a relation or a SELECT, not %s",
							   CreateCommandName(statement))));

	refuse_writes(statement, NULL);
	return (SelectStmt *) statement;
}

/* TABLE takes all of SELECT's last clauses. */
static RangeVar *
only_relation(const SelectStmt *table)
{
	if (table->op != SETOP_NONE || table->sortClause != NIL ||
		table->limitOffset != NULL || table->limitCount != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("source must not have a clause after a relation's name"),
				errhint("Write a whole SELECT."));
	return linitial_node(RangeVar, table->fromClause);
}

static HpSourceArgument *
parse_source(HpArgumentText *argument)
{
	char *text = pstrdup(argument->text);
	HpTokens tokens = trim_semicolons(text);
	HpSourceArgument *source;

	if (tokens.count == 0)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("source is empty"),
				errhint("%s", argument->hint));

	argument->text = text;
	if (begins_with_name(tokens))
	{
		argument->before = "TABLE ";
		return relation_source(
			only_relation(only_select(hp_text_parse(argument, ""))));
	}

	source = palloc(sizeof(HpSourceArgument));
	*source =
		(HpSourceArgument){text, only_select(hp_text_parse(argument, ""))};
	return source;
}

HpSourceArgument *
hp_source_from_text(const char *string)
{
	HpArgumentText argument = {"source", string,
							   "A source is a relation's name or a SELECT."};
	HpSourceArgument *source;
	RangeVar *relation;

	hp_text_begin(&argument);
	relation = existing_relation(string);
	source = relation ? relation_source(relation) : parse_source(&argument);
	hp_text_end(&argument);
	return source;
}

HpSourceArgument *
hp_source_from_relation(Oid relid)
{
	char *name;

	/* The lock keeps the name until the parser looks it up. */
	LockRelationOid(relid, AccessShareLock);
	name = get_rel_name(relid);
	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));

	return relation_source(
		makeRangeVar(get_namespace_name(get_rel_namespace(relid)), name, -1));
}

ParseState *
hp_source_scope(const HpSourceArgument *source)
{
	HpArgumentText argument = {"source", source->text};
	ParseState *scope = make_parsestate(NULL);
	Node *item = (Node *) source->relation;

	if (item == NULL)
	{
		RangeSubselect *subquery = makeNode(RangeSubselect);

		subquery->subquery = copyObjectImpl(source->select);
		subquery->alias = makeAlias(QUERY_ALIAS, NIL);
		item = (Node *) subquery;
	}

	scope->p_sourcetext = source->text;
	hp_text_begin(&argument);
	transformFromClause(scope, list_make1(item));
	hp_text_end(&argument);
	return scope;
}

char *
hp_source_select(const HpSourceArgument *source, const char *targets)
{
	if (source->relation != NULL)
		return psprintf("SELECT %s FROM %s", targets, source->text);
	return psprintf("SELECT %s FROM (%s) " QUERY_ALIAS, targets,
					hp_text_closed(source->text));
}

void
hp_refuse_whole_row(List *range_table, const Node *expression)
{
	const Var *column = (const Var *) expression;

	if (IsA(expression, Var) && column->varattno == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" does not exist",
					   rt_fetch(column->varno, range_table)->eref->aliasname));
}
