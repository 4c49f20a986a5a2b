/*
 * search.h
 *		Where in the planner's search for a join order the node is offered.
 */
#ifndef HASHPART_JOIN_SEARCH_H
#define HASHPART_JOIN_SEARCH_H

#include "nodes/pathnodes.h"

typedef struct HpOffers
{
	bool serial;
	bool parallel;
} HpOffers;

extern void hp_install_join_search(void);

/* Which paths to offer for the join that the planner is considering now. */
extern HpOffers hp_search_offers(const PlannerInfo *root);

/* Is it a nested loop that tests every pair of rows? */
extern bool hp_is_blind_loop(const Path *path);

#endif /* HASHPART_JOIN_SEARCH_H */
