/*
 * pages.h
 *		Read a heap a page at a time.
 */
#ifndef HASHPART_PAGES_H
#define HASHPART_PAGES_H

#include "access/tableam.h"
#include "nodes/execnodes.h"

#include "source/batch.h"

/* What reading a page at a time leaves of a scan's cpu_tuple_cost. */
#define HP_PAGE_READER_SHARE 0.35

typedef struct HpPageReader HpPageReader;

/*
 * Is this a sequential scan of a heap that only returns stored columns?  If so,
 * find the attribute behind each of its first "nfields" output columns.
 */
extern bool hp_is_heap_scan(PlanState *plan, int nfields, AttrNumber *attnums);

/* The same, and without a condition. */
extern bool hp_is_bare_scan(PlanState *plan, int nfields, AttrNumber *attnums);

/*
 * "attnums" has an attribute for each field, or 0 for one that is not wanted,
 * and may name ctid and tableoid.  The caller has checked privileges.
 */
extern HpPageReader *hp_page_reader_create(Relation table, int nfields,
										   const AttrNumber *attnums);

/* Set the fields of these tuples.  They point into the pinned buffer. */
extern void hp_page_read(HpPageReader *reader, Buffer buffer,
						 const OffsetNumber *items, int count, HpField *fields);

/* Leave only these rows in the fields.  They ascend. */
extern void hp_page_keep(HpPageReader *reader, const uint16 *rows, int count);

/* Step to a scan's next page.  Returns its visible tuples, or 0 at the end. */
extern int hp_page_next(TableScanDesc scan, Buffer *buffer,
						const OffsetNumber **items);

/* Both at once. */
extern uint32 hp_page_read_next(HpPageReader *reader, TableScanDesc scan,
								HpField *fields);

/* Reads ranges of blocks, of one table after another. */
typedef struct HpBlockScan
{
	MemoryContext context;

	int number;
	Relation table;		/* NULL unless one is open */
	TableScanDesc scan; /* NULL until it is aimed */
	HpPageReader *reader;
} HpBlockScan;

extern HpBlockScan hp_block_scan(void);

/* Turn to the table that the caller knows by "number", unless it is open. */
extern void hp_block_scan_open(HpBlockScan *self, int number, Oid relid,
							   int nfields, const AttrNumber *attnums);

extern void hp_block_scan_aim(HpBlockScan *self, BlockNumber first,
							  BlockNumber count);
extern void hp_block_scan_close(HpBlockScan *self);

/* Add to the table's seq_tup_read. */
extern void hp_count_returned_tuples(Relation table, int64 count);

#endif /* HASHPART_PAGES_H */
