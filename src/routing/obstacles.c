/*
 * obstacles.c
 *		What would break or vanish if a leaf were replaced.
 *
 * DROP TABLE refuses to break other objects, but only at the very end, and
 * silently takes along the table's own.  So we go through pg_depend first and
 * accept only what a new partition gets anyway.  Any other kind of object is
 * refused, including those that PostgreSQL has yet to invent.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_seclabel.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "routing/obstacles.h"
#include "routing/parent.h"

typedef struct Dependent
{
	ObjectAddress object;
	bool is_owned; /* would be dropped without CASCADE */
} Dependent;

void
hp_refuse_leaf(Oid leaf, const char *reason, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot replace partition \"%s\" because %s",
						   get_rel_name(leaf), reason),
					hint != NULL ? errhint("%s", hint) : 0));
}

void
hp_warn_not_carried(Oid leaf, const char *what, bool unshared)
{
	ereport(
		WARNING,
		(errmsg("partition \"%s\" has %s, which the new partitions will not",
				get_rel_name(leaf), what),
		 unshared ? errdetail("The old partitions do not all share it.") : 0));
}

static char *
describe(Oid catalog, Oid oid)
{
	ObjectAddress object;

	ObjectAddressSet(object, catalog, oid);
	return getObjectDescription(&object, false);
}

static List *
add_dependent(List *dependents, const FormData_pg_depend *row)
{
	Dependent *dependent;
	ListCell *cell;

	foreach(cell, dependents)
	{
		dependent = lfirst(cell);
		if (dependent->object.classId == row->classid &&
			dependent->object.objectId == row->objid)
		{
			dependent->is_owned |= row->deptype != DEPENDENCY_NORMAL;
			return dependents;
		}
	}

	dependent = palloc(sizeof(Dependent));
	ObjectAddressSubSet(dependent->object, row->classid, row->objid,
						row->objsubid);
	dependent->is_owned = row->deptype != DEPENDENCY_NORMAL;
	return lappend(dependents, dependent);
}

/* Each object that depends on this one or on a column of it, once. */
static List *
find_dependents(Oid catalog, Oid oid)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	List *dependents = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(catalog));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(oid));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	while ((row = systable_getnext(scan)) != NULL)
		dependents = add_dependent(dependents, (Form_pg_depend) GETSTRUCT(row));
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return dependents;
}

static FormData_pg_constraint
read_constraint(Oid oid)
{
	HeapTuple row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(oid));
	FormData_pg_constraint constraint;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for constraint %u", oid);
	constraint = *(Form_pg_constraint) GETSTRUCT(row);
	ReleaseSysCache(row);
	return constraint;
}

/* NOT NULL is a trait, and a constraint trigger is judged as a trigger. */
static bool
constraint_is_renewed(Oid oid)
{
	FormData_pg_constraint constraint = read_constraint(oid);

	return constraint.coninhcount > 0 || OidIsValid(constraint.conparentid) ||
		   constraint.contype == 'n' ||
		   constraint.contype == CONSTRAINT_TRIGGER;
}

static bool
trigger_is_renewed(Relation leaf, Oid oid)
{
	for (int i = 0; leaf->trigdesc && i < leaf->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &leaf->trigdesc->triggers[i];

		if (trigger->tgoid == oid)
			return trigger->tgisclone || trigger->tgisinternal;
	}
	return false;
}

/* Will the new leaves have their own like of an object that this one owns? */
static bool
is_renewed(Relation leaf, const ObjectAddress *object)
{
	Oid oid = object->objectId;

	switch (object->classId)
	{
		case TypeRelationId:
		case AttrDefaultRelationId:
			return true;
		case RelationRelationId:
			return get_rel_relispartition(oid);
		case ConstraintRelationId:
			return constraint_is_renewed(oid);
		case TriggerRelationId:
			return trigger_is_renewed(leaf, oid);
		default:
			return false;
	}
}

/* A foreign key has a hidden copy for each leaf; name the one the user made. */
static void
refuse_dependent(Relation leaf, const Dependent *dependent)
{
	ObjectAddress object = dependent->object;

	while (object.classId == ConstraintRelationId &&
		   OidIsValid(read_constraint(object.objectId).conparentid))
		object.objectId = read_constraint(object.objectId).conparentid;

	ereport(
		ERROR,
		(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
		 errmsg("cannot replace partition \"%s\" because %s depends on it",
				RelationGetRelationName(leaf),
				getObjectDescription(&object, false)),
		 dependent->is_owned ?
			 errhint(
				 "Drop it, or define it on the partitioned table instead.") :
			 errhint(
				 "Drop it, and create it again later in the same transaction.")));
}

