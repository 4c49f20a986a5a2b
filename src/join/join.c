/*
 * join.c
 *		Size a join, and read its sides into partitioned runs.
 */
#include "postgres.h"

#include "access/transam.h"
#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "join/join.h"
#include "settings.h"

/* Bounds on what a participant uses outside the store. */
#define MIN_PROCESS_MEMORY ((Size) 64 * 1024)
#define MAX_PROCESS_MEMORY ((Size) 64 * 1024 * 1024)

/* A build partition of this size stays in cache, along with its table. */
#define CACHED_PARTITION_BYTES (256 * 1024)

/* With more partitions than this, short slices cost more than cache misses. */
#define MAX_CACHED_PARTITIONS 2048

/* Enough to share out, and to absorb an estimate that is far too low. */
#define MIN_PARTITIONS 256

/* Less memory for each partition would make slices too short to read back. */
#define MEMORY_PER_PARTITION 16384
#define MIN_FANOUT 32

/* Within what the 32-bit offsets of one batch and its table can reach. */
#define MAX_TABLE_BYTES (2.0 * 1024 * 1024 * 1024)

/*
 * Past this, a table's cache misses cost more than partitioning the other side,
 * if that has narrow rows and stays in memory.
 */
#define CACHED_TABLE_BYTES (8.0 * 1024 * 1024)
#define NARROW_ROW_BYTES 48

/* Entering a row in a further table costs as much as storing so many. */
#define PROBE_ROWS_PER_COPY 4

/* A copy of so many rows costs less than partitioning the other side at all. */
#define FREE_COPY_ROWS 8192

HpKeyUse
hp_join_key_use(const HpJoinRule *rule, HpSide side)
{
	return rule->returns_unmatched[side] ? HP_KEY_JOINS_KEEP_NULLS :
										   HP_KEY_JOINS_DROP_NULLS;
}

/*
 * Where equal char(n) values could hash differently, use the 32-bit function
 * for them and for all that may contain them.  It ignores the seed.
 */
Oid
hp_join_hash_function(Oid extended)
{
	static const Oid substitutes[][2] = {
		{F_HASHBPCHAREXTENDED, F_HASHBPCHAR},
		{F_HASH_ARRAY_EXTENDED, F_HASH_ARRAY},
		{F_HASH_RECORD_EXTENDED, F_HASH_RECORD},
		{F_HASH_RANGE_EXTENDED, F_HASH_RANGE},
		{F_HASH_MULTIRANGE_EXTENDED, F_HASH_MULTIRANGE}};

	for (Size i = 0; i < lengthof(substitutes); i++)
		if (HP_EXTENDED_HASH_SEES_PADDING && extended == substitutes[i][0])
			return substitutes[i][1];
	return extended;
}

/* A user's operator may tell apart two values that hash as the same word. */
bool
hp_join_hash_is_exact(const HpKey *probe, const HpKey *build, Oid equality)
{
	return probe->ncolumns == 1 && probe->columns[0].word != HP_WORD_NONE &&
		   build->columns[0].word != HP_WORD_NONE && OidIsValid(equality) &&
		   equality < FirstGenbkiObjectId;
}

double
hp_join_row_bytes(double value_bytes)
{
	return value_bytes + sizeof(uint64);
}

static double
side_bytes(const HpJoinEstimate *estimate, HpSide side)
{
	return estimate->rows[side] * estimate->row_bytes[side];
}

static double
all_bytes(const HpJoinEstimate *estimate)
{
	return side_bytes(estimate, HP_PROBE) + side_bytes(estimate, HP_BUILD);
}

bool
hp_join_streams(const HpJoinEstimate *sizes, int participants, Size memory)
{
	double rows = sizes->rows[HP_BUILD];
	double stored = side_bytes(sizes, HP_BUILD);
	double table = stored + rows * HP_TABLE_ROW_BYTES + HP_STREAM_BATCH_BYTES;

	if (table > MAX_TABLE_BYTES ||
		stored + participants * table > (double) memory)
		return false;
	if (rows <= FREE_COPY_ROWS)
		return true;
	if (rows * (participants - 1) * PROBE_ROWS_PER_COPY >=
		sizes->rows[HP_PROBE])
		return false;
	return table <= CACHED_TABLE_BYTES || sizes->favours_streaming ||
		   sizes->row_bytes[HP_PROBE] > NARROW_ROW_BYTES ||
		   all_bytes(sizes) > (double) memory;
}

/*
 * If most rows will go to files anyway, memory does more good outside the
 * store: twice as much there makes one pass enough for four times the rows.
 */
