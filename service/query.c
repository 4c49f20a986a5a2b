/*
 * query.c
 *		Pin segments for a query, and settle which of their pages it may use.
 *
 * This is the service's half of the rules that src/cache/visibility.c argues.
 */
#include <stdlib.h>
#include <unistd.h>

#include "lib/cpu.h"
#include "service/cache.h"
#include "service/gpu.h"
#include "service/program.h"

typedef struct HpQueryMemory
{
	struct HpQueryMemory *next;
	HpAccount *account;
	void *address;
	size_t size;
} HpQueryMemory;

static LIST_HEAD(, HpQuery)
	listed_queries = LIST_HEAD_INITIALIZER(listed_queries);
static uint32_t queries_begun;

void *
hp_query_allocate(HpQuery *query, HpAccount *account, size_t size)
{
	void *address = hp_allocate(account, size);
	HpQueryMemory *memory;

	if (address == NULL)
		return NULL;
	memory = hp_calloc(1, sizeof(HpQueryMemory));
	*memory = (HpQueryMemory){query->memory, account, address, size};
	query->memory = memory;
	return address;
}

bool
hp_decline_for_memory(HpClient *client, const HpAccount *account)
{
	if (account != &hp_gpu.account)
		return hp_decline(
			client, HP_REPLY_REFUSED,
			"there is too little memory for cached rows: raise hashpart.work_mem");
	hp_service.shortages++;
	return hp_decline(
		client, HP_REPLY_REFUSED,
		"there is too little device memory for the call: raise hashpart.gpu_memory");
}

static int
compare_patches(const void *left, const void *right)
{
	uint64_t a = (*(HpSegment *const *) left)->pages[0].mark;
	uint64_t b = (*(HpSegment *const *) right)->pages[0].mark;

	return (a > b) - (a < b);
}

void
hp_close_patches(HpQuery *query)
{
	hp_cache_lock();
	if (query->is_listed)
		LIST_REMOVE(query, link);
	query->is_listed = false;
	hp_cache_unlock();
	if (query->npatches > 1)
		qsort(query->patches, query->npatches, sizeof(HpSegment *),
			  compare_patches);
}

void
hp_query_let_go(HpQuery *query)
{
	bool is_last;

	hp_cache_lock();
	is_last = --query->references == 0;
	hp_cache_unlock();
	if (!is_last)
		return;

	for (HpQueryMemory *memory; (memory = query->memory) != NULL; free(memory))
	{
		query->memory = memory->next;
		hp_release(memory->account, memory->address, memory->size);
	}
	for (uint32_t i = 0; i < query->nsegments; i++)
		hp_segment_let_go(query->segments[i].segment);
	for (uint32_t i = 0; i < query->npatches; i++)
		hp_segment_let_go(query->patches[i]);

	free(query->patches);
	free(query->segments);
	free(query->tables);
	free(query->request);
	free(query);
}

void
hp_end_query(HpClient *client)
{
	if (client->query == NULL)
		return;
	hp_close_patches(client->query);
	hp_query_let_go(client->query);
	client->query = NULL;
}

static bool
parse_tables(HpQuery *query, HpPayload *payload, const HpPin *pin)
{
	uint32_t nsegments = 0;

	if (pin->ncolumns > HP_MAX_VALUES ||
		pin->ntables > payload->left / sizeof(HpPinTable))
		return false;
	query->ncolumns = pin->ncolumns;
	query->tables = hp_calloc(pin->ntables, sizeof(HpQueryTable));
	for (; query->ntables < pin->ntables; query->ntables++)
	{
		HpQueryTable *table = &query->tables[query->ntables];

		table->request = hp_take(payload, 1, sizeof(HpPinTable));
		table->attnums = hp_take(payload, pin->ncolumns, sizeof(int16_t));
		if (table->request == NULL || table->attnums == NULL ||
			table->request->name.location != pin->location)
			return false;
		table->maps =
			hp_take(payload, table->request->nsegments, sizeof(HpMapView));
		if (table->maps == NULL)
			return false;
		nsegments += table->request->nsegments;
	}
	query->segments = hp_calloc(nsegments, sizeof(HpPinnedSegment));
	return true;
}

static void
count_valid_rows(HpPinnedSegment *pinned)
{
	const HpSegment *segment = pinned->segment;

	pinned->state.rows = 0;
	for (HpStretch pages = {0};
		 hp_next_stretch(&pinned->state.pages, true, segment->npages, &pages);)
		pinned->state.rows += hp_rows_before_page(segment, pages.end) -
							  hp_rows_before_page(segment, pages.first);
}

