/*
 * window.h
 *		A bounded window on one side's rows in a range of partitions.
 *
 * The range's rows are numbered from 0 in the order of their slices, which is
 * the same for every participant.
 */
#ifndef HASHPART_JOIN_WINDOW_H
#define HASHPART_JOIN_WINDOW_H

#include "join/join.h"
#include "spill/cursor.h"

typedef struct HpWindow
{
	HpBatch *rows;
	uint64 first; /* the number of the first of those rows */
	uint64 next;  /* the number of the first row not yet passed */

	HpCursor *cursor;
	const HpSlice *slice; /* holds row "next"; NULL at the range's end */
	uint32 slice_row;
	Size area_limit;
} HpWindow;

/* The most rows that this side's window may hold, in any participant. */
extern uint32 hp_window_limit(const HpJoin *join, HpSide side);

extern void hp_window_init(HpWindow *window, const HpJoin *join, HpSide side);

/* Stand before the rows of partitions "first" up to but not including "end". */
extern void hp_window_seek(HpWindow *window, uint32 first, uint32 end);

/* Pass the rows before number "row" without reading them. */
extern void hp_window_skip(HpWindow *window, uint64 row);

/* Replace the window's rows with as many as fit of those before "end". */
extern void hp_window_load(HpWindow *window, uint64 end);

static inline bool
hp_window_at_end(const HpWindow *window)
{
	return window->slice == NULL;
}

/* The keys' hashes, which are the last column. */
static inline const HpBatchColumn *
hp_window_hashes(const HpWindow *window)
{
	return &window->rows->columns[window->rows->type->ncolumns - 1];
}

#endif /* HASHPART_JOIN_WINDOW_H */
