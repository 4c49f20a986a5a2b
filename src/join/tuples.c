/*
 * tuples.c
 *		Make the executor's tuples of a join's pairs.
 */
#include "postgres.h"

#include "join/tuples.h"

/* A batch of tuples should stay in the first-level cache. */
#define MAX_BATCH_VALUES 2048

static bool
only_copies_columns(const Plan *plan)
{
	ListCell *cell;

	foreach(cell, plan->targetlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return plan->qual == NIL;
}

static List *
moves_to_result_tuple(HpJoinColumns *columns, List *target_list)
{
	List *moves = NIL;
	ListCell *cell;

	foreach(cell, target_list)
	{
		Var *column = castNode(Var, lfirst_node(TargetEntry, cell)->expr);

		moves = lappend(moves, hp_columns_move(columns, column->varattno - 1,
											   foreach_current_index(cell)));
	}
	return moves;
}

void
hp_tuples_init(HpTuples *tuples, HpJoinColumns *columns, ScanState *node)
{
	const Plan *plan = node->ps.plan;
	Size values;

	if (only_copies_columns(plan))
	{
		tuples->slot = node->ps.ps_ResultTupleSlot;
		tuples->moves = moves_to_result_tuple(columns, plan->targetlist);
	}
	else
	{
		tuples->slot = node->ss_ScanTupleSlot;
		tuples->moves = hp_columns_scan_moves(
			columns, list_make2(plan->targetlist, plan->qual));
	}

	tuples->width = tuples->slot->tts_tupleDescriptor->natts;
	tuples->capacity =
		Min(MAX_BATCH_VALUES / (tuples->width + 1) + 1, HP_MAX_PAIRS);
	values = (Size) tuples->capacity * tuples->width;
	tuples->values = palloc0(values * sizeof(Datum));
	tuples->nulls = memset(palloc(values), true, values);
}

/* Inlined for each common width of a value that is passed as it is. */
static pg_attribute_always_inline void
gather_plain(HpTuples *tuples, const HpMove *move, const HpPairs *pairs,
			 int width)
{
	const char *entries =
		pairs->rows[move->side]->columns[move->column].entries;
	const uint32 *row = pairs->row[move->side];
	const uint32 *end = row + pairs->count;
	Datum *value = tuples->values + move->attribute;
	bool *isnull = tuples->nulls + move->attribute;
	int stride = tuples->width;

	for (; row < end; row++, value += stride, isnull += stride)
	{
		*value = fetch_att(entries + (Size) *row * width, true, width);
		*isnull = false;
	}
}

/* The width of a column that is passed by value and has no NULL, or else 0. */
static int
plain_width(const HpBatch *rows, int column)
{
	if (column == HP_FROM_HASH || rows->columns[column].has_nulls ||
		!rows->type->columns[column].byval)
		return 0;
	return rows->type->columns[column].width;
}

static void
fill_attribute(HpTuples *tuples, const HpMove *move, const HpPairs *pairs)
{
	const HpBatch *rows = pairs->rows[move->side];
	Datum *values = tuples->values + move->attribute;
	bool *nulls = tuples->nulls + move->attribute;
	Size stride = tuples->width;

	if (rows == NULL)
		for (uint32 i = 0; i < pairs->count; i++)
			nulls[i * stride] = true;
	else if (plain_width(rows, move->column) == sizeof(Datum))
		gather_plain(tuples, move, pairs, sizeof(Datum));
	else if (plain_width(rows, move->column) == sizeof(int32))
		gather_plain(tuples, move, pairs, sizeof(int32));
	else
		for (uint32 i = 0; i < pairs->count; i++)
			hp_move_value(move, rows, pairs->row[move->side][i],
						  &values[i * stride], &nulls[i * stride]);
}

void
hp_tuples_fill(HpTuples *tuples, const HpPairs *pairs)
{
	ListCell *cell;

	foreach(cell, tuples->moves)
		fill_attribute(tuples, lfirst(cell), pairs);
	tuples->next = 0;
	tuples->count = pairs->count;
}
