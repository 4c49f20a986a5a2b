/*
 * pairs.c
 *		Return the result of a join whose sides have both been partitioned.
 *
 * A participant runs these loops, turned inside out so that it can stop after
 * any pair:
 *
 *	for each unit that it claims
 *		for each piece of the unit's probe rows that it claims
 *			for each chunk of the unit's build rows
 *				have the engine match their hashes, and walk the chains
 *			return the piece's unmatched rows
 *		if it is the last in the unit, return the build rows that go alone
 *
 * A unit's build rows are one chunk unless they are too many for the reader.
 * If they are far too many, the unit becomes a join of its own: see subjoin.c.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "executor/dispatch.h"
#include "join/pairs.h"
#include "join/subjoin.h"

typedef enum JoinerState
{
	NEED_UNIT,
	IN_SUBJOIN,
	NEED_PIECE,
	RETURN_MATCHES,
	RETURN_LONE_PROBE_ROWS,
	RETURN_LONE_BUILD_ROWS,
	FINISHED
} JoinerState;

struct HpJoiner
{
	const HpJoin *join;
	JoinerState state;
	HpSchedule schedule;
	HpSideReader readers[HP_NUM_SIDES];
	HpMarks build_marks; /* for the whole unit */
	HpMatcher matcher;
	HpJoiner *subjoiner; /* for the current unit, in a context of its own */
};

HpJoiner *
hp_joiner_create(const HpJoin *join, uint32 max_pairs)
{
	HpJoiner *joiner = palloc0(sizeof(HpJoiner));

	joiner->join = join;
	joiner->state = NEED_UNIT;
	joiner->build_marks.flags = hp_buffer();
	hp_schedule_init(&joiner->schedule, join);
	for (int side = 0; side < HP_NUM_SIDES; side++)
		hp_side_reader_init(&joiner->readers[side], join, side);
	hp_matcher_init(&joiner->matcher, join, max_pairs,
					joiner->readers[HP_PROBE].rows,
					joiner->readers[HP_BUILD].rows);
	return joiner;
}

static void
find_chunk_marks(HpJoiner *joiner)
{
	const HpSideReader *build = &joiner->readers[HP_BUILD];

	if (hp_join_marks(joiner->join->rule, HP_BUILD))
		joiner->matcher.build_marks =
			hp_marks_cover(&joiner->build_marks,
						   build->first + build->rows->count) +
			build->first;
}

static void
load_next_chunk(HpJoiner *joiner)
{
	hp_side_reader_load(&joiner->readers[HP_BUILD], PG_UINT64_MAX);
	find_chunk_marks(joiner);
}

static void
load_first_chunk(HpJoiner *joiner)
{
	hp_schedule_seek(&joiner->schedule, &joiner->readers[HP_BUILD]);
	load_next_chunk(joiner);
}

static void
return_to_first_chunk(HpJoiner *joiner)
{
	if (joiner->readers[HP_BUILD].first > 0)
		load_first_chunk(joiner);
}

/* Every participant that comes to the unit decides on it, and one does it. */
static JoinerState
start_subjoin(HpJoiner *joiner, uint32 fanout)
{
	MemoryContext outer;

	if (!hp_claim_rest(&joiner->schedule))
		return NEED_UNIT;

	outer = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "hashpart subjoin", ALLOCSET_DEFAULT_SIZES));
	joiner->subjoiner = hp_joiner_create(
		hp_subjoin_create(&joiner->schedule, joiner->readers, fanout),
		joiner->matcher.max_pairs);
	MemoryContextSwitchTo(outer);
	return IN_SUBJOIN;
}

static JoinerState
start_unit(HpJoiner *joiner)
{
	const HpJoinRule *rule = joiner->join->rule;
	HpSideReader *build = &joiner->readers[HP_BUILD];

	if (!hp_claim_unit(&joiner->schedule))
		return FINISHED;

	joiner->build_marks.rows = 0;
	load_first_chunk(joiner);
	if (build->rows->count == 0 && !rule->returns_unmatched[HP_PROBE])
	{
		hp_claim_rest(&joiner->schedule);
		return NEED_UNIT;
	}
	if (!hp_side_reader_at_end(build))
	{
		uint32 fanout = hp_subjoin_fanout(joiner->join, build);

		if (fanout > 1)
			return start_subjoin(joiner, fanout);
		load_first_chunk(joiner);
	}
	if (hp_join_marks(rule, HP_BUILD) &&
		!hp_shared_marks_enter(&hp_schedule_unit(&joiner->schedule)->marks))
		return NEED_UNIT;

	hp_schedule_seek(&joiner->schedule, &joiner->readers[HP_PROBE]);
	return NEED_PIECE;
}

