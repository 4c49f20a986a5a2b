/*
 * condition.h
 *		What two rows with equal hashes must yet satisfy in a HashpartJoin.
 */
#ifndef HASHPART_JOIN_CONDITION_H
#define HASHPART_JOIN_CONDITION_H

#include "join/columns.h"

/* Set the join's test, if it needs one. */
extern void hp_condition_init(HpJoin *join, HpJoinColumns *columns,
							  ScanState *node);

#endif /* HASHPART_JOIN_CONDITION_H */
