/*
 * cache.h
 *		The tables whose columns the service holds.
 */
#ifndef HASHPART_SERVICE_CACHE_H
#define HASHPART_SERVICE_CACHE_H

#include "service/client.h"
#include "service/segment.h"

typedef struct HpCachedTable
{
	HpTableName name;
	HpTableVersion version;
	uint64_t kept_by; /* the serial of the client whose KEEP made it */
	uint32_t ncolumns;
	int16_t *attnums; /* ascending */
	uint64_t *rows_served;
	uint32_t nsegments;
	HpSegment **segments; /* any may be NULL, or lack some of the columns */
} HpCachedTable;

/* NULL, with the reason, if that engine cannot be used. */
extern HpAccount *hp_cache_account(HpLocation location, HpText *reason);

/* A table is found and used under this lock, which is never held for long. */
extern void hp_cache_lock(void);
extern void hp_cache_unlock(void);
extern HpCachedTable *hp_cache_find(const HpTableName *name,
									const HpTableVersion *version);

extern bool hp_serve_keep(HpClient *client);
extern bool hp_serve_store(HpClient *client);

#endif /* HASHPART_SERVICE_CACHE_H */