/* Also adds up the sizes of its columns. */
static bool
has_all_columns(const HpQuery *query, const HpSegment *segment,
				const int16_t *attnums, HpColumnFigures *figures)
{
	bool has_all = segment != NULL;

	for (uint32_t i = 0; i < query->ncolumns; i++)
	{
		const HpVector *vector = hp_segment_vector(segment, attnums[i]);

		has_all &= vector != NULL;
		figures[i].bytes += vector ? vector->header.size : 0;
	}
	return has_all;
}

static void
pin_segment(HpPinnedSegment *pinned, HpSegment *segment, const HpMapView *map)
{
	segment->references++;
	pinned->segment = segment;
	pinned->map_lsn = map->lsn;
	pinned->state.pages = segment->valid.visible;
	hp_intersect_pages(&pinned->state.pages, &map->visible);
	pinned->state.in_doubt = map->lsn != segment->valid.lsn &&
							 hp_count_pages(&pinned->state.pages) > 0;
	count_valid_rows(pinned);
}

static void
pin_table(HpQuery *query, uint32_t number, HpColumnFigures *figures)
{
	const HpQueryTable *table = &query->tables[number];
	const HpCachedTable *cached =
		hp_cache_find(&table->request->name, &table->request->version);

	for (uint32_t i = 0; i < table->request->nsegments; i++)
	{
		HpPinnedSegment *pinned = &query->segments[query->nsegments++];

		pinned->table = number;
		if (cached != NULL && i < cached->nsegments &&
			has_all_columns(query, cached->segments[i], table->attnums,
							figures))
			pin_segment(pinned, cached->segments[i], &table->maps[i]);
	}
	for (uint32_t i = 0; cached != NULL && i < query->ncolumns; i++)
	{
		int place = hp_find_attnum(cached->attnums, cached->ncolumns,
								   table->attnums[i]);

		figures[i].rows_served = place >= 0 ? cached->rows_served[place] : 0;
	}
}

static void
add_states(HpAnswer *answer, const HpQuery *query)
{
	HpSegmentState *states =
		hp_answer_add(answer, NULL, query->nsegments * sizeof(HpSegmentState));

	for (uint32_t i = 0; i < query->nsegments; i++)
		states[i] = query->segments[i].state;
}

static void
add_page_lsns(HpAnswer *answer, const HpSegment *segment)
{
	uint64_t *lsns =
		hp_answer_add(answer, NULL, HP_SEGMENT_PAGES * sizeof(uint64_t));

	for (uint32_t page = 0; page < segment->npages; page++)
		lsns[page] = segment->pages[page].mark;
}

static HpQuery *
begin_query(HpClient *client)
{
	HpQuery *query = hp_calloc(1, sizeof(HpQuery));

	hp_end_query(client);
	client->query = query;
	client->shortages = hp_service.shortages;
	query->request = client->payload_memory;
	client->payload_memory = NULL;
	query->references = 1;
	query->host.engine = &hp_cpu_engine;
	return query;
}

bool
hp_serve_pin(HpClient *client)
{
	HpQuery *query = begin_query(client);
	const HpPin *pin = hp_take(&client->payload, 1, sizeof(HpPin));
	HpAnswer answer = {0};
	HpColumnFigures *figures;
	size_t nfigures;
	HpText reason;

	if (pin == NULL || pin->location >= HP_NUM_LOCATIONS ||
		!parse_tables(query, &client->payload, pin))
		return hp_reject(client, "its tables are malformed");
	query->account = pin->location == HP_ON_CPU ?
						 &query->host :
						 hp_cache_account(pin->location, &reason);
	if (query->account == NULL)
	{
		hp_end_query(client);
		return hp_decline(client, HP_REPLY_REFUSED, reason.text);
	}

	query->host.limit = hp_memory_left(client, pin->memory);
	nfigures = (size_t) query->ntables * query->ncolumns;
	figures = hp_calloc(nfigures, sizeof(HpColumnFigures));
	hp_cache_lock();
	for (uint32_t i = 0; i < query->ntables; i++)
		pin_table(query, i, figures + (size_t) i * query->ncolumns);
	query->id = (uint64_t) getpid() << 32 | ++queries_begun;
	query->is_listed = true;
	LIST_INSERT_HEAD(&listed_queries, query, link);
	hp_cache_unlock();

	add_states(&answer, query);
	hp_answer_add(&answer, figures, nfigures * sizeof(HpColumnFigures));
	free(figures);
	for (uint32_t i = 0; i < query->nsegments; i++)
		if (query->segments[i].state.in_doubt)
			add_page_lsns(&answer, query->segments[i].segment);
	return hp_reply(client,
					(HpReply){.kind = HP_REPLY_DONE, .amount = query->id},
					&answer, -1);
}

