/*
 * pages.c
 *		Read a heap a page at a time.
 *
 * In a scan, heap_getnext() is called once for each page.  That leaves
 * visibility, serializable conflicts, read-ahead and the sharing of a parallel
 * scan to the core, which lists the page's visible tuples and keeps it pinned.
 * We take the fields of all those tuples, and tell the scan that it stands on
 * the last.
 *
 * Tuples are taken apart a column at a time.  If none on the page has a NULL or
 * ends early, the leading fixed-width columns are at the same offsets in all,
 * and those that are not wanted are not even looked at.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "relabel.h"
#include "source/pages.h"

/* An attribute of each visible tuple of the current page. */
typedef struct PageColumn
{
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
	bool has_nulls;
} PageColumn;

struct HpPageReader
{
	Oid relid;
	TupleDesc descriptor;
	AttrNumber last_attnum;
	PageColumn **columns; /* by attribute number; NULL if not wanted */
	PageColumn unwanted;
	int nfields;
	const AttrNumber *attnums; /* for each field; 0 if it is not wanted */

	/* The current page's visible tuples */
	int count;
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	uint32 offsets[MaxHeapTuplesPerPage]; /* of each one's next attribute */
	ItemPointerData tids[MaxHeapTuplesPerPage];
};

static AttrNumber
stored_attribute(Expr *expression)
{
	AttrNumber attnum;

	expression = (Expr *) hp_without_relabels((Node *) expression);
	if (!IsA(expression, Var))
		return InvalidAttrNumber;

	attnum = ((Var *) expression)->varattno;
	if (attnum > 0 || attnum == SelfItemPointerAttributeNumber ||
		attnum == TableOidAttributeNumber)
		return attnum;
	return InvalidAttrNumber;
}

bool
hp_is_heap_scan(PlanState *plan, int nfields, AttrNumber *attnums)
{
	ListCell *cell;

	if (!IsA(plan, SeqScanState) || plan->state->es_epq_active != NULL ||
		!IsMVCCSnapshot(plan->state->es_snapshot) ||
		((ScanState *) plan)->ss_currentRelation->rd_tableam !=
			GetHeapamTableAmRoutine())
		return false;

	foreach(cell, plan->plan->targetlist)
	{
		AttrNumber attnum =
			stored_attribute(lfirst_node(TargetEntry, cell)->expr);

		if (attnum == InvalidAttrNumber)
			return false;
		if (foreach_current_index(cell) < nfields)
			attnums[foreach_current_index(cell)] = attnum;
	}
	return true;
}

bool
hp_is_bare_scan(PlanState *plan, int nfields, AttrNumber *attnums)
{
	return plan->plan->qual == NIL && hp_is_heap_scan(plan, nfields, attnums);
}

static void
want_attribute(HpPageReader *reader, AttrNumber attnum)
{
	if (reader->columns[attnum] == NULL)
		reader->columns[attnum] = palloc0(sizeof(PageColumn));
	reader->last_attnum = Max(reader->last_attnum, attnum);
}

HpPageReader *
hp_page_reader_create(Relation table, int nfields, const AttrNumber *attnums)
{
	HpPageReader *reader = palloc0(sizeof(HpPageReader));
	TupleDesc descriptor = RelationGetDescr(table);
	int below_zero = -FirstLowInvalidHeapAttributeNumber;
	PageColumn **columns =
		palloc0((below_zero + 1 + descriptor->natts) * sizeof(PageColumn *));

	reader->relid = RelationGetRelid(table);
	reader->descriptor = descriptor;
	reader->columns = columns + below_zero;
	reader->nfields = nfields;
	reader->attnums = attnums;
	for (int i = 0; i < nfields; i++)
		if (attnums[i] != InvalidAttrNumber)
			want_attribute(reader, attnums[i]);
	return reader;
}

static bool
has_null_up_to(HeapTupleHeader tuple, AttrNumber attnum)
{
	for (int i = 0; i < attnum; i++)
		if (att_isnull(i, tuple->t_bits))
			return true;
	return false;
}

