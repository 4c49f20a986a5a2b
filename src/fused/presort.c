/*
 * presort.c
 *		Put a program's rows in the order that the Sort above it wants.
 *
 * A Sort that finds its rows in order compares each only once.  While they are
 * words, that order is far cheaper to make.  It is only a favour to the Sort,
 * so no answer depends on it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "compile/functions.h"
#include "fused/node.h"

#define LEAST_ROWS 1000

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

typedef struct Entry
{
	uint64 key;
	uint64 row;
} Entry;

static const Sort *find_sort(const Plan *plan, const Plan *below);

static const Sort *
find_sort_among(List *plans, const Plan *below)
{
	const Sort *sort = NULL;

	for (int i = 0; sort == NULL && i < list_length(plans); i++)
		sort = find_sort(list_nth(plans, i), below);
	return sort;
}

static const Sort *
find_sort(const Plan *plan, const Plan *below)
{
	check_stack_depth();
	if (plan == NULL)
		return NULL;
	if (IsA(plan, Sort) && outerPlan(plan) == below)
		return (const Sort *) plan;
	if (IsA(plan, SubqueryScan))
		return find_sort(((const SubqueryScan *) plan)->subplan, below);
	return find_sort_among(
		IsA(plan, Append)	  ? ((const Append *) plan)->appendplans :
		IsA(plan, CustomScan) ? ((const CustomScan *) plan)->custom_plans :
								list_make2(outerPlan(plan), innerPlan(plan)),
		below);
}

/* NULL unless the result has a word for it that can be put in order. */
static const HpValue *
find_key(const Sort *sort, int key, const HpFusedResult *result)
{
	Expr *expression = list_nth_node(TargetEntry, outerPlan(sort)->targetlist,
									 sort->sortColIdx[key] - 1)
						   ->expr;
	const HpValue *value;

	if (!IsA(expression, Var))
		return NULL;
	value = list_nth(result->columns, ((Var *) expression)->varattno - 1);
	if (value->form == HP_FORM_LISTED)
		return value->list->count <= result->rows ? value : NULL;
	return value->form <= HP_FORM_NUMERIC ? value : NULL;
}

/* Returns the bits in which they differ. */
static uint64
read_keys(Entry *entries, const HpFusedResult *result, const Sort *sort,
		  int key)
{
	const HpValue *value = find_key(sort, key, result);
	const int64 *ranks = value->form == HP_FORM_LISTED ?
							 hp_ranks_of_texts(value, sort->collations[key]) :
							 NULL;
	bool descends = sort->sortOperators[key] ==
					lookup_type_cache(value->type, TYPECACHE_GT_OPR)->gt_opr;
	int field = (int) value->word->term.a;
	uint64 differences = 0;

	for (uint64 i = 0; i < result->rows; i++)
	{
		const int64_t *row = hp_result_row(result, entries[i].row);
		int64 word = row[field];

		if (hp_field_is_null(&result->layout, row, field))
			word = sort->nullsFirst[key] ? PG_INT64_MIN : PG_INT64_MAX;
		else
		{
			word = ranks ? ranks[word] :
				   value->form == HP_FORM_FLOAT ?
						   hp_float_order(hp_float(word)) :
						   word;
			word = descends ? ~word : word;
		}
		entries[i].key = (uint64) word ^ (uint64) PG_INT64_MIN;
		differences |= entries[i].key ^ entries[0].key;
	}
	return differences;
}

static void
sort_by_digit(const Entry *from, Entry *to, uint64 count, int shift)
{
	uint64 starts[DIGITS + 1] = {0};

	CHECK_FOR_INTERRUPTS();
	for (uint64 i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS + 1]++;
	for (int digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (uint64 i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* Each pass is stable, so the last digit of the last key comes first. */
static uint32 *
sort_rows(const HpFusedResult *result, const Sort *sort)
{
	Entry *entries = palloc(result->rows * sizeof(Entry));
	Entry *spare = palloc(result->rows * sizeof(Entry));
	uint32 *order = palloc(result->rows * sizeof(uint32));

	for (uint64 i = 0; i < result->rows; i++)
		entries[i].row = i;
	for (int key = sort->numCols - 1; key >= 0; key--)
	{
		uint64 differences = read_keys(entries, result, sort, key);

		for (int shift = 0; shift < 64; shift += DIGIT_BITS)
		{
			Entry *sorted = spare;

			if ((differences >> shift) % DIGITS == 0)
				continue;
			sort_by_digit(entries, sorted, result->rows, shift);
			spare = entries;
			entries = sorted;
		}
	}
	for (uint64 i = 0; i < result->rows; i++)
		order[i] = (uint32) entries[i].row;
	pfree(entries);
	pfree(spare);
	return order;
}

uint32 *
hp_presort(const HpFusedState *top, const HpFusedResult *result)
{
	const PlannedStmt *statement = top->css.ss.ps.state->es_plannedstmt;
	const Sort *sort;

	/* This needs no more memory than the Sort will. */
	if (result->rows < LEAST_ROWS ||
		result->rows >
			Min((Size) work_mem * 1024, MaxAllocSize) / (3 * sizeof(Entry)))
		return NULL;
	sort = find_sort_among(
		lcons(statement->planTree, list_copy(statement->subplans)),
		top->css.ss.ps.plan);
	for (int key = 0; sort != NULL && key < sort->numCols; key++)
		if (find_key(sort, key, result) == NULL)
			return NULL;
	return sort ? sort_rows(result, sort) : NULL;
}
