/*
 * tables.c
 *		Read the heaps of a bare plan, in ranges of blocks.
 *
 * The tables' blocks are numbered as if they were one table's.  Processes claim
 * ranges of them from a counter, and no batch spans two ranges.  The first
 * block of its range thus gives each batch its place in the source, whoever
 * read it.  A process that reads alone has one range.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "port/atomics.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "source/pages.h"
#include "source/tables.h"

/* Enough ranges to even out the work, each long enough to fill batches. */
#define RANGES_PER_PROCESS 8
#define MAX_RANGE_BLOCKS 4096

/* What reading by pages costs, beside the planner's figure for the scan. */
#define PAGE_READER_COST_FACTOR 0.25

typedef struct Table
{
	Oid relid;
	BlockNumber blocks;
	AttrNumber attnums[FLEXIBLE_ARRAY_MEMBER]; /* for each field */
} Table;

struct HpTables
{
	int ntables;
	Size stride; /* from one Table to the next; they follow this struct */
	bool any_temporary;
	int parallel_workers; /* the highest storage parameter, or -1 */
	Cost cost;
	uint64 blocks;
	uint64 range_blocks;
	pg_atomic_uint64 next_block;
};

/* One process's place in the tables, which only moves forward. */
typedef struct Position
{
	int table;
	uint64 first_block; /* of that table */
	TableScanDesc scan; /* on that table, or NULL */
} Position;

static Table *
table_at(HpTables *tables, int number)
{
	return (Table *) ((char *) (tables + 1) + number * tables->stride);
}

Size
hp_tables_size(const HpTables *tables)
{
	return sizeof(HpTables) + tables->ntables * tables->stride;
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

static void
add_table(HpTables *tables, Relation relation, Snapshot snapshot)
{
	Table *table = table_at(tables, tables->ntables++);

	/* No scan is begun on an empty table, but it has been read all the same. */
	PredicateLockRelation(relation, snapshot);

	table->relid = RelationGetRelid(relation);
	table->blocks = RelationGetNumberOfBlocks(relation);
	tables->blocks += table->blocks;
	tables->any_temporary |=
		relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP;
	tables->parallel_workers =
		Max(tables->parallel_workers, RelationGetParallelWorkers(relation, -1));
}

HpTables *
hp_tables_of_plan(PlanState *plan, int nfields)
{
	List *leaves = list_leaves(NIL, plan);
	Size stride =
		MAXALIGN(offsetof(Table, attnums) + nfields * sizeof(AttrNumber));
	HpTables *tables = palloc0(sizeof(HpTables) + list_length(leaves) * stride);
	ListCell *cell;

	tables->stride = stride;
	tables->parallel_workers = -1;
	tables->cost = plan->plan->total_cost * PAGE_READER_COST_FACTOR;
	foreach(cell, leaves)
	{
		if (!hp_is_bare_scan(lfirst(cell), nfields,
							 table_at(tables, tables->ntables)->attnums))
			return NULL;
		add_table(tables, ((ScanState *) lfirst(cell))->ss_currentRelation,
				  plan->state->es_snapshot);
	}

	tables->range_blocks = tables->blocks;
	pg_atomic_init_u64(&tables->next_block, 0);
	return tables;
}

int
hp_tables_workers(const HpTables *tables)
{
	RelOptInfo *relation = makeNode(RelOptInfo);
	int workers;

	if (tables->any_temporary || tables->blocks == 0)
		return 0;

	relation->reloptkind = RELOPT_BASEREL;
	relation->rel_parallel_workers = tables->parallel_workers;
	workers = compute_parallel_worker(relation, (double) tables->blocks, -1,
									  max_parallel_workers_per_gather);
	return tables->cost * workers / (workers + 1) >= parallel_setup_cost ?
			   workers :
			   0;
}

void
hp_tables_share(HpTables *shared, const HpTables *tables, int processes,
				double least_share)
{
	double even = 1.0 / processes;
	double share = Min(Max(least_share, even / RANGES_PER_PROCESS), even);

	memcpy(shared, tables, hp_tables_size(tables));
	shared->range_blocks =
		Min((uint64) ((double) tables->blocks * share) + 1, MAX_RANGE_BLOCKS);
	pg_atomic_init_u64(&shared->next_block, 0);
}

static void
end_scan(Position *position)
{
	Relation relation;

	if (position->scan == NULL)
		return;
	relation = position->scan->rs_rd;
	table_endscan(position->scan);
	table_close(relation, NoLock);
	position->scan = NULL;
}

static void
begin_or_restart_scan(Position *position, Oid relid)
{
	if (position->scan == NULL)
	{
		position->scan =
			table_beginscan_strat(table_open(relid, AccessShareLock),
								  GetActiveSnapshot(), 0, NULL, true, false);
		return;
	}

	/* Without the flag, a new range is not counted as a new scan. */
	position->scan->rs_flags &= ~SO_TYPE_SEQSCAN;
	table_rescan(position->scan, NULL);
	position->scan->rs_flags |= SO_TYPE_SEQSCAN;
}

static void
read_range(HpTables *tables, Position *position, uint64 block, uint64 end,
		   HpBatch *batch)
{
	while (block < end)
	{
		const Table *table = table_at(tables, position->table);
		uint64 table_end = position->first_block + table->blocks;
		uint64 stop = Min(end, table_end);

		if (block >= table_end)
		{
			end_scan(position);
			position->table++;
			position->first_block = table_end;
			continue;
		}

		begin_or_restart_scan(position, table->relid);
		heap_setscanlimits(position->scan, block - position->first_block,
						   stop - block);
		hp_read_pages(batch, position->scan, table->attnums);
		block = stop;
	}
}

void
hp_tables_read(HpTables *tables, HpBatch *batch)
{
	Position position = {0};

	batch->may_overlap = true;
	for (;;)
	{
		uint64 first = pg_atomic_fetch_add_u64(&tables->next_block,
											   (int64) tables->range_blocks);

		if (first >= tables->blocks)
			break;
		batch->order = first;
		read_range(tables, &position, first,
				   Min(first + tables->range_blocks, tables->blocks), batch);
		hp_batch_flush(batch);
	}
	end_scan(&position);
}