/* List the visible tuples, and say whether all have every wanted attribute. */
static bool
find_tuples(HpPageReader *reader, Page page, const OffsetNumber *items,
			int count)
{
	AttrNumber last_attnum = reader->last_attnum;
	bool regular = true;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple =
			(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, items[i]));

		reader->tuples[i] = tuple;
		if (unlikely(HeapTupleHeaderGetNatts(tuple) < last_attnum ||
					 ((tuple->t_infomask & HEAP_HASNULL) && regular &&
					  has_null_up_to(tuple, last_attnum))))
			regular = false;
	}
	reader->count = count;
	return regular;
}

static pg_attribute_always_inline void
fetch_at_offset(const HpPageReader *reader, PageColumn *column, uint32 offset,
				bool byval, int length)
{
	int count = reader->count;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple = reader->tuples[i];

		column->values[i] =
			fetch_att((char *) tuple + tuple->t_hoff + offset, byval, length);
	}
	column->has_nulls = false;
}

/* On a regular page.  Returns the first attribute that is left to walk. */
static AttrNumber
fetch_fixed_attributes(HpPageReader *reader, uint32 *offset)
{
	for (AttrNumber attnum = 1; attnum <= reader->last_attnum; attnum++)
	{
		Form_pg_attribute type = TupleDescAttr(reader->descriptor, attnum - 1);
		PageColumn *column = reader->columns[attnum];
		uint32 start = att_align_nominal(*offset, type->attalign);

		if (type->attlen < 0)
			return attnum;
		*offset = start + type->attlen;

		if (column == NULL)
			continue;
		if (type->attbyval && type->attlen == sizeof(Datum))
			fetch_at_offset(reader, column, start, true, sizeof(Datum));
		else if (type->attbyval && type->attlen == sizeof(int32))
			fetch_at_offset(reader, column, start, true, sizeof(int32));
		else
			fetch_at_offset(reader, column, start, type->attbyval,
							type->attlen);
	}
	return (AttrNumber) (reader->last_attnum + 1);
}

/* One step of heap_deform_tuple(), in every tuple. */
static pg_attribute_always_inline void
walk_attribute(HpPageReader *reader, AttrNumber attnum, bool regular)
{
	Form_pg_attribute type = TupleDescAttr(reader->descriptor, attnum - 1);
	PageColumn *column =
		reader->columns[attnum] ? reader->columns[attnum] : &reader->unwanted;
	int16 length = type->attlen;
	bool byval = type->attbyval;
	char align = type->attalign;
	int count = reader->count;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple = reader->tuples[i];
		char *data = (char *) tuple + tuple->t_hoff;
		uint32 offset = reader->offsets[i];

		if (!regular)
		{
			if (attnum > HeapTupleHeaderGetNatts(tuple))
			{
				column->values[i] = getmissingattr(reader->descriptor, attnum,
												   &column->nulls[i]);
				continue;
			}
			column->nulls[i] = (tuple->t_infomask & HEAP_HASNULL) &&
							   att_isnull(attnum - 1, tuple->t_bits);
			if (column->nulls[i])
				continue;
		}

		offset = att_align_pointer(offset, align, length, data + offset);
		column->values[i] = fetch_att(data + offset, byval, length);
		reader->offsets[i] =
			att_addlength_pointer(offset, length, data + offset);
	}
	column->has_nulls = !regular && memchr(column->nulls, true, count) != NULL;
}

static void
fetch_attributes(HpPageReader *reader, bool regular)
{
	uint32 offset = 0;
	AttrNumber attnum = regular ? fetch_fixed_attributes(reader, &offset) : 1;

	for (int i = 0; i < reader->count && attnum <= reader->last_attnum; i++)
		reader->offsets[i] = offset;

	for (; attnum <= reader->last_attnum; attnum++)
		if (regular)
			walk_attribute(reader, attnum, true);
		else
			walk_attribute(reader, attnum, false);
}

static void
fetch_system_attributes(HpPageReader *reader, Buffer buffer,
						const OffsetNumber *items)
{
	PageColumn *tableoid = reader->columns[TableOidAttributeNumber];
	PageColumn *ctid = reader->columns[SelfItemPointerAttributeNumber];

	for (int i = 0; tableoid != NULL && i < reader->count; i++)
		tableoid->values[i] = ObjectIdGetDatum(reader->relid);

	for (int i = 0; ctid != NULL && i < reader->count; i++)
	{
		ItemPointerSet(&reader->tids[i], BufferGetBlockNumber(buffer),
					   items[i]);
		ctid->values[i] = PointerGetDatum(&reader->tids[i]);
	}
}

