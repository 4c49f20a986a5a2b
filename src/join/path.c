/*
 * path.c
 *		Offer the planner a HashpartJoin for each join that it can do.
 */
#include "postgres.h"

#include "access/hash.h"
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "join/plan.h"
#include "join/search.h"
#include "relabel.h"
#include "settings.h"

/* What it is worth to be safe from a nested loop's wrong estimate. */
#define LOOP_PREMIUM 1.1

/* A join that the planner is considering, with one choice of build side. */
typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo *joinrel;
	SpecialJoinInfo *sjinfo;
	List *clauses;
	RelOptInfo *rels[HP_NUM_SIDES];
	bool needs_unique[HP_NUM_SIDES]; /* a semijoin done as an inner join */
	HpJoinPath join;
} Candidate;

HpJoinReportHook hp_join_report_hook;

static set_join_pathlist_hook_type previous_hook;

/* The kind of join, if the planner's outer relation is the probe side. */
static HpJoinKind
kind_of(JoinType type, const SpecialJoinInfo *sjinfo)
{
	switch (type)
	{
		case JOIN_INNER:
		case JOIN_UNIQUE_OUTER:
		case JOIN_UNIQUE_INNER:
			return HP_INNER_JOIN;
		case JOIN_LEFT:
			return HP_LEFT_JOIN;
		case JOIN_RIGHT:
			return HP_RIGHT_JOIN;
		case JOIN_FULL:
			return HP_FULL_JOIN;
		case JOIN_SEMI:
			return HP_SEMI_JOIN;
		case JOIN_ANTI:
			return HP_ANTI_JOIN;
		default:
			/* Only later versions have names for these two. */
			return sjinfo->jointype == JOIN_SEMI ? HP_RIGHT_SEMI_JOIN :
												   HP_RIGHT_ANTI_JOIN;
	}
}

static Oid
extended_hash_function(Oid family, Oid declared_type, const Expr *key)
{
	/* That of an array, a range or a record relies on those of its parts. */
	if (get_typtype(declared_type) == TYPTYPE_PSEUDO &&
		!OidIsValid(lookup_type_cache(getBaseType(exprType((Node *) key)),
									  TYPECACHE_HASH_EXTENDED_PROC)
						->hash_extended_proc))
		return InvalidOid;
	return get_opfamily_proc(family, declared_type, declared_type,
							 HASHEXTENDED_PROC);
}

/* Find 64-bit hash functions that agree with the key's operator. */
static bool
find_hash_functions(HpPathKey *key, HpSide left, HpSide right)
{
	CatCList *entries = SearchSysCacheList1(
		AMOPOPID, ObjectIdGetDatum(key->clause->hashjoinoperator));
	Oid *functions = key->hash_functions;
	bool found = false;

	for (int i = 0; i < entries->n_members && !found; i++)
	{
		Form_pg_amop entry =
			(Form_pg_amop) GETSTRUCT(&entries->members[i]->tuple);

		if (entry->amopmethod != HASH_AM_OID)
			continue;
		functions[left] = extended_hash_function(
			entry->amopfamily, entry->amoplefttype, key->expressions[left]);
		functions[right] = extended_hash_function(
			entry->amopfamily, entry->amoprighttype, key->expressions[right]);
		found = OidIsValid(functions[left]) && OidIsValid(functions[right]);
	}
	ReleaseSysCacheList(entries);
	return found;
}

/* NULL if the clause cannot be a key. */
static HpPathKey *
make_key(const Candidate *candidate, RestrictInfo *clause)
{
	HpSide left = HP_PROBE;
	HpSide right = HP_BUILD;
	HpPathKey *key;
	List *arguments;

	if (!clause->can_join || !OidIsValid(clause->hashjoinoperator) ||
		!op_strict(clause->hashjoinoperator))
		return NULL;
	if (!bms_is_subset(clause->left_relids, candidate->rels[left]->relids))
	{
		left = HP_BUILD;
		right = HP_PROBE;
	}
	if (!bms_is_subset(clause->left_relids, candidate->rels[left]->relids) ||
		!bms_is_subset(clause->right_relids, candidate->rels[right]->relids))
		return NULL;

	arguments = castNode(OpExpr, clause->clause)->args;
	key = palloc(sizeof(HpPathKey));
	key->clause = clause;
	key->expressions[left] = linitial(arguments);
	key->expressions[right] = lsecond(arguments);
	if (!find_hash_functions(key, left, right))
		return NULL;

	/* A relabelled column, such as a varchar, needs no second copy. */
	for (int side = 0; side < HP_NUM_SIDES; side++)
		key->expressions[side] =
			(Expr *) hp_without_relabels((Node *) key->expressions[side]);
	return key;
}

