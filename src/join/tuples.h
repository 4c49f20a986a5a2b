/*
 * tuples.h
 *		Make the executor's tuples of a join's pairs.
 */
#ifndef HASHPART_JOIN_TUPLES_H
#define HASHPART_JOIN_TUPLES_H

#include "executor/tuptable.h"

#include "join/columns.h"
#include "join/matcher.h"

/*
 * A batch of result tuples.  The slot shows one of them by pointing at its
 * values, so that returning a row costs the same whatever its width.
 */
typedef struct HpTuples
{
	TupleTableSlot *slot; /* the result slot, or the scan slot */
	uint32 next;
	uint32 count;
	uint32 capacity;
	int width;
	Datum *values;
	bool *nulls;
	List *moves; /* of HpMove */
} HpTuples;

/*
 * The tuples are result tuples if the node need neither filter nor compute
 * anything, and otherwise scan tuples.
 */
extern void hp_tuples_init(HpTuples *tuples, HpJoinColumns *columns,
						   ScanState *node);

extern void hp_tuples_fill(HpTuples *tuples, const HpPairs *pairs);

static inline TupleTableSlot *
hp_tuples_next(HpTuples *tuples)
{
	TupleTableSlot *slot = tuples->slot;
	Size first = (Size) tuples->next++ * tuples->width;

	/* The node above may have materialized the last one. */
	if (unlikely(TTS_SHOULDFREE(slot)))
		ExecClearTuple(slot);

	slot->tts_values = tuples->values + first;
	slot->tts_isnull = tuples->nulls + first;
	slot->tts_nvalid = tuples->width;
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	return slot;
}

#endif /* HASHPART_JOIN_TUPLES_H */
