/*
 * cache.c
 *		The tables whose columns the service holds.
 *
 * The service has no policy.  Backends know what was asked for and what has
 * changed, so they say what to keep, and they evict when it answers FULL.
 *
 * Backends take turns at a table under a lock, and connect anew for each turn.
 * One that is cancelled gives up the lock while its request may still be on its
 * way here.  So a request is void once a later connection has sent a KEEP.
 */
#include <search.h>
#include <stdlib.h>

#include "service/cache.h"
#include "service/gpu.h"

/* As many as a table's block numbers reach. */
#define MAX_SEGMENTS (UINT32_MAX / HP_SEGMENT_PAGES + 1)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tables; /* a tree of HpCachedTable, by name */
static size_t cached_bytes[HP_NUM_LOCATIONS];
static int tables_on_gpu;

static const char *const full_reasons[] = {
	[HP_ON_CPU] = "the cache is full: raise hashpart.cache_memory",
	[HP_ON_GPU] = "the cache is full: raise hashpart.gpu_memory"};

HpAccount *
hp_cache_account(HpLocation location, HpText *reason)
{
	if (location == HP_ON_CPU)
		return &hp_host_account;
	return hp_gpu_is_usable(reason) ? &hp_gpu.account : NULL;
}

void
hp_cache_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void
hp_cache_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static int
compare_names(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(HpTableName));
}

static HpCachedTable *
find_any_version(const HpTableName *name)
{
	HpCachedTable **found = tfind(name, &tables, compare_names);

	return found ? *found : NULL;
}

HpCachedTable *
hp_cache_find(const HpTableName *name, const HpTableVersion *version)
{
	HpCachedTable *table = find_any_version(name);

	return table && memcmp(&table->version, version, sizeof(*version)) == 0 ?
			   table :
			   NULL;
}

/* Returns the old one, for the caller to let go of outside the lock. */
static HpSegment *
swap_segment(HpCachedTable *table, uint32_t number, HpSegment *segment)
{
	HpSegment *old = table->segments[number];

	cached_bytes[table->name.location] +=
		hp_segment_bytes(segment) - hp_segment_bytes(old);
	table->segments[number] = segment;
	return old;
}

static size_t
column_bytes(const HpSegment *segment)
{
	return segment ? hp_segment_bytes(segment) -
						 segment->npages * sizeof(HpSegmentPage) :
					 0;
}

/* The table as a KEEP would have it, still without segments. */
static HpCachedTable *
create_table(const HpKeep *keep, const int16_t *attnums,
			 const HpCachedTable *old)
{
	HpCachedTable *table = hp_calloc(1, sizeof(HpCachedTable));

	table->name = keep->name;
	table->version = keep->only_drop ? old->version : keep->version;
	table->nsegments = keep->only_drop ? old->nsegments : keep->nsegments;
	table->segments = hp_calloc(table->nsegments, sizeof(HpSegment *));
	table->ncolumns = keep->ncolumns;
	table->attnums = memcpy(hp_calloc(keep->ncolumns, sizeof(int16_t)), attnums,
							keep->ncolumns * sizeof(int16_t));
	table->rows_served = hp_calloc(keep->ncolumns, sizeof(uint64_t));
	for (uint32_t i = 0; old != NULL && i < keep->ncolumns; i++)
	{
		int place = hp_find_attnum(old->attnums, old->ncolumns, attnums[i]);

		table->rows_served[i] = place >= 0 ? old->rows_served[place] : 0;
	}
	return table;
}

static HpSegment *
what_is_kept(HpSegment *segment, const HpCachedTable *table)
{
	for (uint32_t i = 0; i < segment->ncolumns; i++)
		if (hp_find_attnum(table->attnums, table->ncolumns,
						   segment->attnums[i]) < 0)
			return hp_segment_narrow(segment, table->attnums, table->ncolumns);
	segment->references++;
	return segment;
}

/* "table" may be NULL.  Returns the bytes of columns that it has not taken. */
static size_t
hand_over(const HpCachedTable *old, HpCachedTable *table)
{
	size_t freed = 0;

	if (table != NULL &&
		memcmp(&table->version, &old->version, sizeof(old->version)) != 0)
		table = NULL;
	for (uint32_t i = 0; i < old->nsegments; i++)
	{
		HpSegment *segment = old->segments[i];

		cached_bytes[old->name.location] -= hp_segment_bytes(segment);
		freed += column_bytes(segment);
		if (segment != NULL && table != NULL && i < table->nsegments)
		{
			swap_segment(table, i, what_is_kept(segment, table));
			freed -= column_bytes(table->segments[i]);
		}
	}
	return freed;
}

static void
free_table(HpCachedTable *table)
{
	for (uint32_t i = 0; i < table->nsegments; i++)
		hp_segment_let_go(table->segments[i]);
	free(table->segments);
	free(table->attnums);
	free(table->rows_served);
	free(table);
}

