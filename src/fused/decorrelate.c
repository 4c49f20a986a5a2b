/*
 * decorrelate.c
 *		Turn a comparison with a correlated aggregate into a join.
 *
 * PostgreSQL runs the subquery of
 *		WHERE x < (SELECT avg(y) FROM t WHERE t.k = outer.k)
 * once for each row, in one process.  A program can group all of t by k, and
 * join with that.  A row that finds no group would have compared with NULL, so
 * the join is right to drop it.  Groups are also made that no row asks for, so
 * nothing in the subquery may be able to fail.
 *
 * Either form may be the faster by far, so both are planned.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "cache/table.h"
#include "cache/use.h"
#include "cache/wishes.h"
#include "fused/path.h"
#include "settings.h"

/* Index look-ups take about a third as long as other work of the same cost. */
#define LEAST_GAIN 3.0

/* A plan that costs less than so many inputs is not worth planning again. */
#define LEAST_INPUTS 20

/* The place of a node of this type whose NULL makes the whole NULL, or NULL. */
static Node **
find_deciding(Node **place, NodeTag type)
{
	Node *node = *place;
	Node **found = NULL;
	List *arguments = NIL;
	ListCell *cell;

	if (nodeTag(node) == type)
		return place;
	if (IsA(node, RelabelType))
		return find_deciding((Node **) &((RelabelType *) node)->arg, type);
	if (IsA(node, OpExpr) && op_strict(((OpExpr *) node)->opno))
		arguments = ((OpExpr *) node)->args;
	else if (IsA(node, FuncExpr) && func_strict(((FuncExpr *) node)->funcid))
		arguments = ((FuncExpr *) node)->args;

	check_stack_depth();
	foreach(cell, arguments)
		if (found == NULL)
			found = find_deciding((Node **) &lfirst(cell), type);
	return found;
}

/* A WITH query is taken for one, since its rows are in memory too. */
static bool
reads_cached_table(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);
		List *tables;

		if (rte->rtekind == RTE_CTE)
			return true;
		if (rte->rtekind != RTE_RELATION)
			continue;
		tables = rte->inh ?
					 find_all_inheritors(rte->relid, rte->rellockmode, NULL) :
					 list_make1_oid(rte->relid);
		for (int i = 0; i < list_length(tables); i++)
			for (HpLocation location = 0; location < HP_NUM_LOCATIONS;
				 location++)
				if (hp_may_use(location) &&
					hp_wished_columns(
						hp_table_name(list_nth_oid(tables, i), location)))
					return true;
	}
	return false;
}

/* Does it make one value, which is NULL if it finds no rows? */
static bool
is_lone_aggregate(Query *query, const Query *outer)
{
	Node **aggregate;

	if (!hp_aggregates_tables(query, outer) ||
		list_length(query->targetList) != 1 || query->havingQual != NULL ||
		query->sortClause != NIL || query->distinctClause != NIL)
		return false;
	aggregate = find_deciding(
		(Node **) &linitial_node(TargetEntry, query->targetList)->expr,
		T_Aggref);
	return aggregate != NULL &&
		   strcmp(get_func_name(((Aggref *) *aggregate)->aggfnoid), "count") !=
			   0;
}

static bool
is_column(Node *node, Index levels_up)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) && ((Var *) node)->varlevelsup == levels_up &&
		   ((Var *) node)->varattno > 0;
}

/*
 * If a condition equates a column of the subquery with an outer one, group by
 * that column, and change the condition to what the outer query has to test.
 */
static bool
add_key(Query *subquery, Node *condition, Index relid)
{
	OpExpr *equality = (OpExpr *) condition;
	SortGroupClause *clause = makeNode(SortGroupClause);
	TargetEntry *target;
	Node *key;
	int side;

	if (!IsA(condition, OpExpr) || list_length(equality->args) != 2)
		return false;
	side = is_column(lsecond(equality->args), 0);
	key = list_nth(equality->args, side);
	if (!is_column(key, 0) || !is_column(list_nth(equality->args, !side), 1))
		return false;

	/* A group must have just the rows that are equal to some outer value. */
	get_sort_group_operators(exprType(key), false, false, false,
							 &clause->sortop, &clause->eqop, NULL,
							 &clause->hashable);
	if (!clause->hashable || !OidIsValid(clause->sortop) ||
		!op_hashjoinable(equality->opno, exprType(linitial(equality->args))) ||
		!equality_ops_are_compatible(equality->opno, clause->eqop) ||
		equality->inputcollid != exprCollation(key) ||
		tlist_member((Expr *) key, subquery->targetList) != NULL)
		return false;

	target = makeTargetEntry(
		(Expr *) key, list_length(subquery->targetList) + 1, "key", false);
	target->ressortgroupref = clause->tleSortGroupRef = target->resno;
	subquery->targetList = lappend(subquery->targetList, target);
	subquery->groupClause = lappend(subquery->groupClause, clause);

	IncrementVarSublevelsUp(list_nth(equality->args, !side), -1, 1);
	lfirst(list_nth_cell(equality->args, side)) =
		makeVarFromTargetEntry((int) relid, target);
	return true;
}