static bool
is_short_of_memory(const HpJoinEstimate *estimate, int participants)
{
	return all_bytes(estimate) > 2.0 * (double) hp_work_mem_bytes() &&
		   2 * hp_batch_memory(participants) <= MAX_PROCESS_MEMORY &&
		   !hp_join_streams(estimate, participants, hp_run_memory());
}

static Size
process_memory(const HpJoinEstimate *estimate, int participants)
{
	Size memory = hp_batch_memory(participants) *
				  (is_short_of_memory(estimate, participants) ? 2 : 1);

	return Min(Max(memory, MIN_PROCESS_MEMORY), MAX_PROCESS_MEMORY);
}

/* When it is short, the rest is left for the buffers of subjoins. */
HpStoreBudget
hp_join_budget(const HpJoinEstimate *estimate, int participants)
{
	return (HpStoreBudget){.limit = is_short_of_memory(estimate, participants) ?
										hp_work_mem_bytes() / 8 :
										hp_run_memory(),
						   .expected = all_bytes(estimate)};
}

Size
hp_join_unit_bytes(Size process_memory)
{
	return process_memory / 8;
}

uint32
hp_join_max_fanout(Size process_memory)
{
	return pg_prevpower2_32(
		Max(process_memory / MEMORY_PER_PARTITION, MIN_FANOUT));
}

uint32
hp_join_partitions(const HpJoinEstimate *estimate, int participants)
{
	Size memory = process_memory(estimate, participants);
	double bytes = side_bytes(estimate, HP_BUILD);
	double for_cache =
		Min(bytes / CACHED_PARTITION_BYTES, MAX_CACHED_PARTITIONS);
	double for_memory = bytes / (double) hp_join_unit_bytes(memory);
	double wanted = Max(Max(for_cache, for_memory), MIN_PARTITIONS);

	return pg_nextpower2_32((uint32) Min(wanted, hp_join_max_fanout(memory)));
}

Size
hp_join_work_size(uint32 max_units)
{
	return offsetof(HpJoinWork, units) + max_units * sizeof(HpJoinUnit);
}

void
hp_join_work_reset(HpJoinWork *work)
{
	pg_atomic_init_u32(&work->needs_build_side, false);
	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		pg_atomic_init_u64(&work->rows[side], 0);
		pg_atomic_init_u64(&work->bytes[side], 0);
	}
	for (uint32 unit = 0; unit < work->max_units; unit++)
	{
		pg_atomic_init_flag(&work->units[unit].is_claimed);
		pg_atomic_init_u64(&work->units[unit].next_probe_row, 0);
		hp_shared_marks_init(&work->units[unit].marks);
	}
	hp_shared_marks_init(&work->stream_marks);
}

void
hp_join_work_discard(HpJoinWork *work, dsa_area *area)
{
	for (uint32 unit = 0; unit < work->max_units; unit++)
		hp_shared_marks_discard(&work->units[unit].marks, area);
	hp_shared_marks_discard(&work->stream_marks, area);
}

void
hp_join_begin(HpJoin *join, HpJoinWork *work, int participants)
{
	const HpJoinEstimate *estimate = &join->estimate;
	HpWorkload workload = {
		.kind = HP_WORK_JOIN,
		.rows = estimate->rows[HP_PROBE] + estimate->rows[HP_BUILD],
		.partitions = hp_join_partitions(estimate, participants),
		.processes = participants};

	join->work = work;
	join->call = hp_call_begin();
	hp_call_choose_engine(join->call, &workload);

	work->participants = participants;
	work->partitions = work->max_units = workload.partitions;
	work->process_memory = process_memory(estimate, participants);
	work->stream_memory = hp_run_memory();
	work->budget = hp_join_budget(estimate, participants);
	work->use_gpu = join->call->shared.use_gpu;
	hp_join_work_reset(work);
}

void
hp_join_begin_alone(HpJoin *join)
{
	hp_join_begin(
		join, palloc(hp_join_work_size(hp_join_partitions(&join->estimate, 1))),
		1);
}

static int64
stored_bytes(const HpCall *call)
{
	return call->stats.memory_bytes + call->stats.spilled_bytes;
}

void
hp_join_read_side(HpJoin *join, HpSide side, HpSource *source)
{
	HpJoinWork *work = join->work;
	int64 before = stored_bytes(join->call);

	hp_partition_source(
		join->call, source, join->store, (HpRunSet){side, work->partitions},
		(HpShare){work->process_memory,
				  join->estimate.rows[side] / work->participants});
	pg_atomic_fetch_add_u64(&work->rows[side], source->rows);
	pg_atomic_fetch_add_u64(&work->bytes[side],
							stored_bytes(join->call) - before);
}
