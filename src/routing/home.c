/*
 * home.c
 *		Where new leaves are made, and for whom.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "routing/ddl.h"
#include "routing/home.h"
#include "routing/obstacles.h"

static HpHome
home_of(Oid table)
{
	Relation relation = relation_open(table, NoLock);
	Form_pg_class row = relation->rd_rel;
	HpHome home = {.owner = row->relowner,
				   .schema = row->relnamespace,
				   .tablespace = row->reltablespace,
				   .access_method = row->relam,
				   .unlogged = row->relkind == RELKIND_RELATION &&
							   row->relpersistence == RELPERSISTENCE_UNLOGGED};

	relation_close(relation, NoLock);
	return home;
}

/* Take the parent's value for whatever the leaf disagrees on. */
static void
reconcile(HpHome *home, const HpHome *leaf, const HpHome *parent)
{
	if (leaf->schema != home->schema)
		home->schema = parent->schema;
	if (leaf->tablespace != home->tablespace)
		home->tablespace = parent->tablespace;
	if (leaf->access_method != home->access_method)
		home->access_method = parent->access_method;
	home->unlogged &= leaf->unlogged;
}

static void
warn_of_move(Oid leaf, const char *kind, const char *name)
{
	hp_warn_not_carried(leaf, psprintf("%s %s", kind, quote_identifier(name)),
						true);
}

static void
warn_of_differences(Oid leaf, const HpHome *home)
{
	HpHome old = home_of(leaf);

	if (old.schema != home->schema)
		warn_of_move(leaf, "schema", get_namespace_name(old.schema));
	if (old.tablespace != home->tablespace)
		warn_of_move(leaf, "tablespace",
					 get_tablespace_name(OidIsValid(old.tablespace) ?
											 old.tablespace :
											 MyDatabaseTableSpace));
	if (old.access_method != home->access_method)
		warn_of_move(leaf, "access method", get_am_name(old.access_method));
	if (old.unlogged != home->unlogged)
		hp_warn_not_carried(leaf, "SET UNLOGGED", true);
}

HpHome
hp_choose_home(Relation parent, List *leaves)
{
	HpHome fallback = home_of(RelationGetRelid(parent));
	HpHome home;
	ListCell *cell;

	if (!OidIsValid(fallback.access_method))
		fallback.access_method =
			get_table_am_oid(default_table_access_method, false);
	home = leaves == NIL ? fallback : home_of(linitial_oid(leaves));

	foreach(cell, leaves)
	{
		HpHome leaf = home_of(lfirst_oid(cell));

		if (leaf.owner != home.owner)
			hp_refuse_leaf(lfirst_oid(cell),
						   psprintf("its owner is not that of \"%s\"",
									get_rel_name(linitial_oid(leaves))),
						   "Give all partitions one owner first.");
		reconcile(&home, &leaf, &fallback);
	}
	foreach(cell, leaves)
		warn_of_differences(lfirst_oid(cell), &home);
	return home;
}

/* The caller has cleared default_tablespace. */
Oid
hp_create_like(const HpHome *home, Oid parent, const char *name)
{
	const char *tablespace = "";
	Oid table;

	if (OidIsValid(home->tablespace))
		tablespace =
			psprintf(" TABLESPACE %s",
					 quote_identifier(get_tablespace_name(home->tablespace)));
	hp_run_ddl(
		"CREATE %sTABLE %s (LIKE %s INCLUDING COMPRESSION INCLUDING CONSTRAINTS "
		"INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING STORAGE) USING %s%s",
		home->unlogged ? "UNLOGGED " : "",
		quote_qualified_identifier(get_namespace_name(home->schema), name),
		hp_sql_name(parent), quote_identifier(get_am_name(home->access_method)),
		tablespace);
	table = get_relname_relid(name, home->schema);
	hp_set_owner(table, home->owner);
	return table;
}
