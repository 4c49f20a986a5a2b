/*
 * calendars.c
 *		Correct the estimate for a join with a table like a calendar.
 *
 * A calendar of 200 years is joined with the sales of 5.  The planner expects a
 * condition on the year to leave a 200th of the sales.  But people ask about
 * years that have some, so it leaves a fifth.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "fused/path.h"

#define LEAST_CORRELATION 0.9

/* Do the column's values rise or fall along its table? */
static bool
is_in_order(PlannerInfo *root, Node *column, bool must_be_unique)
{
	VariableStatData statistics;
	AttStatsSlot slot;
	bool is_guess;
	bool result = false;

	examine_variable(root, column, 0, &statistics);
	if (HeapTupleIsValid(statistics.statsTuple) &&
		get_attstatsslot(&slot, statistics.statsTuple,
						 STATISTIC_KIND_CORRELATION, InvalidOid,
						 ATTSTATSSLOT_NUMBERS))
	{
		result = fabs(slot.numbers[0]) >= LEAST_CORRELATION &&
				 (!must_be_unique ||
				  get_variable_numdistinct(&statistics, &is_guess) >=
					  statistics.rel->tuples);
		free_attstatsslot(&slot);
	}
	ReleaseVariableStats(statistics);
	return result;
}

/* The share of a key's values that the conditions on its period leave. */
static double
share_of_period(PlannerInfo *root, Node *key)
{
	List *periods = NIL;
	ListCell *cell;
	ListCell *column;

	if (!IsA(key, Var) || !is_in_order(root, key, true))
		return 1;
	foreach(cell, find_base_rel(root, ((Var *) key)->varno)->baserestrictinfo)
		foreach(column, pull_var_clause(
							(Node *) lfirst_node(RestrictInfo, cell)->clause,
							PVC_RECURSE_PLACEHOLDERS))
			if (is_in_order(root, lfirst(column), false))
				periods = list_append_unique_ptr(periods, lfirst(cell));
	return clauselist_selectivity(root, periods, 0, JOIN_INNER, NULL);
}

double
hp_calendar_factor(PlannerInfo *root, const RestrictInfo *equality)
{
	List *keys = castNode(OpExpr, equality->clause)->args;
	double factor = 1;

	for (int side = 0; side < 2 && equality->mergeopfamilies != NIL; side++)
	{
		double period = share_of_period(root, list_nth(keys, side));
		Selectivity starts[2];
		Selectivity ends[2];

		if (period == 1 || period == 0)
			continue;
		mergejoinscansel(root, (Node *) equality->clause,
						 linitial_oid(equality->mergeopfamilies),
						 HP_COMPARE_LESS, false, &starts[0], &ends[0],
						 &starts[1], &ends[1]);
		factor = Max(factor, 1 / Max(ends[side] - starts[side], period));
	}
	return factor;
}
