/*
 * expression.h
 *		Compile an expression tree.
 */
#ifndef HASHPART_COMPILE_EXPRESSION_H
#define HASHPART_COMPILE_EXPRESSION_H

#include "compile/value.h"

/* Where an expression's columns come from. */
typedef struct HpScope HpScope;

struct HpScope
{
	HpCompiler *c;

	/* For a Var, an Aggref, a GroupingFunc or a SubPlan.  NULL for none. */
	HpValue *(*resolve)(HpScope *scope, Expr *leaf);

	/* The rest is zero at first. */
	HpValue *case_value; /* of the innermost CASE that has one */
	int arms;			 /* of CASE and COALESCE that we are in */
};

/* After a refusal this is a NULL of the right type. */
extern HpValue *hp_compile(HpScope *scope, Expr *expression);

/* The AND of a list. */
extern HpWord *hp_compile_conditions(HpScope *scope, List *conditions);

/*
 * Words for the two sides of a join's equality.  False, and no refusal, unless
 * those are equal just if the sides are.
 */
extern bool hp_compile_key(HpScope *left, HpScope *right,
						   const OpExpr *equality, HpWord **words);

/*
 * The equality of an uncorrelated, hashed IN (SELECT one column), with a Var
 * for that column.  NULL for any other subplan.
 */
extern OpExpr *hp_equality_of_subplan(const SubPlan *subplan);

#endif /* HASHPART_COMPILE_EXPRESSION_H */
