/*
 * fuse.h
 *		Compile a tree of plan nodes into a program.
 */
#ifndef HASHPART_FUSED_FUSE_H
#define HASHPART_FUSED_FUSE_H

#include "fused/inputs.h"

/* Where in the program a node's rows are. */
typedef struct HpFusedRows
{
	PlanState *node;
	const HpDraft *stage;
	const HpDraft *table; /* that a join or an aggregate makes, or NULL */
	int steps;			  /* that they have passed */
} HpFusedRows;

typedef struct HpFusion
{
	HpProgramInputs inputs;
	HpDraft *last;
	List *columns; /* of the top's scan tuple, as the result has them */
	List *rows;	   /* an HpFusedRows for each node, and last for the top */
} HpFusion;

/* This opens the inputs.  It has failed if the compiler has a refusal. */
extern void hp_fuse(HpFusion *fusion, HpFusedState *top);

#endif /* HASHPART_FUSED_FUSE_H */
