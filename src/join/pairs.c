/*
 * pairs.c
 *		Stream the result of a join whose sides have been read.
 *
 * A participant runs these loops, turned inside out so that it can stop after
 * any pair:
 *
 *	for each unit that it claims
 *		for each piece of the unit's probe rows that it claims
 *			for each chunk of the unit's build rows
 *				have the engine match their hashes, and walk the chains
 *			return the piece's unmatched rows
 *		return the unit's unmatched build rows
 *
 * A unit's build rows are one chunk unless they are too many for the window.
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
	WALK_CHAINS,
	RETURN_UNMATCHED_PROBE,
	RETURN_UNMATCHED_BUILD,
	FINISHED
} JoinerState;

struct HpJoiner
{
	const HpJoin *join;
	JoinerState state;
	uint32 max_pairs;

	HpClaims claims;
	uint64 links; /* walked for the current piece */

	HpWindow windows[HP_NUM_SIDES];
	uint32 *first_match;
	uint32 *next_match;
	bool *probe_marks; /* for the piece */
	bool *build_marks; /* for the whole unit */
	Size build_marks_size;
	uint64 build_marks_used;

	uint32 row;	  /* the next to look at, of the window being walked */
	uint32 *link; /* the rest of the chain of the row before, or NULL */
	HpPairs pairs;

	HpJoiner *subjoiner; /* for the current unit, in a context of its own */
};

HpJoiner *
hp_joiner_create(const HpJoin *join, uint32 max_pairs)
{
	HpJoiner *joiner = palloc0(sizeof(HpJoiner));
	uint32 probe_rows;
	uint32 build_rows;

	joiner->join = join;
	joiner->state = NEED_UNIT;
	joiner->max_pairs = Min(max_pairs, HP_MAX_PAIRS);
	hp_claims_init(&joiner->claims, join);

	for (int side = 0; side < HP_NUM_SIDES; side++)
		hp_window_init(&joiner->windows[side], join, side);
	probe_rows = joiner->windows[HP_PROBE].rows->capacity;
	build_rows = joiner->windows[HP_BUILD].rows->capacity;
	joiner->first_match = palloc(probe_rows * sizeof(uint32));
	joiner->next_match = palloc(build_rows * sizeof(uint32));
	if (hp_join_marks(join->rule, HP_PROBE))
		joiner->probe_marks = palloc(probe_rows);
	if (hp_join_marks(join->rule, HP_BUILD))
	{
		joiner->build_marks = palloc(build_rows);
		joiner->build_marks_size = build_rows;
	}
	return joiner;
}

/* Load the next chunk, whose rows are unmarked if this is their first visit. */
static void
load_chunk(HpJoiner *joiner)
{
	HpWindow *build = &joiner->windows[HP_BUILD];

	hp_window_load(build, PG_UINT64_MAX);
	if (joiner->build_marks == NULL || build->next <= joiner->build_marks_used)
		return;

	if (build->next > joiner->build_marks_size)
	{
		joiner->build_marks_size = build->next * 2;
		joiner->build_marks =
			repalloc_huge(joiner->build_marks, joiner->build_marks_size);
	}
	memset(joiner->build_marks + joiner->build_marks_used, false,
		   build->next - joiner->build_marks_used);
	joiner->build_marks_used = build->next;
}

static void
return_to_first_chunk(HpJoiner *joiner)
{
	if (joiner->windows[HP_BUILD].first > 0)
	{
		hp_claims_seek(&joiner->claims, &joiner->windows[HP_BUILD]);
		load_chunk(joiner);
	}
}

static bool
start_subjoin(HpJoiner *joiner)
{
	HpWindow *build = &joiner->windows[HP_BUILD];
	uint32 fanout = hp_subjoin_fanout(joiner->join, build);
	MemoryContext outer;

	if (fanout == 1)
	{
		hp_claims_seek(&joiner->claims, build);
		load_chunk(joiner);
		return false;
	}

	outer = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "hashpart subjoin", ALLOCSET_DEFAULT_SIZES));
	joiner->subjoiner = hp_joiner_create(
		hp_subjoin_create(&joiner->claims, joiner->windows, fanout),
		joiner->max_pairs);
	MemoryContextSwitchTo(outer);
	return true;
}

static JoinerState
start_unit(HpJoiner *joiner)
{
	if (!hp_claim_unit(&joiner->claims))
		return FINISHED;

	joiner->build_marks_used = 0;
	hp_claims_seek(&joiner->claims, &joiner->windows[HP_BUILD]);
	load_chunk(joiner);
	if (joiner->windows[HP_BUILD].rows->count == 0 &&
		!joiner->join->rule->returns_unmatched[HP_PROBE])
	{
		hp_claim_rest(&joiner->claims);
		return NEED_UNIT;
	}
	if (!hp_window_at_end(&joiner->windows[HP_BUILD]) && start_subjoin(joiner))
		return IN_SUBJOIN;

	hp_claims_seek(&joiner->claims, &joiner->windows[HP_PROBE]);
	return NEED_PIECE;
}

