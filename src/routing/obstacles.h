/*
 * obstacles.h
 *		What would break or vanish if a leaf were replaced.
 */
#ifndef HASHPART_OBSTACLES_H
#define HASHPART_OBSTACLES_H

#include "utils/relcache.h"

/* Raise an error that names the first obstacle.  The leaf must be locked. */
extern void hp_check_replaceable(Oid leaf);

/* Warn of the comments on a leaf's indexes, constraints and triggers. */
extern void hp_warn_of_lost_comments(Relation leaf);

/* Refuse because of a leaf.  "hint" may be NULL. */
extern void hp_refuse_leaf(Oid leaf, const char *reason, const char *hint);

/* Warn that new leaves will lack something that an old one has. */
extern void hp_warn_not_carried(Oid leaf, const char *what, bool unshared);

#endif /* HASHPART_OBSTACLES_H */
