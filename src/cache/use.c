/*
 * use.c
 *		What every use of the cache by a scan begins with.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "cache/table.h"
#include "cache/use.h"
#include "cache/wishes.h"
#include "client/client.h"
#include "client/supervisor.h"
#include "executor/progress.h"
#include "settings.h"

/* hashpart.cache = auto keeps what a scan reads from this size on. */
#define LARGE_SCAN_BLOCKS 1024

/* Below this, a round trip to the device takes longer than the CPU's work. */
#define GPU_MIN_BLOCKS 512

/* Past this, one process hashes for longer than workers would take to start. */
#define FEW_VALUES 100000

/* The service may be silent for this long, for each row and candidate. */
#define PATIENCE_MS_PER_ROW 1e-4

static const char *const location_names[] = {
	[HP_ON_CPU] = "CPU", [HP_ON_GPU] = "GPU"};

/* The tables whose fields are all wished for in one place. */
typedef struct Choice
{
	Bitmapset *tables;
	uint64 blocks;
} Choice;

/* The first reason is the one that is kept. */
static HpText *
reason_of(HpCall *call)
{
	static HpText ignored;

	return call->uncached.text[0] == '\0' ? &call->uncached : &ignored;
}

/*
 * The columns that the scan reads of a table, or NULL if they cannot be
 * cached.
 */
static Bitmapset *
cacheable_columns(HpCall *call, const HpTables *tables, int number)
{
	const AttrNumber *attnums = hp_table_attnums(tables, number);
	Relation table = table_open(tables->tables[number].relid, NoLock);
	const char *obstacle = hp_cache_obstacle(table);
	Bitmapset *columns = NULL;

	for (int i = 0; obstacle == NULL && i < tables->nfields; i++)
		if ((obstacle = hp_column_obstacle(table, attnums[i])) == NULL)
			columns = bms_add_member(columns, attnums[i]);
	table_close(table, NoLock);

	if (obstacle != NULL)
		hp_fail(reason_of(call), "%s", obstacle);
	return obstacle == NULL ? columns : NULL;
}

bool
hp_may_use(HpLocation location)
{
	return hp_engine != (location == HP_ON_CPU ? HP_ENGINE_GPU : HP_ENGINE_CPU);
}

/* This may start the service. */
static HpLocation
best_location(void)
{
	HpText ignored;

	return hp_may_use(HP_ON_GPU) && hp_client_connect(HP_IF_HANDY, &ignored) ?
			   HP_ON_GPU :
			   HP_ON_CPU;
}

static void
wish_for_next_time(Oid relid, const Bitmapset *columns)
{
	HpLocation location = best_location();

	if (hp_may_use(location) &&
		hp_wish(hp_table_name(relid, location), columns, false))
		hp_supervisor_ask_for_upkeep();
}

static void
consider_table(HpCall *call, const HpTables *tables, int number,
			   TimestampTz now, Choice *choices)
{
	const HpTable *table = &tables->tables[number];
	Bitmapset *columns =
		table->blocks > 0 ? cacheable_columns(call, tables, number) : NULL;
	bool is_wished = false;

	if (columns == NULL)
		return;
	for (HpLocation location = 0; location < HP_NUM_LOCATIONS; location++)
		if (hp_may_use(location) &&
			hp_use_wishes(hp_table_name(table->relid, location), columns, now))
		{
			choices[location].tables =
				bms_add_member(choices[location].tables, number);
			choices[location].blocks += table->blocks;
			is_wished = true;
		}
	if (is_wished)
		return;

	hp_fail(reason_of(call), "not all of the columns are cached%s",
			hp_may_use(HP_ON_CPU) && hp_may_use(HP_ON_GPU) ?
				"" :
				psprintf(" for the %s", location_names[hp_may_use(HP_ON_GPU)]));
	if (hp_cache == HP_CACHE_AUTO && tables->blocks >= LARGE_SCAN_BLOCKS)
		wish_for_next_time(table->relid, columns);
}

Bitmapset *
hp_tables_cached_in(HpCall *call, const HpTables *tables, HpLocation location)
{
	Choice choices[HP_NUM_LOCATIONS] = {{0}};
	TimestampTz now = GetCurrentTimestamp();

	for (int i = 0; hp_cache != HP_CACHE_OFF && i < tables->count; i++)
		consider_table(call, tables, i, now, choices);
	return choices[location].tables;
}

