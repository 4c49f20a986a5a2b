/*
 * inputs.h
 *		Give the service a program's inputs: tables, and the tuples of plans.
 */
#ifndef HASHPART_FUSED_INPUTS_H
#define HASHPART_FUSED_INPUTS_H

#include "cache/pins.h"
#include "fused/node.h"

typedef struct HpProgramInputs
{
	HpCompiler *c; /* which a failure sets a refusal in */
	HpLink *link;
	HpLocation location;
	List *inputs;
	bool skips_rows; /* what is opened now can match nothing, so it is empty */
} HpProgramInputs;

typedef struct HpFusedInput
{
	HpDraft *stage;
	uint64 rows;

	int ncolumns;
	AttrNumber *attnums; /* in the table or in the plan's tuples */
	Oid *types;
	HpColumnSurvey *surveys;
	const HpTextList **lists;
	HpValue **values; /* those that have been asked for */

	/* For a HashpartScan alone */
	HpFusedState *scan;
	HpCall *call;
	HpTables *tables;
	HpPins *pins;
} HpFusedInput;

/* Takes pull_varattnos()'s columns, and hp_push_down()'s conditions. */
extern HpFusedInput *hp_open_scan(HpProgramInputs *all, HpFusedState *scan,
								  const Bitmapset *columns, List *conditions);

/* Has "side" no rows?  It is tried only if that is cheap beside "other". */
extern bool hp_is_found_empty(PlanState *side, PlanState *other);

/* Runs the plan, and leaves it ready to be run again. */
extern HpFusedInput *hp_open_plan(HpProgramInputs *all, PlanState *plan,
								  const Bitmapset *columns);

/* Its one column counts its rows from 0. */
extern HpFusedInput *hp_open_series(HpProgramInputs *all, int rows);

extern HpValue *hp_input_column(HpCompiler *c, HpFusedInput *input,
								AttrNumber attnum);

/* Once the program has succeeded, count the rows of its scans. */
extern void hp_count_input_rows(const HpProgramInputs *all);

/* ExecReScan(), in the memory context that plan nodes expect. */
extern void hp_rescan(PlanState *plan);

#endif /* HASHPART_FUSED_INPUTS_H */