/* Returns the conditions that join with it, or NIL if it has no keys. */
static List *
group_by_correlation(Query *subquery, Index relid)
{
	List *joining = NIL;
	List *own = NIL;
	ListCell *cell;

	foreach(cell, make_ands_implicit((Expr *) subquery->jointree->quals))
		if (add_key(subquery, lfirst(cell), relid))
			joining = lappend(joining, lfirst(cell));
		else
			own = lappend(own, lfirst(cell));
	subquery->jointree->quals = (Node *) make_ands_explicit(own);
	return joining;
}

static void
add_to_from_list(Query *query, Query *subquery)
{
	ParseState *parser = make_parsestate(NULL);
	RangeTblRef *reference = makeNode(RangeTblRef);

	parser->p_rtable = query->rtable;
	reference->rtindex =
		addRangeTableEntryForSubquery(parser, subquery,
									  makeAlias("grouped", NIL), false, false)
			->p_rtindex;
	query->rtable = parser->p_rtable;
	query->jointree->fromlist = lappend(query->jointree->fromlist, reference);
	free_parsestate(parser);
}

/* The subquery that a condition might be able to join with, or NULL. */
static Node **
find_subquery(const Query *query, Node **condition)
{
	Node **place = find_deciding(condition, T_SubLink);
	const SubLink *link = place ? (SubLink *) *place : NULL;

	return link != NULL && link->subLinkType == EXPR_SUBLINK &&
				   is_lone_aggregate(castNode(Query, link->subselect), query) &&
				   reads_cached_table(castNode(Query, link->subselect)) ?
			   place :
			   NULL;
}

/* Returns what takes the condition's place, which may be itself. */
static List *
join_with_subquery(Query *query, Node *original)
{
	Index relid = list_length(query->rtable) + 1;
	Node *condition = copyObject(original);
	Node **place = find_subquery(query, &condition);
	Query *subquery = place ? (Query *) ((SubLink *) *place)->subselect : NULL;
	List *joining = place ? group_by_correlation(subquery, relid) : NIL;

	if (joining == NIL || contain_vars_of_level((Node *) subquery, 1))
		return list_make1(original);
	*place = (Node *) makeVarFromTargetEntry((int) relid,
											 linitial(subquery->targetList));
	joining = lappend(joining, condition);

	/* Constants such as a date plus an interval can fail only in planning. */
	if (hp_may_fail(eval_const_expressions(
						NULL, (Node *) list_make3(joining, subquery->targetList,
												  subquery->jointree)),
					NIL))
		return list_make1(original);
	add_to_from_list(query, subquery);
	return joining;
}

static List *
conditions_of(const Query *query)
{
	return query->hasSubLinks && query->commandType == CMD_SELECT &&
				   query->rowMarks == NIL ?
			   make_ands_implicit((Expr *) query->jointree->quals) :
			   NIL;
}

static bool
has_candidate(Node *node, void *ignored)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, has_candidate, ignored);
	foreach(cell, conditions_of((Query *) node))
		if (find_subquery((Query *) node, (Node **) &lfirst(cell)) != NULL)
			return true;
	return query_tree_walker((Query *) node, has_candidate, ignored, 0);
}

static bool
rewrite(Node *node, int *joins)
{
	Query *query = (Query *) node;
	List *conditions = NIL;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, rewrite, joins);

	*joins -= list_length(query->rtable);
	foreach(cell, conditions_of(query))
		conditions =
			list_concat(conditions, join_with_subquery(query, lfirst(cell)));
	*joins += list_length(query->rtable);
	if (conditions != NIL)
		query->jointree->quals = (Node *) make_ands_explicit(conditions);
	return query_tree_walker(query, rewrite, joins, 0);
}

PlannedStmt *
hp_plan_both_ways(planner_hook_type plan, Query *query, const char *text,
				  int options, ParamListInfo parameters)
{
	bool is_forced =
		hp_enable_join == HP_JOIN_FORCE && hp_enable_agg == HP_JOIN_FORCE;
	PlannedStmt *as_written;
	PlannedStmt *as_join;
	Query *copy;
	int joins = 0;

	if (hp_enable_join == HP_JOIN_OFF || hp_enable_agg == HP_JOIN_OFF ||
		!hp_wishes_exist() || hp_fusion_obstacle() != NULL ||
		!has_candidate((Node *) query, NULL))
		return plan(query, text, options, parameters);

	/* The planner changes what it is given. */
	copy = copyObject(query);
	as_written = plan(query, text, options, parameters);
	if (as_written->subplans != NIL &&
		(is_forced ||
		 as_written->planTree->total_cost > LEAST_INPUTS * hp_input_cost()))
		rewrite((Node *) copy, &joins);
	if (joins == 0)
		return as_written;

	as_join = plan(copy, text, options, parameters);
	return is_forced || LEAST_GAIN * as_join->planTree->total_cost <
							as_written->planTree->total_cost ?
			   as_join :
			   as_written;
}
