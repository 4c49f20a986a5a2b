/*
 * condition.c
 *		What two rows with equal hashes must yet satisfy in a HashpartJoin.
 *
 * Their keys are nearly always equal, and then mostly byte for byte.  Seeing
 * that is much quicker than asking the operator, which has the last word in
 * every other case.
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "compat.h"
#include "join/condition.h"
#include "relabel.h"

/* Expressions, and the moves that they need. */
typedef struct Check
{
	ExprState *state;
	List *moves;
} Check;

typedef struct Condition
{
	PlanState *node;
	ExprContext *context;
	Check keys; /* empty if the hash is exact */
	Check join_filter;

	/* Every key's stored columns, or none if bytes cannot tell. */
	int nimages;
	int (*image_columns)[HP_NUM_SIDES];
} Condition;

static inline bool
have_same_image(HpBatch *const *rows, const int *columns, uint32 probe_row,
				uint32 build_row)
{
	const HpColumnType *type =
		&rows[HP_PROBE]->type->columns[columns[HP_PROBE]];
	Datum probe = hp_batch_value(rows[HP_PROBE], columns[HP_PROBE], probe_row);
	Datum build = hp_batch_value(rows[HP_BUILD], columns[HP_BUILD], build_row);
	Size size;

	if (type->byval)
		return probe == build;
	size = hp_area_value_size(type, DatumGetPointer(probe));
	return size == hp_area_value_size(type, DatumGetPointer(build)) &&
		   memcmp(DatumGetPointer(probe), DatumGetPointer(build), size) == 0;
}

static inline bool
keys_are_identical(const Condition *condition, HpBatch *const *rows,
				   uint32 probe_row, uint32 build_row)
{
	for (int i = 0; i < condition->nimages; i++)
		if (!have_same_image(rows, condition->image_columns[i], probe_row,
							 build_row))
			return false;
	return condition->nimages > 0;
}

static bool
passes(const Check *check, ExprContext *context, HpBatch *const *rows,
	   uint32 probe_row, uint32 build_row)
{
	TupleTableSlot *slot = context->ecxt_scantuple;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, check->moves)
	{
		const HpMove *move = lfirst(cell);

		hp_move_value(move, rows[move->side],
					  move->side == HP_PROBE ? probe_row : build_row,
					  &slot->tts_values[move->attribute],
					  &slot->tts_isnull[move->attribute]);
	}
	return ExecQualAndReset(check->state, context);
}

static bool
pair_satisfies(void *arg, HpBatch *const *rows, uint32 probe_row,
			   uint32 build_row)
{
	Condition *condition = arg;
	ExprContext *context = condition->context;

	if (condition->keys.state != NULL &&
		!keys_are_identical(condition, rows, probe_row, build_row) &&
		!passes(&condition->keys, context, rows, probe_row, build_row))
		return false;
	if (condition->join_filter.state == NULL ||
		passes(&condition->join_filter, context, rows, probe_row, build_row))
		return true;
	InstrCountFiltered2(condition->node, 1);
	return false;
}

static bool
is_column(Node *argument)
{
	return IsA(hp_without_relabels(argument), Var);
}

/* Is this a built-in equality of two columns of one type? */
static bool
holds_for_same_image(const OpExpr *clause)
{
	Node *left = linitial(clause->args);
	Node *right = lsecond(clause->args);

	return clause->opno < FirstGenbkiObjectId && is_column(left) &&
		   is_column(right) && exprType(left) == exprType(right);
}

static void
find_images(Condition *condition, HpJoinColumns *columns)
{
	const HpJoinPlan *plan = columns->plan;
	int nkeys = list_length(plan->key_clauses);

	for (int i = 0; i < nkeys; i++)
		if (!holds_for_same_image(list_nth_node(OpExpr, plan->key_clauses, i)))
			return;

	condition->nimages = nkeys;
	condition->image_columns =
		palloc(nkeys * sizeof(*condition->image_columns));
	for (int i = 0; i < nkeys; i++)
		for (int side = 0; side < HP_NUM_SIDES; side++)
			condition->image_columns[i][side] = hp_columns_store(
				columns, side, list_nth_int(plan->sides[side].key_fields, i));
}

static Check
make_check(HpJoinColumns *columns, List *clauses, PlanState *node)
{
	return (Check){ExecInitQual(clauses, node),
				   hp_columns_scan_moves(columns, clauses)};
}

void
hp_condition_init(HpJoin *join, HpJoinColumns *columns, ScanState *node)
{
	const HpJoinPlan *plan = columns->plan;
	EState *estate = node->ps.state;
	Condition *condition;

	if (columns->hash_is_exact && plan->join_filter == NIL)
		return;

	condition = palloc0(sizeof(Condition));
	condition->node = &node->ps;
	condition->context = CreateExprContext(estate);
	condition->context->ecxt_scantuple =
		ExecStoreAllNullTuple(ExecInitExtraTupleSlot(
			estate, node->ss_ScanTupleSlot->tts_tupleDescriptor,
			&TTSOpsVirtual));
	condition->join_filter = make_check(columns, plan->join_filter, &node->ps);
	if (!columns->hash_is_exact)
	{
		condition->keys = make_check(columns, plan->key_clauses, &node->ps);
		find_images(condition, columns);
	}

	join->test = pair_satisfies;
	join->test_arg = condition;
}
