/*
 * columns.h
 *		Which of the children's columns travel with a HashpartJoin's keys.
 *
 * A column is stored once something asks for a move from it.
 */
#ifndef HASHPART_JOIN_COLUMNS_H
#define HASHPART_JOIN_COLUMNS_H

#include "join/join.h"
#include "join/plan.h"

/* As a move's column: the value is a key that an exact hash gives back. */
#define HP_FROM_HASH (-1)

/* A stored column, and the attribute that it fills.  Both count from 0. */
typedef struct HpMove
{
	HpSide side;
	int column;
	int attribute;
} HpMove;

typedef struct HpJoinColumns
{
	const HpJoinPlan *plan;
	List *children; /* of PlanState */
	HpKey *keys[HP_NUM_SIDES];
	bool hash_is_exact;
	List *fields[HP_NUM_SIDES]; /* the child's column for each stored one */
} HpJoinColumns;

extern void hp_columns_init(HpJoinColumns *columns, const HpJoinPlan *plan,
							List *children);

/* Store a child's column, and say which stored column it is. */
extern int hp_columns_store(HpJoinColumns *columns, HpSide side, int field);

/* The move that fills an attribute from a column of the scan tuple. */
extern HpMove *hp_columns_move(HpJoinColumns *columns, int scan_column,
							   int attribute);

/* The moves that fill what these expressions use of the scan tuple. */
extern List *hp_columns_scan_moves(HpJoinColumns *columns, List *expressions);

/*
 * Set the join's inputs and estimate, after the last move has been asked for.
 */
extern void hp_columns_finish(const HpJoinColumns *columns, HpJoin *join);

/* The inverse of hp_mix64_combine(0, word). */
static inline Datum
hp_key_of_hash(uint64 hash)
{
	hash = (hash ^ hash >> 31 ^ hash >> 62) * UINT64CONST(0x319642b2d24d8ec3);
	hash = (hash ^ hash >> 27 ^ hash >> 54) * UINT64CONST(0x96de1b173f119089);
	return (hash ^ hash >> 30 ^ hash >> 60) - UINT64CONST(0x9e3779b97f4a7c15);
}

static pg_attribute_always_inline void
hp_move_value(const HpMove *move, const HpBatch *rows, uint32 row, Datum *value,
			  bool *isnull)
{
	bool from_hash = move->column == HP_FROM_HASH;
	int column = from_hash ? rows->type->ncolumns - 1 : move->column;

	*isnull = hp_batch_isnull(rows, column, row);
	if (from_hash)
		*value =
			hp_key_of_hash(((uint64 *) rows->columns[column].entries)[row]);
	else if (!*isnull)
		*value = hp_batch_value(rows, column, row);
}

#endif /* HASHPART_JOIN_COLUMNS_H */
