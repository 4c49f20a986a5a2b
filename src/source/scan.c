/*
 * scan.c
 *		Read some columns of a source, with workers where they help.
 *
 * A plan of bare scans is not run: its tables are read by pages, in parallel if
 * the server's settings allow.  Any other plan runs in the executor, with such
 * workers as the planner gave it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "planner/query.h"
#include "source/scan.h"

typedef enum SharedPart
{
	PART_SCAN = 1,
	PART_FIELDS,
	PART_TABLES,
	PART_TEXT,
	PART_CALLER,
	NUM_PARTS = PART_CALLER
} SharedPart;

typedef struct WorkerReport
{
	HpStats stats;
	BufferUsage buffers;
	WalUsage wal;
} WorkerReport;

typedef struct HpScanShared
{
	HpCallShared call;
	HpHash hash;
	int nvalues;
	int nkeys;
	int key_fields[PARTITION_MAX_KEYS];
	double expected_rows;
	int processes;
	WorkerReport reports[FLEXIBLE_ARRAY_MEMBER];
} HpScanShared;

static HpInput *
make_input(TupleDesc fields, HpHash hash, const int *key_fields, int nkeys,
		   int nvalues)
{
	HpKey *key = hp_key_create(hash, nkeys);
	int *value_fields = palloc(nvalues * sizeof(int));

	for (int i = 0; i < nkeys; i++)
	{
		Form_pg_attribute field = TupleDescAttr(fields, key_fields[i]);

		hp_key_set_type(key, i, field->atttypid, field->attcollation,
						psprintf("column \"%s\"", NameStr(field->attname)));
	}
	for (int i = 0; i < nvalues; i++)
		value_fields[i] = i;
	return hp_input_create(fields, key, HP_KEY_ROUTES, key_fields, nvalues,
						   value_fields);
}

/* The position of a name in a list, to which it is added if need be. */
static int
find_or_add(List **names, char *name)
{
	ListCell *cell;

	foreach(cell, *names)
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	*names = lappend(*names, name);
	return list_length(*names) - 1;
}

static bool
may_use_workers(const HpKey *key)
{
	if (!IsUnderPostmaster || IsInParallelMode())
		return false;
	for (int i = 0; i < key->ncolumns; i++)
		if (func_parallel(key->columns[i].extended_hash.fn_oid) !=
			PROPARALLEL_SAFE)
			return false;
	return true;
}

HpScan *
hp_scan_open(HpCall *call, const HpSourceArgument *source, List *key,
			 List *values, HpHash hash)
{
	HpScan *scan = palloc0(sizeof(HpScan));
	List *columns = list_copy(values);
	int key_fields[PARTITION_MAX_KEYS];
	PlanState *plan;

	Assert(list_length(key) <= PARTITION_MAX_KEYS);
	for (int i = 0; i < list_length(key); i++)
		key_fields[i] = find_or_add(&columns, list_nth(key, i));

	scan->call = call;
	scan->text = source->text;
	scan->query = hp_query_start(source, columns);
	plan = scan->query->planstate;
	scan->fields = CreateTupleDescCopy(scan->query->tupDesc);
	scan->input = make_input(scan->fields, hash, key_fields, list_length(key),
							 list_length(values));
	scan->expected_rows = plan->plan->plan_rows;
	scan->expected_width = plan->plan->plan_width;
	scan->processes = 1;

	scan->tables = hp_tables_of_plan(plan, list_length(columns));
	if (scan->tables != NULL)
	{
		hp_query_end(scan->query);
		scan->query = NULL;
		if (may_use_workers(scan->input->key))
			scan->processes += hp_tables_workers(scan->tables);
	}
	return scan;
}

static void
describe_scan(HpScanShared *shared, const HpScan *scan)
{
	const HpInput *input = scan->input;

	shared->call = scan->call->shared;
	shared->hash = input->key->hash;
	shared->nvalues = input->nvalues;
	shared->nkeys = input->key->ncolumns;
	memcpy(shared->key_fields, input->key_fields, shared->nkeys * sizeof(int));
	shared->expected_rows = scan->expected_rows;
	shared->processes = scan->processes;
}

