/*
 * query.h
 *		What one query holds in the service, and the requests that it makes.
 */
#ifndef HASHPART_SERVICE_QUERY_H
#define HASHPART_SERVICE_QUERY_H

#include "service/client.h"
#include "service/segment.h"

typedef struct HpQueryTable
{
	const HpPinTable *request;
	const int16_t *attnums; /* for each of the query's columns */
	const HpMapView *maps;	/* for each of its segments */
} HpQueryTable;

typedef struct HpPinnedSegment
{
	HpSegment *segment; /* NULL unless it has all of the query's columns */
	uint32_t table;
	uint64_t map_lsn; /* as the query saw it */
	HpSegmentState state;
} HpPinnedSegment;

typedef struct HpQuery
{
	/*
	 * While it takes patches, it is listed.  These are under the cache's lock.
	 */
	uint64_t id;
	int references;
	bool is_listed;
	LIST_ENTRY(HpQuery) link;

	HpAccount *account; /* the GPU's, or the next one */
	HpAccount host;
	char *request; /* PIN's payload, which the tables point into */
	uint32_t ncolumns;
	uint32_t ntables;
	HpQueryTable *tables;
	uint32_t nsegments;
	HpPinnedSegment *segments;
	uint32_t npatches;
	HpSegment **patches;
	struct HpQueryMemory *memory;
} HpQuery;

extern bool hp_serve_pin(HpClient *client);
extern bool hp_serve_confirm(HpClient *client);
extern bool hp_serve_patch(HpClient *client);
extern bool hp_serve_pipeline(HpClient *client);

/* Take no more patches, and put those that have come in order. */
extern void hp_close_patches(HpQuery *query);

/* Let go of all that the client's query holds, if it has one. */
extern void hp_end_query(HpClient *client);

/* The same for a query that takes no patches, and is no longer the client's. */
extern void hp_query_let_go(HpQuery *query);

/* Memory that lasts as long as the query, or NULL. */
extern void *hp_query_allocate(HpQuery *query, HpAccount *account, size_t size);

/* Refuse the request, for want of that memory. */
extern bool hp_decline_for_memory(HpClient *client, const HpAccount *account);

/* Add the valid rows to their columns' rows_served. */
extern void hp_query_count_served(const HpQuery *query);

#endif /* HASHPART_SERVICE_QUERY_H */
