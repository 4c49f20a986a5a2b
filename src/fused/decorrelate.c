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
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "fused/path.h"
#include "fused/rewrite.h"
#include "relabel.h"

/* Index look-ups take about a third as long as other work of the same cost. */
#define LEAST_GAIN 3.0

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
	node = hp_without_relabels(node);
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
	SortGroupClause *clause;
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
	target = makeTargetEntry(
		(Expr *) key, list_length(subquery->targetList) + 1, "key", false);
	clause = hp_clause_for(target, subquery->targetList);
	if (clause == NULL ||
		!op_hashjoinable(equality->opno, exprType(linitial(equality->args))) ||
		!equality_ops_are_compatible(equality->opno, clause->eqop) ||
		equality->inputcollid != exprCollation(key) ||
		tlist_member((Expr *) key, subquery->targetList) != NULL)
		return false;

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

/* Those of a query's conditions that only one of its tables has to meet. */
static List *
conditions_on_table(const Query *query, int relid)
{
	List *own = NIL;
	ListCell *cell;

	foreach(cell, make_ands_implicit((Expr *) query->jointree->quals))
	{
		List *columns = pull_vars_of_level(lfirst(cell), 0);
		bool is_own = columns != NIL && !checkExprHasSubLink(lfirst(cell)) &&
					  !contain_mutable_functions(lfirst(cell));

		for (int i = 0; i < list_length(columns); i++)
			is_own &= list_nth_node(Var, columns, i)->varno == relid &&
					  is_column(list_nth(columns, i), 0);
		if (is_own &&
			!hp_may_fail(eval_const_expressions(NULL, lfirst(cell)), NIL))
			own = lappend(own, lfirst(cell));
	}
	return own;
}

static bool
is_listed_in_from(const Query *query, int relid)
{
	ListCell *cell;

	foreach(cell, query->jointree->fromlist)
		if (IsA(lfirst(cell), RangeTblRef) &&
			((RangeTblRef *) lfirst(cell))->rtindex == relid)
			return true;
	return false;
}

/*
 * If the outer column's table has conditions, few groups may be asked for.  So
 * the subquery gets an EXISTS on a copy of that table.
 */
static void
limit_groups(const Query *query, Query *subquery, int relid, OpExpr *joining)
{
	List *columns = pull_vars_of_level((Node *) joining, 0);
	int side = linitial_node(Var, columns)->varno != relid;
	int table = list_nth_node(Var, columns, !side)->varno;
	RangeTblEntry *rte = copyObject(rt_fetch(table, query->rtable));
	List *conditions = conditions_on_table(query, table);
	RangeTblRef *reference = makeNode(RangeTblRef);
	Query *wanted = makeNode(Query);
	SubLink *exists = makeNode(SubLink);
	OpExpr *equality = copyObject(joining);
	Node *key;

	if (conditions == NIL || !is_listed_in_from(query, table) ||
		rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_FOREIGN_TABLE ||
		rte->securityQuals != NIL || rte->tablesample != NULL)
		return;
	key = (Node *) copyObject(
		list_nth_node(TargetEntry, subquery->targetList,
					  list_nth_node(Var, columns, side)->varattno - 1)
			->expr);
	IncrementVarSublevelsUp(key, 1, 0);
	lfirst(list_nth_cell(equality->args, side)) = key;
	conditions = copyObject(conditions);
	IncrementVarSublevelsUp((Node *) conditions, 2, 1);
	conditions = lappend(conditions, equality);
	ChangeVarNodes((Node *) conditions, table, 1, 0);

	reference->rtindex = 1;
	wanted->commandType = CMD_SELECT;
	wanted->rtable = list_make1(rte);
	hp_copy_permissions(query, rte, wanted);
	wanted->jointree = makeFromExpr(list_make1(reference),
									(Node *) make_ands_explicit(conditions));
	exists->subLinkType = EXISTS_SUBLINK;
	exists->subselect = (Node *) wanted;
	subquery->hasSubLinks = true;
	subquery->jointree->quals =
		make_and_qual(subquery->jointree->quals, (Node *) exists);
}

/* The subquery that a condition might be able to join with, or NULL. */
static Node **
find_subquery(const Query *query, Node **condition)
{
	Node **place = find_deciding(condition, T_SubLink);
	const SubLink *link = place ? (SubLink *) *place : NULL;

	return link != NULL && link->subLinkType == EXPR_SUBLINK &&
				   is_lone_aggregate(castNode(Query, link->subselect), query) ?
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
	limit_groups(query, subquery, (int) relid, linitial(joining));
	hp_add_to_from_list(query, subquery);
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
has_candidate(Query *query)
{
	ListCell *cell;

	foreach(cell, conditions_of(query))
		if (find_subquery(query, (Node **) &lfirst(cell)) != NULL)
			return true;
	return false;
}

static bool
decorrelate(Query *query)
{
	int tables = list_length(query->rtable);
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, conditions_of(query))
		conditions =
			list_concat(conditions, join_with_subquery(query, lfirst(cell)));
	if (conditions != NIL)
		query->jointree->quals = (Node *) make_ands_explicit(conditions);
	return list_length(query->rtable) > tables;
}

const HpRewrite hp_decorrelation = {
	has_candidate, decorrelate, .makes_joins = true, .least_gain = LEAST_GAIN};
