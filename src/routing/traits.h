/*
 * traits.h
 *		What old leaves have that a plain new partition would not.
 */
#ifndef HASHPART_TRAITS_H
#define HASHPART_TRAITS_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

typedef enum HpStage
{
	HP_STAGE_EMPTY,	   /* before the rows, which it affects */
	HP_STAGE_ATTACHED, /* once the leaf has its indexes and triggers */
	HP_STAGE_NEVER	   /* cannot be carried over */
} HpStage;

/*
 * What all of these leaves share.  Anything else draws a warning, or an error
 * if losing it would change what the table accepts or shows.
 */
extern List *hp_shared_traits(Relation parent, List *leaves);

/* Give a new leaf the traits of one stage. */
extern void hp_apply_traits(List *traits, HpStage stage, Oid leaf);

#endif /* HASHPART_TRAITS_H */
