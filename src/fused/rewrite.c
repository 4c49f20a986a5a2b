/*
 * rewrite.c
 *		Plan a query in other forms too.
 *
 * Either form may be the faster by far, and only their plans can tell.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_clause.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "fused/path.h"
#include "fused/rewrite.h"
#include "settings.h"

/* A plan that costs less than so many inputs is not worth planning again. */
#define LEAST_INPUTS 20

static const HpRewrite *const rewrites[] = {&hp_decorrelation, &hp_pregrouping,
											&hp_distinct_operands,
											&hp_repeated_with_queries};

/* A walk that calls a function on every level, the innermost first. */
typedef struct Visit
{
	bool (*function)(Query *query);
	bool was_true;
} Visit;

/* Most queries have one level, and walking it would be a tenth of planning. */
static bool
has_subqueries(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
			return true;
	return query->hasSubLinks || query->cteList != NIL;
}

static bool
visit_queries(Node *node, Visit *visit)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_queries, visit);
	if (has_subqueries((Query *) node))
		query_tree_walker((Query *) node, visit_queries, visit, 0);
	visit->was_true |= visit->function((Query *) node);
	return false;
}

static bool
on_any_level(Query *query, bool (*function)(Query *query))
{
	Visit visit = {function, false};

	visit_queries((Node *) query, &visit);
	return visit.was_true;
}

int
hp_add_to_from_list(Query *query, Query *subquery)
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
	return reference->rtindex;
}

SortGroupClause *
hp_clause_for(TargetEntry *target, List *targets)
{
	SortGroupClause *clause = makeNode(SortGroupClause);

	get_sort_group_operators(exprType((Node *) target->expr), false, false,
							 false, &clause->sortop, &clause->eqop, NULL,
							 &clause->hashable);
	if (!clause->hashable || !OidIsValid(clause->sortop))
		return NULL;
	clause->tleSortGroupRef = assignSortGroupRef(target, targets);
	return clause;
}

bool
hp_has_one_form(const Node *value)
{
	int32 typmod = exprTypmod(value);
	Oid type = getBaseTypeAndTypmod(exprType(value), &typmod);
	const TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
	Oid test = get_opfamily_proc(entry->btree_opf, entry->btree_opintype,
								 entry->btree_opintype, BTEQUALIMAGE_PROC);

	if ((type == NUMERICOID || type == BPCHAROID) && typmod < 0)
		return false;
	if (type_is_collatable(type) && !OidIsValid(exprCollation(value)))
		return false;
	return type == NUMERICOID ||
		   (type != INTERVALOID && OidIsValid(test) &&
			DatumGetBool(
				OidFunctionCall1Coll(test, exprCollation(value),
									 ObjectIdGetDatum(entry->btree_opintype))));
}

/* Privileges are checked only for the tables that a plan lists. */
static bool
has_lost_tables(const PlannedStmt *plan, const PlannedStmt *original)
{
	return list_length(plan->relationOids) <
			   list_length(original->relationOids) ||
		   list_difference_oid(original->relationOids, plan->relationOids) !=
			   NIL;
}

PlannedStmt *
hp_plan_all_ways(planner_hook_type plan, Query *query, const char *text,
				 int options, ParamListInfo parameters)
{
	bool is_forced =
		hp_enable_join == HP_JOIN_FORCE && hp_enable_agg == HP_JOIN_FORCE;
	PlannedStmt *best = NULL;

	if (hp_enable_agg == HP_JOIN_OFF || hp_fusion_obstacle() != NULL)
		return plan(query, text, options, parameters);

	/* The planner changes what it is given, so it gets copies. */
	for (int i = 0; i < lengthof(rewrites); i++)
	{
		const HpRewrite *rewrite = rewrites[i];
		PlannedStmt *other;
		Query *rewritten;

		if ((rewrite->makes_joins && hp_enable_join == HP_JOIN_OFF) ||
			!on_any_level(query, rewrite->may_apply))
			continue;
		if (best == NULL)
			best = plan(copyObject(query), text, options, parameters);
		if (!is_forced &&
			best->planTree->total_cost < LEAST_INPUTS * hp_input_cost())
			break;

		rewritten = copyObject(query);
		if (!on_any_level(rewritten, rewrite->apply))
			continue;
		other = plan(copyObject(rewritten), text, options, parameters);
		if (has_lost_tables(other, best))
			continue;
		if (is_forced || rewrite->least_gain * other->planTree->total_cost <
							 best->planTree->total_cost)
		{
			best = other;
			query = rewritten;
		}
	}
	return best ? best : plan(query, text, options, parameters);
}
