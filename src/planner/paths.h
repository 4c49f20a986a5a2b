/*
 * paths.h
 *		Look into a tree of paths, for which PostgreSQL has no walker.
 */
#ifndef HASHPART_PLANNER_PATHS_H
#define HASHPART_PLANNER_PATHS_H

#include "nodes/pathnodes.h"

/* Those of a fused path are its stock path's. */
extern List *hp_path_inputs(Path *path);

/* Is it fused, or the general join? */
extern bool hp_is_our_path(const Path *path);

/* The rows that its nested loops fetch by their outer rows' values. */
extern double hp_count_look_ups(Path *path);

#endif /* HASHPART_PLANNER_PATHS_H */
