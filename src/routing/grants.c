/*
 * grants.c
 *		Carry privileges from old leaves over to new ones.
 *
 * Access lists are written to the catalogs as they are.  GRANT could not name
 * the original grantor, and would add to whatever ALTER DEFAULT PRIVILEGES has
 * given the new table.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "routing/grants.h"
#include "routing/obstacles.h"

typedef struct Grant
{
	const char *column; /* NULL for the table */
	Acl *acl;
} Grant;

/* The catalog row that holds an access list. */
typedef struct AclRow
{
	Oid catalog;
	AttrNumber field;
	AttrNumber column;
	HeapTuple tuple;
	Acl *acl; /* NULL for the default */
} AclRow;

static AclRow
read_row(Oid table, const char *column)
{
	AclRow row = {RelationRelationId, Anum_pg_class_relacl};
	bool is_null;
	Datum acl;

	if (column == NULL)
		row.tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	else
		row = (AclRow){AttributeRelationId, Anum_pg_attribute_attacl,
					   get_attnum(table, column),
					   SearchSysCacheCopyAttName(table, column)};
	if (!HeapTupleIsValid(row.tuple))
		elog(ERROR, "cache lookup failed for relation %u", table);

	acl = SysCacheGetAttr(column == NULL ? RELOID : ATTNAME, row.tuple,
						  row.field, &is_null);
	row.acl = is_null ? NULL : DatumGetAclP(acl);
	return row;
}

static Acl *
default_acl(const char *column, Oid owner)
{
	return acldefault(column == NULL ? OBJECT_TABLE : OBJECT_COLUMN, owner);
}

static Acl *
read_acl(Oid table, const char *column, Oid owner)
{
	Acl *acl = read_row(table, column).acl;

	return acl != NULL ? acl : default_acl(column, owner);
}

/* What the list has for the same grantor and grantee, options included. */
static AclMode
rights_like(const AclItem *item, const Acl *acl)
{
	const AclItem *items = ACL_DAT(acl);

	for (int i = 0; i < ACL_NUM(acl); i++)
		if (items[i].ai_grantee == item->ai_grantee &&
			items[i].ai_grantor == item->ai_grantor)
			return items[i].ai_privs;
	return ACL_NO_RIGHTS;
}

static void
intersect(Acl *acl, const Acl *other)
{
	AclItem *items = ACL_DAT(acl);
	int kept = 0;

	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		items[i].ai_privs &= rights_like(&items[i], other);
		if (items[i].ai_privs != ACL_NO_RIGHTS)
			items[kept++] = items[i];
	}
	ARR_DIMS(acl)[0] = kept;
	SET_VARSIZE(acl, ACL_N_SIZE(kept));
}

static void
warn_of_extras(Oid leaf, const Grant *shared, Oid owner)
{
	Acl *acl = read_acl(leaf, shared->column, owner);

	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		const AclItem *item = &ACL_DAT(acl)[i];
		char *grant;

		if (item->ai_privs == rights_like(item, shared->acl))
			continue;
		grant =
			psprintf("the grant %s", DatumGetCString(DirectFunctionCall1(
										 aclitemout, PointerGetDatum(item))));
		if (shared->column != NULL)
			grant = psprintf("%s on column %s", grant,
							 quote_identifier(shared->column));
		hp_warn_not_carried(leaf, grant, true);
	}
}

static Grant *
shared_grant(List *leaves, const char *column, Oid owner)
{
	Grant *grant = palloc(sizeof(Grant));
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart grants", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	grant->column = column;
	grant->acl = read_acl(linitial_oid(leaves), column, owner);

	caller = MemoryContextSwitchTo(scratch);
	foreach(cell, leaves)
		intersect(grant->acl, read_acl(lfirst_oid(cell), column, owner));
	foreach(cell, leaves)
		warn_of_extras(lfirst_oid(cell), grant, owner);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return grant;
}

List *
hp_shared_grants(List *leaves, Oid owner)
{
	List *grants;
	Relation first;

	if (leaves == NIL)
		return NIL;

	grants = list_make1(shared_grant(leaves, NULL, owner));
	first = relation_open(linitial_oid(leaves), NoLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(first); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(first), i);
		Grant *grant;

		if (column->attisdropped)
			continue;
		grant = shared_grant(leaves, pstrdup(NameStr(column->attname)), owner);
		if (ACL_NUM(grant->acl) > 0)
			grants = lappend(grants, grant);
	}
	relation_close(first, NoLock);
	return grants;
}

static void
apply_grant(const Grant *grant, Oid leaf, Oid owner)
{
	AclRow row = read_row(leaf, grant->column);
	bool is_default = aclequal(grant->acl, default_acl(grant->column, owner));
	Datum value = PointerGetDatum(grant->acl);
	int field = row.field;
	Oid *old_roles;
	Oid *new_roles;
	int nold_roles = aclmembers(row.acl, &old_roles);
	int nnew_roles = aclmembers(grant->acl, &new_roles);
	Relation catalog;

	if (is_default && row.acl == NULL)
		return;

	catalog = table_open(row.catalog, RowExclusiveLock);
	CatalogTupleUpdate(catalog, &row.tuple->t_self,
					   heap_modify_tuple_by_cols(row.tuple,
												 RelationGetDescr(catalog), 1,
												 &field, &value, &is_default));
	table_close(catalog, RowExclusiveLock);
	updateAclDependencies(RelationRelationId, leaf, row.column, owner,
						  nold_roles, old_roles, nnew_roles, new_roles);
	CommandCounterIncrement();
}

void
hp_apply_grants(List *grants, Oid leaf, Oid owner)
{
	ListCell *cell;

	foreach(cell, grants)
		apply_grant(lfirst(cell), leaf, owner);
}
