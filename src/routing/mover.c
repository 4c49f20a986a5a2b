/*
 * mover.c
 *		Copy the rows of old leaves into new ones.
 *
 * As when ALTER TABLE rewrites a table, rows go from one access method to the
 * other: no trigger, policy or default sees them, and the snapshot is the
 * latest whatever the isolation level.  They are written frozen, or a snapshot
 * from before our commit would find the table empty.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/tupconvert.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "partitioning/partbounds.h"
#include "utils/guc.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "routing/bulk.h"
#include "routing/chunk.h"
#include "routing/mover.h"
#include "routing/router.h"

#define INSERT_OPTIONS (TABLE_INSERT_FROZEN | TABLE_INSERT_SKIP_FSM)

typedef struct Target
{
	Relation table;
	AttrMap *from_parent; /* NULL if they are laid out alike */
} Target;

typedef struct Mover
{
	HpCall *call;
	Relation parent;
	int modulus;
	Target *targets;
	int64 *counts;

	List *key; /* an ExprState for each entry of the partition key */
	ExprContext *scratch;
	TupleTableSlot *mapped_row; /* in the parent's layout, as the chunk is */
	HpChunk *chunk;
	HpBulk *bulk;
} Mover;

static int32
remainder_of(Mover *mover, TupleTableSlot *row)
{
	PartitionKey key = RelationGetPartitionKey(mover->parent);
	MemoryContext caller =
		MemoryContextSwitchTo(mover->scratch->ecxt_per_tuple_memory);
	Datum values[PARTITION_MAX_KEYS];
	bool nulls[PARTITION_MAX_KEYS];
	uint64 hash;

	mover->scratch->ecxt_scantuple = row;
	for (int i = 0; i < key->partnatts; i++)
		values[i] =
			ExecEvalExpr(list_nth(mover->key, i), mover->scratch, &nulls[i]);
	hash = compute_partition_hash_value(key->partnatts, key->partsupfunc,
										key->partcollation, values, nulls);

	MemoryContextSwitchTo(caller);
	ResetExprContext(mover->scratch);
	return (int32) (hash % mover->modulus);
}

static void
write_bulk(HpBulk *bulk)
{
	if (bulk->count == 0)
		return;
	hp_bulk_write(bulk, GetCurrentCommandId(true), INSERT_OPTIONS);
	hp_bulk_clear(bulk);
}

static void
write_chunk(Mover *mover)
{
	HpBulk *bulk = mover->bulk;
	MinimalTuple tuple;
	int32 remainder;

	hp_call_enter(mover->call, HP_PHASE_PARTITION);
	hp_chunk_group(mover->chunk, mover->modulus);
	hp_call_enter(mover->call, HP_PHASE_STORE);

	while ((tuple = hp_chunk_next(mover->chunk, &remainder)) != NULL)
	{
		const Target *target = &mover->targets[remainder];

		if (target->table != bulk->table || hp_bulk_is_full(bulk))
		{
			write_bulk(bulk);
			hp_bulk_set_table(bulk, target->table, target->from_parent);
		}
		hp_bulk_add(bulk, tuple);
		mover->counts[remainder]++;
	}
	write_bulk(bulk);

	hp_chunk_reset(mover->chunk);
	hp_call_enter(mover->call, HP_PHASE_READ);
}

/* A map is also needed to fill in columns that were added with a default. */
static void
move_leaf(Mover *mover, Oid leaf, Snapshot snapshot)
{
	Relation table = table_open(leaf, NoLock);
	AttrMap *to_parent = hp_attribute_map_if_needed(
		RelationGetDescr(table), RelationGetDescr(mover->parent));
	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan =
		table_beginscan_strat(table, snapshot, 0, NULL, true, false);

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		TupleTableSlot *row = slot;

		CHECK_FOR_INTERRUPTS();
		if (to_parent != NULL)
			row = execute_attr_map_slot(to_parent, slot, mover->mapped_row);
		hp_chunk_add(mover->chunk, remainder_of(mover, row), row);
		if (hp_chunk_fills_pages(mover->chunk) ||
			hp_chunk_is_full(mover->chunk))
			write_chunk(mover);
	}

	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
}

static double
estimate_rows(List *leaves)
{
	double total = 0;
	ListCell *cell;

	foreach(cell, leaves)
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);
		BlockNumber pages;
		double rows;
		double all_visible;

		estimate_rel_size(table, NULL, &pages, &rows, &all_visible);
		total += rows;
		table_close(table, NoLock);
	}
	return total;
}

static void
open_targets(Mover *mover, List *leaves)
{
	mover->targets = palloc(mover->modulus * sizeof(Target));
	for (int i = 0; i < mover->modulus; i++)
	{
		Relation table = table_open(list_nth_oid(leaves, i), NoLock);

		/* Only an event trigger can have done this. */
		if (RelationGetIndexList(table) != NIL)
			ereport(
				ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg(
					 "new partition \"%s\" was given an index before its rows",
					 RelationGetRelationName(table))));
		mover->targets[i] = (Target){
			table, hp_attribute_map_if_needed(RelationGetDescr(mover->parent),
											  RelationGetDescr(table))};
	}
}

static void
move_all(Mover *mover, List *old_leaves, List *new_leaves)
{
	EState *executor = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
	TupleDesc layout = CreateTupleDescCopy(RelationGetDescr(mover->parent));
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	ListCell *cell;

	open_targets(mover, new_leaves);
	mover->key = ExecPrepareExprList(hp_partition_key(mover->parent), executor);
	mover->scratch = GetPerTupleExprContext(executor);
	mover->mapped_row = MakeSingleTupleTableSlot(layout, &TTSOpsVirtual);
	mover->chunk = hp_chunk_create(mover->call);
	mover->bulk = hp_bulk_create(layout);

	hp_call_enter(mover->call, HP_PHASE_READ);
	foreach(cell, old_leaves)
		move_leaf(mover, lfirst_oid(cell), snapshot);
	write_chunk(mover);

	for (int i = 0; i < mover->modulus; i++)
	{
		table_finish_bulk_insert(mover->targets[i].table, INSERT_OPTIONS);
		table_close(mover->targets[i].table, NoLock);
	}
	UnregisterSnapshot(snapshot);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(executor);
}

int64 *
hp_move_rows(HpCall *call, Oid parent, List *old_leaves, List *new_leaves)
{
	Mover mover = {.call = call,
				   .parent = table_open(parent, NoLock),
				   .modulus = list_length(new_leaves),
				   .counts = palloc0(list_length(new_leaves) * sizeof(int64))};
	HpWorkload workload = {.kind = HP_WORK_MOVE,
						   .rows = estimate_rows(old_leaves),
						   .partitions = mover.modulus,
						   .processes = 1};
	Oid user;
	int security;
	int level;

	hp_call_choose_engine(call, &workload);

	/* The key's functions are the owner's, and must not run as a superuser. */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(mover.parent->rd_rel->relowner,
						   security | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();
	move_all(&mover, old_leaves, new_leaves);
	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(user, security);

	table_close(mover.parent, NoLock);
	CommandCounterIncrement();
	return mover.counts;
}
