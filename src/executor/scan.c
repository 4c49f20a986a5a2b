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
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "executor/scan.h"
#include "planner/query.h"

typedef struct SharedKeyColumn
{
	Oid function;
	Oid collation;
	HpWordKind word;
} SharedKeyColumn;

/* A team's state.  The scan's fields follow, and then the other parts. */
typedef struct SharedScan
{
	HpNamedHash hash;
	int nvalues;
	int nkeys;
	int key_fields[PARTITION_MAX_KEYS];
	SharedKeyColumn key_columns[PARTITION_MAX_KEYS];
	Size ranges_offset;
	Size caller_offset;
} SharedScan;

static HpInput *
make_input(TupleDesc fields, HpKey *key, const int *key_fields, int nvalues)
{
	int *value_fields = palloc(nvalues * sizeof(int));

	for (int i = 0; i < nvalues; i++)
		value_fields[i] = i;
	return hp_input_create(fields, key, HP_KEY_ROUTES, key_fields, nvalues,
						   value_fields);
}

static char *
target_list(List *values, const HpKeyArgument *key)
{
	StringInfo targets = makeStringInfo();
	ListCell *cell;

	foreach(cell, values)
		appendStringInfo(targets, "%s, ", quote_identifier(lfirst(cell)));
	appendStringInfoString(targets, key->targets);
	return targets->data;
}

/*
 * The field that holds a key column: a value's, unless another key column has
 * that and may hash it differently, or else a new one.  COLLATE is for the hash
 * alone, and would hide a plain column.
 */
static int
find_or_add_field(Query *query, TargetEntry *key, Bitmapset *taken)
{
	ListCell *cell;

	while (IsA(key->expr, CollateExpr))
		key->expr = ((CollateExpr *) key->expr)->arg;
	foreach(cell, query->targetList)
		if (equal(lfirst_node(TargetEntry, cell)->expr, key->expr) &&
			!bms_is_member(foreach_current_index(cell), taken))
			return foreach_current_index(cell);

	query->targetList = lappend(query->targetList, key);
	key->resno = (AttrNumber) list_length(query->targetList);
	return key->resno - 1;
}

static void
start_query(HpScan *scan, const HpSourceArgument *source,
			const HpKeyArgument *argument, List *values, HpNamedHash hash)
{
	char *text = hp_source_select(source, target_list(values, argument));
	Query *query = hp_query_analyze(text);
	int nvalues = list_length(values);
	List *keys = list_copy_tail(query->targetList, nvalues);
	HpKey *key = hp_key_of_targets(argument, keys, hash, &scan->hazard);
	int key_fields[PARTITION_MAX_KEYS];
	Bitmapset *taken = NULL;

	query->targetList = list_truncate(query->targetList, nvalues);
	for (int i = 0; i < nvalues; i++)
		hp_refuse_whole_row(
			query->rtable,
			(Node *) list_nth_node(TargetEntry, query->targetList, i)->expr);
	for (int i = 0; i < key->ncolumns; i++)
	{
		key_fields[i] = find_or_add_field(query, list_nth(keys, i), taken);
		taken = bms_add_member(taken, key_fields[i]);
	}

	/* A plan's workers hash nothing, but we do while in parallel mode. */
	scan->query = hp_query_start(
		query, text, scan->hazard != PROPARALLEL_UNSAFE, None_Receiver);
	scan->fields = CreateTupleDescCopy(scan->query->tupDesc);
	scan->input = make_input(scan->fields, key, key_fields, nvalues);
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
hp_scan_open(HpCall *call, const HpSourceArgument *source,
			 const HpKeyArgument *key, List *values, HpNamedHash hash)
{
	HpScan *scan = palloc0(sizeof(HpScan));
	PlanState *plan;

	scan->call = call;
	start_query(scan, source, key, values, hash);
	plan = scan->query->planstate;
	scan->expected_rows = plan->plan->plan_rows;
	scan->expected_width = plan->plan->plan_width;
	scan->reads_toast = hp_row_has_area(&scan->input->stored_type) &&
						any_toasted_values(scan->query->plannedstmt->rtable);

	scan->tables = hp_tables_of_plan(plan, scan->fields->natts);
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
	if (scan->tables == NULL || scan->hazard != PROPARALLEL_SAFE)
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
	for (int i = 0; i < shared.nkeys; i++)
	{
		const HpKeyColumn *column = &input->key->columns[i];

		shared.key_columns[i] = (SharedKeyColumn){
			column->extended_hash.fn_oid, column->collation, column->word};
	}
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

static HpInput *
shared_input(SharedScan *shared)
{
	HpKey *key = hp_key_create(shared->hash.kind, shared->nkeys);

	key->start = shared->hash.start;
	for (int i = 0; i < shared->nkeys; i++)
	{
		const SharedKeyColumn *column = &shared->key_columns[i];

		hp_key_set_function(key, i, column->function, column->collation);
		key->columns[i].word = column->word;
	}
	return make_input(shared_fields(shared), key, shared->key_fields,
					  shared->nvalues);
}

HpSource *
hp_scan_source(const HpMember *member)
{
	SharedScan *shared = member->state;
	const HpScan *scan = member->local;

	if (scan != NULL && scan->query != NULL)
		return hp_query_source(scan->input, scan->query);
	return hp_ranges_source(scan != NULL ? scan->input : shared_input(shared),
							shared_ranges(shared));
}
