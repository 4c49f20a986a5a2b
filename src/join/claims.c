/*
 * claims.c
 *		Share a join's work out among its participants.
 *
 * Adjacent partitions form a unit, sized to suit the engine.  Participants go
 * round the units from starting points that are far apart, so that each maps
 * only its own part of every run.
 *
 * A unit's probe rows are claimed in pieces, and most units are one piece.  On
 * a second round participants take pieces of unfinished units, which splits a
 * heavy partition.  That is not done for a kind of join that marks build rows,
 * because marks are private.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "join/claims.h"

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
			hp_window_limit(join, HP_BUILD) / 2);
	uint64 bytes = pg_atomic_read_u64(&join->work->bytes[HP_BUILD]);
	uint64 units = Max(build_rows(join) / unit_rows,
					   bytes / hp_join_unit_bytes(work->process_memory)) +
				   1;

	if (work->participants > 1)
		units = Max(units, (uint64) work->participants * UNITS_PER_PARTICIPANT);
	return pg_nextpower2_32(Min(units, work->max_units));
}

void
hp_claims_init(HpClaims *claims, const HpJoin *join)
{
	*claims = (HpClaims){.join = join,
						 .may_split = join->work->participants > 1 &&
									  !hp_join_marks(join->rule, HP_BUILD),
						 .units = count_units(join)};
}

static HpJoinUnit *
current_unit(const HpClaims *claims)
{
	return &claims->join->work->units[claims->unit];
}

bool
hp_claim_unit(HpClaims *claims)
{
	const HpJoin *join = claims->join;
	uint32 units = claims->units;
	uint32 start =
		(uint64) units * join->participant / join->work->participants;

	claims->end = claims->last_piece = 0;
	while (claims->visits < (claims->may_split ? 2 * units : units))
	{
		bool is_first_round = claims->visits < units;
		HpJoinUnit *unit;

		claims->unit = (start + claims->visits++) % units;
		unit = current_unit(claims);
		if (is_first_round ?
				pg_atomic_test_set_flag(&unit->is_claimed) :
				pg_atomic_read_u64(&unit->next_probe_row) < UNIT_CLOSED)
			return true;
	}
	return false;
}

void
hp_claims_seek(const HpClaims *claims, HpWindow *window)
{
	uint32 width = claims->join->work->partitions / claims->units;

	hp_window_seek(window, claims->unit * width, (claims->unit + 1) * width);
}

uint64
hp_claim_rest(const HpClaims *claims)
{
	return pg_atomic_exchange_u64(&current_unit(claims)->next_probe_row,
								  UNIT_CLOSED);
}

/* Only duplicates make a unit much larger than its share. */
static bool
has_heavy_key(const HpClaims *claims, const HpWindow *build)
{
	return build->next >
			   2 * build_rows(claims->join) / claims->units + TRIAL_PIECE ||
		   !hp_window_at_end(build);
}

static uint32
choose_piece(const HpClaims *claims, const HpWindow *windows, uint64 links)
{
	const HpWindow *build = &windows[HP_BUILD];
	uint64 last = claims->last_piece;
	uint64 least =
		claims->join->call->shared.use_gpu ? GPU_MIN_PIECE : CPU_MIN_PIECE;
	uint64 rows = Max(build->next * PIECE_PER_BUILD_ROW, least);

	/* Aim at that many links, rather than rows. */
	if (claims->may_split && has_heavy_key(claims, build))
		rows = last == 0 ?
				   TRIAL_PIECE :
				   Min(rows * last / Max(links, last) + 1, last * PIECE_GROWTH);
	return Min(rows, windows[HP_PROBE].rows->capacity);
}

/* Wide values may make several pieces of one claim. */
bool
hp_claim_piece(HpClaims *claims, HpWindow *windows, uint64 links)
{
	HpWindow *probe = &windows[HP_PROBE];

	if (!hp_window_at_end(probe) && probe->next >= claims->end)
	{
		uint32 rows = choose_piece(claims, windows, links);
		uint64 first = pg_atomic_fetch_add_u64(
			&current_unit(claims)->next_probe_row, rows);

		if (first >= UNIT_CLOSED)
			return false;
		hp_window_skip(probe, first);
		claims->end = first + rows;
		claims->last_piece = rows;
	}

	hp_window_load(probe, claims->end);
	if (hp_window_at_end(probe))
		hp_claim_rest(claims);
	return probe->rows->count > 0;
}
