/*
 * patch.h
 *		Send the service the rows of changed pages, to go among the cached ones.
 */
#ifndef HASHPART_PATCH_H
#define HASHPART_PATCH_H

#include "cache/use.h"

/* Leave out the segments that are not worth patching.  False if that is all. */
extern bool hp_choose_patches(HpCacheUse *use);

/* Read the others' changed pages, under the active snapshot.  -1 on failure. */
extern int64 hp_send_patches(HpCacheUse *use);

#endif /* HASHPART_PATCH_H */
