/*
 * pages.c
 *		Read a heap a page at a time.
 *
 * heap_getnext() is called once for each page.  That leaves visibility,
 * serializable conflicts, read-ahead and the sharing of a parallel scan to the
 * core, which lists the page's visible tuples and keeps it pinned.  We take the
 * fields of all those tuples, and tell the scan that it stands on the last.
 *
 * A field is at a fixed offset in every tuple of a page if no column up to it
 * is NULL, missing or of variable width.  Other fields come from a slot.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "reader/pages.h"

#define NO_FIXED_OFFSET (-1)

typedef struct PageField
{
	AttrNumber attnum; /* invalid if the input does not use the field */
	int offset;		   /* from the start of a tuple's data */
	int16 length;
	bool byval;
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} PageField;

typedef struct PageReader
{
	HeapScanDesc scan;
	int nfields;
	PageField *fields;
	HpField *output;
	AttrNumber last_attnum;
	bool all_fixed;
	TupleTableSlot *slot;

	/* The current page's visible tuples */
	int count;
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	ItemPointerData tids[MaxHeapTuplesPerPage];
} PageReader;

static AttrNumber
stored_attribute(Expr *expression)
{
	AttrNumber attnum;

	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	if (!IsA(expression, Var))
		return InvalidAttrNumber;

	attnum = ((Var *) expression)->varattno;
	if (attnum > 0 || attnum == SelfItemPointerAttributeNumber ||
		attnum == TableOidAttributeNumber)
		return attnum;
	return InvalidAttrNumber;
}

bool
hp_is_bare_scan(PlanState *plan, int nfields, AttrNumber *attnums)
{
	ListCell *cell;

	if (!IsA(plan, SeqScanState) || plan->plan->qual != NIL ||
		plan->state->es_epq_active != NULL ||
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

static int
fixed_offset(TupleDesc columns, AttrNumber attnum)
{
	int offset = 0;

	for (int i = 0;; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		int aligned = att_align_nominal(offset, column->attalign);

		/* A varlena is padded or not, depending on its header. */
		if (i == attnum - 1)
			return column->attlen > 0 || aligned == offset ? aligned :
															 NO_FIXED_OFFSET;
		if (column->attlen < 0)
			return NO_FIXED_OFFSET;
		offset = aligned + column->attlen;
	}
}

static void
use_field(PageReader *reader, int number, const AttrNumber *attnums)
{
	TupleDesc columns = reader->slot->tts_tupleDescriptor;
	PageField *field = &reader->fields[number];

	field->attnum = attnums[number];
	reader->output[number].values = field->values;
	if (field->attnum < 0)
		return;

	field->offset = fixed_offset(columns, field->attnum);
	field->length = TupleDescAttr(columns, field->attnum - 1)->attlen;
	field->byval = TupleDescAttr(columns, field->attnum - 1)->attbyval;
	reader->last_attnum = Max(reader->last_attnum, field->attnum);
	reader->all_fixed &= field->offset != NO_FIXED_OFFSET;
}

static PageReader *
create_reader(const HpInput *input, HeapScanDesc scan,
			  const AttrNumber *attnums)
{
	PageReader *reader = palloc0(sizeof(PageReader));

	reader->scan = scan;
	reader->nfields = input->nfields;
	reader->fields = palloc0(input->nfields * sizeof(PageField));
	reader->output = palloc0(input->nfields * sizeof(HpField));
	reader->all_fixed = true;
	reader->slot = MakeSingleTupleTableSlot(
		RelationGetDescr(scan->rs_base.rs_rd), &TTSOpsHeapTuple);

	for (int i = 0; i < input->key->ncolumns; i++)
		use_field(reader, input->key_fields[i], attnums);
	for (int i = 0; i < input->nvalues; i++)
		use_field(reader, input->value_fields[i], attnums);
	return reader;
}

static void
free_reader(PageReader *reader)
{
	ExecDropSingleTupleTableSlot(reader->slot);
	pfree(reader->output);
	pfree(reader->fields);
	pfree(reader);
}

static bool
has_null_up_to(HeapTupleHeader tuple, AttrNumber attnum)
{
	for (int i = 0; i < attnum; i++)
		if (att_isnull(i, tuple->t_bits))
			return true;
	return false;
}

/* List the visible tuples, and say whether fixed offsets hold in all. */
static bool
find_tuples(PageReader *reader)
{
	HeapScanDesc scan = reader->scan;
	Page page = BufferGetPage(scan->rs_cbuf);
	AttrNumber last_attnum = reader->last_attnum;
	int count = (int) scan->rs_ntuples;
	bool fixed = reader->all_fixed;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple = (HeapTupleHeader) PageGetItem(
			page, PageGetItemId(page, scan->rs_vistuples[i]));

		reader->tuples[i] = tuple;
		if (unlikely(HeapTupleHeaderGetNatts(tuple) < last_attnum ||
					 ((tuple->t_infomask & HEAP_HASNULL) && fixed &&
					  has_null_up_to(tuple, last_attnum))))
			fixed = false;
	}
	reader->count = count;
	return fixed;
}

static pg_attribute_always_inline void
fetch_at_offset(const PageReader *reader, PageField *field, bool byval,
				int length)
{
	int offset = field->offset;
	int count = reader->count;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple = reader->tuples[i];

		field->values[i] =
			fetch_att((char *) tuple + tuple->t_hoff + offset, byval, length);
	}
}

