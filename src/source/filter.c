/*
 * filter.c
 *		Apply a sequential scan's conditions to the tuples of a page.
 *
 * The scan's own compiled conditions judge a row, and only once it is asked
 * for, so errors and row security are as they would be without us.  They see a
 * virtual tuple, which holds just the columns that they name.
 *
 * Leading comparisons with a constant, if built in and leakproof, can neither
 * fail nor be observed.  They are run ahead, over the whole page.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "source/filter.h"
#include "source/pages.h"

typedef struct Comparison
{
	FmgrInfo function;
	FunctionCallInfo call; /* with the constant in place */
	int argument;		   /* the column's */
	int field;
} Comparison;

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

static Node *
without_relabels(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

static Comparison *
make_comparison(const HpFilter *filter, Node *clause)
{
	OpExpr *op = (OpExpr *) clause;
	Comparison *comparison;
	int argument;
	Node *column;
	Node *constant;

	if (!IsA(clause, OpExpr) || list_length(op->args) != 2)
		return NULL;
	argument = IsA(linitial(op->args), Const) ? 1 : 0;
	column = without_relabels(list_nth(op->args, argument));
	constant = list_nth(op->args, 1 - argument);
	if (!IsA(column, Var) || !IsA(constant, Const) ||
		((Const *) constant)->constisnull ||
		op->opfuncid >= FirstGenbkiObjectId ||
		!get_func_leakproof(op->opfuncid) || !func_strict(op->opfuncid))
		return NULL;

	comparison = palloc0(sizeof(Comparison));
	fmgr_info(op->opfuncid, &comparison->function);
	fmgr_info_set_expr(clause, &comparison->function);
	comparison->call = palloc0(SizeForFunctionCallInfo(2));
	InitFunctionCallInfoData(*comparison->call, &comparison->function, 2,
							 op->inputcollid, NULL, NULL);
	comparison->call->args[1 - argument].value =
		((Const *) constant)->constvalue;
	comparison->argument = argument;
	while (filter->attnums[comparison->field] != ((Var *) column)->varattno)
		comparison->field++;
	return comparison;
}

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
		Comparison *comparison = make_comparison(filter, lfirst(cell));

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

static void
compare_candidates(HpFilter *filter, const Comparison *comparison)
{
	const HpField field = filter->fields[comparison->field];
	FunctionCallInfo call = comparison->call;
	Datum *argument = &call->args[comparison->argument].value;
	int count = filter->ncandidates;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		uint16 row = filter->candidates[i];
		bool holds;

		if (field.nulls != NULL && field.nulls[row])
			continue;
		*argument = field.values[row];
		call->isnull = false;
		holds = DatumGetBool(FunctionCallInvoke(call));
		filter->candidates[kept] = row;
		kept += holds & !call->isnull;
	}
	filter->ncandidates = kept;
}

void
hp_filter_start_page(HpFilter *filter, Buffer buffer, const OffsetNumber *items,
					 int count)
{
	ExprContext *context = filter->scan->ps_ExprContext;
	MemoryContext caller;
	ListCell *cell;

	filter->items = items;
	filter->nitems = filter->ncandidates = count;
	filter->judged = filter->next_candidate = 0;
	if (filter->scan->qual == NULL)
		return;

	for (int row = 0; row < count; row++)
		filter->candidates[row] = (uint16) row;
	if (filter->reader != NULL)
		hp_page_read(filter->reader, buffer, items, count, filter->fields);

	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	foreach(cell, filter->comparisons)
		compare_candidates(filter, lfirst(cell));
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
