/*
 * pages.h
 *		Read a heap a page at a time.
 */
#ifndef HASHPART_PAGES_H
#define HASHPART_PAGES_H

#include "source/batch.h"

/*
 * Is this a sequential scan of a heap that only returns stored columns?  If so,
 * find the attribute behind each of its first "nfields" output columns.
 */
extern bool hp_is_bare_scan(PlanState *plan, int nfields, AttrNumber *attnums);

/*
 * Add the rest of a heap scan's rows, and return their number.  "attnums" has
 * an attribute for each of the input's fields, and may name ctid and tableoid.
 * The caller has checked privileges.
 */
extern int64 hp_read_pages(HpBatch *batch, struct TableScanDescData *scan,
						   const AttrNumber *attnums);

#endif /* HASHPART_PAGES_H */
