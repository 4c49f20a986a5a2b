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

static Size
process_memory(int participants)
{
	return Min(Max(hp_batch_memory(participants), MIN_PROCESS_MEMORY),
			   MAX_PROCESS_MEMORY);
}

static double
side_bytes(const HpJoinEstimate *estimate, HpSide side)
{
	return estimate->rows[side] * estimate->row_bytes[side];
}

HpStoreBudget
hp_join_budget(const HpJoinEstimate *estimate)
{
	return (HpStoreBudget){.limit = hp_run_memory(),
						   .expected = side_bytes(estimate, HP_PROBE) +
									   side_bytes(estimate, HP_BUILD)};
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
	Size memory = process_memory(participants);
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
	work->process_memory = process_memory(participants);
	work->budget = hp_join_budget(estimate);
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
