/*
 * subjoin.c
 *		Partition a unit again, when its build rows are far too many.
 *
 * That happens when the planner expected fewer, or when memory is too small to
 * make enough partitions in one pass.  Joining chunk by chunk would then take
 * quadratic time.  The same hashes are used with a multiple of the partitions,
 * so most of those are empty, and each unit of the subjoin has one that is not
 * for each partition of the unit that it came from.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "join/subjoin.h"

/* Up to this many, matching each chunk costs less than moving the rows. */
#define MAX_CHUNKS 4

typedef struct ReaderSource
{
	HpSource source;
	HpSideReader *reader;
	uint32 taken; /* of the reader's rows */
	int64 rows;	  /* not in the source's count: the call has read them before */
} ReaderSource;

/* No hash can part the rows of one key. */
static bool
is_mostly_one_key(const HpSideReader *build)
{
	const uint64 *hashes = hp_hashes(build->rows);
	uint64 leader = 0;
	uint32 lead = 0;

	/* Boyer and Moore's vote.  Such a lead takes three quarters or more. */
	for (uint32 row = 0; row < build->rows->count; row++)
	{
		if (lead == 0)
			leader = hashes[row];
		lead += hashes[row] == leader ? 1 : -1;
	}
	return lead > 1 && lead > build->rows->count / 2;
}

uint32
hp_subjoin_fanout(const HpJoin *join, HpSideReader *build)
{
	uint64 limit = Min(hp_join_max_fanout(join->work->process_memory),
					   HP_MAX_PARTITIONS / join->work->partitions);
	uint64 chunks;

	hp_side_reader_skip(build, PG_UINT64_MAX);
	chunks = build->next / build->rows->count;
	if (chunks < MAX_CHUNKS || is_mostly_one_key(build))
		return 1;
	return pg_nextpower2_32(Min(2 * chunks, limit));
}

static void
fill_from_reader(HpSource *source, HpBatch *batch)
{
	ReaderSource *self = (ReaderSource *) source;
	const HpBatch *rows = self->reader->rows;

	while (!hp_batch_is_full(batch))
	{
		uint32 count =
			Min(rows->count - self->taken, batch->capacity - batch->count);

		if (count > 0)
			hp_batch_append(batch, rows, self->taken, count);
		else if (hp_side_reader_at_end(self->reader))
			return;
		else
			hp_side_reader_load(self->reader, PG_UINT64_MAX);
		self->taken = count > 0 ? self->taken + count : 0;
		self->rows += count;
	}
}

/* Partition the rows of the unit that the reader is at. */
static void
copy_side(HpJoin *subjoin, HpSide side, HpSideReader *reader)
{
	ReaderSource source = {{fill_from_reader, subjoin->inputs[side]}, reader};

	Assert(reader->rows->count == 0);
	hp_join_read_side(subjoin, side, &source.source);
	pg_atomic_fetch_add_u64(&subjoin->work->rows[side], source.rows);
}

/* This process's share of the memory that the join's runs have left. */
static HpStoreBudget
spare_budget(HpJoinWork *work, uint32 units)
{
	uint64 bytes = pg_atomic_read_u64(&work->bytes[HP_PROBE]) +
				   pg_atomic_read_u64(&work->bytes[HP_BUILD]);
	Size spare = work->budget.limit - Min(bytes, work->budget.limit);

	return (HpStoreBudget){.limit = spare / work->participants,
						   .expected = (double) bytes / units};
}

HpJoin *
hp_subjoin_create(HpSchedule *schedule, HpSideReader *readers, uint32 fanout)
{
	const HpJoin *join = schedule->join;
	HpJoin *subjoin = palloc(sizeof(HpJoin));
	HpJoinWork *work = palloc(hp_join_work_size(fanout));

	*work = (HpJoinWork){.participants = 1,
						 .partitions = join->work->partitions * fanout,
						 .max_units = fanout,
						 .process_memory = join->work->process_memory,
						 .budget = spare_budget(join->work, schedule->units),
						 .use_gpu = join->work->use_gpu};
	hp_join_work_reset(work);

	*subjoin = *join;
	subjoin->participant = 0;
	subjoin->work = work;
	subjoin->store = hp_store_create(join->call, work->budget);

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		subjoin->estimate.rows[side] =
			(double) pg_atomic_read_u64(&join->work->rows[side]) /
			schedule->units;
		hp_schedule_seek(schedule, &readers[side]);
		copy_side(subjoin, side, &readers[side]);
	}
	hp_store_publish(subjoin->store);
	hp_call_enter(join->call, HP_PHASE_JOIN);
	return subjoin;
}
