/*
 * filter.h
 *		Apply a sequential scan's conditions to the tuples of a page.
 */
#ifndef HASHPART_FILTER_H
#define HASHPART_FILTER_H

#include "nodes/execnodes.h"

typedef struct HpFilter HpFilter;

/* NULL if the conditions need a whole row or a system column. */
extern HpFilter *hp_filter_create(ScanState *scan);

/* Turn to these tuples.  Their buffer stays pinned, and the list as it is. */
extern void hp_filter_start_page(HpFilter *filter, Buffer buffer,
								 const OffsetNumber *items, int count);

/* List up to "wanted" more that pass.  Returns 0 at the end of the page. */
extern int hp_filter_next(HpFilter *filter, OffsetNumber *passed,
						  uint32 wanted);

#endif /* HASHPART_FILTER_H */
