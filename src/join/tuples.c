/*
 * tuples.c
 *		Between the executor's tuples and a join's columns, in both directions.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "join/tuples.h"

/* A batch of tuples should stay in the first-level cache. */
#define MAX_BATCH_VALUES 2048

/* The columns of the scan tuple that are stored, while they are worked out. */
typedef struct Layout
{
	const HpJoinPlan *plan;
	List *fields[HP_NUM_SIDES]; /* the child's column for each stored one */
} Layout;

/* What a pair with equal hashes must yet satisfy. */
typedef struct Condition
{
	PlanState *node;
	ExprContext *context;
	ExprState *keys; /* NULL if the hash is exact */
	ExprState *join_filter;
	List *moves;
} Condition;

/* Fill "attribute" from a column of the scan tuple, which thus is stored. */
static HpMove *
make_move(Layout *layout, int scan_column, int attribute)
{
	HpMove *move = palloc(sizeof(HpMove));
	int field = list_nth_int(layout->plan->column_fields, scan_column);
	List **fields;

	move->side = list_nth_int(layout->plan->column_sides, scan_column);
	move->attribute = attribute;
	fields = &layout->fields[move->side];
	*fields = list_append_unique_int(*fields, field);
	for (move->column = 0; list_nth_int(*fields, move->column) != field;)
		move->column++;
	return move;
}

/* Fill those columns of the scan tuple that the expressions use. */
static List *
moves_to_scan_tuple(Layout *layout, List *expressions)
{
	Bitmapset *used = NULL;
	List *moves = NIL;

	pull_varattnos((Node *) expressions, INDEX_VAR, &used);
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		int column = member + FirstLowInvalidHeapAttributeNumber - 1;

		moves = lappend(moves, make_move(layout, column, column));
	}
	return moves;
}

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
moves_to_result_tuple(Layout *layout, List *target_list)
{
	List *moves = NIL;
	ListCell *cell;

	foreach(cell, target_list)
	{
		Var *column = castNode(Var, lfirst_node(TargetEntry, cell)->expr);

		moves = lappend(moves, make_move(layout, column->varattno - 1,
										 foreach_current_index(cell)));
	}
	return moves;
}

static void
init_batch(HpTuples *tuples, Layout *layout, CustomScanState *node)
{
	const Plan *plan = node->ss.ps.plan;
	Size values;

	if (only_copies_columns(plan))
	{
		tuples->slot = node->ss.ps.ps_ResultTupleSlot;
		tuples->moves = moves_to_result_tuple(layout, plan->targetlist);
	}
	else
	{
		tuples->slot = node->ss.ss_ScanTupleSlot;
		tuples->moves = moves_to_scan_tuple(
			layout, list_make2(plan->targetlist, plan->qual));
	}

	tuples->width = tuples->slot->tts_tupleDescriptor->natts;
	tuples->capacity =
		Min(MAX_BATCH_VALUES / (tuples->width + 1) + 1, HP_MAX_PAIRS);
	values = (Size) tuples->capacity * tuples->width;
	tuples->values = palloc0(values * sizeof(Datum));
	tuples->nulls = memset(palloc(values), true, values);
}

static bool
pair_satisfies(void *arg, HpRows *const *rows, uint32 probe_row,
			   uint32 build_row)
{
	Condition *condition = arg;
	TupleTableSlot *slot = condition->context->ecxt_scantuple;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, condition->moves)
	{
		const HpMove *move = lfirst(cell);
		uint32 row = move->side == HP_PROBE ? probe_row : build_row;
		bool isnull = hp_rows_isnull(rows[move->side], move->column, row);

		slot->tts_isnull[move->attribute] = isnull;
		if (!isnull)
			slot->tts_values[move->attribute] =
				hp_rows_value(rows[move->side], move->column, row);
	}

	ResetExprContext(condition->context);
	if (!ExecQual(condition->keys, condition->context))
		return false;
	if (ExecQual(condition->join_filter, condition->context))
		return true;
	InstrCountFiltered2(condition->node, 1);
	return false;
}

static Condition *
make_condition(Layout *layout, CustomScanState *node, List *key_clauses)
{
	Condition *condition = palloc(sizeof(Condition));
	PlanState *state = &node->ss.ps;
	List *join_filter = layout->plan->join_filter;

	condition->node = state;
	condition->context = CreateExprContext(state->state);
	condition->context->ecxt_scantuple =
		ExecStoreAllNullTuple(ExecInitExtraTupleSlot(
			state->state, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
			&TTSOpsVirtual));
	condition->keys = ExecInitQual(key_clauses, state);
	condition->join_filter = ExecInitQual(join_filter, state);
	condition->moves =
		moves_to_scan_tuple(layout, list_make2(key_clauses, join_filter));
	return condition;
}

