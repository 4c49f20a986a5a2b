/*
 * wishes.h
 *		Which columns are to be cached, and where.
 *
 * A wish outlives the data: the service's death, and any change to its table.
 * It lasts until it is withdrawn, its column is dropped, or the server stops.
 * Wishes are not transactional.
 */
#ifndef HASHPART_WISHES_H
#define HASHPART_WISHES_H

#include "access/attnum.h"
#include "datatype/timestamp.h"
#include "nodes/bitmapset.h"

#include "protocol/cache.h"

typedef struct HpWish
{
	HpTableName table;
	AttrNumber attnum;
	bool is_named;	   /* else a scan made it, and it may be evicted */
	bool is_cut_short; /* the cache was full when its table was last loaded */
	TimestampTz used_at;
	TimestampTz claim; /* it may evict what was last used before this */
} HpWish;

/* A table of the current database. */
extern HpTableName hp_table_name(Oid relid, HpLocation location);

static inline bool
hp_is_same_table(HpTableName a, HpTableName b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

extern bool hp_wishes_exist(void);

/* False if the server has no shared memory to spare. */
extern bool hp_wish(HpTableName table, const Bitmapset *attnums, bool is_named);
extern void hp_withdraw_wishes(HpTableName table, const Bitmapset *attnums);

/* When scans wish for this table again, it has to earn its claim anew. */
extern void hp_note_eviction(HpTableName table);

extern void hp_set_cut_short(HpTableName table, bool is_cut_short);
extern bool hp_is_cut_short(HpTableName table);

extern Bitmapset *hp_wished_columns(HpTableName table);

/* Note that a scan wants these columns, if they are all wished for. */
extern bool hp_use_wishes(HpTableName table, const Bitmapset *attnums,
						  TimestampTz now);

/* A copy of all, in the order of database, table, location and column. */
extern HpWish *hp_list_wishes(int *count);

/* The first database after this one that has wishes, or InvalidOid. */
extern Oid hp_next_wishing_database(Oid database);

/*
 * Whoever changes a table's wishes or data holds its lock, which ends with the
 * transaction at the latest.  Queries do not take it.
 */
extern bool hp_lock_wishes(HpTableName table, bool wait);
extern void hp_unlock_wishes(HpTableName table);

/* Is this the lock of some table's wishes? */
struct LOCKTAG;
extern bool hp_is_wish_lock(const struct LOCKTAG *tag);

#endif /* HASHPART_WISHES_H */