/* The hash under a NULL key is arbitrary, so it may have found a match. */
static void
unlink_null_keys(HpJoiner *joiner)
{
	const HpWindow *probe = &joiner->windows[HP_PROBE];
	const HpBatchColumn *hashes = hp_window_hashes(probe);

	if (hashes->has_nulls)
		for (uint32 row = 0; row < probe->rows->count; row++)
			if (hashes->nulls[row])
				joiner->first_match[row] = HP_NO_MATCH;
}

static JoinerState
match_chunk(HpJoiner *joiner)
{
	const HpWindow *probe = &joiner->windows[HP_PROBE];
	const HpWindow *build = &joiner->windows[HP_BUILD];
	HpMatchJob job = {
		.build_rows = build->rows->count,
		.probe_rows = probe->rows->count,
		.build_keys = (const uint64_t *) hp_window_hashes(build)->entries,
		.probe_keys = (const uint64_t *) hp_window_hashes(probe)->entries,
		.first_match = joiner->first_match,
		.next_match = joiner->next_match};

	hp_match(joiner->join->call, &job);
	unlink_null_keys(joiner);
	joiner->row = 0;
	joiner->link = NULL;
	return WALK_CHAINS;
}

static JoinerState
start_piece(HpJoiner *joiner)
{
	if (hp_claim_piece(&joiner->claims, joiner->windows, joiner->links))
	{
		joiner->links = 0;
		if (joiner->probe_marks != NULL)
			memset(joiner->probe_marks, false,
				   joiner->windows[HP_PROBE].rows->count);
		return_to_first_chunk(joiner);
		return match_chunk(joiner);
	}

	if (!joiner->join->rule->returns_unmatched[HP_BUILD])
		return NEED_UNIT;
	return_to_first_chunk(joiner);
	joiner->row = 0;
	return RETURN_UNMATCHED_BUILD;
}

/* walk_chains() for an inner join in which every link is a pair. */
static void
walk_plain_chains(HpJoiner *joiner)
{
	HpPairs *pairs = &joiner->pairs;
	uint32 rows = joiner->windows[HP_PROBE].rows->count;
	const uint32 *first_match = joiner->first_match;
	uint32 *next_match = joiner->next_match;
	uint32 max_pairs = joiner->max_pairs;
	uint32 row = joiner->row;
	uint32 match = joiner->link ? *joiner->link : HP_NO_MATCH;
	uint32 count = 0;

	while (count < max_pairs)
	{
		while (match == HP_NO_MATCH && row < rows)
			match = first_match[row++];
		if (match == HP_NO_MATCH)
			break;
		pairs->row[HP_PROBE][count] = row - 1;
		pairs->row[HP_BUILD][count++] = match;
		match = next_match[match];
	}

	pairs->count = count;
	joiner->links += count;
	joiner->row = row;
	joiner->link = match == HP_NO_MATCH ?
					   NULL :
					   &next_match[pairs->row[HP_BUILD][count - 1]];
}

/* Has this build row a NULL key, or has it had the one match that it may? */
static inline bool
is_spent(const HpJoiner *joiner, uint32 row)
{
	const HpWindow *build = &joiner->windows[HP_BUILD];
	const HpBatchColumn *hashes = hp_window_hashes(build);

	return (hashes->has_nulls && hashes->nulls[row]) ||
		   (joiner->join->rule->matches_once[HP_BUILD] &&
			joiner->build_marks[build->first + row]);
}

static inline void
record_match(HpJoiner *joiner, uint32 probe_row, uint32 build_row)
{
	HpPairs *pairs = &joiner->pairs;

	if (joiner->probe_marks != NULL)
		joiner->probe_marks[probe_row] = true;
	if (joiner->build_marks != NULL)
		joiner->build_marks[joiner->windows[HP_BUILD].first + build_row] = true;
	if (joiner->join->rule->returns_matches)
	{
		pairs->row[HP_PROBE][pairs->count] = probe_row;
		pairs->row[HP_BUILD][pairs->count++] = build_row;
	}
}

