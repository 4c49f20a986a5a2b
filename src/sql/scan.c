/*
 * scan.c
 *		hashpart_scan(): a source's columns, grouped by partition.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "sql/arguments.h"
#include "sql/array_writer.h"
#include "sql/column_list.h"
#include "sql/result.h"
#include "source/scan.h"
#include "executor/collector.h"
#include "spill/cursor.h"
#include "spill/run.h"
#include "spill/slab.h"
#include "settings.h"

/* A result row ends once its arrays pass this, which keeps them in cache. */
#define ROW_SIZE ((Size) 512 * 1024)

#define HEAP_STEP ((Size) 16 * 1024 * 1024)

/* Directories and padding, beside the rows themselves. */
#define RUN_OVERHEAD 1.03

typedef struct Collection
{
	uint32 partitions;
	HpStoreBudget budget;
	Size batch_memory; /* of all processes; afterwards, the cursor's */
} Collection;

typedef struct SharedCollection
{
	Collection collection;
	int64 store[FLEXIBLE_ARRAY_MEMBER]; /* an HpStoreShared */
} SharedCollection;

/* A domain that the column list puts on values that are not yet of it. */
typedef struct DomainCheck
{
	int column;
	Oid domain;
	void *cache;
} DomainCheck;

typedef struct Output
{
	ReturnSetInfo *result;
	int ncolumns;
	HpArrayWriter *arrays;
	List *domain_checks;
	Datum *row;
	Size unprepared; /* bytes put out since prepare_heap() last acted */

	/* The row being built */
	uint32 partition;
	int64 start_offset;
	int64 count;
} Output;

extern PGDLLEXPORT void hp_collect_worker_main(dsm_segment *segment,
											   shm_toc *toc);

static void
collect_own_part(HpScan *scan, HpStore *store, const Collection *collection)
{
	HpBatch *batch = hp_collector_begin(
		scan->call, store, scan->input, (HpRunSet){0, collection->partitions},
		collection->batch_memory / scan->processes,
		scan->expected_rows / scan->processes);

	hp_scan_read(scan, batch);
	hp_collector_end(batch);
	hp_store_publish(store);
}

void
hp_collect_worker_main(dsm_segment *segment, shm_toc *toc)
{
	void *state;
	HpScan *scan = hp_scan_attach(toc, &state);
	SharedCollection *shared = state;
	HpStore *store = hp_store_attach(
		scan->call, (HpStoreShared *) shared->store, ParallelWorkerNumber + 1);

	collect_own_part(scan, store, &shared->collection);
	hp_scan_detach(scan);
	hp_store_close(store);
}

static Collection
plan_collection(const HpScan *scan, uint32 partitions)
{
	const HpRowType *type = &scan->input->stored_type;
	double width = (double) hp_row_width(type);
	HpStoreBudget budget = {.limit = hp_run_memory()};

	if (hp_row_has_heap(type))
		width = Max(width, scan->expected_width + sizeof(HpHeapOffset));
	budget.expected = scan->expected_rows * width * RUN_OVERHEAD;

	/* If most runs will go to files anyway, long ones are the better buy. */
	if (budget.expected > 2.0 * (double) budget.limit)
		budget.limit = hp_work_mem_bytes() / 8;
	return (Collection){partitions, budget, hp_work_mem_bytes() - budget.limit};
}

/* The store must be closed before the scan. */
static HpStore *
collect_source(HpScan *scan, const Collection *collection)
{
	SharedCollection *shared;
	HpStore *store;

	hp_call_choose_engine(
		scan->call, &(HpWorkload){HP_WORK_MOVE, scan->expected_rows,
								  collection->partitions, scan->processes});
	scan->batch_rows = (double) collection->partitions * HP_ROWS_PER_SLICE;
	shared = hp_scan_share(scan, "hp_collect_worker_main",
						   offsetof(SharedCollection, store) +
							   hp_store_shared_size(scan->processes));
	if (shared == NULL)
		store = hp_store_create(scan->call, collection->budget);
	else
	{
		shared->collection = *collection;
		hp_store_init_shared((HpStoreShared *) shared->store,
							 scan->parallel->seg, scan->processes,
							 collection->budget);
		store = hp_store_attach(scan->call, (HpStoreShared *) shared->store, 0);
	}

	collect_own_part(scan, store, collection);
	hp_scan_wait(scan);
	return store;
}

