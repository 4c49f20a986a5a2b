/*
 * leaves.h
 *		The leaves that a running INSERT has met, and the rows each took.
 */
#ifndef HASHPART_LEAVES_H
#define HASHPART_LEAVES_H

#include "nodes/execnodes.h"

typedef struct HpLeaves HpLeaves;

typedef struct HpLeafCount
{
	Oid table;
	int64 rows;
} HpLeafCount;

/* For an INSERT into a partitioned table that has started but not yet run. */
extern HpLeaves *hp_leaves_create(ModifyTableState *insert);

/*
 * Route a row of the target's type, with the INSERT's error if no leaf takes
 * it.  Leaves are numbered from 0 in the order in which they are met.
 */
extern int32 hp_leaves_route(HpLeaves *leaves, TupleTableSlot *row);
extern int32 hp_leaves_met(const HpLeaves *leaves);

/* Might any of those have an index, here or on another server? */
extern bool hp_leaves_indexed(const HpLeaves *leaves);

/* Say that the INSERT's next rows are this leaf's, and get its state for it. */
extern ResultRelInfo *hp_leaves_expect(HpLeaves *leaves, int32 number);

/* After the last row: an HpLeafCount for each leaf that took any, by OID. */
extern List *hp_leaves_counts(HpLeaves *leaves);

#endif /* HASHPART_LEAVES_H */
