/*
 * indexes.c
 *		Build a new leaf's indexes before it is attached.
 *
 * ATTACH PARTITION adopts an index that matches the parent's.  One that it had
 * to build itself would keep readers waiting.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/genam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "parser/parse_utilcmd.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "routing/ddl.h"
#include "routing/indexes.h"
#include "routing/obstacles.h"

/* The statement that would give a table the like of another table's index. */
static IndexStmt *
clone_index(Oid model, Oid table)
{
	Relation index = index_open(model, AccessShareLock);
	Relation from = relation_open(index->rd_index->indrelid, NoLock);
	Relation to = relation_open(table, NoLock);
	IndexStmt *statement = generateClonedIndexStmt(
		makeRangeVar(get_namespace_name(RelationGetNamespace(to)),
					 pstrdup(RelationGetRelationName(to)), -1),
		index, hp_attribute_map(RelationGetDescr(to), RelationGetDescr(from)),
		NULL);

	relation_close(to, NoLock);
	relation_close(from, NoLock);
	index_close(index, NoLock);
	return statement;
}

static bool
stored_alike(Oid a, Oid b)
{
	List *a_options = clone_index(a, IndexGetRelation(a, false))->options;
	List *b_options = clone_index(b, IndexGetRelation(b, false))->options;

	return get_rel_tablespace(a) == get_rel_tablespace(b) &&
		   list_length(a_options) == list_length(b_options) &&
		   list_difference(a_options, b_options) == NIL;
}

static bool
all_stored_alike(List *indexes)
{
	ListCell *cell;

	foreach(cell, indexes)
		if (!stored_alike(lfirst_oid(cell), linitial_oid(indexes)))
			return false;
	return true;
}

static void
warn_of_other_storage(List *indexes, Oid model)
{
	ListCell *cell;

	foreach(cell, indexes)
		if (!stored_alike(lfirst_oid(cell), model))
			hp_warn_not_carried(
				IndexGetRelation(lfirst_oid(cell), false),
				psprintf("the tablespace and storage parameters of index %s",
						 get_rel_name(lfirst_oid(cell))),
				false);
}

List *
hp_choose_model_indexes(Relation parent)
{
	List *models = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(parent))
	{
		Oid model = lfirst_oid(cell);
		List *parts = find_inheritance_children(model, AccessShareLock);

		/* ATTACH PARTITION cannot tell that two exclusion constraints match. */
		if (clone_index(model, RelationGetRelid(parent))->excludeOpNames == NIL)
		{
			if (parts != NIL && all_stored_alike(parts))
				model = linitial_oid(parts);
			models = lappend_oid(models, model);
		}
		warn_of_other_storage(parts, model);
	}
	return models;
}

void
hp_build_indexes(List *models, Oid leaf)
{
	ListCell *cell;

	foreach(cell, models)
	{
		PlannedStmt *plan = makeNode(PlannedStmt);

		plan->commandType = CMD_UTILITY;
		plan->utilityStmt = (Node *) clone_index(lfirst_oid(cell), leaf);
		ProcessUtility(plan, psprintf("CREATE INDEX ON %s", hp_sql_name(leaf)),
					   false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver,
					   NULL);
		CommandCounterIncrement();
	}
}

/* As ChooseIndexName(), which is private. */
static char *
usual_name(Relation index, const char *table)
{
	Oid schema = RelationGetNamespace(index);
	bool is_constraint = OidIsValid(get_index_constraint(index->rd_id));
	StringInfo columns = makeStringInfo();

	if (index->rd_index->indisprimary)
		return ChooseRelationName(table, NULL, "pkey", schema, true);

	for (int i = 0; i < RelationGetNumberOfAttributes(index); i++)
		appendStringInfo(
			columns, "%s%s", i > 0 ? "_" : "",
			NameStr(TupleDescAttr(RelationGetDescr(index), i)->attname));
	return ChooseRelationName(table, columns->data,
							  is_constraint ? "key" : "idx", schema,
							  is_constraint);
}

void
hp_rename_indexes(Oid leaf)
{
	Relation table = relation_open(leaf, NoLock);
	List *indexes = RelationGetIndexList(table);
	ListCell *cell;

	relation_close(table, NoLock);
	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		char *name = usual_name(index, get_rel_name(leaf));

		index_close(index, NoLock);
		hp_run_ddl("ALTER INDEX %s RENAME TO %s", hp_sql_name(lfirst_oid(cell)),
				   quote_identifier(name));
	}
}
