/*
 * set_operations.c
 *		Take the duplicates out of an operand of UNION, INTERSECT or EXCEPT.
 *
 * Without ALL they make no difference, and a program drops them far faster than
 * it could return them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "fused/rewrite.h"

static bool
returns_plain_rows(const Query *query)
{
	return query->setOperations == NULL && !query->hasAggs &&
		   query->groupClause == NIL && query->groupingSets == NIL &&
		   query->havingQual == NULL && !query->hasWindowFuncs &&
		   !query->hasTargetSRFs && query->distinctClause == NIL &&
		   query->sortClause == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && query->rowMarks == NIL;
}

/* A program would start afresh for each step, and its rows are few. */
static bool
is_recursive_term(const Query *operand)
{
	ListCell *cell;

	foreach(cell, operand->rtable)
		if (lfirst_node(RangeTblEntry, cell)->self_reference)
			return true;
	return false;
}

/* Rows must be equal for the operand just if they are for the operation. */
static bool
make_distinct(Query *operand, const SetOperationStmt *operation)
{
	List *clauses = NIL;
	ListCell *cell;

	if (!returns_plain_rows(operand) || is_recursive_term(operand) ||
		list_length(operand->targetList) != list_length(operation->colTypes))
		return false;
	foreach(cell, operand->targetList)
	{
		Node *value = (Node *) lfirst_node(TargetEntry, cell)->expr;
		int column = foreach_current_index(cell);

		if (exprType(value) != list_nth_oid(operation->colTypes, column) ||
			exprCollation(value) !=
				list_nth_oid(operation->colCollations, column))
			return false;
		clauses =
			lappend(clauses, hp_clause_for(lfirst(cell), operand->targetList));
		if (llast(clauses) == NULL)
			return false;
	}
	operand->distinctClause = clauses;
	return clauses != NIL;
}

static bool
rewrite_operation(Query *query, const SetOperationStmt *operation)
{
	Node *operands[] = {operation->larg, operation->rarg};
	bool has_changed = false;

	check_stack_depth();
	for (size_t i = 0; i < lengthof(operands); i++)
	{
		if (IsA(operands[i], SetOperationStmt))
			has_changed |=
				rewrite_operation(query, (SetOperationStmt *) operands[i]);
		else if (!operation->all)
			has_changed |= make_distinct(
				rt_fetch(castNode(RangeTblRef, operands[i])->rtindex,
						 query->rtable)
					->subquery,
				operation);
	}
	return has_changed;
}

static bool
has_set_operation(Query *query)
{
	return query->setOperations != NULL &&
		   !castNode(SetOperationStmt, query->setOperations)->all;
}

static bool
rewrite_operands(Query *query)
{
	return has_set_operation(query) &&
		   rewrite_operation(query, (SetOperationStmt *) query->setOperations);
}

const HpRewrite hp_distinct_operands = {has_set_operation, rewrite_operands,
										.least_gain = 1.1};
