/*
 * cache.c
 *		hashpart_cache(), hashpart_uncache() and the view hashpart_cached.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"

#include "cache/evict.h"
#include "cache/load.h"
#include "cache/pins.h"
#include "cache/table.h"
#include "cache/wishes.h"
#include "client/client.h"
#include "client/supervisor.h"
#include "compat.h"

#include "routing/parent.h"
#include "settings.h"
#include "sql/arguments.h"
#include "sql/result.h"

/* What a query would now find of one column. */
typedef struct Holding
{
	int64 rows;
	uint64 valid_blocks;
	uint64 visible_blocks;
	uint64 blocks;
	HpColumnFigures figures;
} Holding;

/*
 * A table that grows in bulk has pages to spare, which VACUUM never marks.  Are
 * those the only ones that are not all-visible?
 */
static bool
has_only_new_gaps(Relation table, const HpPins *pins)
{
	for (const HpPinnedSegment *segment = pins->segments;
		 segment < pins->segments + pins->count; segment++)
		for (uint32 page = 0;
			 (page = hp_find_page(&segment->visible, false, page,
								  segment->blocks)) < segment->blocks;
			 page++)
		{
			Buffer buffer = ReadBuffer(table, segment->first + page);
			bool is_new;

			LockBuffer(buffer, BUFFER_LOCK_SHARE);
			is_new = PageIsNew(BufferGetPage(buffer));
			UnlockReleaseBuffer(buffer);
			if (!is_new)
				return false;
			CHECK_FOR_INTERRUPTS();
		}
	return true;
}

static Holding
find_holding(HpCall *call, HpLink *link, Relation table, AttrNumber attnum,
			 HpLocation location)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart holding", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const HpTables *tables = hp_tables_of_relation(table, 1, &attnum);
	Holding holding = {.blocks = tables->blocks,
					   .visible_blocks = tables->blocks};
	const HpPins *pins = NULL;

	if (hp_cache_obstacle(table) == NULL &&
		(link->peer >= 0 || hp_link_join(link)))
		pins = hp_pin(call, link, tables, bms_make_singleton(0), location);
	for (int i = 0; pins != NULL && i < pins->count; i++)
	{
		const HpPinnedSegment *segment = &pins->segments[i];

		holding.rows += segment->rows;
		holding.valid_blocks += hp_count_pages(&segment->valid);
		holding.visible_blocks -=
			segment->blocks - hp_count_pages(&segment->visible);
		holding.figures = pins->figures;
	}
	if (pins != NULL && has_only_new_gaps(table, pins))
		holding.blocks = holding.visible_blocks;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return holding;
}

/*
 * Lock a relation that the user owns, and list it with all that are under it.
 */
static List *
owned_family(FunctionCallInfo fcinfo)
{
	Oid relid = DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "relation"));
	Relation relation = hp_open_table(relid, AccessShareLock);
	char kind = relation->rd_rel->relkind;

	hp_check_owner(relid);
	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW &&
		kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table or materialized view",
					   RelationGetRelationName(relation)),
				kind == RELKIND_VIEW ?
					errhint("Cache the tables that it reads.") :
					0);
	relation_close(relation, NoLock);
	return find_all_inheritors(relid, AccessShareLock, NULL);
}

static List *
all_column_names(Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	TupleDesc columns = RelationGetDescr(relation);
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
		if (!TupleDescAttr(columns, i)->attisdropped)
			names = lappend(
				names, pstrdup(NameStr(TupleDescAttr(columns, i)->attname)));
	relation_close(relation, NoLock);
	return names;
}

/* Once each, in the order given. */
static List *
find_columns(Oid relid, List *names)
{
	List *attnums = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		AttrNumber attnum = get_attnum(relid, lfirst(cell));

		if (attnum == InvalidAttrNumber)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist",
						   (char *) lfirst(cell), get_rel_name(relid)));
		attnums = list_append_unique_int(attnums, attnum);
	}
	return attnums;
}

/* Where the current hashpart.engine will look. */
static HpLocation
choose_location(HpCall *call, double rows)
{
	HpText reason;

	hp_call_choose_engine(call, &(HpWorkload){HP_WORK_COUNT, rows, 1, 1});
	if (hp_engine == HP_ENGINE_AUTO)
		call->shared.use_gpu = hp_client_connect(HP_IF_PRESENT, &reason);
	return call->shared.use_gpu ? HP_ON_GPU : HP_ON_CPU;
}

/* Why not all that can be cached of the table is, or NULL. */
static const char *
wish_and_load(HpCall *call, Relation table, List *attnums, HpLocation location)
{
	HpTableName name = hp_table_name(RelationGetRelid(table), location);
	const char *obstacle = hp_lasting_obstacle(table);
	Bitmapset *wanted = NULL;
	HpText reason;
	ListCell *cell;

	foreach(cell, attnums)
		if (hp_column_obstacle(table, lfirst_int(cell)) == NULL)
			wanted = bms_add_member(wanted, lfirst_int(cell));
	if (obstacle != NULL || wanted == NULL)
		return obstacle;

	hp_lock_wishes(name, true);
	if (!hp_wish(name, wanted, true))
		obstacle = "the server is out of shared memory";
	else if ((obstacle = hp_cache_obstacle(table)) != NULL)
		hp_supervisor_ask_for_upkeep();
	else if (!hp_load_table(call, table, location, &reason))
		obstacle = pstrdup(reason.text);
	hp_unlock_wishes(name);
	return obstacle;
}

static const char *
explain_gap(Holding holding, const char *load_failure)
{
	if (holding.valid_blocks == holding.blocks)
		return NULL;
	if (load_failure != NULL)
		return load_failure;
	if (holding.visible_blocks < holding.blocks)
		return psprintf(
			"%llu of %llu pages are not all-visible: run VACUUM",
			(unsigned long long) (holding.blocks - holding.visible_blocks),
			(unsigned long long) holding.blocks);
	return "pages changed while they were loaded: try again";
}