/* The object is the leaf or a part of it, such as its row type. */
static void
check_dependents(Relation leaf, Oid catalog, Oid oid)
{
	ListCell *cell;

	foreach(cell, find_dependents(catalog, oid))
	{
		const Dependent *dependent = lfirst(cell);
		const ObjectAddress *object = &dependent->object;

		/* Before 15 a generated column depends on its own table. */
		if (object->classId == RelationRelationId &&
			(object->objectId == RelationGetRelid(leaf) ||
			 object->objectId == leaf->rd_rel->reltoastrelid))
			continue;
		if (!dependent->is_owned || !is_renewed(leaf, object))
			refuse_dependent(leaf, dependent);
		check_dependents(leaf, object->classId, object->objectId);
	}
}

/* Subscribers would not follow the new leaves, or would get every row again. */
static void
check_unpublished(Relation leaf)
{
	Oid oid = RelationGetRelid(leaf);
	List *publications;
	ListCell *cell;

	if (!is_publishable_relation(leaf))
		return;

	publications = GetAllTablesPublications();
	foreach(cell, lappend_oid(get_partition_ancestors(oid), oid))
	{
		publications = list_concat(publications,
								   GetRelationPublications(lfirst_oid(cell)));
		publications = list_concat(
			publications,
			hp_schema_publications(get_rel_namespace(lfirst_oid(cell))));
	}
	if (publications != NIL)
		hp_refuse_leaf(
			oid,
			psprintf("it is in %s", describe(PublicationRelationId,
											 linitial_oid(publications))),
			"Take the table out of the publication, and add it again afterwards.");
}

/* A copy of some row of a catalog with these OIDs in its columns, or NULL. */
static HeapTuple
find_row(Oid catalog, Oid index, int noids, const Oid *oids,
		 const AttrNumber *columns)
{
	Relation relation = table_open(catalog, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	Assert(noids <= lengthof(keys));
	for (int i = 0; i < noids; i++)
		ScanKeyInit(&keys[i], columns[i], BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(oids[i]));
	scan = systable_beginscan(relation, index, true, NULL, noids, keys);
	row = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return row;
}

/* These ties are not recorded as dependencies on the table. */
static void
check_unclaimed(Oid leaf)
{
	Oid extension = getExtensionOfObject(RelationRelationId, leaf);
	HeapTuple subscribed = find_row(
		SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId, 1,
		&leaf, (AttrNumber[]){Anum_pg_subscription_rel_srrelid});

	if (OidIsValid(extension))
		hp_refuse_leaf(leaf,
					   psprintf("it belongs to %s",
								describe(ExtensionRelationId, extension)),
					   NULL);
	if (subscribed != NULL)
		hp_refuse_leaf(
			leaf,
			psprintf("%s writes to it",
					 describe(SubscriptionRelationId,
							  ((Form_pg_subscription_rel) GETSTRUCT(subscribed))
								  ->srsubid)),
			NULL);
	if (find_row(SecLabelRelationId, SecLabelObjectIndexId, 2,
				 (Oid[]){leaf, RelationRelationId},
				 (AttrNumber[]){Anum_pg_seclabel_objoid,
								Anum_pg_seclabel_classoid}) != NULL)
		hp_refuse_leaf(leaf, "it has a security label", NULL);
}

void
hp_check_replaceable(Oid leaf)
{
	Relation relation = relation_open(leaf, NoLock);

	CHECK_FOR_INTERRUPTS();
	if (relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		hp_refuse_leaf(
			leaf, "it is a foreign table",
			"Use hashpart_load() to fill another table from this one.");
	if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		hp_refuse_leaf(
			leaf, "it is partitioned itself",
			"Only the lowest level of a table can be re-partitioned.");
	if (PartitionHasPendingDetach(leaf))
		hp_refuse_leaf(
			leaf, "it is being detached",
			"Use ALTER TABLE ... DETACH PARTITION ... FINALIZE first.");

	hp_check_owner(leaf);
	CheckTableNotInUse(relation, "replace partition");
	check_unpublished(relation);
	check_unclaimed(leaf);
	check_dependents(relation, RelationRelationId, leaf);
	relation_close(relation, NoLock);
}

static void
warn_of_comment(Relation leaf, Oid catalog, Oid oid)
{
	if (GetComment(oid, catalog, 0) != NULL)
		hp_warn_not_carried(RelationGetRelid(leaf),
							psprintf("a comment on %s", describe(catalog, oid)),
							false);
}

void
hp_warn_of_lost_comments(Relation leaf)
{
	ListCell *cell;

	/* The index of a constraint depends on that, and not on the table. */
	foreach(cell, RelationGetIndexList(leaf))
		warn_of_comment(leaf, RelationRelationId, lfirst_oid(cell));

	foreach(cell, find_dependents(RelationRelationId, RelationGetRelid(leaf)))
	{
		const ObjectAddress *object = &((Dependent *) lfirst(cell))->object;

		if (object->classId != RelationRelationId)
			warn_of_comment(leaf, object->classId, object->objectId);
	}
}
