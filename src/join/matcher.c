/*
 * matcher.c
 *		Make a join's result of some probe rows and some build rows.
 *
 * Each probe row leads to a chain of the build rows with its hash.  Walking the
 * chains tests the pairs, marks their rows, and can stop after any pair.
 */
#include "postgres.h"

#include "join/matcher.h"

void
hp_matcher_init(HpMatcher *matcher, const HpJoin *join, uint32 max_pairs,
				HpBatch *probe, HpBatch *build)
{
	matcher->join = join;
	matcher->max_pairs = Min(max_pairs, HP_MAX_PAIRS);
	matcher->rows[HP_PROBE] = probe;
	matcher->rows[HP_BUILD] = build;
	matcher->first_match = palloc(probe->capacity * sizeof(uint32));
	matcher->next_match = palloc(build->capacity * sizeof(uint32));
	if (hp_join_marks(join->rule, HP_PROBE))
		matcher->probe_marks = palloc(probe->capacity);
}

void
hp_matcher_start_probe_rows(HpMatcher *matcher)
{
	matcher->links = matcher->lone_row = 0;
	if (matcher->probe_marks != NULL)
		memset(matcher->probe_marks, false, matcher->rows[HP_PROBE]->count);
}

void
hp_matcher_start_chains(HpMatcher *matcher)
{
	const HpBatch *probe = matcher->rows[HP_PROBE];
	const HpBatchColumn *hashes = hp_hash_column(probe);

	/* The hash under a NULL key is arbitrary, so it may have found a match. */
	if (hashes->has_nulls)
		for (uint32 row = 0; row < probe->count; row++)
			if (hashes->nulls[row])
				matcher->first_match[row] = HP_NO_MATCH;
	matcher->row = 0;
	matcher->link = NULL;
}

/* walk_plain_chains() without a branch to mispredict. */
static void
walk_short_chains(HpMatcher *matcher)
{
	HpPairs *pairs = &matcher->pairs;
	uint32 rows = matcher->rows[HP_PROBE]->count;
	const uint32 *first_match = matcher->first_match;
	uint32 max_pairs = matcher->max_pairs;
	uint32 row = matcher->row;
	uint32 count = 0;

	for (; row < rows && count < max_pairs; row++)
	{
		uint32 match = first_match[row];

		pairs->row[HP_PROBE][count] = row;
		pairs->row[HP_BUILD][count] = match;
		count += match != HP_NO_MATCH;
	}
	pairs->count = count;
	matcher->row = row;
}

/* walk_chains() for an inner join in which every link is a pair. */
static void
walk_plain_chains(HpMatcher *matcher)
{
	HpPairs *pairs = &matcher->pairs;
	uint32 rows = matcher->rows[HP_PROBE]->count;
	const uint32 *first_match = matcher->first_match;
	uint32 *next_match = matcher->next_match;
	uint32 max_pairs = matcher->max_pairs;
	uint32 row = matcher->row;
	uint32 match = matcher->link ? *matcher->link : HP_NO_MATCH;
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
	matcher->links += count;
	matcher->row = row;
	matcher->link = match == HP_NO_MATCH ?
						NULL :
						&next_match[pairs->row[HP_BUILD][count - 1]];
}

/* Has this build row a NULL key, or has it had the one match that it may? */
static inline bool
is_spent(const HpMatcher *matcher, uint32 row)
{
	const HpBatchColumn *hashes = hp_hash_column(matcher->rows[HP_BUILD]);

	return (hashes->has_nulls && hashes->nulls[row]) ||
		   (matcher->join->rule->matches_once[HP_BUILD] &&
			matcher->build_marks[row]);
}

static inline void
record_match(HpMatcher *matcher, uint32 probe_row, uint32 build_row)
{
	HpPairs *pairs = &matcher->pairs;

	if (matcher->probe_marks != NULL)
		matcher->probe_marks[probe_row] = true;
	if (matcher->build_marks != NULL)
		matcher->build_marks[build_row] = true;
	if (matcher->join->rule->returns_matches)
	{
		pairs->row[HP_PROBE][pairs->count] = probe_row;
		pairs->row[HP_BUILD][pairs->count++] = build_row;
	}
}

/* Follow the chain of the probe row before "row", while the pairs have room. */
static pg_attribute_always_inline void
walk_chain(HpMatcher *matcher)
{
	const HpJoin *join = matcher->join;
	uint32 probe_row = matcher->row - 1;
	uint32 *link = matcher->link;

	while (*link != HP_NO_MATCH)
	{
		uint32 build_row = *link;

		if (matcher->pairs.count == matcher->max_pairs)
		{
			matcher->link = link;
			return;
		}

		link = &matcher->next_match[build_row];
		matcher->links++;

		/* Other probe rows lead here too, so spare them what follows. */
		if (is_spent(matcher, build_row))
		{
			while (*link != HP_NO_MATCH && is_spent(matcher, *link))
				*link = matcher->next_match[*link];
			continue;
		}

		if (join->test == NULL ||
			join->test(join->test_arg, matcher->rows, probe_row, build_row))
		{
			record_match(matcher, probe_row, build_row);
			if (join->rule->matches_once[HP_PROBE])
				break;
		}
		if (matcher->chains_are_short)
			break;
	}
	matcher->link = NULL;
}

static void
walk_chains(HpMatcher *matcher)
{
	uint32 rows = matcher->rows[HP_PROBE]->count;
	bool once = matcher->join->rule->matches_once[HP_PROBE];

	matcher->pairs.count = 0;
	if (matcher->link != NULL)
		walk_chain(matcher);
	while (matcher->link == NULL && matcher->row < rows)
	{
		uint32 row = matcher->row++;

		/* It may have had its match among other build rows. */
		if (once && matcher->probe_marks[row])
			continue;
		matcher->link = &matcher->first_match[row];
		walk_chain(matcher);
	}
}

bool
hp_matcher_next_matches(HpMatcher *matcher)
{
	const HpJoin *join = matcher->join;

	for (int side = 0; side < HP_NUM_SIDES; side++)
		matcher->pairs.rows[side] = matcher->rows[side];
	if (join->test != NULL || join->rule != &hp_join_rules[HP_INNER_JOIN])
		walk_chains(matcher);
	else if (matcher->chains_are_short)
		walk_short_chains(matcher);
	else
		walk_plain_chains(matcher);
	return matcher->pairs.count > 0;
}

bool
hp_matcher_probe_is_spent(const HpMatcher *matcher)
{
	return matcher->join->rule->matches_once[HP_PROBE] &&
		   memchr(matcher->probe_marks, false,
				  matcher->rows[HP_PROBE]->count) == NULL;
}

bool
hp_matcher_next_lone_rows(HpMatcher *matcher, HpSide side)
{
	const HpJoinRule *rule = matcher->join->rule;
	const bool *marks =
		side == HP_PROBE ? matcher->probe_marks : matcher->build_marks;
	bool wanted = !rule->returns_unmatched[side];
	HpPairs *pairs = &matcher->pairs;
	const HpBatch *rows = matcher->rows[side];
	uint32 row = matcher->lone_row;
	uint32 count = 0;

	Assert(side == HP_PROBE ? !wanted : hp_join_marks(rule, side));
	for (; row < rows->count && count < matcher->max_pairs; row++)
	{
		pairs->row[side][count] = row;
		count += marks[row] == wanted;
	}

	matcher->lone_row = count > 0 ? row : 0;
	pairs->count = count;
	pairs->rows[side] = rows;
	pairs->rows[side == HP_PROBE ? HP_BUILD : HP_PROBE] = NULL;
	return count > 0;
}
