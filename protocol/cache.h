/*
 * cache.h
 *		The requests that concern cached columns, and their payloads.
 *
 * A payload is a row of parts, each padded to 8 bytes.  The answer to a request
 * is DONE, unless it is REFUSED or FULL.  A loader sends:
 *
 *	KEEP	HpKeep and ascending int16 attnums[].  Drops the table's other
 *			columns, or all if its version differs.  The amount is the bytes
 *			freed.
 *	STORE	A segment, to replace the one with its number.
 *
 * A query sends these, in this order.  What it holds goes with its connection.
 *
 *	PIN		HpPin, and for each table HpPinTable, int16 attnums[] and
 *			HpMapView[].  The query's segments are these tables', numbered
 *			through.  The answer has HpSegmentState[], HpColumnFigures[] for
 *			each table's columns, and the page LSNs of each segment that is
 *			in doubt.  The amount is the query's id.
 *	CONFIRM	An HpPageSet for each such segment, of the pages that have not
 *			changed.  The answer has HpSegmentState[].
 *	PATCH	A segment of the query's own, with rows of pages that are not
 *			valid.  Its workers may send these too.  No two patches' pages
 *			interleave.
 *	PIPELINE
 *			HpPipelineRequest, and a bool for each segment to be left out.
 *
 * While a pipeline starts, the service may send VALUES of the key column that
 * the amount gives, each a uint64 size and the value.  The client answers with
 * their HASHES.  Then a count is DONE, with its uint32 counts.
 *
 * A partitioning is DONE with HpStream, HpOutputColumn[], HpPartitionSize[] and
 * the descriptor of two slots.  The service fills them in turn, each with a
 * batch of the next ROWS.  The client says NEXT when it has finished with one.
 */
#ifndef HASHPART_PROTOCOL_CACHE_H
#define HASHPART_PROTOCOL_CACHE_H

#include "lib/pipeline.h"
#include "protocol/protocol.h"

/* A page of the visibility map covers exactly 32 segments. */
#define HP_SEGMENT_PAGES 1021
#define HP_PAGE_SET_WORDS 16

/* The most pages in a patch, and the most rows in a page. */
#define HP_MAX_PATCH_PAGES 1024
#define HP_MAX_PAGE_ROWS 291

/* Before each column of a slot, for the client to put an array's header in. */
#define HP_HEADROOM 32

typedef enum HpLocation
{
	HP_ON_CPU,
	HP_ON_GPU,
	HP_NUM_LOCATIONS
} HpLocation;

/* If any of this changes, what was cached of a table is void. */
typedef struct HpTableVersion
{
	uint32_t database_xmin;
	uint32_t relation_xmin;
	uint32_t tablespace;
	uint32_t relfilenode;
	uint64_t columns; /* a hash of their types and missing values */
} HpTableVersion;

typedef struct HpTableName
{
	uint32_t database;
	uint32_t relation;
	uint32_t location; /* an HpLocation */
} HpTableName;

typedef struct HpPageSet
{
	uint64_t words[HP_PAGE_SET_WORDS];
} HpPageSet;

/* What the visibility map said of a segment's pages at one moment. */
typedef struct HpMapView
{
	uint64_t lsn;
	HpPageSet visible;
} HpMapView;

typedef struct HpKeep
{
	HpTableVersion version;
	HpTableName name;
	uint32_t only_drop; /* ignore the next and the version, and add nothing */
	uint32_t nsegments; /* any past these go too */
	uint32_t ncolumns;
} HpKeep;

/*
 * Then HpSegmentPage[], int16 attnums[], and for each column an HpVectorHeader
 * and its data.
 */
typedef struct HpSegmentHeader
{
	/* For STORE alone, in which attnums ascend */
	HpTableVersion version;
	HpTableName name;
	uint32_t number;
	HpMapView map; /* from before the pages were read, less those left out */

	uint32_t npages;
	uint32_t ncolumns;
	uint64_t query; /* for PATCH alone */
} HpSegmentHeader;

