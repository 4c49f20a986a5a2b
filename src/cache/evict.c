/*
 * evict.c
 *		Take columns out of the cache.
 *
 * Only columns that a scan wished for are evicted, the least recently used
 * first.  They always make way for named ones, and for a table that is new to
 * the cache.  Any other table must have been scanned twice since they were
 * last used, so that tables which are read in turn do not keep pushing each
 * other out.
 */
#include "postgres.h"

#include "cache/evict.h"
#include "cache/wishes.h"

AttrNumber *
hp_list_attnums(const Bitmapset *columns, uint32 *count)
{
	AttrNumber *attnums = palloc(bms_num_members(columns) * sizeof(AttrNumber));

	*count = 0;
	for (int attnum = -1; (attnum = bms_next_member(columns, attnum)) >= 0;)
		attnums[(*count)++] = (AttrNumber) attnum;
	return attnums;
}

bool
hp_send_keep(HpLink *link, const HpKeep *keep, const AttrNumber *attnums,
			 HpReply *reply)
{
	StringInfoData request;

	initStringInfo(&request);
	hp_put(&request, keep, sizeof(*keep));
	hp_put(&request, attnums, keep->ncolumns * sizeof(AttrNumber));
	return hp_link_ask(link, HP_REQUEST_KEEP, &request, reply);
}

/* The data goes first: if we are cancelled, the wish is still there to find. */
uint64
hp_drop_columns(HpTableName table, const Bitmapset *attnums)
{
	HpKeep keep = {.name = table, .only_drop = true};
	const AttrNumber *kept = hp_list_attnums(
		bms_difference(hp_wished_columns(table), attnums), &keep.ncolumns);
	HpLink *link = hp_link_create();
	HpReply reply;
	bool is_dropped =
		hp_link_join(link) && hp_send_keep(link, &keep, kept, &reply);

	hp_link_close(link);
	hp_withdraw_wishes(table, attnums);
	return is_dropped ? reply.amount : 0;
}

/* What was last used before this moment must make way for the table. */
static TimestampTz
claim_of(const HpWish *wishes, int count, HpTableName table)
{
	TimestampTz claim = DT_NOBEGIN;

	for (int i = 0; i < count; i++)
		if (hp_is_same_table(wishes[i].table, table))
			claim = Max(claim, wishes[i].is_named ? DT_NOEND : wishes[i].claim);
	return claim;
}

static int
compare_by_use(const void *left, const void *right)
{
	const HpWish *a = left;
	const HpWish *b = right;

	if (a->used_at != b->used_at)
		return a->used_at < b->used_at ? -1 : 1;
	return memcmp(&a->table, &b->table, sizeof(a->table));
}

/* Those of a table's columns that are still wished for by scans alone. */
static Bitmapset *
without_named(HpTableName table, Bitmapset *attnums)
{
	int count;
	HpWish *wishes = hp_list_wishes(&count);

	for (int i = 0; i < count; i++)
		if (wishes[i].is_named && hp_is_same_table(wishes[i].table, table))
			attnums = bms_del_member(attnums, wishes[i].attnum);
	if (wishes != NULL)
		pfree(wishes);
	return attnums;
}

/*
 * Upkeep may have the victim's lock for a moment, which must not decide whether
 * a named table fits.  Only a named table waits, and only for one without a
 * name, so two loads never wait for each other.
 */
static bool
lock_victim(const HpWish *wishes, int count, HpTableName victim,
			TimestampTz claim)
{
	return hp_lock_wishes(victim,
						  claim == DT_NOEND &&
							  claim_of(wishes, count, victim) != DT_NOEND);
}

bool
hp_evict_for(HpTableName table, Size bytes)
{
	int count;
	HpWish *wishes = hp_list_wishes(&count);
	TimestampTz claim = claim_of(wishes, count, table);
	Bitmapset *victims = NULL;
	bool has_evicted = false;
	uint64 freed = 0;

	if (count > 0)
		qsort(wishes, count, sizeof(HpWish), compare_by_use);
	for (int i = 0; i < count && freed < bytes && wishes[i].used_at < claim;
		 i++)
	{
		const HpWish *wish = &wishes[i];

		if (!wish->is_named && wish->table.location == table.location &&
			(claim == DT_NOEND || !hp_is_same_table(wish->table, table)))
			victims = bms_add_member(victims, wish->attnum);

		/* Columns that one scan used last go together. */
		if (i + 1 < count && compare_by_use(wish, wish + 1) == 0)
			continue;
		if (victims != NULL && lock_victim(wishes, count, wish->table, claim))
		{
			victims = without_named(wish->table, victims);
			has_evicted |= !bms_is_empty(victims);
			hp_note_eviction(wish->table);
			freed += hp_drop_columns(wish->table, victims);
			hp_unlock_wishes(wish->table);
		}
		victims = NULL;
	}
	return has_evicted;
}