void *
hp_scan_share(HpScan *scan, const char *worker_main, Size size)
{
	int workers = scan->processes - 1;
	Size sizes[NUM_PARTS + 1];
	void *parts[NUM_PARTS + 1];

	if (workers == 0)
		return NULL;

	sizes[PART_SCAN] =
		offsetof(HpScanShared, reports) + workers * sizeof(WorkerReport);
	sizes[PART_FIELDS] = TupleDescSize(scan->fields);
	sizes[PART_TABLES] = hp_tables_size(scan->tables);
	sizes[PART_TEXT] = strlen(scan->text) + 1;
	sizes[PART_CALLER] = size;

	EnterParallelMode();
	scan->parallel = CreateParallelContext("hashpart", worker_main, workers);
	for (int part = 1; part <= NUM_PARTS; part++)
		shm_toc_estimate_chunk(&scan->parallel->estimator, sizes[part]);
	shm_toc_estimate_keys(&scan->parallel->estimator, NUM_PARTS);
	InitializeParallelDSM(scan->parallel);

	if (scan->parallel->seg == NULL || scan->parallel->nworkers == 0)
	{
		hp_scan_close(scan);
		scan->processes = 1;
		return NULL;
	}

	for (int part = 1; part <= NUM_PARTS; part++)
	{
		parts[part] = shm_toc_allocate(scan->parallel->toc, sizes[part]);
		memset(parts[part], 0, sizes[part]);
		shm_toc_insert(scan->parallel->toc, part, parts[part]);
	}
	describe_scan(parts[PART_SCAN], scan);
	TupleDescCopy(parts[PART_FIELDS], scan->fields);
	hp_tables_share(parts[PART_TABLES], scan->tables, scan->processes,
					scan->batch_rows / Max(scan->expected_rows, 1));
	memcpy(parts[PART_TEXT], scan->text, sizes[PART_TEXT]);

	scan->shared = parts[PART_SCAN];
	scan->tables = parts[PART_TABLES];
	return parts[PART_CALLER];
}

void
hp_scan_read(HpScan *scan, HpBatch *batch)
{
	if (scan->query != NULL)
	{
		hp_query_read(scan->query, batch);
		hp_query_end(scan->query);
		scan->query = NULL;
		return;
	}

	if (scan->parallel != NULL)
	{
		LaunchParallelWorkers(scan->parallel);
		if (scan->parallel->nworkers_launched > 0 &&
			!parallel_leader_participation)
			return;
	}
	hp_tables_read(scan->tables, batch);
}

void
hp_scan_wait(HpScan *scan)
{
	if (scan->parallel == NULL)
		return;

	hp_call_enter(scan->call, HP_PHASE_READ);
	WaitForParallelWorkersToFinish(scan->parallel);
	scan->call->stats.workers = scan->parallel->nworkers_launched;
	for (int i = 0; i < scan->parallel->nworkers_launched; i++)
	{
		WorkerReport *report = &scan->shared->reports[i];

		hp_stats_add(&scan->call->stats, &report->stats);
		InstrAccumParallelQuery(&report->buffers, &report->wal);
	}
}

void
hp_scan_close(HpScan *scan)
{
	if (scan->parallel == NULL)
		return;
	DestroyParallelContext(scan->parallel);
	ExitParallelMode();
	scan->parallel = NULL;
}

HpScan *
hp_scan_attach(shm_toc *toc, void **state)
{
	HpScan *scan = palloc0(sizeof(HpScan));
	HpScanShared *shared = shm_toc_lookup(toc, PART_SCAN, false);

	debug_query_string = shm_toc_lookup(toc, PART_TEXT, false);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	InstrStartParallelQuery();

	scan->shared = shared;
	scan->call = hp_call_attach(&shared->call);
	scan->fields = shm_toc_lookup(toc, PART_FIELDS, false);
	scan->tables = shm_toc_lookup(toc, PART_TABLES, false);
	scan->input = make_input(scan->fields, shared->hash, shared->key_fields,
							 shared->nkeys, shared->nvalues);
	scan->expected_rows = shared->expected_rows;
	scan->processes = shared->processes;
	*state = shm_toc_lookup(toc, PART_CALLER, false);
	return scan;
}

void
hp_scan_detach(HpScan *scan)
{
	WorkerReport *report = &scan->shared->reports[ParallelWorkerNumber];

	report->stats = scan->call->stats;
	InstrEndParallelQuery(&report->buffers, &report->wal);
	hp_call_end(scan->call);
}
