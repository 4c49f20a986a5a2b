/*
 * explain.c
 *		What EXPLAIN shows of a fused node.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "compile/grouping_sets.h"
#include "fused/node.h"

static char *
deparse(Node *expression, Plan *plan, bool with_tables, List *ancestors,
		ExplainState *es)
{
	return deparse_expression(
		expression, set_deparse_context_plan(es->deparse_cxt, plan, ancestors),
		with_tables || es->verbose, false);
}

static void
show_conditions(const char *label, List *conditions, Plan *plan,
				List *ancestors, ExplainState *es)
{
	if (conditions != NIL)
		ExplainPropertyText(label,
							deparse((Node *) make_ands_explicit(conditions),
									plan, IsA(plan, HashJoin), ancestors, es),
							es);
}

static const char *
join_type_name(const HpFusedState *node, JoinType type)
{
	bool builds_outer = hp_fused_option(node, HP_BUILDS_OUTER);

	switch (type)
	{
		case JOIN_LEFT:
			return "Left";
		case JOIN_RIGHT:
			return "Right";
		case JOIN_FULL:
			return "Full";
		case JOIN_SEMI:
			return builds_outer ? "Semi, outer side built" : "Semi";
		case JOIN_ANTI:
			return builds_outer ? "Anti, outer side built" : "Anti";
		default:
			return "Inner";
	}
}

static void
explain_join(const HpFusedState *node, List *ancestors, ExplainState *es)
{
	Plan *plan = hp_stock_core(node)->plan;
	const HashJoin *join = castNode(HashJoin, plan);

	ExplainPropertyText("Join Type", join_type_name(node, join->join.jointype),
						es);
	if (contain_var_clause((Node *) join->hashclauses))
		show_conditions("Hash Cond", join->hashclauses, plan, ancestors, es);
	show_conditions("Join Filter", join->join.joinqual, plan, ancestors, es);
	show_conditions("Filter", plan->qual, plan, ancestors, es);
}

static void
explain_agg(const HpFusedState *node, List *ancestors, ExplainState *es)
{
	const Agg *agg = castNode(Agg, hp_stock_core(node)->plan);
	Plan *input = outerPlan(agg);
	HpGroupingSets grouping = hp_grouping_sets_of(agg);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, grouping.keys)
		keys = lappend(
			keys, deparse((Node *) get_tle_by_resno(input->targetlist,
													lfirst_int(cell))
							  ->expr,
						  input, list_length(es->rtable) > 1, ancestors, es));
	if (keys != NIL)
		ExplainPropertyList("Group Key", keys, es);
	if (grouping.sets != NIL)
		ExplainPropertyInteger("Grouping Sets", NULL,
							   list_length(grouping.sets), es);
}

void
hp_explain_fused(CustomScanState *css, List *ancestors, ExplainState *es)
{
	const HpFusedState *node = (HpFusedState *) css;
	CustomScan *plan = (CustomScan *) css->ss.ps.plan;
	List *below = lcons(plan, list_copy(ancestors));

	if (node->kind == HP_FUSED_SCAN)
		show_conditions("Filter", plan->custom_exprs, &plan->scan.plan,
						ancestors, es);
	else if (node->kind == HP_FUSED_JOIN)
		explain_join(node, below, es);
	else
		explain_agg(node, below, es);
	if (hp_fused_option(node, HP_BEST_ROWS) > 0)
		ExplainPropertyInteger("Best Rows", NULL,
							   hp_fused_option(node, HP_BEST_ROWS), es);

	if (!es->analyze || !(node->has_run || node->is_stock))
		return;
	ExplainPropertyText("Engine",
						node->is_stock				? "stock" :
						node->location == HP_ON_GPU ? "gpu" :
													  "cpu",
						es);
	if (node->reason != NULL)
		ExplainPropertyText("Reason", node->reason, es);
	if (node->kind == HP_FUSED_SCAN && node->has_run)
	{
		ExplainPropertyInteger("Cached Rows", NULL, node->cached_rows, es);
		ExplainPropertyInteger("Heap Rows", NULL, node->heap_rows, es);
	}

	/* Like times, these differ from run to run. */
	if (es->timing && node->parts > 1)
		ExplainPropertyInteger("Parts", NULL, node->parts, es);
	if (es->timing && node->peak_memory > 0)
		ExplainPropertyInteger("Peak Memory", "kB",
							   (int64) (node->peak_memory + 1023) / 1024, es);
}
