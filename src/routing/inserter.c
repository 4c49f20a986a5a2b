/*
 * inserter.c
 *		Insert an INSERT's rows in bulk, where nobody could tell.
 *
 * ModifyTable routes each row again and writes it alone.  Here a row takes the
 * steps of ExecInsert(), in that order and with the INSERT's own state for the
 * leaf, but is written together with its neighbours.  That will not do if
 * something has to see the table as the row before left it: ON CONFLICT, a
 * BEFORE ROW trigger or a volatile policy.  Foreign leaves are also left to
 * ModifyTable.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "compat.h"
#include "routing/bulk.h"
#include "routing/inserter.h"

struct HpInserter
{
	EState *executor;
	bool has_on_conflict;
	bool has_volatile_policy;
	TransitionCaptureState *transition; /* NULL without a transition table */
	ResultRelInfo *leaf;
	HpBulk *bulk;
};

HpInserter *
hp_inserter_create(ModifyTableState *insert, Query *query)
{
	HpInserter *inserter = palloc0(sizeof(HpInserter));

	inserter->executor = insert->ps.state;
	inserter->has_on_conflict = query->onConflict != NULL;
	inserter->has_volatile_policy =
		contain_volatile_functions((Node *) query->withCheckOptions);
	inserter->transition = insert->mt_transition_capture;
	inserter->bulk = hp_bulk_create(
		RelationGetDescr(insert->rootResultRelInfo->ri_RelationDesc));
	return inserter;
}

static bool
needs_single_rows(const HpInserter *inserter, const ResultRelInfo *leaf)
{
	return leaf->ri_FdwRoutine != NULL || inserter->has_volatile_policy ||
		   (inserter->has_on_conflict && leaf->ri_NumIndices > 0) ||
		   (leaf->ri_TrigDesc != NULL &&
			leaf->ri_TrigDesc->trig_insert_before_row);
}

bool
hp_inserter_set_leaf(HpInserter *inserter, ResultRelInfo *leaf)
{
	TupleConversionMap *to_leaf;

	Assert(inserter->bulk->count == 0);
	inserter->leaf = NULL;
	if (needs_single_rows(inserter, leaf))
		return false;

	inserter->leaf = leaf;
	to_leaf = hp_root_to_leaf_map(leaf, inserter->executor);
	hp_bulk_set_table(inserter->bulk, leaf->ri_RelationDesc,
					  to_leaf != NULL ? to_leaf->attrMap : NULL);
	return true;
}

/* Routing has already shown that the row is within the leaf's bounds. */
static void
complete_and_check(ResultRelInfo *leaf, TupleTableSlot *row, EState *executor)
{
	TupleConstr *constraints = RelationGetDescr(leaf->ri_RelationDesc)->constr;

	ResetPerTupleExprContext(executor);
	row->tts_tableOid = RelationGetRelid(leaf->ri_RelationDesc);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(leaf, executor, row, CMD_INSERT);
	if (leaf->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, leaf, row, executor);
	if (constraints != NULL)
		ExecConstraints(leaf, row, executor);
}

void
hp_inserter_add(HpInserter *inserter, MinimalTuple tuple)
{
	Assert(inserter->leaf != NULL);
	complete_and_check(inserter->leaf, hp_bulk_add(inserter->bulk, tuple),
					   inserter->executor);
	if (hp_bulk_is_full(inserter->bulk))
		hp_inserter_flush(inserter);
}

static void
index_and_queue_triggers(const HpInserter *inserter, TupleTableSlot *row)
{
	ResultRelInfo *leaf = inserter->leaf;
	EState *executor = inserter->executor;
	List *deferred_checks = NIL;

	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(executor);
	if (leaf->ri_NumIndices > 0)
		deferred_checks = hp_insert_index_entries(leaf, row, executor);
	ExecARInsertTriggers(executor, leaf, row, deferred_checks,
						 inserter->transition);
	list_free(deferred_checks);
}

void
hp_inserter_flush(HpInserter *inserter)
{
	HpBulk *bulk = inserter->bulk;
	EState *executor = inserter->executor;

	if (bulk->count == 0)
		return;

	hp_bulk_write(bulk, executor->es_output_cid, 0);

	/* ModifyTable may have left a row here, to be captured instead of ours. */
	if (inserter->transition != NULL)
		inserter->transition->tcs_original_insert_tuple = NULL;
	for (int i = 0; i < bulk->count; i++)
		index_and_queue_triggers(inserter, bulk->rows[i]);
	executor->es_processed += bulk->count;
	hp_bulk_clear(bulk);
}
