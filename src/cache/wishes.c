/*
 * wishes.c
 *		Which columns are to be cached, and where.
 *
 * The wishes are a sorted array in a pinned segment, which is replaced by a
 * larger one when it is full.  A DSA would raise an error where we must not: a
 * scan may make wishes, and has to succeed without them.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/lwlock.h"
#include "utils/timestamp.h"

#include "cache/wishes.h"
#include "executor/shmem.h"
#include "spill/slab.h"

#define FIRST_CAPACITY 1024
#define EVICTION_SLOTS 1024

/* Users' advisory locks have 1 or 2 in this field. */
#define ADVISORY_LOCK_CLASS 0x6870

typedef struct Registry
{
	LWLock lock;
	dsm_handle handle;
	int capacity;
	int count;

	/* By a hash of the table.  A collision only delays a load by one scan. */
	bool was_evicted[EVICTION_SLOTS];
} Registry;

static Registry *registry;
static dsm_segment *mapping;

HpTableName
hp_table_name(Oid relid, HpLocation location)
{
	return (HpTableName){MyDatabaseId, relid, location};
}

static void
initialize_registry(void *memory)
{
	Registry *new_registry = memset(memory, 0, sizeof(Registry));

	LWLockInitialize(&new_registry->lock, LWLockNewTrancheId());
}

static bool
attach_registry(void)
{
	static bool has_tried = false;

	if (!has_tried)
	{
		registry = hp_shmem_attach("hashpart wishes", sizeof(Registry),
								   initialize_registry);
		if (registry != NULL)
			LWLockRegisterTranche(registry->lock.tranche, "HashpartWishes");
		has_tried = true;
	}
	return registry != NULL;
}

/* Without the lock, which a server that caches nothing never takes. */
bool
hp_wishes_exist(void)
{
	return attach_registry() && registry->count > 0;
}

static void
keep_mapping(dsm_segment *segment)
{
	if (mapping != NULL)
		dsm_detach(mapping);
	mapping = segment;
	dsm_pin_mapping(segment);
}

/* NULL if there has never been a wish. */
static HpWish *
lock_array(LWLockMode mode)
{
	LWLockAcquire(&registry->lock, mode);
	if (registry->capacity == 0)
		return NULL;
	if (mapping == NULL || dsm_segment_handle(mapping) != registry->handle)
	{
		dsm_segment *segment = dsm_attach(registry->handle);

		if (segment == NULL)
			elog(ERROR, "could not map the hashpart cache's wishes");
		keep_mapping(segment);
	}
	return dsm_segment_address(mapping);
}

static HpWish *
make_room(HpWish *wishes, int count)
{
	int capacity = Max(2 * count, FIRST_CAPACITY);
	dsm_segment *segment;

	if (count <= registry->capacity)
		return wishes;
	segment = hp_slab_try_create(capacity * sizeof(HpWish));
	if (segment == NULL)
		return NULL;

	dsm_pin_segment(segment);
	if (wishes != NULL)
	{
		memcpy(dsm_segment_address(segment), wishes,
			   registry->count * sizeof(HpWish));
		dsm_unpin_segment(registry->handle);
	}
	registry->handle = dsm_segment_handle(segment);
	registry->capacity = capacity;
	keep_mapping(segment);
	return dsm_segment_address(segment);
}

static int
compare(const HpWish *wish, HpTableName table, int attnum)
{
	if (wish->table.database != table.database)
		return wish->table.database < table.database ? -1 : 1;
	if (wish->table.relation != table.relation)
		return wish->table.relation < table.relation ? -1 : 1;
	if (wish->table.location != table.location)
		return wish->table.location < table.location ? -1 : 1;
	return wish->attnum - attnum;
}