static void
fetch_fixed_fields(PageReader *reader)
{
	for (int i = 0; i < reader->nfields; i++)
	{
		PageField *field = &reader->fields[i];

		if (field->attnum <= 0)
			continue;
		if (field->byval && field->length == sizeof(Datum))
			fetch_at_offset(reader, field, true, sizeof(Datum));
		else if (field->byval && field->length == sizeof(int32))
			fetch_at_offset(reader, field, true, sizeof(int32));
		else
			fetch_at_offset(reader, field, field->byval, field->length);
		reader->output[i].nulls = NULL;
	}
}

static void
deform_fields(PageReader *reader)
{
	TupleTableSlot *slot = reader->slot;
	HeapTupleData tuple = {0};

	for (int i = 0; i < reader->nfields; i++)
		reader->output[i].nulls = NULL;

	for (int row = 0; row < reader->count; row++)
	{
		tuple.t_data = reader->tuples[row];
		ExecStoreHeapTuple(&tuple, slot, false);
		slot_getsomeattrs(slot, reader->last_attnum);

		for (int i = 0; i < reader->nfields; i++)
		{
			PageField *field = &reader->fields[i];

			if (field->attnum <= 0)
				continue;
			field->values[row] = slot->tts_values[field->attnum - 1];
			field->nulls[row] = slot->tts_isnull[field->attnum - 1];
			if (field->nulls[row])
				reader->output[i].nulls = field->nulls;
		}
	}
	ExecClearTuple(slot);
}

static void
fetch_system_field(PageReader *reader, PageField *field)
{
	HeapScanDesc scan = reader->scan;

	for (int i = 0; i < reader->count; i++)
	{
		if (field->attnum == TableOidAttributeNumber)
			field->values[i] =
				ObjectIdGetDatum(RelationGetRelid(scan->rs_base.rs_rd));
		else
		{
			ItemPointerSet(&reader->tids[i], scan->rs_cblock,
						   scan->rs_vistuples[i]);
			field->values[i] = PointerGetDatum(&reader->tids[i]);
		}
	}
}

static void
read_page(PageReader *reader)
{
	HeapScanDesc scan = reader->scan;
	Relation table = scan->rs_base.rs_rd;

	if (find_tuples(reader))
		fetch_fixed_fields(reader);
	else
		deform_fields(reader);

	for (int i = 0; i < reader->nfields; i++)
		if (reader->fields[i].attnum < 0)
			fetch_system_field(reader, &reader->fields[i]);

	/* heap_getnext() has counted the first tuple. */
	if (table->pgstat_info != NULL)
		HP_TUPLES_RETURNED(table->pgstat_info) += reader->count - 1;
	scan->rs_cindex = reader->count - 1;
}

int64
hp_read_pages(HpBatch *batch, TableScanDesc scan, const AttrNumber *attnums)
{
	PageReader *reader =
		create_reader(batch->input, (HeapScanDesc) scan, attnums);
	int64 rows = 0;

	if (!(scan->rs_flags & SO_ALLOW_PAGEMODE))
		elog(ERROR, "heap scan is not in page-at-a-time mode");

	while (heap_getnext(scan, ForwardScanDirection) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		read_page(reader);
		hp_batch_add_many(batch, reader->output, reader->count);
		rows += reader->count;
	}
	free_reader(reader);
	return rows;
}
