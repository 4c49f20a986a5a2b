/*
 * kind.c
 *		The kinds of join, and which rows each returns.
 */
#include "postgres.h"

#include "join/kind.h"

const HpJoinRule hp_join_rules[] = {
	[HP_INNER_JOIN] = {"Inner", HP_INNER_JOIN, .returns_matches = true},
	[HP_LEFT_JOIN] = {"Left", HP_RIGHT_JOIN, .returns_matches = true,
					  .returns_unmatched[HP_PROBE] = true},
	[HP_RIGHT_JOIN] = {"Right", HP_LEFT_JOIN, .returns_matches = true,
					   .returns_unmatched[HP_BUILD] = true},
	[HP_FULL_JOIN] = {"Full", HP_FULL_JOIN, .returns_matches = true,
					  .returns_unmatched = {true, true}},
	[HP_SEMI_JOIN] = {"Semi", HP_RIGHT_SEMI_JOIN, .returns_matches = true,
					  .matches_once[HP_PROBE] = true},
	[HP_ANTI_JOIN] = {"Anti", HP_RIGHT_ANTI_JOIN,
					  .returns_unmatched[HP_PROBE] = true,
					  .matches_once[HP_PROBE] = true},
	[HP_RIGHT_SEMI_JOIN] = {"Right Semi", HP_SEMI_JOIN,
							.matches_once[HP_BUILD] = true},
	[HP_RIGHT_ANTI_JOIN] = {"Right Anti", HP_ANTI_JOIN,
							.returns_unmatched[HP_BUILD] = true,
							.matches_once[HP_BUILD] = true},
};
