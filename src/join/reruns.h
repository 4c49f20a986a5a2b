/*
 * reruns.h
 *		Foresee whether a join will be run again, and which inputs will change.
 *
 * These are guesses for costing.  The executor goes by the parameters.
 */
#ifndef HASHPART_JOIN_RERUNS_H
#define HASHPART_JOIN_RERUNS_H

#include "nodes/pathnodes.h"

/* Is this a correlated subquery, or part of a recursion's recursive term? */
extern bool hp_query_is_rerun(const PlannerInfo *root);

/* Do the path's rows depend on an outer query, or on the work table? */
extern bool hp_path_changes(PlannerInfo *root, const Path *path);

#endif /* HASHPART_JOIN_RERUNS_H */
