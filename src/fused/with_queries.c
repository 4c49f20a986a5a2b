/*
 * with_queries.c
 *		Compute a WITH query for each of its readers, instead of storing it.
 *
 * A program often makes the rows again sooner than stock nodes store and read
 * them.  Each reader must get the same rows, whichever plan it has.  An OFFSET
 * 0 keeps the readers' conditions out, as storing did.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "fused/path.h"
#include "fused/rewrite.h"

/* Groups are often overestimated, and then each further reader is a loss. */
#define READERS 2

static bool is_repeatable(Query *query);

/* A sequence, or a foreign table, may change between two scans. */
static bool
obeys_snapshot(Oid relid)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_SEQUENCE ||
			get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return false;
	return true;
}

/* Another WITH query might be inlined, and so be computed twice too. */
static bool
has_repeatable_rows(const RangeTblEntry *rte)
{
	if (rte->rtekind == RTE_SUBQUERY)
		return is_repeatable(rte->subquery);
	if (rte->rtekind == RTE_RELATION)
		return rte->tablesample == NULL && rte->securityQuals == NIL &&
			   obeys_snapshot(rte->relid);
	return rte->functions == NIL && rte->tablefunc == NULL &&
		   rte->values_lists == NIL && rte->ctename == NULL &&
		   !hp_may_fail((Node *) rte->joinaliasvars, NIL);
}

/* Of values that are equal, one stands for all, and it may be any. */
static List *
list_representatives(const Query *query, List *targets, Node *having)
{
	List *values = get_sortgrouplist_exprs(
		list_concat_copy(query->groupClause, query->distinctClause), targets);
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) list_make2(targets, having),
								  PVC_INCLUDE_AGGREGATES))
	{
		const Aggref *call = lfirst(cell);

		if (IsA(call, Aggref) &&
			(call->aggdistinct != NIL ||
			 strcmp(get_func_name(call->aggfnoid), "min") == 0 ||
			 strcmp(get_func_name(call->aggfnoid), "max") == 0))
			values =
				lappend(values, linitial_node(TargetEntry, call->args)->expr);
	}
	return values;
}

/*
 * What cannot fail has no aggregate that depends on the order of its rows, and
 * no error that a reader could skip.
 */
static bool
is_repeatable(Query *query)
{
	List *targets = (List *) hp_with_group_exprs(query, query->targetList);
	Node *having = hp_with_group_exprs(query, query->havingQual);
	ListCell *cell;

	check_stack_depth();
	if (query->commandType != CMD_SELECT || query->limitCount != NULL ||
		query->limitOffset != NULL || query->hasDistinctOn ||
		query->sortClause != NIL || query->setOperations != NULL ||
		query->cteList != NIL || query->rowMarks != NIL ||
		hp_may_fail((Node *) list_make3(targets, query->jointree, having), NIL))
		return false;
	foreach(cell, query->rtable)
		if (!has_repeatable_rows(lfirst(cell)))
			return false;
	foreach(cell, list_representatives(query, targets, having))
		if (!hp_has_one_form(lfirst(cell)))
			return false;
	return true;
}

static bool
is_shared(const CommonTableExpr *cte)
{
	return cte->ctematerialized == CTEMaterializeDefault &&
		   !cte->cterecursive && cte->cterefcount == READERS;
}

static bool
has_candidate(Query *query)
{
	ListCell *cell;

	foreach(cell, query->cteList)
		if (is_shared(lfirst(cell)))
			return true;
	return false;
}

static bool
repeat_with_queries(Query *query)
{
	bool has_changed = false;
	ListCell *cell;

	foreach(cell, query->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);
		Query *body = castNode(Query, cte->ctequery);

		if (!is_shared(cte) || !is_repeatable(body))
			continue;
		cte->ctematerialized = CTEMaterializeNever;
		body->limitOffset =
			(Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
							   Int64GetDatum(0), false, FLOAT8PASSBYVAL);
		has_changed = true;
	}
	return has_changed;
}

const HpRewrite hp_repeated_with_queries = {has_candidate, repeat_with_queries,
											.least_gain = 1.5};