static size_t
replace_table(const HpClient *client, const HpKeep *keep,
			  const int16_t *attnums)
{
	HpCachedTable *table = NULL;
	HpCachedTable *old;
	size_t freed = 0;

	hp_cache_lock();
	old = find_any_version(&keep->name);
	if (old != NULL && old->kept_by > client->serial)
	{
		hp_cache_unlock();
		return 0;
	}
	if (keep->ncolumns > 0 && (old != NULL || !keep->only_drop))
	{
		table = create_table(keep, attnums, old);
		table->kept_by = client->serial;
	}
	if (old != NULL)
	{
		freed = hand_over(old, table);
		tdelete(old, &tables, compare_names);
	}
	if (table != NULL && tsearch(table, &tables, compare_names) == NULL)
		hp_give_up(&(HpText){"out of memory"});
	if (keep->name.location == HP_ON_GPU)
	{
		tables_on_gpu += (table != NULL) - (old != NULL);
		hp_gpu_set_caching(tables_on_gpu > 0);
	}
	hp_cache_unlock();

	if (old != NULL)
		free_table(old);
	return freed;
}

static bool
ascend(const int16_t *attnums, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++)
		if (attnums[i] <= attnums[i - 1])
			return false;
	return true;
}

bool
hp_serve_keep(HpClient *client)
{
	const HpKeep *keep = hp_take(&client->payload, 1, sizeof(HpKeep));
	const int16_t *attnums =
		keep ? hp_take(&client->payload, keep->ncolumns, sizeof(int16_t)) :
			   NULL;
	HpReply reply = {.kind = HP_REPLY_DONE};
	HpAccount *account;

	if (attnums == NULL || keep->name.location >= HP_NUM_LOCATIONS ||
		keep->nsegments > MAX_SEGMENTS || !ascend(attnums, keep->ncolumns))
		return hp_reject(client, "its table is malformed");
	account = hp_cache_account(keep->name.location, &reply.text);
	if (account == NULL)
		return hp_decline(client, HP_REPLY_REFUSED, reply.text.text);

	reply.amount = replace_table(client, keep, attnums);
	if (reply.amount > 0)
	{
		hp_begin_work(account->engine);
		account->engine->trim();
		hp_finish_work(account->engine);
	}
	return hp_reply(client, reply, NULL, -1);
}

/* Put a segment, or none for now, in the place that the message names. */
static HpReplyKind
install(const HpClient *client, const HpSegmentMessage *message,
		const HpAccount *account, HpSegment *segment)
{
	const HpSegmentHeader *header = message->header;
	HpReplyKind outcome = HP_REPLY_DONE;
	HpCachedTable *table;

	hp_cache_lock();
	table = hp_cache_find(&header->name, &header->version);
	if (table == NULL || table->kept_by > client->serial ||
		header->number >= table->nsegments ||
		header->ncolumns != table->ncolumns ||
		memcmp(message->attnums, table->attnums,
			   table->ncolumns * sizeof(int16_t)) != 0)
		outcome = HP_REPLY_REFUSED;
	else if (cached_bytes[header->name.location] + message->bytes -
				 hp_segment_bytes(table->segments[header->number]) >
			 account->cache_limit)
		outcome = HP_REPLY_FULL;
	else
		segment = swap_segment(table, header->number, segment);
	hp_cache_unlock();

	hp_segment_let_go(segment);
	return outcome;
}

bool
hp_serve_store(HpClient *client)
{
	HpSegmentMessage message;
	HpLocation location;
	HpAccount *account;
	HpReplyKind outcome;
	HpText reason;

	if (!hp_segment_parse(client->payload, &message) ||
		message.header->name.location >= HP_NUM_LOCATIONS ||
		message.header->npages > HP_SEGMENT_PAGES ||
		hp_find_page(&message.header->map.visible, true, message.header->npages,
					 HP_MAX_PATCH_PAGES) < HP_MAX_PATCH_PAGES)
		return hp_reject(client, "its segment is malformed");
	location = message.header->name.location;
	account = hp_cache_account(location, &reason);
	if (account == NULL)
		return hp_decline(client, HP_REPLY_REFUSED, reason.text);

	/*
	 * The old segment goes first, so that a full cache can be brought up to
	 * date.
	 */
	outcome = install(client, &message, account, NULL);
	if (outcome == HP_REPLY_DONE)
	{
		HpSegment *segment = hp_segment_create(&message, account);

		if (segment == NULL)
			hp_service.shortages++;
		outcome = segment ? install(client, &message, account, segment) :
							HP_REPLY_FULL;
	}

	if (outcome == HP_REPLY_DONE)
		return hp_reply(client, (HpReply){.kind = outcome}, NULL, -1);
	return hp_decline(client, outcome,
					  outcome == HP_REPLY_FULL ?
						  full_reasons[location] :
						  "the service restarted during the load: try again");
}
