/*
 * scan.c
 *		Read some columns of a source, with workers where they help.
 *
 * A plan of bare scans is not run: its tables are read by pages, in parallel if
 * the server's settings allow.  Any other plan runs in the executor, with such
 * workers as the planner gave it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_proc.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "executor/scan.h"
#include "planner/query.h"

/* A team's state.  The scan's fields follow, and then the other parts. */
typedef struct SharedScan
{
	HpNamedHash hash;
	int nvalues;
	int nkeys;
	int key_fields[PARTITION_MAX_KEYS];
	Size ranges_offset;
	Size caller_offset;
} SharedScan;

static HpInput *
make_input(TupleDesc fields, HpNamedHash hash, const int *key_fields, int nkeys,
		   int nvalues)
{
	HpKey *key = hp_key_create(hash.kind, nkeys);
	int *value_fields = palloc(nvalues * sizeof(int));

	key->start = hash.start;
	for (int i = 0; i < nkeys; i++)
	{
		Form_pg_attribute field = TupleDescAttr(fields, key_fields[i]);

		hp_key_set_class(key, i, field->atttypid, field->attcollation,
						 InvalidOid,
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
has_toasted_values(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	Oid toast_relid = table->rd_rel->reltoastrelid;
	Relation toast;
	BlockNumber blocks;

	table_close(table, NoLock);
	if (!OidIsValid(toast_relid))
		return false;
	toast = table_open(toast_relid, AccessShareLock);
	blocks = RelationGetNumberOfBlocks(toast);
	table_close(toast, AccessShareLock);
	return blocks > 0;
}

static bool
any_toasted_values(List *range_table)
{
	ListCell *cell;

	foreach(cell, range_table)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && has_toasted_values(entry->relid))
			return true;
	}
	return false;
}

HpScan *
hp_scan_open(HpCall *call, const HpSourceArgument *source, List *key,
			 List *values, HpNamedHash hash)
{
	HpScan *scan = palloc0(sizeof(HpScan));
	List *columns = list_copy(values);
	int key_fields[PARTITION_MAX_KEYS];
	PlanState *plan;

	Assert(list_length(key) <= PARTITION_MAX_KEYS);
	for (int i = 0; i < list_length(key); i++)
		key_fields[i] = find_or_add(&columns, list_nth(key, i));

	scan->call = call;
	scan->query = hp_query_start(source, columns);
	plan = scan->query->planstate;
	scan->fields = CreateTupleDescCopy(scan->query->tupDesc);
	scan->input = make_input(scan->fields, hash, key_fields, list_length(key),
							 list_length(values));
	scan->expected_rows = plan->plan->plan_rows;
	scan->expected_width = plan->plan->plan_width;
	scan->reads_toast = hp_row_has_area(&scan->input->stored_type) &&
						any_toasted_values(scan->query->plannedstmt->rtable);

	scan->tables = hp_tables_of_plan(plan, list_length(columns));
	if (scan->tables != NULL)
	{
		hp_query_end(scan->query);
		scan->query = NULL;
		scan->ranges = hp_whole_tables(scan->tables);
	}
	return scan;
}

HpKeyMethod
hp_scan_key_method(const HpScan *scan, int column)
{
	int field = scan->input->key_fields[column];

	return hp_key_method(scan->input->key, column,
						 TupleDescAttr(scan->fields, field)->atttypid);
}

int
hp_scan_processes(const HpScan *scan)
{
	const HpKey *key = scan->input->key;

	if (scan->tables == NULL)
		return 1;
	for (int i = 0; i < key->ncolumns; i++)
		if (func_parallel(key->columns[i].extended_hash.fn_oid) !=
			PROPARALLEL_SAFE)
			return 1;
	return 1 + hp_tables_workers(scan->tables, scan->ranges.blocks);
}

double
hp_scan_rows_to_read(const HpScan *scan)
{
	if (scan->tables == NULL || scan->tables->blocks == 0)
		return scan->expected_rows;
	return scan->expected_rows * (double) scan->ranges.blocks /
		   (double) scan->tables->blocks;
}

static TupleDesc
shared_fields(SharedScan *shared)
{
	return (TupleDesc) ((char *) shared + MAXALIGN(sizeof(SharedScan)));
}

static HpSharedRanges *
shared_ranges(SharedScan *shared)
{
	return (HpSharedRanges *) ((char *) shared + shared->ranges_offset);
}

HpMember *
hp_scan_team(HpScan *scan, HpScanTeamPlan plan)
{
	const HpInput *input = scan->input;
	SharedScan shared = {{input->key->hash, input->key->start},
						 input->nvalues,
						 input->key->ncolumns};
	HpMember *leader;

	memcpy(shared.key_fields, input->key_fields, shared.nkeys * sizeof(int));
	shared.ranges_offset =
		MAXALIGN(sizeof(SharedScan)) + MAXALIGN(TupleDescSize(scan->fields));
	shared.caller_offset =
		shared.ranges_offset +
		(scan->tables ? MAXALIGN(hp_ranges_shared_size(&scan->ranges)) : 0);

	leader =
		hp_workers_create(scan->call, plan.processes,
						  shared.caller_offset + plan.state_size, plan.budget);
	leader->local = scan;
	*(SharedScan *) leader->state = shared;
	TupleDescCopy(shared_fields(leader->state), scan->fields);
	if (scan->tables != NULL)
		hp_ranges_share(shared_ranges(leader->state), &scan->ranges,
						leader->processes,
						plan.batch_rows / Max(hp_scan_rows_to_read(scan), 1));
	return leader;
}

void *
hp_scan_state(const HpMember *member)
{
	return (char *) member->state +
		   ((SharedScan *) member->state)->caller_offset;
}

HpSource *
hp_scan_source(const HpMember *member)
{
	SharedScan *shared = member->state;
	const HpScan *scan = member->local;

	if (scan != NULL && scan->query != NULL)
		return hp_query_source(scan->input, scan->query);
	return hp_ranges_source(scan != NULL ?
								scan->input :
								make_input(shared_fields(shared), shared->hash,
										   shared->key_fields, shared->nkeys,
										   shared->nvalues),
							shared_ranges(shared));
}