/* EXPLAIN finds the fields of such a column only by way of a stock join. */
static bool
uses_anonymous_record(Node *value)
{
	ListCell *cell;

	foreach(cell, pull_var_clause(value, PVC_RECURSE_PLACEHOLDERS))
		if (lfirst_node(Var, cell)->vartype == RECORDOID &&
			lfirst_node(Var, cell)->varattno > 0)
			return true;
	return false;
}

/* NULL unless the join has to compute a value itself, or cannot carry one. */
static const char *
check_values(const Candidate *candidate, List *values)
{
	List *probe = candidate->rels[HP_PROBE]->reltarget->exprs;
	List *build = candidate->rels[HP_BUILD]->reltarget->exprs;
	ListCell *cell;

	foreach(cell, values)
	{
		Node *value = lfirst(cell);

		if ((!IsA(value, Var) && !IsA(value, PlaceHolderVar)) ||
			(hp_find_value(probe, value) < 0 &&
			 hp_find_value(build, value) < 0))
			return "the join must compute a column for an outer join above it";
		if (uses_anonymous_record(value))
			return "the join carries a column of type record";
	}
	return NULL;
}

/*
 * Sort the clauses by their part in the join.  NULL, or why it cannot be done.
 */
static const char *
classify_clauses(Candidate *candidate, bool is_outer_join)
{
	HpJoinPath *join = &candidate->join;
	ListCell *cell;

	foreach(cell, candidate->clauses)
	{
		RestrictInfo *clause = lfirst(cell);
		const char *reason;
		HpPathKey *key;

		/* A Result above the node tests it, once. */
		if (clause->pseudoconstant && HP_CUSTOM_JOINS_ARE_GATED)
			continue;
		if (clause->pseudoconstant)
			return HP_UNGATED_REASON;

		reason =
			check_values(candidate, pull_var_clause((Node *) clause->clause,
													PVC_INCLUDE_PLACEHOLDERS));
		if (reason != NULL)
			return reason;

		if (is_outer_join &&
			RINFO_IS_PUSHED_DOWN(clause, candidate->joinrel->relids))
			join->filter = lappend(join->filter, clause);
		else if ((key = make_key(candidate, clause)) != NULL)
			join->keys = lappend(join->keys, key);
		else
			join->join_filter = lappend(join->join_filter, clause);
	}
	return join->keys == NIL ?
			   "no condition is an equality with a 64-bit hash function" :
			   NULL;
}

/* Have a side compute those keys that are not among its columns. */
static Path *
add_key_columns(const Candidate *candidate, HpSide side, Path *path)
{
	PathTarget *target = copy_pathtarget(path->pathtarget);
	ListCell *cell;

	foreach(cell, candidate->join.keys)
	{
		Expr *key = ((HpPathKey *) lfirst(cell))->expressions[side];

		if (hp_find_value(target->exprs, (Node *) key) < 0)
			add_column_to_pathtarget(target, key, 0);
	}
	if (list_length(target->exprs) == list_length(path->pathtarget->exprs))
		return path;
	return (Path *) create_projection_path(
		candidate->root, path->parent, path,
		set_pathtarget_cost_width(candidate->root, target));
}

