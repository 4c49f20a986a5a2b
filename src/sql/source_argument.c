/*
 * source_argument.c
 *		The "source" argument: a relation, or one SELECT that writes nothing.
 *
 * Statements are put together as parse trees, so that neither a name nor a
 * query is ever pasted into SQL text.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/keywords.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "sql/source_argument.h"

static ResTarget *
make_target(Node *field)
{
	ColumnRef *reference = makeNode(ColumnRef);
	ResTarget *target = makeNode(ResTarget);

	reference->fields = list_make1(field);
	reference->location = -1;
	target->val = (Node *) reference;
	target->location = -1;
	return target;
}

static SelectStmt *
make_select(List *targets, Node *from)
{
	SelectStmt *select = makeNode(SelectStmt);

	select->targetList = targets;
	select->fromClause = list_make1(from);
	return select;
}

static void
set_relation(HpSourceArgument *source, RangeVar *relation)
{
	source->relation = relation;
	source->select = make_select(
		list_make1(make_target((Node *) makeNode(A_Star))), (Node *) relation);
}

/* In a name, and in no SELECT of any column, a dot or nothing comes second. */
static bool
is_name(const char *string)
{
	core_yy_extra_type extra;
	core_YYSTYPE value;
	YYLTYPE location;
	core_yyscan_t scanner =
		scanner_init(string, &extra, &ScanKeywords, ScanKeywordTokens);
	int token = core_yylex(&value, &location, scanner);

	if (token != 0)
		token = core_yylex(&value, &location, scanner);
	scanner_finish(scanner);
	return token == 0 || token == '.';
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
parse_select(const char *string)
{
	List *statements = raw_parser(string, RAW_PARSE_DEFAULT);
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

HpSourceArgument *
hp_source_from_text(const char *string)
{
	HpSourceArgument *source = palloc0(sizeof(HpSourceArgument));
	ErrorContextCallback context = {error_context_stack,
									hp_source_error_context, source};

	source->text = string;
	error_context_stack = &context;
	if (is_name(string))
		set_relation(source, makeRangeVarFromNameList(textToQualifiedNameList(
								 cstring_to_text(string))));
	else
		source->select = parse_select(string);
	error_context_stack = context.previous;
	return source;
}

HpSourceArgument *
hp_source_from_relation(Oid relid)
{
	HpSourceArgument *source = palloc0(sizeof(HpSourceArgument));
	char *name;
	char *schema;

	/* The lock keeps the name until the parser looks it up. */
	LockRelationOid(relid, AccessShareLock);
	name = get_rel_name(relid);
	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));

	schema = get_namespace_name(get_rel_namespace(relid));
	source->text = quote_qualified_identifier(schema, name);
	set_relation(source, makeRangeVar(schema, name, -1));
	return source;
}

SelectStmt *
hp_source_project(const HpSourceArgument *source, List *columns)
{
	List *targets = NIL;
	RangeSubselect *subquery;
	ListCell *cell;

	foreach(cell, columns)
		targets =
			lappend(targets, make_target((Node *) makeString(lfirst(cell))));

	if (source->relation != NULL)
		return make_select(targets, (Node *) source->relation);

	subquery = makeNode(RangeSubselect);
	subquery->subquery = (Node *) source->select;
	subquery->alias = makeAlias("source", NIL);
	return make_select(targets, (Node *) subquery);
}

void
hp_source_error_context(void *source)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(((HpSourceArgument *) source)->text);
	}
}
