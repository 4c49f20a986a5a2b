/*
 * comparison.h
 *		Compare a column with a constant, in all rows of a page.
 *
 * A comparison that is built in and leakproof can neither fail nor be observed,
 * so it may be run for rows that nobody has asked for yet.
 */
#ifndef HASHPART_COMPARISON_H
#define HASHPART_COMPARISON_H

#include "nodes/primnodes.h"

#include "source/batch.h"

typedef struct HpComparison HpComparison;

/* Its Var and its other operand, if it is such an operator on a column. */
extern bool hp_split_comparison(Node *condition, Var **column, Expr **other);

/*
 * NULL unless the other operand is a Const.  "attnums" has an attribute for
 * each field, and the column's among them.  Without it, fields count from 1.
 */
extern HpComparison *hp_comparison_create(Node *condition,
										  const AttrNumber *attnums);

/*
 * List the rows for which all of them hold, and return how many.  This may leak
 * memory in the current context.
 */
extern int hp_compare_rows(List *comparisons, const HpField *fields, int count,
						   uint16 *rows);

#endif /* HASHPART_COMPARISON_H */