HpLocation
hp_better_location(uint64 cpu_blocks, uint64 gpu_blocks)
{
	if (!hp_may_use(HP_ON_CPU) || !hp_may_use(HP_ON_GPU))
		return hp_may_use(HP_ON_GPU) ? HP_ON_GPU : HP_ON_CPU;
	if (gpu_blocks != cpu_blocks)
		return gpu_blocks > cpu_blocks ? HP_ON_GPU : HP_ON_CPU;
	return gpu_blocks >= (hp_engine == HP_ENGINE_DEBUG_AUTO_GPU ?
							  1 :
							  GPU_MIN_BLOCKS) ?
			   HP_ON_GPU :
			   HP_ON_CPU;
}

static const char *
scan_obstacle(const HpScan *scan)
{
	if (hp_cache == HP_CACHE_OFF)
		return "hashpart.cache is off";
	if (scan->tables == NULL)
		return "the source does more than pick columns from tables";
	if (IsolationIsSerializable())
		return "the transaction is serializable";
	if (scan->input->key->start != 0)
		return "the cache does not serve the hash mix64:N";
	return NULL;
}

static HpPins *
pin_cached(const HpScan *scan)
{
	Choice choices[HP_NUM_LOCATIONS] = {{0}};
	TimestampTz now = GetCurrentTimestamp();
	HpLocation location;
	HpLink *link;
	HpPins *pins = NULL;

	for (int i = 0; i < scan->tables->count; i++)
		consider_table(scan->call, scan->tables, i, now, choices);
	location = hp_better_location(choices[HP_ON_CPU].blocks,
								  choices[HP_ON_GPU].blocks);
	if (choices[location].blocks == 0)
		return NULL;

	link = hp_link_create();
	if (hp_link_join(link))
		pins = hp_pin(scan->call, link, scan->tables, choices[location].tables,
					  location);
	if (pins == NULL)
	{
		scan->call->uncached = link->reason;
		hp_link_close(link);
		hp_supervisor_ask_for_upkeep();
	}
	return pins;
}

/* Leave out what one pipeline cannot take, and return the rows that it can. */
static int64
survey_segments(HpCacheUse *use)
{
	int64 rows = 0;

	for (int i = 0; i < use->pins->count; i++)
	{
		const HpPinnedSegment *segment = &use->pins->segments[i];
		uint32 valid = hp_count_pages(&segment->valid);

		use->is_left_out[i] = rows + segment->rows > HP_MAX_CACHED_ROWS;
		rows += use->is_left_out[i] ? 0 : segment->rows;
		if (use->is_left_out[i])
			hp_fail(reason_of(use->scan->call),
					"one call takes at most %d cached rows",
					HP_MAX_CACHED_ROWS);
		else if (hp_count_pages(&segment->visible) < segment->blocks)
			hp_fail(reason_of(use->scan->call),
					"some pages have changed: run VACUUM");
		else if (valid < segment->blocks)
			hp_fail(
				reason_of(use->scan->call),
				"some pages are yet to be loaded, or do not fit: see hashpart_cache()");
	}
	return rows;
}

static void
describe_key(HpKeyStep *step, const HpScan *scan)
{
	const HpInput *input = scan->input;

	StaticAssertStmt(PARTITION_MAX_KEYS <= HP_MAX_KEYS, "keys must fit");
	Assert(input->key->start == 0);
	step->hash = input->key->hash;
	step->count = input->key->ncolumns;
	for (int i = 0; i < input->key->ncolumns; i++)
	{
		step->columns[i] = input->key_fields[i];
		step->methods[i] = hp_scan_key_method(scan, i);
	}
}

static HpCacheUse *
create_use(HpScan *scan, HpPins *pins, HpSinkKind sink)
{
	HpCacheUse *use = palloc0(sizeof(HpCacheUse));
	int64 rows;

	use->scan = scan;
	use->pins = pins;
	use->is_left_out = palloc(pins->count);
	rows = use->cached_rows = survey_segments(use);

	describe_key(&use->request.pipeline.key, scan);
	use->request.pipeline.sink = sink;
	use->request.threads = max_parallel_workers_per_gather + 1;
	use->request.max_helpers = max_parallel_workers;
	use->request.piece_rows = PG_UINT32_MAX;
	use->request.memory = hp_work_mem_bytes();
	use->request.max_values =
		hp_scan_processes(scan) == 1 ?
			PG_UINT64_MAX :
			Max(rows / hp_scan_processes(scan), FEW_VALUES);
	hp_progress_expect(scan->call->shared.progress_slot, scan->expected_rows);
	hp_call_enter(scan->call, HP_PHASE_READ);
	return use;
}

