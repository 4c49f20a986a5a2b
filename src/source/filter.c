/*
 * filter.c
 *		Apply a sequential scan's conditions to the tuples of a page.
 *
 * The scan's own compiled conditions judge a row, and only once it is asked
 * for, so errors and row security are as they would be without us.  They see a
 * virtual tuple, which holds just the columns that they name.
 *
 * Leading comparisons with a constant are run ahead, over the whole page.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "source/comparison.h"
#include "source/filter.h"
#include "source/pages.h"

struct HpFilter
{
	PlanState *scan;
	int nfields;
	AttrNumber *attnums;
	HpField *fields;
	HpPageReader *reader; /* NULL if the conditions name no column */
	List *comparisons;
	TupleTableSlot *slot; /* NULL if the comparisons are all there is */

	/* The current page's tuples, and those that the comparisons have left */
	const OffsetNumber *items;
	int nitems;
	int judged;
	uint16 candidates[MaxHeapTuplesPerPage];
	int ncandidates;
	int next_candidate;
};

static bool
find_attributes(HpFilter *filter, const Scan *scan)
{
	Bitmapset *used = NULL;

	pull_varattnos((Node *) scan->plan.qual, scan->scanrelid, &used);
	filter->attnums = palloc(bms_num_members(used) * sizeof(AttrNumber));
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		int attnum = member + FirstLowInvalidHeapAttributeNumber;

		if (attnum <= 0)
			return false;
		filter->attnums[filter->nfields++] = (AttrNumber) attnum;
	}
	return true;
}

HpFilter *
hp_filter_create(ScanState *scan)
{
	HpFilter *filter = palloc0(sizeof(HpFilter));
	Relation table = scan->ss_currentRelation;
	ListCell *cell;

	filter->scan = &scan->ps;
	if (!find_attributes(filter, (Scan *) scan->ps.plan))
		return NULL;
	filter->fields = palloc0(filter->nfields * sizeof(HpField));
	if (filter->nfields > 0)
		filter->reader =
			hp_page_reader_create(table, filter->nfields, filter->attnums);

	foreach(cell, scan->ps.plan->qual)
	{
		HpComparison *comparison =
			hp_comparison_create(lfirst(cell), filter->attnums);

		if (comparison == NULL)
		{
			/* A copy is not pinned, so the slot need not be dropped. */
			filter->slot = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(
				CreateTupleDescCopy(RelationGetDescr(table)), &TTSOpsVirtual));
			break;
		}
		filter->comparisons = lappend(filter->comparisons, comparison);
	}
	return filter;
}

void
hp_filter_start_page(HpFilter *filter, Buffer buffer, const OffsetNumber *items,
					 int count)
{
	ExprContext *context = filter->scan->ps_ExprContext;
	MemoryContext caller;

	filter->items = items;
	filter->nitems = filter->ncandidates = count;
	filter->judged = filter->next_candidate = 0;
	if (filter->scan->qual == NULL)
		return;

	if (filter->reader != NULL)
		hp_page_read(filter->reader, buffer, items, count, filter->fields);

	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	filter->ncandidates = hp_compare_rows(filter->comparisons, filter->fields,
										  count, filter->candidates);
	MemoryContextSwitchTo(caller);
	ResetExprContext(context);
}

static inline bool
passes(HpFilter *filter, int row)
{
	ExprContext *context = filter->scan->ps_ExprContext;
	TupleTableSlot *slot = filter->slot;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < filter->nfields; i++)
	{
		const HpField *field = &filter->fields[i];

		slot->tts_values[filter->attnums[i] - 1] = field->values[row];
		slot->tts_isnull[filter->attnums[i] - 1] =
			field->nulls != NULL && field->nulls[row];
	}
	context->ecxt_scantuple = slot;
	return ExecQualAndReset(filter->scan->qual, context);
}

int
hp_filter_next(HpFilter *filter, OffsetNumber *passed, uint32 wanted)
{
	int next = filter->next_candidate;
	uint32 count = 0;
	int judged;

	Assert(wanted > 0);
	if (filter->scan->qual == NULL)
	{
		count = Min(wanted, (uint32) (filter->nitems - next));
		for (uint32 i = 0; i < count; i++)
			passed[i] = filter->items[next + i];
		filter->next_candidate += (int) count;
		return (int) count;
	}

	for (; next < filter->ncandidates && count < wanted; next++)
		if (filter->slot == NULL || passes(filter, filter->candidates[next]))
			passed[count++] = filter->items[filter->candidates[next]];
	filter->next_candidate = next;

	judged = count < wanted ? filter->nitems : filter->candidates[next - 1] + 1;
	InstrCountFiltered1(filter->scan, judged - filter->judged - (int) count);
	filter->judged = judged;
	return (int) count;
}
