/*
 * shards.h
 *		Check that a load's shards are alive before any of them commits.
 */
#ifndef HASHPART_SHARDS_H
#define HASHPART_SHARDS_H

/* Call for each leaf that took rows.  Ignores all but postgres_fdw's. */
extern void hp_check_shard_at_commit(Oid leaf);

#endif /* HASHPART_SHARDS_H */