HpCacheUse *
hp_use_begin(HpScan *scan, HpSinkKind sink)
{
	const char *obstacle = scan_obstacle(scan);
	HpPins *pins = obstacle == NULL ? pin_cached(scan) : NULL;
	HpCacheUse *use = pins ? create_use(scan, pins, sink) : NULL;

	if (obstacle != NULL)
		hp_fail(reason_of(scan->call), "%s", obstacle);
	if (use == NULL || use->cached_rows > 0)
		return use;
	hp_link_close(pins->link);
	return NULL;
}

HpCacheUse *
hp_use_begin_uncached(HpScan *scan)
{
	HpLink *link = hp_link_create();
	HpLocation location = best_location();
	HpPins *pins = NULL;

	if (hp_may_use(location) && hp_link_open_for_cpu(link))
		pins = hp_pin(scan->call, link, scan->tables, NULL, location);
	if (pins != NULL)
		return create_use(scan, pins, HP_SINK_PARTITION);
	hp_link_close(link);
	return NULL;
}

void
hp_use_give_up(HpCacheUse *use)
{
	use->scan->call->uncached = use->pins->link->reason;
	hp_link_close(use->pins->link);
	hp_call_forget_rows(use->scan->call);
	use->scan->ranges = hp_whole_tables(use->scan->tables);
}

/* Answer VALUES with the hashes that the type's own function gives them. */
static void
send_hashes(HpCacheUse *use, int column)
{
	const HpInput *input = use->scan->input;
	bool byval =
		TupleDescAttr(use->scan->fields, input->key_fields[column])->attbyval;
	HpLink *link = use->pins->link;
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart hashing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	StringInfoData hashes;

	initStringInfo(&hashes);
	caller = MemoryContextSwitchTo(context);
	while (link->payload.left > 0)
	{
		uint64 size = *(uint64 *) hp_link_take(link, 1, sizeof(uint64));
		void *value = hp_link_take(link, size, 1);
		uint64 hash = hp_key_call_function(input->key, column,
										   byval ? *(Datum *) value :
												   PointerGetDatum(value));

		hp_put(&hashes, &hash, sizeof(hash));
		MemoryContextReset(context);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);

	hp_link_send_payload(link, HP_REQUEST_HASHES, &hashes);
	pfree(hashes.data);
}

void
hp_use_start(HpCacheUse *use)
{
	HpLink *link = use->pins->link;
	StringInfoData request;
	double rows = (double) (use->cached_rows + use->scan->call->stats.rows);

	link->patience_ms +=
		(long) (rows * use->request.pipeline.ncandidates * PATIENCE_MS_PER_ROW);
	use->request.memory = hp_service_memory(use->request.memory);

	initStringInfo(&request);
	hp_put(&request, &use->request, sizeof(use->request));
	hp_put(&request, use->is_left_out, use->pins->count);
	hp_link_send_payload(link, HP_REQUEST_PIPELINE, &request);
}

bool
hp_use_await(HpCacheUse *use, int *descriptor)
{
	HpLink *link = use->pins->link;
	HpReply reply;
	HpOutcome outcome;

	hp_call_enter(use->scan->call, HP_PHASE_PARTITION);
	while ((outcome = hp_link_await(link, &reply, descriptor)) ==
			   HP_SUCCEEDED &&
		   reply.kind == HP_REPLY_VALUES)
		send_hashes(use, (int) reply.amount);

	if (outcome != HP_SUCCEEDED || !hp_link_expect(link, &reply, HP_REPLY_DONE))
		return false;
	hp_count_pinned_rows(use->scan->call, use->scan->tables, use->pins,
						 use->is_left_out);
	return true;
}

uint64 *
hp_use_leave_rest(HpCacheUse *use, bool is_patched)
{
	const HpPins *pins = use->pins;
	uint64 *blocks_before = palloc(pins->count * sizeof(uint64));
	HpRanges *ranges = &use->scan->ranges;

	*ranges = hp_no_ranges(use->scan->tables);
	for (int i = 0; i < pins->count; i++)
	{
		const HpPinnedSegment *segment = &pins->segments[i];

		blocks_before[i] = ranges->blocks;
		if (use->is_left_out[i])
			hp_ranges_add(ranges, segment->table, segment->first,
						  segment->blocks);
		else if (is_patched)
			ranges->is_interrupted = true;
		else
			for (HpStretch pages = {0}; hp_next_stretch(
					 &segment->valid, false, segment->blocks, &pages);)
				hp_ranges_add(ranges, segment->table,
							  segment->first + pages.first,
							  pages.end - pages.first);
	}
	return blocks_before;
}