static void
cache_table(ReturnSetInfo *result, HpCall *call, Relation table, List *attnums,
			HpLocation location)
{
	const char *failure = wish_and_load(call, table, attnums, location);
	HpLink *link = hp_link_create();
	ListCell *cell;

	hp_call_enter(call, HP_PHASE_OUTPUT);
	foreach(cell, attnums)
	{
		AttrNumber attnum = (AttrNumber) lfirst_int(cell);
		const char *reason = hp_cache_obstacle(table);
		Holding holding = {0};
		NameData name;

		if (reason == NULL &&
			(reason = hp_column_obstacle(table, attnum)) == NULL)
		{
			holding = find_holding(call, link, table, attnum, location);
			reason = explain_gap(holding, failure);
		}
		namestrcpy(&name, get_attname(RelationGetRelid(table), attnum, false));
		hp_result_put(result,
					  (Datum[]){ObjectIdGetDatum(RelationGetRelid(table)),
								NameGetDatum(&name),
								Int64GetDatum(holding.rows),
								Int64GetDatum(holding.figures.bytes),
								reason ? CStringGetTextDatum(reason) : 0},
					  (bool[]){false, false, false, false, reason == NULL});
	}
	hp_link_close(link);
}

PG_FUNCTION_INFO_V1(hashpart_cache);

Datum
hashpart_cache(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	List *family = owned_family(fcinfo);
	List *names = PG_ARGISNULL(1) ? NIL : hp_arg_columns(fcinfo, 1);
	HpCall *call;
	HpLocation location;
	double rows = 0;
	ListCell *cell;

	find_columns(linitial_oid(family), names);
	foreach(cell, family)
	{
		Relation table = relation_open(lfirst_oid(cell), NoLock);

		if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
			rows += Max(table->rd_rel->reltuples, 0);
		relation_close(table, NoLock);
	}
	call = hp_call_begin();
	location = choose_location(call, rows);

	foreach(cell, family)
	{
		Oid relid = lfirst_oid(cell);
		Relation table = relation_open(relid, NoLock);

		if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
			cache_table(
				result, call, table,
				find_columns(relid, names ? names : all_column_names(relid)),
				location);
		relation_close(table, NoLock);
	}
	hp_call_end(call);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(hashpart_uncache);

Datum
hashpart_uncache(PG_FUNCTION_ARGS)
{
	uint64 freed = 0;
	ListCell *cell;

	foreach(cell, owned_family(fcinfo))
		for (HpLocation location = 0; location < HP_NUM_LOCATIONS; location++)
		{
			HpTableName name = hp_table_name(lfirst_oid(cell), location);

			if (hp_wished_columns(name) == NULL)
				continue;
			hp_lock_wishes(name, true);
			freed += hp_drop_columns(name, hp_wished_columns(name));
			hp_unlock_wishes(name);
		}
	PG_RETURN_INT64(freed);
}

/* Directly, or through a table of which it is a partition. */
static bool
may_read_in_full(Relation table)
{
	Oid relid = RelationGetRelid(table);
	List *ways =
		table->rd_rel->relispartition ? get_partition_ancestors(relid) : NIL;
	ListCell *cell;

	foreach(cell, lcons_oid(relid, ways))
		if ((pg_class_aclcheck(lfirst_oid(cell), GetUserId(), ACL_SELECT) ==
				 ACLCHECK_OK ||
			 pg_attribute_aclcheck_all(lfirst_oid(cell), GetUserId(),
									   ACL_SELECT,
									   ACLMASK_ALL) == ACLCHECK_OK) &&
			check_enable_rls(lfirst_oid(cell), InvalidOid, true) != RLS_ENABLED)
			return true;
	return false;
}

static void
put_wish(ReturnSetInfo *result, HpCall *call, HpLink *link, Relation table,
		 const HpWish *wish)
{
	Holding holding =
		find_holding(call, link, table, wish->attnum, wish->table.location);
	double coverage = holding.blocks > 0 ? (double) holding.valid_blocks /
											   (double) holding.blocks :
										   1;

	hp_result_put(
		result,
		(Datum[]){ObjectIdGetDatum(wish->table.relation),
				  NameGetDatum(
					  &TupleDescAttr(RelationGetDescr(table), wish->attnum - 1)
						   ->attname),
				  CStringGetTextDatum(
					  wish->table.location == HP_ON_GPU ? "gpu" : "cpu"),
				  Int64GetDatum(holding.rows),
				  Int64GetDatum(holding.figures.bytes),
				  Float8GetDatum(coverage),
				  Int64GetDatum(holding.figures.rows_served)},
		NULL);
}

PG_FUNCTION_INFO_V1(hashpart_cached);

/* Like pg_relation_size(), it holds each table's lock only while it looks. */
Datum
hashpart_cached(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	HpCall *call = hp_call_begin_unseen();
	HpLink *link = hp_link_create();
	int count;
	const HpWish *wishes = hp_list_wishes(&count);

	for (const HpWish *wish = wishes; wish < wishes + count; wish++)
	{
		Relation table =
			wish->table.database == MyDatabaseId ?
				try_relation_open(wish->table.relation, AccessShareLock) :
				NULL;

		if (table == NULL)
			continue;
		if (hp_lasting_obstacle(table) == NULL &&
			hp_column_obstacle(table, wish->attnum) == NULL &&
			may_read_in_full(table))
			put_wish(result, call, link, table, wish);
		relation_close(table, AccessShareLock);
	}
	hp_link_close(link);
	return (Datum) 0;
}
