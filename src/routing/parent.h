/*
 * parent.h
 *		Open and check the partitioned table that a user named.
 */
#ifndef HASHPART_PARENT_H
#define HASHPART_PARENT_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

/* Any kind of relation, by an OID that may be stale. */
extern Relation hp_open_table(Oid table, LOCKMODE lock);

/* A table that is PARTITION BY HASH itself, and the current user's to alter. */
extern Relation hp_open_own_parent(Oid table, LOCKMODE lock);
extern void hp_check_owner(Oid table);

extern bool hp_is_hash_partitioned(Relation table);

/* Raise an error unless the table, or one below it, is PARTITION BY HASH. */
extern void hp_check_has_hash_level(Relation table);

/* The partitions that are partitioned in turn, each under AccessShareLock. */
extern List *hp_lock_subparents(Relation table);

#endif /* HASHPART_PARENT_H */
