/*
 * table.h
 *		Which tables and columns can be cached, and under what key.
 */
#ifndef HASHPART_CACHE_TABLE_H
#define HASHPART_CACHE_TABLE_H

#include "utils/rel.h"

#include "protocol/cache.h"

/* Are this build's pages and values as lib/datum.h and the service expect? */
extern bool hp_engines_know_formats(void);

/* Why the table's pages can never be cached as it now is, or NULL. */
extern const char *hp_lasting_obstacle(Relation table);

/* The same, or why they cannot be in this transaction. */
extern const char *hp_cache_obstacle(Relation table);

/* The same for a column, which may be a system one. */
extern const char *hp_column_obstacle(Relation table, int attnum);

/* Those of these columns that have an obstacle. */
extern Bitmapset *hp_obstructed_columns(Relation table,
										const Bitmapset *attnums);

extern HpTableVersion hp_table_version(Relation table);

static inline uint32
hp_count_segments(BlockNumber blocks)
{
	return ((uint64) blocks + HP_SEGMENT_PAGES - 1) / HP_SEGMENT_PAGES;
}

#endif /* HASHPART_CACHE_TABLE_H */
