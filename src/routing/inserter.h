/*
 * inserter.h
 *		Insert an INSERT's rows in bulk, where nobody could tell.
 */
#ifndef HASHPART_INSERTER_H
#define HASHPART_INSERTER_H

#include "nodes/execnodes.h"

typedef struct HpInserter HpInserter;

/* For an INSERT that has started, and the query that it was planned from. */
extern HpInserter *hp_inserter_create(ModifyTableState *insert, Query *query);

/*
 * Turn to a leaf, when no rows wait.  If the result is false, that leaf's rows
 * must go through the INSERT itself.
 */
extern bool hp_inserter_set_leaf(HpInserter *inserter, ResultRelInfo *leaf);

/* Take a row of the target's type, which must last until it is written. */
extern void hp_inserter_add(HpInserter *inserter, MinimalTuple tuple);

/* Write the rows that wait, and add them to the INSERT's total. */
extern void hp_inserter_flush(HpInserter *inserter);

#endif /* HASHPART_INSERTER_H */
