/*
 * statement.c
 *		Put the INSERT of a load together from its arguments.
 *
 * Each argument is parsed alone, inside a dummy INSERT, and only its own
 * clause is taken from the result, so none can reach into another.  The dummy
 * is padded to put the argument where it is in the whole statement's text.
 * Thus the locations in the finished tree are true of that text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "routing/statement.h"
#include "sql/argument_text.h"

typedef struct Piece
{
	const char *text;
	int start; /* the characters before it */
} Piece;

static void
point_into_piece(void *argument)
{
	const Piece *piece = argument;
	int position = geterrposition();

	if (position > piece->start)
	{
		errposition(0);
		internalerrposition(
			Min(position - piece->start, pg_mbstrlen(piece->text) + 1));
		internalerrquery(piece->text);
	}
}

void
hp_statement_error_context(void *statement)
{
	List *pieces = ((HpStatement *) statement)->pieces;

	for (int i = list_length(pieces) - 1; i >= 0; i--)
		point_into_piece(list_nth(pieces, i));
}

static void
append_piece(HpStatement *statement, StringInfo whole, const char *text)
{
	Piece *piece = palloc(sizeof(Piece));

	*piece = (Piece){text, pg_mbstrlen(whole->data)};
	statement->pieces = lappend(statement->pieces, piece);
	appendStringInfoString(whole, text);
}

/* NULL unless the three parts make one INSERT, with nothing after it. */
static InsertStmt *
parse_at(int offset, const char *before, const char *text, const char *after)
{
	Piece piece = {text, offset};
	ErrorContextCallback context = {error_context_stack, point_into_piece,
									&piece};
	RawStmt *first;

	Assert(strlen(before) <= offset);
	error_context_stack = &context;
	first = linitial_node(
		RawStmt, raw_parser(psprintf("%*s%s%s", offset, before, text, after),
							RAW_PARSE_DEFAULT));
	error_context_stack = context.previous;

	/* A statement gets a length from the semicolon that ends it. */
	if (first->stmt_len != 0 || hp_has_returning((InsertStmt *) first->stmt))
		return NULL;
	return castNode(InsertStmt, first->stmt);
}

static List *
parse_columns(int offset, const char *columns)
{
	return parse_at(offset, "INSERT INTO t (", columns, ") VALUES (0)")->cols;
}

static OnConflictClause *
parse_on_conflict(int offset, const char *clause)
{
	InsertStmt *dummy =
		parse_at(offset, "INSERT INTO t TABLE t ON CONFLICT ", clause, "");

	if (dummy == NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_SYNTAX_ERROR),
			 errmsg(
				 "on_conflict must be an ON CONFLICT clause and nothing more"),
			 errdetail("It must not have RETURNING or a semicolon.")));
	return dummy->onConflictClause;
}

/* A query is known to be valid, and is parsed again only for its locations. */
static SelectStmt *
parse_source(int offset, const HpSourceArgument *source)
{
	if (source->relation != NULL)
		return source->select;
	return hp_source_from_text(psprintf("%*s%s", offset, "", source->text))
		->select;
}

HpStatement *
hp_statement_create(Relation target, const HpSourceArgument *source,
					const char *columns, const char *on_conflict)
{
	HpStatement *statement = palloc0(sizeof(HpStatement));
	InsertStmt *insert = makeNode(InsertStmt);
	char *schema = get_namespace_name(RelationGetNamespace(target));
	char *name = pstrdup(RelationGetRelationName(target));
	StringInfo text = makeStringInfo();

	insert->relation = makeRangeVar(schema, name, -1);
	appendStringInfo(text, "INSERT INTO %s ",
					 quote_qualified_identifier(schema, name));
	if (columns != NULL)
	{
		columns = hp_text_bare_list("columns", columns);
		appendStringInfoChar(text, '(');
		insert->cols = parse_columns(text->len, columns);
		append_piece(statement, text, columns);
		appendStringInfoString(text, ") ");
	}

	if (source->relation != NULL)
		appendStringInfoString(text, "TABLE ");
	insert->selectStmt = (Node *) parse_source(text->len, source);
	append_piece(statement, text, source->text);

	if (on_conflict != NULL)
	{
		appendStringInfoString(text, "\nON CONFLICT ");
		insert->onConflictClause = parse_on_conflict(text->len, on_conflict);
		append_piece(statement, text, on_conflict);
	}

	statement->tree = makeNode(RawStmt);
	statement->tree->stmt = (Node *) insert;
	statement->text = text->data;
	return statement;
}
