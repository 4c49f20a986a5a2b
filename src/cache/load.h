/*
 * load.h
 *		Make the cache hold what is wished for of a table.
 */
#ifndef HASHPART_CACHE_LOAD_H
#define HASHPART_CACHE_LOAD_H

#include "utils/rel.h"

#include "executor/call.h"
#include "protocol/cache.h"

/*
 * Load the segments that lack an all-visible page or a wished column.  The
 * caller holds the lock on the table's wishes.  False, with the reason, if not
 * all of them could be loaded.
 */
extern bool hp_load_table(HpCall *call, Relation table, HpLocation location,
						  HpText *reason);

#endif /* HASHPART_CACHE_LOAD_H */
