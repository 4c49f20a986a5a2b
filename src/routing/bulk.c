/*
 * bulk.c
 *		Write rows to a table a page at a time.
 *
 * As in COPY, that saves a lock and a WAL record for most rows.  Unlike COPY we
 * keep one set of slots for all leaves that are laid out alike, since there may
 * be thousands, and use no ring of buffers, since INSERT uses none.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/tupconvert.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "routing/bulk.h"

HpBulk *
hp_bulk_create(TupleDesc row_type)
{
	HpBulk *bulk = palloc0(sizeof(HpBulk));

	bulk->unmapped = MakeSingleTupleTableSlot(CreateTupleDescCopy(row_type),
											  &TTSOpsMinimalTuple);
	bulk->slot_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart bulk slots", ALLOCSET_DEFAULT_SIZES);
	bulk->write_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart bulk write", ALLOCSET_DEFAULT_SIZES);
	return bulk;
}

/* The heap's own kind of slot would copy each tuple once more. */
static const TupleTableSlotOps *
slot_type_for(Relation table)
{
	const TupleTableSlotOps *type = table_slot_callbacks(table);

	return type == &TTSOpsBufferHeapTuple ? &TTSOpsHeapTuple : type;
}

static bool
slots_fit(const HpBulk *bulk, Relation table)
{
	TupleDesc wanted = RelationGetDescr(table);

	if (bulk->slot_type != slot_type_for(table) ||
		bulk->layout->natts != wanted->natts)
		return false;

	for (int i = 0; i < wanted->natts; i++)
	{
		Form_pg_attribute have = TupleDescAttr(bulk->layout, i);
		Form_pg_attribute want = TupleDescAttr(wanted, i);

		if (have->atttypid != want->atttypid ||
			have->atttypmod != want->atttypmod ||
			have->attstorage != want->attstorage ||
			namestrcmp(&have->attname, NameStr(want->attname)) != 0)
			return false;
	}
	return true;
}

void
hp_bulk_set_table(HpBulk *bulk, Relation table, AttrMap *map)
{
	MemoryContext caller;

	Assert(bulk->count == 0);
	bulk->table = table;
	bulk->map = map;
	if (slots_fit(bulk, table))
		return;

	/* Empty slots on a copied descriptor pin nothing. */
	MemoryContextReset(bulk->slot_context);
	memset(bulk->rows, 0, sizeof(bulk->rows));
	caller = MemoryContextSwitchTo(bulk->slot_context);
	bulk->layout = CreateTupleDescCopy(RelationGetDescr(table));
	bulk->slot_type = slot_type_for(table);
	MemoryContextSwitchTo(caller);
}

TupleTableSlot *
hp_bulk_add(HpBulk *bulk, MinimalTuple tuple)
{
	MemoryContext caller = MemoryContextSwitchTo(bulk->slot_context);
	TupleTableSlot *row;

	Assert(bulk->table != NULL && !hp_bulk_is_full(bulk));
	if (bulk->rows[bulk->count] == NULL)
		bulk->rows[bulk->count] =
			MakeSingleTupleTableSlot(bulk->layout, bulk->slot_type);
	row = bulk->rows[bulk->count++];
	bulk->bytes += tuple->t_len;

	if (bulk->map != NULL)
		execute_attr_map_slot(
			bulk->map, ExecStoreMinimalTuple(tuple, bulk->unmapped, false),
			row);
	else if (TTS_IS_HEAPTUPLE(row))
		ExecStoreHeapTuple(heap_tuple_from_minimal_tuple(tuple), row, true);
	else
		ExecForceStoreMinimalTuple(tuple, row, false);

	MemoryContextSwitchTo(caller);
	return row;
}

/*
 * How many rows from this one on to write at once.  Given more than a page's
 * worth, the heap may add several pages and fill them in any order.
 */
static int
rows_of_one_page(const HpBulk *bulk, int first)
{
	Size room;
	int end;

	if (bulk->slot_type != &TTSOpsHeapTuple)
		return bulk->count - first;

	room = BLCKSZ - SizeOfPageHeaderData -
		   RelationGetTargetPageFreeSpace(bulk->table, HEAP_DEFAULT_FILLFACTOR);
	for (end = first; end < bulk->count; end++)
	{
		HeapTuple tuple = ExecFetchSlotHeapTuple(bulk->rows[end], true, NULL);
		Size size = MAXALIGN(tuple->t_len) + sizeof(ItemIdData);

		/* A toasted value may come back into its row. */
		if (size > room || HeapTupleHasExternal(tuple))
			break;
		room -= size;
	}
	return Max(end - first, 1);
}

void
hp_bulk_write(HpBulk *bulk, CommandId command, int options)
{
	MemoryContext caller = MemoryContextSwitchTo(bulk->write_context);
	int written = 0;

	while (written < bulk->count)
	{
		int count = rows_of_one_page(bulk, written);

		CHECK_FOR_INTERRUPTS();
		table_multi_insert(bulk->table, &bulk->rows[written], count, command,
						   options, NULL);
		written += count;
	}
	MemoryContextSwitchTo(caller);
}

void
hp_bulk_clear(HpBulk *bulk)
{
	for (int i = 0; i < bulk->count; i++)
		ExecClearTuple(bulk->rows[i]);
	MemoryContextReset(bulk->write_context);
	bulk->count = 0;
	bulk->bytes = 0;
}
