/*
 * subplan.c
 *		Tell whether a correlated subquery may be run for rows that need it not.
 *
 * A join's condition may compare with an aggregate that depends on one side
 * alone.  If that side computes it as a column, the join can fuse, and it runs
 * once for each of that side's rows instead of for each pair.  It then also
 * runs for rows without a match, so it must be unable to raise an error.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compile/functions.h"
#include "fused/path.h"

static bool
is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

/* Numerics have room for 131,072 digits, which is taken for enough. */
static bool
operator_cannot_fail(Oid op, const List *arguments)
{
	static const char *const names[] = {"+", "-", "*", NULL};

	if (get_func_leakproof(get_opcode(op)))
		return true;
	if (hp_is_calendar_type(exprType(linitial(arguments))))
		return hp_comparison_of(op) != 0;
	return op < FirstGenbkiObjectId &&
		   exprType(linitial(arguments)) == NUMERICOID &&
		   exprType(llast(arguments)) != PG_LSNOID &&
		   (hp_comparison_of(op) != 0 || is_among(get_opname(op), names));
}

static bool
aggregate_cannot_fail(const Aggref *aggregate)
{
	static const char *const names[] = {"count", "sum", "avg",
										"min",	 "max", NULL};
	Oid type = aggregate->aggtype;

	return aggregate->aggfnoid < FirstGenbkiObjectId &&
		   aggregate->agglevelsup == 0 &&
		   is_among(get_func_name(aggregate->aggfnoid), names) &&
		   (type == NUMERICOID || hp_is_integer_type(type) ||
			hp_is_calendar_type(type));
}

static bool
node_cannot_fail(const Node *node, const List *parameters)
{
	const Param *param = (const Param *) node;
	const ScalarArrayOpExpr *any = (const ScalarArrayOpExpr *) node;

	switch (nodeTag(node))
	{
		case T_List:
		case T_FromExpr:
		case T_JoinExpr:
		case T_RangeTblRef:
		case T_TargetEntry:
		case T_Const:
		case T_RelabelType:
		case T_BoolExpr:
		case T_NullTest:
		case T_CoalesceExpr:
			return true;
		case T_Var:
			return ((const Var *) node)->varlevelsup == 0;
		case T_Param:
			return param->paramkind == PARAM_EXTERN ||
				   list_member_int(parameters, param->paramid);
		case T_OpExpr:
			return operator_cannot_fail(((const OpExpr *) node)->opno,
										((const OpExpr *) node)->args);
		case T_ScalarArrayOpExpr:
			return operator_cannot_fail(any->opno, any->args);
		case T_FuncExpr:
			return get_func_leakproof(((const FuncExpr *) node)->funcid);
		case T_Aggref:
			return aggregate_cannot_fail((const Aggref *) node);
		default:
			return false;
	}
}

/* Its arguments' collations conflict, which a comparison then complains of. */
static bool
lacks_collation(Node *node)
{
	List *arguments = IsA(node, OpExpr)	  ? ((OpExpr *) node)->args :
					  IsA(node, FuncExpr) ? ((FuncExpr *) node)->args :
					  IsA(node, ScalarArrayOpExpr) ?
											((ScalarArrayOpExpr *) node)->args :
											NIL;

	return arguments != NIL && !OidIsValid(exprInputCollation(node)) &&
		   type_is_collatable(exprType(linitial(arguments)));
}

bool
hp_may_fail(Node *node, List *parameters)
{
	return node != NULL &&
		   (!node_cannot_fail(node, parameters) || lacks_collation(node) ||
			expression_tree_walker(node, hp_may_fail, parameters));
}

/* Then it is computed once, and whole, wherever its conditions stand. */
static bool
is_shared_with(const RangeTblEntry *rte, const Query *outer)
{
	bool is_stored = false;
	ListCell *cell;

	if (outer == NULL || rte->rtekind != RTE_CTE || rte->ctelevelsup != 1)
		return false;
	foreach(cell, outer->cteList)
	{
		const CommonTableExpr *cte = lfirst(cell);

		is_stored |= strcmp(cte->ctename, rte->ctename) == 0 &&
					 cte->ctematerialized != CTEMaterializeNever &&
					 !cte->cterecursive;
	}
	foreach(cell, outer->rtable)
	{
		const RangeTblEntry *other = lfirst(cell);

		if (other->rtekind == RTE_CTE && other->ctelevelsup == 0 &&
			strcmp(other->ctename, rte->ctename) == 0)
			return is_stored;
	}
	return false;
}

/* A subquery that has been pulled up leaves an empty entry. */
static bool
reads_only_tables(const Query *query, const Query *outer)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		if (rte->securityQuals != NIL || rte->tablesample != NULL ||
			rte->relkind == RELKIND_FOREIGN_TABLE || rte->subquery != NULL ||
			(rte->rtekind != RTE_RELATION && rte->rtekind != RTE_JOIN &&
			 rte->rtekind != RTE_SUBQUERY && !is_shared_with(rte, outer)))
			return false;
	}
	return true;
}

bool
hp_aggregates_tables(Query *query, const Query *outer)
{
	return query->hasAggs && query->groupClause == NIL &&
		   query->groupingSets == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && query->cteList == NIL &&
		   reads_only_tables(query, outer) &&
		   !contain_volatile_functions((Node *) query);
}

bool
hp_subplan_cannot_fail(const PlannerInfo *root, const SubPlan *subplan)
{
	const PlannerInfo *subroot =
		list_nth(root->glob->subroots, subplan->plan_id - 1);
	Query *query = subroot->parse;

	return subplan->subLinkType == EXPR_SUBLINK &&
		   hp_aggregates_tables(query, NULL) &&
		   !hp_may_fail((Node *) list_make4(subplan->args, query->targetList,
											query->jointree, query->havingQual),
						subplan->parParam);
}
