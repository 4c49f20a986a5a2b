/*
 * schedule.c
 *		Share a join's work out among its participants.
 *
 * Adjacent partitions form a unit, sized to suit the engine.  Participants go
 * round the units from starting points that are far apart, so that each maps
 * only its own part of every run.
 *
 * A unit's probe rows are claimed in pieces, and most units are one piece.  On
 * a second round participants take pieces of unfinished units, which splits a
 * heavy partition.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "join/schedule.h"

/* Each GPU job has a round trip to repay. */
#define CPU_UNIT_BUILD_ROWS 16384
#define GPU_UNIT_BUILD_ROWS 131072
#define UNITS_PER_PARTICIPANT 8

/* Each job builds its table anew, so a piece should outweigh its build rows. */
#define PIECE_PER_BUILD_ROW 8
#define CPU_MIN_PIECE 16384
#define GPU_MIN_PIECE 262144

/* Where a probe row may have very many matches, pieces start small. */
#define TRIAL_PIECE 64
#define PIECE_GROWTH 8

/* As next_probe_row, says that a unit has no piece left. */
#define UNIT_CLOSED (UINT64CONST(1) << 62)

static uint64
build_rows(const HpJoin *join)
{
	return pg_atomic_read_u64(&join->work->rows[HP_BUILD]);
}

/* The same in every participant, since it depends on shared facts alone. */
static uint32
count_units(const HpJoin *join)
{
	const HpJoinWork *work = join->work;
	uint64 unit_rows =
		Min(work->use_gpu ? GPU_UNIT_BUILD_ROWS : CPU_UNIT_BUILD_ROWS,
			hp_side_reader_limit(join, HP_BUILD) / 2);
	uint64 bytes = pg_atomic_read_u64(&join->work->bytes[HP_BUILD]);
	uint64 units = Max(build_rows(join) / unit_rows,
					   bytes / hp_join_unit_bytes(work->process_memory)) +
				   1;

	if (work->participants > 1)
		units = Max(units, (uint64) work->participants * UNITS_PER_PARTICIPANT);
	return pg_nextpower2_32(Min(units, work->max_units));
}

void
hp_schedule_init(HpSchedule *schedule, const HpJoin *join)
{
	*schedule = (HpSchedule){.join = join,
							 .may_split = join->work->participants > 1,
							 .units = count_units(join)};
}

bool
hp_claim_unit(HpSchedule *schedule)
{
	const HpJoin *join = schedule->join;
	uint32 units = schedule->units;
	uint32 start =
		(uint64) units * join->participant / join->work->participants;

	schedule->end = schedule->last_piece = 0;
	while (schedule->visits < (schedule->may_split ? 2 * units : units))
	{
		bool is_first_round = schedule->visits < units;
		HpJoinUnit *unit;

		schedule->unit = (start + schedule->visits++) % units;
		unit = hp_schedule_unit(schedule);
		if (is_first_round ?
				pg_atomic_test_set_flag(&unit->is_claimed) :
				pg_atomic_read_u64(&unit->next_probe_row) < UNIT_CLOSED)
			return true;
	}
	return false;
}

void
hp_schedule_seek(const HpSchedule *schedule, HpSideReader *reader)
{
	uint32 width = schedule->join->work->partitions / schedule->units;

	hp_side_reader_seek(reader, schedule->unit * width,
						(schedule->unit + 1) * width);
}

bool
hp_claim_rest(const HpSchedule *schedule)
{
	return pg_atomic_exchange_u64(&hp_schedule_unit(schedule)->next_probe_row,
								  UNIT_CLOSED) == 0;
}

/* Only duplicates make a unit much larger than its share. */
static bool
has_heavy_key(const HpSchedule *schedule, const HpSideReader *build)
{
	return build->next >
			   2 * build_rows(schedule->join) / schedule->units + TRIAL_PIECE ||
		   !hp_side_reader_at_end(build);
}

static uint32
choose_piece(const HpSchedule *schedule, const HpSideReader *readers,
			 uint64 links)
{
	const HpSideReader *build = &readers[HP_BUILD];
	uint64 last = schedule->last_piece;
	uint64 least =
		schedule->join->call->shared.use_gpu ? GPU_MIN_PIECE : CPU_MIN_PIECE;
	uint64 rows = Max(build->next * PIECE_PER_BUILD_ROW, least);

	/* Aim at that many links, rather than rows. */
	if (schedule->may_split && has_heavy_key(schedule, build))
		rows = last == 0 ?
				   TRIAL_PIECE :
				   Min(rows * last / Max(links, last) + 1, last * PIECE_GROWTH);
	return Min(rows, readers[HP_PROBE].rows->capacity);
}

/* Wide values may make several pieces of one claim. */
bool
hp_claim_piece(HpSchedule *schedule, HpSideReader *readers, uint64 links)
{
	HpSideReader *probe = &readers[HP_PROBE];

	if (!hp_side_reader_at_end(probe) && probe->next >= schedule->end)
	{
		uint32 rows = choose_piece(schedule, readers, links);
		uint64 first = pg_atomic_fetch_add_u64(
			&hp_schedule_unit(schedule)->next_probe_row, rows);

		if (first >= UNIT_CLOSED)
			return false;
		hp_side_reader_skip(probe, first);
		schedule->end = first + rows;
		schedule->last_piece = rows;
	}

	hp_side_reader_load(probe, schedule->end);
	if (hp_side_reader_at_end(probe))
		hp_claim_rest(schedule);
	return probe->rows->count > 0;
}