/*
 * Every page that was not confirmed is dropped, candidate or not.  A query that
 * saw its bit set at this same LSN would otherwise take it for valid.
 */
static void
confirm(HpPinnedSegment *pinned, const HpPageSet *unchanged)
{
	HpMapView *valid = &pinned->segment->valid;

	hp_intersect_pages(&pinned->state.pages, unchanged);
	pinned->state.in_doubt = false;
	count_valid_rows(pinned);

	hp_cache_lock();
	if (pinned->map_lsn > valid->lsn)
	{
		hp_intersect_pages(&valid->visible, &pinned->state.pages);
		valid->lsn = pinned->map_lsn;
	}
	hp_cache_unlock();
}

bool
hp_serve_confirm(HpClient *client)
{
	HpQuery *query = client->query;
	HpAnswer answer = {0};

	for (uint32_t i = 0; i < query->nsegments; i++)
	{
		const HpPageSet *unchanged;

		if (!query->segments[i].state.in_doubt)
			continue;
		unchanged = hp_take(&client->payload, 1, sizeof(HpPageSet));
		if (unchanged == NULL)
			return hp_reject(client, "it leaves a segment in doubt");
		confirm(&query->segments[i], unchanged);
	}
	add_states(&answer, query);
	return hp_reply(client, (HpReply){.kind = HP_REPLY_DONE}, &answer, -1);
}

static HpQuery *
find_and_hold(uint64_t id)
{
	HpQuery *query;

	hp_cache_lock();
	for (query = LIST_FIRST(&listed_queries); query != NULL && query->id != id;)
		query = LIST_NEXT(query, link);
	if (query != NULL)
		query->references++;
	hp_cache_unlock();
	return query;
}

static void
add_patch(HpQuery *query, HpSegment *patch)
{
	hp_cache_lock();
	if (query->is_listed)
	{
		query->patches = hp_realloc(query->patches, query->npatches + 1,
									sizeof(HpSegment *));
		query->patches[query->npatches++] = patch;
		patch = NULL;
	}
	hp_cache_unlock();
	hp_segment_let_go(patch);
}

bool
hp_serve_patch(HpClient *client)
{
	HpSegmentMessage message;
	HpQuery *query;
	HpSegment *patch;
	bool goes_on;

	if (!hp_segment_parse(client->payload, &message) ||
		message.header->npages == 0)
		return hp_reject(client, "its patch is malformed");
	query = find_and_hold(message.header->query);
	if (query == NULL)
		return hp_decline(client, HP_REPLY_REFUSED,
						  "the hashpart service has given the query up");

	if (message.header->ncolumns != query->ncolumns)
		goes_on = hp_reject(client, "its patch is malformed");
	else if ((patch = hp_segment_create(&message, query->account)) == NULL)
		goes_on = hp_decline_for_memory(client, query->account);
	else
	{
		add_patch(query, patch);
		goes_on = hp_reply(client, (HpReply){.kind = HP_REPLY_DONE}, NULL, -1);
	}
	hp_query_let_go(query);
	return goes_on;
}

void
hp_query_count_served(const HpQuery *query)
{
	const HpPinnedSegment *pinned = query->segments;

	hp_cache_lock();
	for (uint32_t t = 0; t < query->ntables; t++)
	{
		const HpQueryTable *table = &query->tables[t];
		HpCachedTable *cached =
			hp_cache_find(&table->request->name, &table->request->version);
		uint64_t rows = 0;

		for (uint32_t i = 0; i < table->request->nsegments; i++)
			rows += pinned++->state.rows;
		for (uint32_t i = 0; cached != NULL && i < query->ncolumns; i++)
		{
			int place = hp_find_attnum(cached->attnums, cached->ncolumns,
									   table->attnums[i]);

			if (place >= 0)
				cached->rows_served[place] += rows;
		}
	}
	hp_cache_unlock();
}