/* Follow the chain of the probe row before "row", while the pairs have room. */
static inline void
walk_chain(HpJoiner *joiner, HpBatch *const *rows)
{
	const HpJoin *join = joiner->join;
	uint32 probe_row = joiner->row - 1;
	uint32 *link = joiner->link;

	while (*link != HP_NO_MATCH)
	{
		uint32 build_row = *link;

		if (joiner->pairs.count == joiner->max_pairs)
		{
			joiner->link = link;
			return;
		}

		link = &joiner->next_match[build_row];
		joiner->links++;

		/* Other probe rows lead here too, so spare them what follows. */
		if (is_spent(joiner, build_row))
		{
			while (*link != HP_NO_MATCH && is_spent(joiner, *link))
				*link = joiner->next_match[*link];
			continue;
		}

		if (join->test == NULL ||
			join->test(join->test_arg, rows, probe_row, build_row))
		{
			record_match(joiner, probe_row, build_row);
			if (join->rule->matches_once[HP_PROBE])
				break;
		}
	}
	joiner->link = NULL;
}

static void
walk_chains(HpJoiner *joiner)
{
	HpBatch *const rows[] = {[HP_PROBE] = joiner->windows[HP_PROBE].rows,
							 [HP_BUILD] = joiner->windows[HP_BUILD].rows};
	bool once = joiner->join->rule->matches_once[HP_PROBE];

	if (joiner->link != NULL)
		walk_chain(joiner, rows);
	while (joiner->link == NULL && joiner->row < rows[HP_PROBE]->count)
	{
		uint32 row = joiner->row++;

		/* It may have had its match in an earlier chunk. */
		if (once && joiner->probe_marks[row])
			continue;
		joiner->link = &joiner->first_match[row];
		walk_chain(joiner, rows);
	}
}

/* Has every probe row of the piece had the one match that it may? */
static bool
piece_is_spent(const HpJoiner *joiner)
{
	return joiner->join->rule->matches_once[HP_PROBE] &&
		   memchr(joiner->probe_marks, false,
				  joiner->windows[HP_PROBE].rows->count) == NULL;
}

static JoinerState
return_matches(HpJoiner *joiner)
{
	const HpJoin *join = joiner->join;

	for (int side = 0; side < HP_NUM_SIDES; side++)
		joiner->pairs.rows[side] = joiner->windows[side].rows;
	if (join->test == NULL && join->rule == &hp_join_rules[HP_INNER_JOIN])
		walk_plain_chains(joiner);
	else
		walk_chains(joiner);

	/* The windows must not move until these pairs have been used. */
	if (joiner->pairs.count > 0)
		return WALK_CHAINS;

	if (!hp_window_at_end(&joiner->windows[HP_BUILD]) &&
		!piece_is_spent(joiner))
	{
		load_chunk(joiner);
		return match_chunk(joiner);
	}
	joiner->row = 0;
	return join->rule->returns_unmatched[HP_PROBE] ? RETURN_UNMATCHED_PROBE :
													 NEED_PIECE;
}

/* Make pairs of a window's next unmarked rows.  False if there are no more. */
static bool
find_unmatched(HpJoiner *joiner, HpSide side, const bool *marks)
{
	HpPairs *pairs = &joiner->pairs;
	const HpBatch *rows = joiner->windows[side].rows;
	uint32 row = joiner->row;
	uint32 count = 0;

	for (; row < rows->count && count < joiner->max_pairs; row++)
	{
		pairs->row[side][count] = row;
		count += !marks[row];
	}

	joiner->row = row;
	pairs->count = count;
	pairs->rows[side] = rows;
	pairs->rows[side == HP_PROBE ? HP_BUILD : HP_PROBE] = NULL;
	return count > 0;
}

static JoinerState
return_unmatched_build(HpJoiner *joiner)
{
	const HpWindow *build = &joiner->windows[HP_BUILD];

	if (find_unmatched(joiner, HP_BUILD, joiner->build_marks + build->first))
		return RETURN_UNMATCHED_BUILD;
	if (hp_window_at_end(build))
		return NEED_UNIT;

	load_chunk(joiner);
	joiner->row = 0;
	return RETURN_UNMATCHED_BUILD;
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
	joiner->pairs = *pairs;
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
		case WALK_CHAINS:
			return return_matches(joiner);
		case RETURN_UNMATCHED_PROBE:
			return find_unmatched(joiner, HP_PROBE, joiner->probe_marks) ?
					   RETURN_UNMATCHED_PROBE :
					   NEED_PIECE;
		case RETURN_UNMATCHED_BUILD:
			return return_unmatched_build(joiner);
		case FINISHED:
			break;
	}
	return FINISHED;
}

const HpPairs *
hp_joiner_next(HpJoiner *joiner)
{
	HpCall *call = joiner->join->call;

	hp_call_enter(call, HP_PHASE_JOIN);
	joiner->pairs.count = 0;
	while (joiner->pairs.count == 0 && joiner->state != FINISHED)
	{
		CHECK_FOR_INTERRUPTS();
		joiner->state = step(joiner);
	}
	hp_call_enter(call, HP_PHASE_OUTPUT);
	return joiner->pairs.count > 0 ? &joiner->pairs : NULL;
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