static Output
create_output(ReturnSetInfo *result, TupleDesc fields)
{
	int ncolumns = result->setDesc->natts - HP_FIRST_ARRAY;
	Output output = {.result = result,
					 .ncolumns = ncolumns,
					 .arrays = palloc(ncolumns * sizeof(HpArrayWriter)),
					 .row = palloc(result->setDesc->natts * sizeof(Datum))};

	for (int i = 0; i < ncolumns; i++)
	{
		Form_pg_attribute column = TupleDescAttr(fields, i);
		Oid element = hp_column_list_element(
			TupleDescAttr(result->setDesc, HP_FIRST_ARRAY + i), column);

		hp_array_writer_init(&output.arrays[i], element);
		if (element != column->atttypid &&
			get_typtype(element) == TYPTYPE_DOMAIN &&
			DomainHasConstraints(element))
		{
			DomainCheck *check = palloc(sizeof(DomainCheck));

			*check = (DomainCheck){i, element, NULL};
			output.domain_checks = lappend(output.domain_checks, check);
		}
	}
	return output;
}

static void
check_domain(DomainCheck *check, const HpRows *rows)
{
	for (uint32 row = 0; row < rows->count; row++)
	{
		bool isnull = hp_rows_isnull(rows, check->column, row);

		domain_check(isnull ? 0 : hp_rows_value(rows, check->column, row),
					 isnull, check->domain, &check->cache,
					 CurrentMemoryContext);
	}
}

/*
 * Most of the time to fill a tuplestore goes on page faults.  It has no way to
 * ask for huge pages, but malloc() will give it the memory that we have just
 * freed, and we have asked.  If not, nothing is lost.
 */
static void
prepare_heap(Output *output)
{
	void *next;

	output->unprepared += hp_arrays_size(output->arrays, output->ncolumns);
	if (output->unprepared < HEAP_STEP ||
		!tuplestore_in_memory(output->result->setResult))
		return;

	output->unprepared = 0;
	next =
		hp_slab_try_allocate(CurrentMemoryContext, HEAP_STEP + HEAP_STEP / 2);
	if (next != NULL)
		pfree(next);
}

static void
end_row(Output *output)
{
	if (output->count == 0)
		return;
	prepare_heap(output);
	output->row[0] = Int32GetDatum(output->partition);
	output->row[1] = Int64GetDatum(output->start_offset);
	hp_arrays_finish(output->arrays, output->ncolumns,
					 output->row + HP_FIRST_ARRAY);
	hp_result_put(output->result, output->row, NULL);
	output->start_offset += output->count;
	output->count = 0;
}

static void
append_rows(Output *output, const HpRows *rows, Size width)
{
	for (uint32 done = 0; done < rows->count;)
	{
		/* A value in the heap may be any size once it is detoasted. */
		uint32 step = rows->heap_used > 0 ?
						  1 :
						  Min(rows->count - done, ROW_SIZE / (width + 1) + 1);

		for (int i = 0; i < output->ncolumns; i++)
			hp_array_append(&output->arrays[i], rows, i, done, step);
		output->count += step;
		done += step;
		if (hp_arrays_size(output->arrays, output->ncolumns) >= ROW_SIZE)
			end_row(output);
	}
}

static void
put_rows(Output *output, HpStore *store, const HpRowType *type, Size memory)
{
	HpCursor *cursor = hp_cursor_open(store, 0, type, memory);
	Size width = hp_row_width(type);
	const HpSlice *slice;

	while ((slice = hp_cursor_next(cursor)) != NULL)
	{
		const HpRows *rows = hp_cursor_rows(cursor);
		ListCell *cell;

		if (slice->partition != output->partition)
			end_row(output);
		output->partition = slice->partition;
		foreach(cell, output->domain_checks)
			check_domain(lfirst(cell), rows);
		append_rows(output, rows, width);
	}
	end_row(output);
}

PG_FUNCTION_INFO_V1(hashpart_scan);
Datum
hashpart_scan(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	uint32 partitions = hp_arg_partitions(fcinfo, 2);
	HpScan *scan = hp_arg_scan(fcinfo, hp_column_list_names(result->setDesc));
	Output output = create_output(result, scan->fields);
	Collection collection = plan_collection(scan, partitions);
	HpStore *store;

	/* Rows are put out in parallel mode, which a constraint might not bear. */
	if (output.domain_checks != NIL)
		scan->processes = 1;

	store = collect_source(scan, &collection);
	hp_call_enter(scan->call, HP_PHASE_OUTPUT);
	put_rows(&output, store, &scan->input->stored_type,
			 collection.batch_memory);
	hp_store_close(store);
	hp_scan_close(scan);
	hp_call_end(scan->call);
	return (Datum) 0;
}