static Path *
create_join_path(const Candidate *candidate, Path *const *inputs,
				 const bool *is_partial)
{
	HpJoinPath *join = palloc(sizeof(HpJoinPath));
	CustomPath *custom = &join->custom;
	Path *path = &custom->path;

	*join = candidate->join;
	join->build_is_partial = is_partial[HP_BUILD];
	NodeSetTag(custom, T_CustomPath);
	path->pathtype = T_CustomScan;
	path->parent = candidate->joinrel;
	path->pathtarget = candidate->joinrel->reltarget;
	path->parallel_aware = is_partial[HP_PROBE];
	path->parallel_safe = candidate->joinrel->consider_parallel;
	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		Path *input = add_key_columns(candidate, side, inputs[side]);

		custom->custom_paths = lappend(custom->custom_paths, input);
		path->parallel_safe &= input->parallel_safe;
		join->rows[side] = input->rows;
		if (is_partial[side])
		{
			path->parallel_workers =
				Max(path->parallel_workers, input->parallel_workers);
			join->rows[side] *= hp_parallel_divisor(input);
		}
	}

	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->methods = &hp_join_path_methods;
	hp_set_gating_clauses(custom, candidate->clauses);
	hp_cost_join(candidate->root, join);
	hp_report_join(candidate->root, candidate->joinrel, NULL, path);
	return path;
}

/* The cheapest path that returns all of a side by itself, or NULL. */
static Path *
whole_input(const Candidate *candidate, HpSide side, bool in_worker)
{
	RelOptInfo *rel = candidate->rels[side];
	Path *path = rel->cheapest_total_path;

	if (path->param_info != NULL)
		return NULL;
	if (candidate->needs_unique[side])
		path = (Path *) create_unique_path(candidate->root, rel, path,
										   candidate->sjinfo);
	else if (in_worker && !path->parallel_safe)
		path = get_cheapest_parallel_safe_total_inner(rel->pathlist);
	return path;
}

/*
 * Such a loop can cost as little as ours only if a side is expected to have a
 * row or two.  It gains little if that is so, and may take hours if it is not.
 */
static void
drop_blind_loops(const PlannerInfo *root, RelOptInfo *rel, const Path *ours)
{
	bool may_stop = rel->consider_startup && rel->rows > root->limit_tuples;
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		const Path *path = lfirst(cell);

		if (hp_is_blind_loop(path) && !(may_stop && path->pathkeys != NIL) &&
			ours->total_cost < LOOP_PREMIUM * path->total_cost)
			rel->pathlist = foreach_delete_current(rel->pathlist, cell);
	}
}

static void
add_serial_path(const Candidate *candidate)
{
	Path *inputs[] = {whole_input(candidate, HP_PROBE, false),
					  whole_input(candidate, HP_BUILD, false)};
	const bool is_partial[HP_NUM_SIDES] = {false};
	Path *path;

	if (inputs[HP_PROBE] == NULL || inputs[HP_BUILD] == NULL)
		return;
	path = create_join_path(candidate, inputs, is_partial);
	drop_blind_loops(candidate->root, candidate->joinrel, path);
	add_path(candidate->joinrel, path);
}

static Path *
partial_input(const Candidate *candidate, HpSide side)
{
	List *paths = candidate->rels[side]->partial_pathlist;

	return paths == NIL || candidate->needs_unique[side] ? NULL :
														   linitial(paths);
}

static void
add_parallel_path(const Candidate *candidate)
{
	Path *inputs[] = {partial_input(candidate, HP_PROBE),
					  partial_input(candidate, HP_BUILD)};
	const bool is_partial[] = {true, inputs[HP_BUILD] != NULL &&
										 enable_parallel_hash};
	Path *path;

	if (!is_partial[HP_BUILD])
		inputs[HP_BUILD] = whole_input(candidate, HP_BUILD, true);
	if (inputs[HP_PROBE] == NULL || inputs[HP_BUILD] == NULL)
		return;

	path = create_join_path(candidate, inputs, is_partial);
	if (path->parallel_safe)
		add_partial_path(candidate->joinrel, path);
}

#define SWAP_SIDES(type, array)                                                \
	do                                                                         \
	{                                                                          \
		type probe_ = (array)[HP_PROBE];                                       \
		(array)[HP_PROBE] = (array)[HP_BUILD];                                 \
		(array)[HP_BUILD] = probe_;                                            \
	} while (0)