typedef struct HpSegmentPage
{
	/* Its LSN; in a patch, segment number * HP_SEGMENT_PAGES + page. */
	uint64_t mark;
	uint64_t end; /* the rows in it and in the pages before */
} HpSegmentPage;

typedef struct HpPin
{
	uint32_t location;
	uint32_t ntables;
	uint32_t ncolumns;
	uint64_t memory; /* the most on the host, for patches */
} HpPin;

typedef struct HpPinTable
{
	HpTableVersion version;
	HpTableName name;
	uint32_t nsegments;
} HpPinTable;

typedef struct HpSegmentState
{
	HpPageSet pages; /* valid, unless the segment is in doubt */
	uint32_t rows;	 /* in those */
	uint32_t in_doubt;
} HpSegmentState;

typedef struct HpColumnFigures
{
	uint64_t bytes;
	uint64_t rows_served;
} HpColumnFigures;

typedef struct HpPipelineRequest
{
	HpPipeline pipeline;
	uint32_t threads;	  /* the most for this query */
	uint32_t max_helpers; /* the most extra threads for all queries */
	uint32_t piece_rows;  /* end slots at multiples of this in a partition */
	uint64_t memory;	  /* on the host, patches included */
	uint64_t max_values;  /* the most that the client will hash */
} HpPipelineRequest;

typedef struct HpStream
{
	uint32_t slot_bytes;
	uint32_t area_at;
	uint32_t npartitions; /* that have rows */
} HpStream;

typedef struct HpPartitionSize
{
	uint32_t partition;
	uint32_t rows;
} HpPartitionSize;

static inline size_t
hp_padded(size_t size)
{
	return (size + 7) & ~(size_t) 7;
}

/* What is left of a payload. */
typedef struct HpPayload
{
	char *next;
	size_t left;
} HpPayload;

/* The next part, or NULL if the payload is too short. */
static inline void *
hp_take(HpPayload *payload, size_t count, size_t size)
{
	char *part = payload->next;
	size_t bytes = hp_padded(count * size);

	if (count > HP_MAX_PAYLOAD || bytes > payload->left)
		return NULL;
	payload->next += bytes;
	payload->left -= bytes;
	return part;
}

static inline bool
hp_has_page(const HpPageSet *set, uint32_t page)
{
	return set->words[page / 64] >> page % 64 & 1;
}

static inline void
hp_drop_page(HpPageSet *set, uint32_t page)
{
	set->words[page / 64] &= ~((uint64_t) 1 << page % 64);
}

static inline void
hp_intersect_pages(HpPageSet *set, const HpPageSet *other)
{
	for (int i = 0; i < HP_PAGE_SET_WORDS; i++)
		set->words[i] &= other->words[i];
}

static inline uint32_t
hp_count_pages(const HpPageSet *set)
{
	uint32_t count = 0;

	for (int i = 0; i < HP_PAGE_SET_WORDS; i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

/* The first page from "page" on that is in the set, or is not; else "end". */
static inline uint32_t
hp_find_page(const HpPageSet *set, bool in_set, uint32_t page, uint32_t end)
{
	for (; page < end; page = (page / 64 + 1) * 64)
	{
		uint64_t word = set->words[page / 64];
		uint64_t found = (in_set ? word : ~word) >> page % 64;

		if (found != 0)
		{
			page += __builtin_ctzll(found);
			break;
		}
	}
	return page < end ? page : end;
}

/* Neighbouring pages, from "first" up to but not including "end". */
typedef struct HpStretch
{
	uint32_t first;
	uint32_t end;
} HpStretch;

/* Step from {0} through the stretches that are in the set, or are not. */
static inline bool
hp_next_stretch(const HpPageSet *set, bool in_set, uint32_t npages,
				HpStretch *stretch)
{
	stretch->first = hp_find_page(set, in_set, stretch->end, npages);
	stretch->end = hp_find_page(set, !in_set, stretch->first, npages);
	return stretch->first < npages;
}

#endif /* HASHPART_PROTOCOL_CACHE_H */
