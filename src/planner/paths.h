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

/* Is any part of it run for each row of a nested loop, with that row's values?
 */
extern bool hp_path_has_look_ups(Path *path);

#endif /* HASHPART_PLANNER_PATHS_H */
