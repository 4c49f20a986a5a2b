/*
 * patch.h
 *		Send the service rows from the heap, to go among the cached ones.
 */
#ifndef HASHPART_PATCH_H
#define HASHPART_PATCH_H

#include "cache/use.h"

/* Is the service the faster way to partition this scan, with nothing cached? */
extern bool hp_patches_beat_runs(const HpScan *scan);

/* Leave out the segments that are not worth patching.  False if that is all. */
extern bool hp_choose_patches(HpCacheUse *use);

/*
 * Read the pages that are not valid in the segments that are not left out,
 * under the active snapshot.  False on failure, with the reason in the link.
 *
 * Only rows that meet the conditions are sent.  Each compares a Const with
 * a Var, whose number is that of a field, from 1.
 */
extern bool hp_send_patches(HpCall *call, const HpTables *tables,
							const HpPins *pins, const bool *is_left_out,
							List *conditions);

#endif /* HASHPART_PATCH_H */
