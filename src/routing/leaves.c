/*
 * leaves.c
 *		The leaves that a running INSERT has met, and the rows each took.
 *
 * A trigger may discard a row, so rows are counted as the INSERT counts them:
 * whatever its total gains while it has a row of one leaf is that leaf's.  The
 * exception is a foreign table with a batch size, whose rows join the total
 * whenever a batch is sent, so they are counted on their way to the wrapper.
 * RETURNING tableoid would be simpler, but it turns such batches off.
 */
#include "postgres.h"

#include "executor/execPartition.h"
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "utils/hsearch.h"
#include "utils/rel.h"

#include "routing/leaves.h"

typedef struct Leaf
{
	ResultRelInfo *table; /* the hash key; its OID would be a cache miss */
	int32 number;
	HpLeafCount count;
} Leaf;

struct HpLeaves
{
	ModifyTableState *insert;
	HTAB *by_table;
	List *by_number;
	bool indexed;
	Leaf *current;
	uint64 counted; /* the part of the INSERT's total that leaves have */
};

/* Stands in for the callbacks of a foreign leaf's wrapper. */
typedef struct CountingWrapper
{
	FdwRoutine callbacks; /* must be first */
	ExecForeignBatchInsert_function send;
	HpLeaves *leaves;
	Leaf *leaf;
} CountingWrapper;

HpLeaves *
hp_leaves_create(ModifyTableState *insert)
{
	HpLeaves *leaves = palloc0(sizeof(HpLeaves));
	HASHCTL by_table = {.keysize = sizeof(ResultRelInfo *),
						.entrysize = sizeof(Leaf),
						.hcxt = CurrentMemoryContext};

	leaves->insert = insert;
	leaves->by_table = hash_create("hashpart leaves", 256, &by_table,
								   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return leaves;
}

static TupleTableSlot **
send_and_count(EState *estate, ResultRelInfo *table, TupleTableSlot **rows,
			   TupleTableSlot **plan_rows, int *nrows)
{
	CountingWrapper *wrapper = (CountingWrapper *) table->ri_FdwRoutine;
	TupleTableSlot **inserted =
		wrapper->send(estate, table, rows, plan_rows, nrows);

	wrapper->leaf->count.rows += *nrows;
	wrapper->leaves->counted += *nrows;
	return inserted;
}

static void
count_batches(HpLeaves *leaves, Leaf *leaf, ResultRelInfo *table)
{
	CountingWrapper *wrapper = palloc(sizeof(CountingWrapper));

	wrapper->callbacks = *table->ri_FdwRoutine;
	wrapper->send = wrapper->callbacks.ExecForeignBatchInsert;
	wrapper->callbacks.ExecForeignBatchInsert = send_and_count;
	wrapper->leaves = leaves;
	wrapper->leaf = leaf;
	table->ri_FdwRoutine = &wrapper->callbacks;
}

static void
add_leaf(HpLeaves *leaves, Leaf *leaf, ResultRelInfo *table)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(leaves));

	leaf->count.table = RelationGetRelid(table->ri_RelationDesc);
	leaf->count.rows = 0;
	leaf->number = list_length(leaves->by_number);
	leaves->by_number = lappend(leaves->by_number, leaf);
	leaves->indexed |= table->ri_NumIndices > 0 || table->ri_FdwRoutine != NULL;
	if (table->ri_FdwRoutine != NULL && table->ri_BatchSize > 1)
		count_batches(leaves, leaf, table);
	MemoryContextSwitchTo(caller);
}

int32
hp_leaves_route(HpLeaves *leaves, TupleTableSlot *row)
{
	ModifyTableState *insert = leaves->insert;
	ResultRelInfo *table;
	Leaf *leaf;
	bool known;

	ResetPerTupleExprContext(insert->ps.state);
	table = ExecFindPartition(insert, insert->rootResultRelInfo,
							  insert->mt_partition_tuple_routing, row,
							  insert->ps.state);
	leaf = hash_search(leaves->by_table, &table, HASH_ENTER, &known);
	if (!known)
		add_leaf(leaves, leaf, table);
	return leaf->number;
}

int32
hp_leaves_met(const HpLeaves *leaves)
{
	return list_length(leaves->by_number);
}

bool
hp_leaves_indexed(const HpLeaves *leaves)
{
	return leaves->indexed;
}

static void
credit_current_leaf(HpLeaves *leaves)
{
	uint64 total = leaves->insert->ps.state->es_processed;

	if (leaves->current != NULL)
		leaves->current->count.rows += total - leaves->counted;
	leaves->counted = total;
}

ResultRelInfo *
hp_leaves_expect(HpLeaves *leaves, int32 number)
{
	credit_current_leaf(leaves);
	leaves->current = list_nth(leaves->by_number, number);
	return leaves->current->table;
}

static int
compare_tables(const ListCell *a, const ListCell *b)
{
	Oid left = ((const HpLeafCount *) lfirst(a))->table;
	Oid right = ((const HpLeafCount *) lfirst(b))->table;

	return (left > right) - (left < right);
}

List *
hp_leaves_counts(HpLeaves *leaves)
{
	List *counts = NIL;
	ListCell *cell;

	credit_current_leaf(leaves);
	foreach(cell, leaves->by_number)
	{
		Leaf *leaf = lfirst(cell);

		if (leaf->count.rows > 0)
			counts = lappend(counts, &leaf->count);
	}
	list_sort(counts, compare_tables);
	return counts;
}
