/*
 * columns.c
 *		Which of the children's columns travel with a HashpartJoin's keys.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"

#include "join/columns.h"

static HpKey *
make_key(const HpJoinPlan *plan, HpSide side)
{
	HpKey *key = hp_key_create(HP_HASH_MIX64, list_length(plan->key_clauses));

	for (int i = 0; i < key->ncolumns; i++)
		hp_key_set_function(
			key, i,
			hp_join_hash_function(
				list_nth_oid(plan->sides[side].hash_functions, i)),
			list_nth_node(OpExpr, plan->key_clauses, i)->inputcollid);
	return key;
}

void
hp_columns_init(HpJoinColumns *columns, const HpJoinPlan *plan, List *children)
{
	*columns = (HpJoinColumns){
		.plan = plan,
		.children = children,
		.keys = {make_key(plan, HP_PROBE), make_key(plan, HP_BUILD)}};
	columns->hash_is_exact =
		hp_join_hash_is_exact(columns->keys[HP_PROBE], columns->keys[HP_BUILD],
							  linitial_node(OpExpr, plan->key_clauses)->opno);
}

int
hp_columns_store(HpJoinColumns *columns, HpSide side, int field)
{
	int column = 0;

	columns->fields[side] =
		list_append_unique_int(columns->fields[side], field);
	while (list_nth_int(columns->fields[side], column) != field)
		column++;
	return column;
}

HpMove *
hp_columns_move(HpJoinColumns *columns, int scan_column, int attribute)
{
	const HpJoinPlan *plan = columns->plan;
	HpSide side = list_nth_int(plan->column_sides, scan_column);
	int field = list_nth_int(plan->column_fields, scan_column);
	HpMove *move = palloc(sizeof(HpMove));

	move->side = side;
	move->attribute = attribute;
	if (columns->hash_is_exact &&
		field == linitial_int(plan->sides[side].key_fields))
		move->column = HP_FROM_HASH;
	else
		move->column = hp_columns_store(columns, side, field);
	return move;
}

List *
hp_columns_scan_moves(HpJoinColumns *columns, List *expressions)
{
	Bitmapset *used = NULL;
	List *moves = NIL;

	pull_varattnos((Node *) expressions, INDEX_VAR, &used);
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		int column = member + FirstLowInvalidHeapAttributeNumber - 1;

		moves = lappend(moves, hp_columns_move(columns, column, column));
	}
	return moves;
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
hp_columns_finish(const HpJoinColumns *columns, HpJoin *join)
{
	join->estimate.favours_streaming = columns->plan->favours_streaming;
	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		const HpSidePlan *plan = &columns->plan->sides[side];
		PlanState *child = list_nth(columns->children, side);
		List *fields = columns->fields[side];

		join->inputs[side] = hp_input_create(
			ExecGetResultType(child), columns->keys[side],
			hp_join_key_use(join->rule, side), array_of(plan->key_fields),
			list_length(fields), array_of(fields));
		join->estimate.rows[side] = plan->rows;
		join->estimate.row_bytes[side] =
			hp_join_row_bytes(stored_width(child, fields));
	}
}
