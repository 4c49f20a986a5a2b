/*
 * evict.h
 *		Take columns out of the cache.
 */
#ifndef HASHPART_EVICT_H
#define HASHPART_EVICT_H

#include "access/attnum.h"
#include "nodes/bitmapset.h"

#include "client/link.h"

/* In ascending order. */
extern AttrNumber *hp_list_attnums(const Bitmapset *columns, uint32 *count);

extern bool hp_send_keep(HpLink *link, const HpKeep *keep,
						 const AttrNumber *attnums, HpReply *reply);

/*
 * Withdraw the wishes for these columns, and drop their data.  The caller holds
 * the lock on the table's wishes.  Returns the bytes freed.
 */
extern uint64 hp_drop_columns(HpTableName table, const Bitmapset *attnums);

/*
 * Try to free so many bytes for this table.  Returns whether any column went.
 */
extern bool hp_evict_for(HpTableName table, Size bytes);

#endif /* HASHPART_EVICT_H */