static HpKey *
make_key(const HpJoinPlan *plan, HpSide side)
{
	HpKey *key = hp_key_create(HP_HASH_MIX64, list_length(plan->key_clauses));

	for (int i = 0; i < key->ncolumns; i++)
		hp_key_set_function(
			key, i, list_nth_oid(plan->sides[side].hash_functions, i),
			list_nth_node(OpExpr, plan->key_clauses, i)->inputcollid);
	return key;
}

static int *
array_of(List *integers)
{
	int *array = palloc(list_length(integers) * sizeof(int));

	for (int i = 0; i < list_length(integers); i++)
		array[i] = list_nth_int(integers, i);
	return array;
}

/* The planner's width, less the fixed-width columns that stay behind. */
static double
stored_width(PlanState *child, List *stored_fields)
{
	TupleDesc fields = ExecGetResultType(child);
	int width = child->plan->plan_width;

	for (int field = 0; field < fields->natts; field++)
		if (!list_member_int(stored_fields, field))
			width -= Max(TupleDescAttr(fields, field)->attlen, 0);
	return Max(width, 0);
}

void
hp_tuples_init(HpTuples *tuples, HpJoin *join, CustomScanState *node,
			   const HpJoinPlan *plan)
{
	Layout layout = {.plan = plan};
	HpKey *const keys[] = {make_key(plan, HP_PROBE), make_key(plan, HP_BUILD)};
	bool is_exact =
		hp_join_hash_is_exact(keys[HP_PROBE], keys[HP_BUILD],
							  linitial_node(OpExpr, plan->key_clauses)->opno);
	List *rechecks = is_exact ? NIL : plan->key_clauses;

	init_batch(tuples, &layout, node);
	if (rechecks != NIL || plan->join_filter != NIL)
	{
		join->test = pair_satisfies;
		join->test_arg = make_condition(&layout, node, rechecks);
	}

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		PlanState *child = list_nth(node->custom_ps, side);
		List *fields = layout.fields[side];

		join->inputs[side] =
			hp_input_create(ExecGetResultType(child), keys[side],
							hp_join_key_use(join->rule, side),
							array_of(plan->sides[side].key_fields),
							list_length(fields), array_of(fields));
		join->estimate.rows[side] = plan->sides[side].rows;
		join->estimate.row_bytes[side] =
			hp_join_row_bytes(stored_width(child, fields));
	}
}

/* Inlined for each common width, with "byval_width" 0 for all other cases. */
static pg_attribute_always_inline void
gather(HpTuples *tuples, const HpMove *move, const HpPairs *pairs,
	   int byval_width)
{
	const HpRows *rows = pairs->rows[move->side];
	const char *entries = rows->columns[move->column].entries;
	const uint32 *row = pairs->row[move->side];
	const uint32 *end = row + pairs->count;
	Datum *value = tuples->values + move->attribute;
	bool *isnull = tuples->nulls + move->attribute;
	int width = tuples->width;

	for (; row < end; row++, value += width, isnull += width)
	{
		*isnull = byval_width == 0 && hp_rows_isnull(rows, move->column, *row);
		if (byval_width > 0)
			*value = fetch_att(entries + (Size) *row * byval_width, true,
							   byval_width);
		else if (!*isnull)
			*value = hp_rows_value(rows, move->column, *row);
	}
}

static void
fill_attribute(HpTuples *tuples, const HpMove *move, const HpPairs *pairs)
{
	const HpRows *rows = pairs->rows[move->side];
	const HpColumnType *type;
	bool is_plain;

	if (rows == NULL)
	{
		for (uint32 i = 0; i < pairs->count; i++)
			tuples->nulls[i * tuples->width + move->attribute] = true;
		return;
	}

	type = &rows->type->columns[move->column];
	is_plain = type->byval && !rows->columns[move->column].has_nulls;
	if (is_plain && type->width == sizeof(Datum))
		gather(tuples, move, pairs, sizeof(Datum));
	else if (is_plain && type->width == sizeof(int32))
		gather(tuples, move, pairs, sizeof(int32));
	else
		gather(tuples, move, pairs, 0);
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
