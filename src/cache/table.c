/*
 * table.c
 *		Which tables and columns can be cached, and under what key.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/tupdesc_details.h"
#include "catalog/catalog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "cache/table.h"
#include "compat.h"

bool
hp_engines_know_formats(void)
{
#ifdef WORDS_BIGENDIAN
	return false;
#else
	return BLCKSZ == 8192 && FLOAT8PASSBYVAL;
#endif
}

/* What rows older than the column have in it, or NULL. */
static const AttrMissing *
missing_value(TupleDesc columns, int index)
{
	if (!TupleDescAttr(columns, index)->atthasmissing ||
		columns->constr == NULL || columns->constr->missing == NULL ||
		!columns->constr->missing[index].am_present)
		return NULL;
	return &columns->constr->missing[index];
}

const char *
hp_lasting_obstacle(Relation table)
{
	if (!hp_engines_know_formats())
		return "the cache needs a 64-bit little-endian server with 8 kB pages";
	if (table->rd_tableam != GetHeapamTableAmRoutine())
		return "the table is not stored as a heap in this server";
	if (IsSystemRelation(table))
		return "system catalogs are not cached";

	/* Their pages have no LSNs. */
	if (table->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED)
		return "the table is unlogged: use ALTER TABLE ... SET LOGGED";
	if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		return "the table is temporary";
	if (hp_old_snapshots_expire())
		return "old_snapshot_threshold must be -1";
	return NULL;
}

const char *
hp_cache_obstacle(Relation table)
{
	const char *lasting = hp_lasting_obstacle(table);

	/* COPY FREEZE marks pages all-visible before it commits. */
	if (lasting == NULL &&
		(table->rd_createSubid != InvalidSubTransactionId ||
		 table->rd_firstRelfilelocatorSubid != InvalidSubTransactionId))
		return "the table was created or rewritten in this transaction: commit, and run VACUUM";
	return lasting;
}

const char *
hp_column_obstacle(Relation table, int attnum)
{
	TupleDesc columns = RelationGetDescr(table);
	Form_pg_attribute column;
	const AttrMissing *missing;

	if (attnum <= 0)
		return "system columns are not cached";
	if (attnum > columns->natts ||
		TupleDescAttr(columns, attnum - 1)->attisdropped)
		return "the column has been dropped";

	column = TupleDescAttr(columns, attnum - 1);
	if (column->attgenerated != '\0' &&
		column->attgenerated != ATTRIBUTE_GENERATED_STORED)
		return "the column is virtual";

	/* Every other value lies in its page, which bounds a segment's size. */
	missing = missing_value(columns, attnum - 1);
	if (missing != NULL && datumGetSize(missing->am_value, column->attbyval,
										column->attlen) > BLCKSZ)
		return "the column was added with a large default: run VACUUM FULL";
	return NULL;
}

Bitmapset *
hp_obstructed_columns(Relation table, const Bitmapset *attnums)
{
	Bitmapset *obstructed = NULL;

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (hp_column_obstacle(table, attnum) != NULL)
			obstructed = bms_add_member(obstructed, attnum);
	return obstructed;
}

static TransactionId
catalog_xmin(int cache, Oid object)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));
	TransactionId xmin;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for object %u", object);
	xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return xmin;
}

static uint64
hash_columns(TupleDesc columns)
{
	uint64 hash = 0;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const AttrMissing *missing = missing_value(columns, i);
		uint32 words[] = {column->atttypid, column->atttypmod,
						  column->attcollation, missing != NULL};

		hash =
			hash_bytes_extended((unsigned char *) words, sizeof(words), hash);
		if (missing != NULL && column->attbyval)
			hash = hash_combine64(hash, missing->am_value);
		else if (missing != NULL)
			hash = hash_bytes_extended(
				(unsigned char *) DatumGetPointer(missing->am_value),
				(int) datumGetSize(missing->am_value, false, column->attlen),
				hash);
	}
	return hash;
}

/* OIDs and relfilenodes are used again, but not by the same transaction. */
HpTableVersion
hp_table_version(Relation table)
{
	return (HpTableVersion){
		.database_xmin = catalog_xmin(DATABASEOID, MyDatabaseId),
		.relation_xmin = catalog_xmin(RELOID, RelationGetRelid(table)),
		.tablespace = table->rd_rel->reltablespace,
		.relfilenode = table->rd_rel->relfilenode,
		.columns = hash_columns(RelationGetDescr(table))};
}
