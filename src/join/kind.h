/*
 * kind.h
 *		The kinds of join, and which rows each returns.
 *
 * Inside a join the probe side is the left one and the build side the right.
 * Every kind has a mirror image, so either input can be the build side.
 */
#ifndef HASHPART_JOIN_KIND_H
#define HASHPART_JOIN_KIND_H

typedef enum HpSide
{
	HP_PROBE,
	HP_BUILD
} HpSide;

#define HP_NUM_SIDES 2

typedef enum HpJoinKind
{
	HP_INNER_JOIN,
	HP_LEFT_JOIN,
	HP_RIGHT_JOIN,
	HP_FULL_JOIN,
	HP_SEMI_JOIN,
	HP_ANTI_JOIN,
	HP_RIGHT_SEMI_JOIN,
	HP_RIGHT_ANTI_JOIN
} HpJoinKind;

typedef struct HpJoinRule
{
	const char *name;
	HpJoinKind mirror;
	bool returns_matches; /* as they are found */
	bool returns_unmatched[HP_NUM_SIDES];
	bool matches_once[HP_NUM_SIDES]; /* a row's first match is its last */
} HpJoinRule;

extern const HpJoinRule hp_join_rules[];

/*
 * Must the join remember which of this side's rows have matched?  If it marks
 * build rows, it ends by returning either the unmatched or the matched ones.
 */
static inline bool
hp_join_marks(const HpJoinRule *rule, HpSide side)
{
	return rule->returns_unmatched[side] || rule->matches_once[side];
}

#endif /* HASHPART_JOIN_KIND_H */