/* The place of the first wish that is not before this column's. */
static int
find_place(const HpWish *wishes, HpTableName table, int attnum)
{
	int low = 0;

	for (int high = wishes ? registry->count : 0; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (compare(&wishes[middle], table, attnum) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static HpWish *
find_wish(HpWish *wishes, HpTableName table, int attnum)
{
	int place = find_place(wishes, table, attnum);

	return wishes != NULL && place < registry->count &&
				   compare(&wishes[place], table, attnum) == 0 ?
			   &wishes[place] :
			   NULL;
}

static bool *
eviction_flag(HpTableName table)
{
	return &registry->was_evicted[hash_bytes((unsigned char *) &table,
											 sizeof(table)) %
								  EVICTION_SLOTS];
}

void
hp_note_eviction(HpTableName table)
{
	*eviction_flag(table) = true;
}

bool
hp_wish(HpTableName table, const Bitmapset *attnums, bool is_named)
{
	TimestampTz now = GetCurrentTimestamp();
	HpWish *wishes;

	if (!attach_registry())
		return false;
	wishes = lock_array(LW_EXCLUSIVE);
	wishes = make_room(wishes, registry->count + bms_num_members(attnums));
	for (int attnum = -1;
		 wishes != NULL && (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		int place = find_place(wishes, table, attnum);

		if (find_wish(wishes, table, attnum) == NULL)
		{
			memmove(wishes + place + 1, wishes + place,
					(registry->count++ - place) * sizeof(HpWish));
			wishes[place] =
				(HpWish){table, (AttrNumber) attnum,
						 false, false,
						 now,	*eviction_flag(table) ? DT_NOBEGIN : now};
		}
		wishes[place].is_named |= is_named;
	}
	LWLockRelease(&registry->lock);
	return wishes != NULL;
}

void
hp_withdraw_wishes(HpTableName table, const Bitmapset *attnums)
{
	HpWish *wishes;

	if (!hp_wishes_exist())
		return;
	wishes = lock_array(LW_EXCLUSIVE);
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		HpWish *wish = find_wish(wishes, table, attnum);

		if (wish != NULL)
			memmove(wish, wish + 1,
					(--registry->count - (wish - wishes)) * sizeof(HpWish));
	}
	LWLockRelease(&registry->lock);
}

void
hp_set_cut_short(HpTableName table, bool is_cut_short)
{
	HpWish *wishes;

	if (!hp_wishes_exist())
		return;
	wishes = lock_array(LW_EXCLUSIVE);
	for (int i = find_place(wishes, table, 0),
			 end = find_place(wishes, table, MaxAttrNumber);
		 i < end; i++)
		wishes[i].is_cut_short = is_cut_short;
	LWLockRelease(&registry->lock);
}

bool
hp_is_cut_short(HpTableName table)
{
	const HpWish *wishes;
	bool is_cut_short;
	int first;

	if (!hp_wishes_exist())
		return false;
	wishes = lock_array(LW_SHARED);
	first = find_place(wishes, table, 0);
	is_cut_short = first < find_place(wishes, table, MaxAttrNumber) &&
				   wishes[first].is_cut_short;
	LWLockRelease(&registry->lock);
	return is_cut_short;
}

Bitmapset *
hp_wished_columns(HpTableName table)
{
	Bitmapset *attnums = NULL;
	const HpWish *wishes;

	if (!hp_wishes_exist())
		return NULL;
	wishes = lock_array(LW_SHARED);
	for (int i = find_place(wishes, table, 0),
			 end = find_place(wishes, table, MaxAttrNumber);
		 i < end; i++)
		attnums = bms_add_member(attnums, wishes[i].attnum);
	LWLockRelease(&registry->lock);
	return attnums;
}

bool
hp_use_wishes(HpTableName table, const Bitmapset *attnums, TimestampTz now)
{
	HpWish *wishes;
	bool has_all = true;

	if (!hp_wishes_exist())
		return false;
	wishes = lock_array(LW_EXCLUSIVE);
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		has_all &= find_wish(wishes, table, attnum) != NULL;
	for (int attnum = -1;
		 has_all && (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		HpWish *wish = find_wish(wishes, table, attnum);

		wish->claim = wish->used_at;
		wish->used_at = now;
	}
	LWLockRelease(&registry->lock);
	return has_all;
}

HpWish *
hp_list_wishes(int *count)
{
	const HpWish *wishes;
	HpWish *copy;

	*count = 0;
	if (!hp_wishes_exist())
		return NULL;
	wishes = lock_array(LW_SHARED);
	*count = registry->count;
	copy = palloc(*count * sizeof(HpWish));
	for (int i = 0; wishes != NULL && i < *count; i++)
		copy[i] = wishes[i];
	LWLockRelease(&registry->lock);
	return copy;
}

Oid
hp_next_wishing_database(Oid database)
{
	const HpWish *wishes;
	Oid next = InvalidOid;
	int place;

	if (!hp_wishes_exist())
		return InvalidOid;
	wishes = lock_array(LW_SHARED);
	place = find_place(
		wishes, (HpTableName){database, PG_UINT32_MAX, HP_NUM_LOCATIONS}, 0);
	if (wishes != NULL && place < registry->count)
		next = wishes[place].table.database;
	LWLockRelease(&registry->lock);
	return next;
}

/* Advisory, since a standby allows no strong lock of another kind. */
static LOCKTAG
lock_tag(HpTableName table)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, table.database, table.relation, table.location,
						 ADVISORY_LOCK_CLASS);
	return tag;
}

bool
hp_lock_wishes(HpTableName table, bool wait)
{
	LOCKTAG tag = lock_tag(table);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) !=
		   LOCKACQUIRE_NOT_AVAIL;
}

void
hp_unlock_wishes(HpTableName table)
{
	LOCKTAG tag = lock_tag(table);

	LockRelease(&tag, ExclusiveLock, false);
}

bool
hp_is_wish_lock(const LOCKTAG *tag)
{
	return tag->locktag_type == LOCKTAG_ADVISORY &&
		   tag->locktag_field4 == ADVISORY_LOCK_CLASS;
}
