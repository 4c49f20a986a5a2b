/*
 * tables.c
 *		The heaps behind a plan of nothing but bare scans.
 */
#include "postgres.h"

#include <math.h>

#include "access/relation.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/rel.h"

#include "source/pages.h"
#include "source/tables.h"

/* What reading by pages costs, beside the planner's figure for the scan. */
#define PAGE_READER_COST_FACTOR 0.25

/*
 * Each further worker delays the start by the time to read so many.  A table's
 * parallel_workers is for all of it, and would be too many for a small part.
 */
#define BLOCKS_PER_LAUNCH 128

static HpTables *
create_tables(int capacity, int nfields)
{
	HpTables *tables = palloc0(sizeof(HpTables));

	tables->tables = palloc(capacity * sizeof(HpTable));
	tables->nfields = nfields;
	tables->attnums = palloc((Size) capacity * nfields * sizeof(AttrNumber));
	tables->parallel_workers = -1;
	return tables;
}

static void
add_table(HpTables *tables, Relation relation)
{
	HpTable table = {RelationGetRelid(relation), relation->rd_rel->relfilenode,
					 RelationGetNumberOfBlocks(relation)};

	tables->tables[tables->count++] = table;
	tables->blocks += table.blocks;
	tables->any_temporary |=
		relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP;
	tables->parallel_workers =
		Max(tables->parallel_workers, RelationGetParallelWorkers(relation, -1));
}

/* The nodes under Appends, which pass their rows on as they are. */
static List *
list_leaves(List *leaves, PlanState *plan)
{
	AppendState *append = (AppendState *) plan;

	check_stack_depth();
	if (!IsA(plan, AppendState))
		return lappend(leaves, plan);
	for (int i = 0; i < append->as_nplans; i++)
		leaves = list_leaves(leaves, append->appendplans[i]);
	return leaves;
}

HpTables *
hp_tables_of_plan(PlanState *plan, int nfields)
{
	List *leaves = list_leaves(NIL, plan);
	HpTables *tables = create_tables(list_length(leaves), nfields);
	ListCell *cell;

	tables->cost = plan->plan->total_cost * PAGE_READER_COST_FACTOR;
	foreach(cell, leaves)
	{
		Relation relation;

		if (!hp_is_bare_scan(lfirst(cell), nfields,
							 tables->attnums + (Size) tables->count * nfields))
			return NULL;
		relation = ((ScanState *) lfirst(cell))->ss_currentRelation;
		add_table(tables, relation);

		/* No scan is begun on an empty table, but it is read all the same. */
		PredicateLockRelation(relation, plan->state->es_snapshot);
	}
	return tables;
}

HpTables *
hp_tables_of_relations(List *relations, int nfields, const AttrNumber *attnums)
{
	HpTables *tables = create_tables(list_length(relations), nfields);
	double rows = 0;
	ListCell *cell;

	memcpy(tables->attnums, attnums,
		   (Size) list_length(relations) * nfields * sizeof(AttrNumber));
	foreach(cell, relations)
	{
		Relation relation = lfirst(cell);

		add_table(tables, relation);
		rows += Max(relation->rd_rel->reltuples, 0);
	}
	tables->cost =
		(seq_page_cost * (double) tables->blocks + cpu_tuple_cost * rows) *
		PAGE_READER_COST_FACTOR;
	return tables;
}

int
hp_tables_workers(const HpTables *tables, uint64 blocks)
{
	RelOptInfo relation = {.type = T_RelOptInfo,
						   .reloptkind = RELOPT_BASEREL,
						   .rel_parallel_workers = tables->parallel_workers};
	Cost cost;
	int workers;

	if (tables->any_temporary || blocks == 0)
		return 0;

	cost = tables->cost * (double) blocks / (double) tables->blocks;
	workers = compute_parallel_worker(&relation, (double) blocks, -1,
									  max_parallel_workers_per_gather);
	if (blocks < tables->blocks)
		workers = Min(workers, (int) sqrt((double) blocks / BLOCKS_PER_LAUNCH));
	return cost * workers / (workers + 1) >= parallel_setup_cost ? workers : 0;
}

void
hp_tables_check_unchanged(const HpTables *tables)
{
	for (int i = 0; i < tables->count; i++)
	{
		const HpTable *table = &tables->tables[i];
		Relation relation = try_relation_open(table->relid, AccessShareLock);

		if (relation == NULL ||
			relation->rd_rel->relfilenode != table->relfilenode)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"table with OID %u was dropped, truncated or rewritten while hashpart_scan was returning its rows",
					table->relid));
		relation_close(relation, NoLock);
	}
}
