/*
 * parent.c
 *		Open and check the partitioned table that a user named.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "routing/parent.h"

Relation
hp_open_table(Oid table, LOCKMODE lock)
{
	Relation relation = try_relation_open(table, lock);

	if (relation == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", table)));
	return relation;
}

bool
hp_is_hash_partitioned(Relation table)
{
	return table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
		   RelationGetPartitionKey(table)->strategy == PARTITION_STRATEGY_HASH;
}

List *
hp_lock_subparents(Relation table)
{
	PartitionDesc partitions;
	List *candidates = NIL;
	List *locked = NIL;
	ListCell *cell;

	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return NIL;

	/* Taking a lock may rebuild the descriptor, so be done with it first. */
	partitions = RelationGetPartitionDesc(table, !IsolationUsesXactSnapshot());
	for (int i = 0; i < partitions->nparts; i++)
		if (!partitions->is_leaf[i])
			candidates = lappend_oid(candidates, partitions->oids[i]);

	foreach(cell, candidates)
	{
		LockRelationOid(lfirst_oid(cell), AccessShareLock);
		if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
			locked = lappend_oid(locked, lfirst_oid(cell));
	}
	return locked;
}

static bool
has_hash_level(Relation table)
{
	ListCell *cell;

	check_stack_depth();
	if (hp_is_hash_partitioned(table))
		return true;

	foreach(cell, hp_lock_subparents(table))
	{
		Relation partition = relation_open(lfirst_oid(cell), NoLock);
		bool found = has_hash_level(partition);

		relation_close(partition, NoLock);
		if (found)
			return true;
	}
	return false;
}

void
hp_check_has_hash_level(Relation table)
{
	if (!has_hash_level(table))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" is not a hash-partitioned table",
							   RelationGetRelationName(table))));
}

void
hp_check_owner(Oid table)
{
	if (!hp_owns_relation(table, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER,
					   get_relkind_objtype(get_rel_relkind(table)),
					   get_rel_name(table));
}

Relation
hp_open_own_parent(Oid table, LOCKMODE lock)
{
	Relation parent;

	/* Others must not even queue for the lock, and the owner may change. */
	hp_check_owner(table);
	parent = hp_open_table(table, lock);
	hp_check_owner(table);

	hp_check_has_hash_level(parent);
	if (!hp_is_hash_partitioned(parent))
		ereport(
			ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg("\"%s\" is not itself partitioned by hash",
					RelationGetRelationName(parent)),
			 errhint(
				 "Call the function on each partition that is; pg_partition_tree() lists them.")));
	if (RELATION_IS_OTHER_TEMP(parent))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot alter temporary tables of other sessions")));
	return parent;
}