static JoinerState
match_chunk(HpJoiner *joiner)
{
	HpMatcher *matcher = &joiner->matcher;
	HpMatchJob job = {
		.build_rows = matcher->rows[HP_BUILD]->count,
		.probe_rows = matcher->rows[HP_PROBE]->count,
		.build_keys = (const uint64_t *) hp_hashes(matcher->rows[HP_BUILD]),
		.probe_keys = (const uint64_t *) hp_hashes(matcher->rows[HP_PROBE]),
		.first_match = matcher->first_match,
		.next_match = matcher->next_match};

	hp_match(joiner->join->call, &job);
	hp_matcher_start_chains(matcher);
	return RETURN_MATCHES;
}

static JoinerState
start_piece(HpJoiner *joiner)
{
	const HpJoin *join = joiner->join;

	if (hp_claim_piece(&joiner->schedule, joiner->readers,
					   joiner->matcher.links))
	{
		hp_matcher_start_probe_rows(&joiner->matcher);
		return_to_first_chunk(joiner);
		return match_chunk(joiner);
	}

	if (!hp_join_marks(join->rule, HP_BUILD) ||
		!hp_shared_marks_leave(&hp_schedule_unit(&joiner->schedule)->marks,
							   &joiner->build_marks, join->area))
		return NEED_UNIT;
	return_to_first_chunk(joiner);
	find_chunk_marks(joiner);
	return RETURN_LONE_BUILD_ROWS;
}

static JoinerState
return_matches(HpJoiner *joiner)
{
	/* The readers must not move until these pairs have been used. */
	if (hp_matcher_next_matches(&joiner->matcher))
		return RETURN_MATCHES;

	if (!hp_side_reader_at_end(&joiner->readers[HP_BUILD]) &&
		!hp_matcher_probe_is_spent(&joiner->matcher))
	{
		load_next_chunk(joiner);
		return match_chunk(joiner);
	}
	return joiner->join->rule->returns_unmatched[HP_PROBE] ?
			   RETURN_LONE_PROBE_ROWS :
			   NEED_PIECE;
}

static JoinerState
return_lone_build_rows(HpJoiner *joiner)
{
	if (hp_matcher_next_lone_rows(&joiner->matcher, HP_BUILD))
		return RETURN_LONE_BUILD_ROWS;
	if (hp_side_reader_at_end(&joiner->readers[HP_BUILD]))
		return NEED_UNIT;
	load_next_chunk(joiner);
	return RETURN_LONE_BUILD_ROWS;
}

static JoinerState
return_from_subjoin(HpJoiner *joiner)
{
	const HpPairs *pairs = hp_joiner_next(joiner->subjoiner);

	hp_call_enter(joiner->join->call, HP_PHASE_JOIN);
	if (pairs == NULL)
	{
		hp_joiner_end(joiner);
		return NEED_UNIT;
	}
	joiner->matcher.pairs = *pairs;
	return IN_SUBJOIN;
}

static JoinerState
step(HpJoiner *joiner)
{
	switch (joiner->state)
	{
		case NEED_UNIT:
			return start_unit(joiner);
		case IN_SUBJOIN:
			return return_from_subjoin(joiner);
		case NEED_PIECE:
			return start_piece(joiner);
		case RETURN_MATCHES:
			return return_matches(joiner);
		case RETURN_LONE_PROBE_ROWS:
			return hp_matcher_next_lone_rows(&joiner->matcher, HP_PROBE) ?
					   RETURN_LONE_PROBE_ROWS :
					   NEED_PIECE;
		case RETURN_LONE_BUILD_ROWS:
			return return_lone_build_rows(joiner);
		case FINISHED:
			break;
	}
	return FINISHED;
}

const HpPairs *
hp_joiner_next(HpJoiner *joiner)
{
	HpCall *call = joiner->join->call;
	HpPairs *pairs = &joiner->matcher.pairs;

	hp_call_enter(call, HP_PHASE_JOIN);
	pairs->count = 0;
	while (pairs->count == 0 && joiner->state != FINISHED)
	{
		CHECK_FOR_INTERRUPTS();
		joiner->state = step(joiner);
	}
	hp_call_enter(call, HP_PHASE_OUTPUT);
	return pairs->count > 0 ? pairs : NULL;
}

void
hp_joiner_end(HpJoiner *joiner)
{
	HpJoiner *subjoiner = joiner->subjoiner;

	if (subjoiner == NULL)
		return;
	hp_joiner_end(subjoiner);
	hp_store_close(subjoiner->join->store);
	MemoryContextDelete(GetMemoryChunkContext(subjoiner));
	joiner->subjoiner = NULL;
}