void
hp_page_read(HpPageReader *reader, Buffer buffer, const OffsetNumber *items,
			 int count, HpField *fields)
{
	fetch_attributes(reader,
					 find_tuples(reader, BufferGetPage(buffer), items, count));
	fetch_system_attributes(reader, buffer, items);

	for (int i = 0; i < reader->nfields; i++)
	{
		const PageColumn *column = reader->columns[reader->attnums[i]];

		if (column != NULL)
			fields[i] = (HpField){column->values,
								  column->has_nulls ? column->nulls : NULL};
	}
}

void
hp_page_keep(HpPageReader *reader, const uint16 *rows, int count)
{
	if (count == reader->count)
		return;
	for (int attnum = FirstLowInvalidHeapAttributeNumber + 1;
		 attnum <= reader->last_attnum; attnum++)
	{
		PageColumn *column = reader->columns[attnum];

		if (column == NULL)
			continue;
		for (int i = 0; i < count; i++)
			column->values[i] = column->values[rows[i]];
		for (int i = 0; column->has_nulls && i < count; i++)
			column->nulls[i] = column->nulls[rows[i]];
	}
	reader->count = count;
}

int
hp_page_next(TableScanDesc table_scan, Buffer *buffer,
			 const OffsetNumber **items)
{
	HeapScanDesc scan = (HeapScanDesc) table_scan;
	int count;

	if (!(table_scan->rs_flags & SO_ALLOW_PAGEMODE))
		elog(ERROR, "heap scan is not in page-at-a-time mode");

	CHECK_FOR_INTERRUPTS();
	if (heap_getnext(table_scan, ForwardScanDirection) == NULL)
		return 0;
	count = (int) scan->rs_ntuples;
	*buffer = scan->rs_cbuf;
	*items = scan->rs_vistuples;

	/* heap_getnext() has counted the first tuple. */
	hp_count_returned_tuples(table_scan->rs_rd, count - 1);
	scan->rs_cindex = count - 1;
	return count;
}

uint32
hp_page_read_next(HpPageReader *reader, TableScanDesc scan, HpField *fields)
{
	Buffer buffer;
	const OffsetNumber *items;
	int count = hp_page_next(scan, &buffer, &items);

	if (count > 0)
		hp_page_read(reader, buffer, items, count, fields);
	return count;
}

void
hp_count_returned_tuples(Relation table, int64 count)
{
	if (table->pgstat_info != NULL)
		HP_TUPLES_RETURNED(table->pgstat_info) += count;
}

HpBlockScan
hp_block_scan(void)
{
	return (HpBlockScan){AllocSetContextCreate(
		CurrentMemoryContext, "hashpart pages", ALLOCSET_DEFAULT_SIZES)};
}

void
hp_block_scan_open(HpBlockScan *self, int number, Oid relid, int nfields,
				   const AttrNumber *attnums)
{
	MemoryContext caller;

	if (self->table != NULL && self->number == number)
		return;
	hp_block_scan_close(self);

	caller = MemoryContextSwitchTo(self->context);
	self->number = number;
	self->table = table_open(relid, AccessShareLock);
	self->reader = hp_page_reader_create(self->table, nfields, attnums);
	MemoryContextSwitchTo(caller);
}

void
hp_block_scan_aim(HpBlockScan *self, BlockNumber first, BlockNumber count)
{
	MemoryContext caller = MemoryContextSwitchTo(self->context);

	if (self->scan == NULL)
		self->scan = table_beginscan_strat(self->table, GetActiveSnapshot(), 0,
										   NULL, true, false);
	else
	{
		/* Without the flag, a new range is not counted as a new scan. */
		self->scan->rs_flags &= ~SO_TYPE_SEQSCAN;
		table_rescan(self->scan, NULL);
		self->scan->rs_flags |= SO_TYPE_SEQSCAN;
	}
	heap_setscanlimits(self->scan, first, count);
	MemoryContextSwitchTo(caller);
}

void
hp_block_scan_close(HpBlockScan *self)
{
	if (self->table == NULL)
		return;
	if (self->scan != NULL)
		table_endscan(self->scan);
	table_close(self->table, NoLock);
	MemoryContextReset(self->context);
	self->table = NULL;
	self->scan = NULL;
}