/* Paths made so far keep the keys as they were. */
static void
swap_sides(Candidate *candidate)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, candidate->join.keys)
	{
		HpPathKey *key = palloc(sizeof(HpPathKey));

		*key = *(HpPathKey *) lfirst(cell);
		SWAP_SIDES(Expr *, key->expressions);
		SWAP_SIDES(Oid, key->hash_functions);
		keys = lappend(keys, key);
	}
	candidate->join.keys = keys;
	candidate->join.matched_share = -1;
	candidate->join.kind = hp_join_rules[candidate->join.kind].mirror;
	SWAP_SIDES(RelOptInfo *, candidate->rels);
	SWAP_SIDES(bool, candidate->needs_unique);
}

static List *
without_stock_joins(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath))
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

static void
remove_stock_joins(RelOptInfo *joinrel)
{
	joinrel->pathlist = without_stock_joins(joinrel->pathlist);
	joinrel->partial_pathlist = without_stock_joins(joinrel->partial_pathlist);
}

/* Fill the candidate's join in.  NULL, or why the node is not offered. */
static const char *
examine_join(Candidate *candidate, JoinType type)
{
	const PlannerInfo *root = candidate->root;
	CmdType command = root->parse->commandType;
	List *outputs = candidate->joinrel->reltarget->exprs;
	const char *reason;

	if (hp_enable_join == HP_JOIN_OFF)
		return "hashpart.enable_join is off";
	if (hp_enable_join == HP_JOIN_ON && !enable_hashjoin)
		return "enable_hashjoin is off";

	/* The node cannot recheck one row after a concurrent update. */
	if ((command != CMD_SELECT && command != CMD_INSERT) ||
		root->rowMarks != NIL)
		return "the statement changes or locks the joined rows";

	/* It takes no parameters from a nested loop at its own query level. */
	if (!bms_is_empty(candidate->joinrel->lateral_relids) ||
		candidate->rels[HP_PROBE]->cheapest_total_path->param_info != NULL ||
		candidate->rels[HP_BUILD]->cheapest_total_path->param_info != NULL)
		return "an input has a LATERAL reference";

	if ((reason = check_values(candidate, outputs)) != NULL)
		return reason;
	candidate->join.kind = kind_of(type, candidate->sjinfo);
	candidate->join.outputs = list_copy(outputs);
	return classify_clauses(candidate, IS_OUTER_JOIN(type));
}

/*
 * A semijoin's result may have a column of the row that matched, for a join
 * above to compare in place of its equal.  A right semijoin does not keep that
 * row.
 */
static bool
can_return_outputs(const Candidate *candidate)
{
	List *build = candidate->rels[HP_BUILD]->reltarget->exprs;
	ListCell *cell;

	foreach(cell, candidate->join.outputs)
		if (candidate->join.kind == HP_RIGHT_SEMI_JOIN &&
			hp_find_value(build, lfirst(cell)) < 0)
			return false;
	return true;
}

static void
offer_join(Candidate *candidate, JoinType type, HpOffers offers)
{
	const char *reason = examine_join(candidate, type);

	if (reason != NULL)
	{
		hp_report_join(candidate->root, candidate->joinrel, reason, NULL);
		return;
	}
	if (hp_enable_join == HP_JOIN_FORCE)
		remove_stock_joins(candidate->joinrel);

	/* The planner does not offer every kind of join both ways round. */
	for (int turn = 0; turn < HP_NUM_SIDES; turn++)
	{
		if (can_return_outputs(candidate))
		{
			if (offers.serial)
				add_serial_path(candidate);
			if (offers.parallel && candidate->joinrel->consider_parallel)
				add_parallel_path(candidate);
		}
		swap_sides(candidate);
	}
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
			   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	HpOffers offers = hp_search_offers(root);

	if (previous_hook != NULL)
		previous_hook(root, joinrel, outer, inner, type, extra);
	if (offers.serial || offers.parallel)
		offer_join(&(Candidate){.root = root,
								.joinrel = joinrel,
								.sjinfo = extra->sjinfo,
								.clauses = extra->restrictlist,
								.rels = {outer, inner},
								.needs_unique = {type == JOIN_UNIQUE_OUTER,
												 type == JOIN_UNIQUE_INNER},
								.join.matched_share =
									extra->inner_unique ?
										extra->semifactors.outer_match_frac :
										-1},
				   type, offers);
}

void
hp_register_join(void)
{
	RegisterCustomScanMethods(&hp_join_scan_methods);
	previous_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	hp_install_join_search();
}
