/*
 * join_path.c
 *		Plan a fused HashpartJoin.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "compat.h"
#include "fused/path.h"
#include "settings.h"

/* In ns: for a row of the table, for one that looks it up, and for a pair. */
#define BUILD_NS 9.0
#define BUILD_COLUMN_NS 3.0
#define PROBE_NS 1.5
#define PAIR_NS 2.0
#define PAIR_COLUMN_NS 0.5

/* The planner expects no row at all of an antijoin on a foreign key. */
#define LEAST_UNMATCHED_SHARE 0.1

/*
 * A stock hash join computes each row's key at least once, but is charged for
 * this share of them.  With a subquery in the key it would always look cheaper.
 */
#define CHARGED_KEY_SHARE 0.5

/* Without a key, each row of one side meets all of the other. */
#define MAX_KEYLESS_ROWS 1000

typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo *rel;
	JoinType type;
	const JoinPathExtraData *extra;
	RelOptInfo *rels[2]; /* the outer, and the inner */
	HpSupply sides[2];

	List *keys;
	double key_work;
	double condition_work;
	List *computed[2]; /* subplans that each side is to run */
	double pairs;	   /* whose keys are equal */
	double rows;
} Candidate;

static const HpNote *
rehearse_clause(PlannerInfo *root, RestrictInfo *clause)
{
	HpNote *note = hp_note(clause);
	HpRehearsal *rehearsal;
	HpWord *words[2];

	if (note->is_rehearsed)
		return note;
	rehearsal = hp_rehearse(root);
	rehearsal->takes_subplans = false;
	rehearsal->takes_scalar_subplans = true;
	note->is_key = clause->can_join && OidIsValid(clause->hashjoinoperator) &&
				   hp_compile_key(&rehearsal->scope, &rehearsal->scope,
								  castNode(OpExpr, clause->clause), words);
	hp_compile(&rehearsal->scope, clause->clause);
	note->refusal = rehearsal->scope.c->refusal;
	note->work = hp_rehearsed_work(rehearsal);
	note->scalar_subplans = rehearsal->scalar_subplans;
	if (note->is_key)
		note->calendar_factor = hp_calendar_factor(root, clause);
	note->is_rehearsed = true;
	return note;
}

static bool
spans_sides(const Candidate *self, const RestrictInfo *clause)
{
	for (int left = 0; left < 2; left++)
		if (bms_is_subset(clause->left_relids, self->rels[left]->relids) &&
			bms_is_subset(clause->right_relids, self->rels[!left]->relids))
			return true;
	return false;
}

static bool
assign_subplans(Candidate *self, List *subplans)
{
	ListCell *cell;

	foreach(cell, subplans)
	{
		Relids needed = pull_varnos(self->root, lfirst(cell));
		int side = !bms_is_subset(needed, self->rels[0]->relids);

		if (!bms_is_subset(needed, self->rels[side]->relids))
			return false;
		self->computed[side] = lappend(self->computed[side], lfirst(cell));
	}
	return true;
}

static bool
classify_clauses(Candidate *self)
{
	ListCell *cell;

	foreach(cell, self->extra->restrictlist)
	{
		RestrictInfo *clause = lfirst(cell);
		const HpNote *note = rehearse_clause(self->root, clause);
		bool is_after_join = IS_OUTER_JOIN(self->type) &&
							 RINFO_IS_PUSHED_DOWN(clause, self->rel->relids);

		if (note->refusal != NULL)
			return hp_decline_rel(self->rel, note->refusal);
		if (note->scalar_subplans != NIL &&
			(is_after_join || clause->security_level > 0 ||
			 !assign_subplans(self, note->scalar_subplans)))
			return hp_decline_rel(self->rel,
								  "a subquery depends on both of its sides");
		if (note->is_key && !is_after_join && spans_sides(self, clause))
		{
			self->keys = lappend(self->keys, clause);
			self->key_work += note->work;
		}
		else
			self->condition_work += note->work;
	}
	return self->keys != NIL ||
		   (self->type != JOIN_FULL &&
			Min(self->rels[0]->rows, self->rels[1]->rows) <=
				MAX_KEYLESS_ROWS) ||
		   hp_decline_rel(self->rel, "it has no equality that can be a key");
}

static bool
can_return_columns(const Candidate *self)
{
	HpNote *note = hp_note(self->rel->reltarget);

	if (!note->is_rehearsed)
	{
		HpRehearsal *rehearsal = hp_rehearse(self->root);

		rehearsal->takes_subplans = false;
		hp_rehearse_all(rehearsal, self->rel->reltarget->exprs);
		note->refusal = rehearsal->scope.c->refusal;
		note->is_rehearsed = true;
	}
	return note->refusal == NULL || hp_decline_rel(self->rel, note->refusal);
}

static double
selectivity_of_keys(const Candidate *self)
{
	SpecialJoinInfo inner = {.type = T_SpecialJoinInfo,
							 .min_lefthand = self->rels[0]->relids,
							 .min_righthand = self->rels[1]->relids,
							 .syn_lefthand = self->rels[0]->relids,
							 .syn_righthand = self->rels[1]->relids,
							 .jointype = JOIN_INNER};

	return clauselist_selectivity(self->root, self->keys, 0, JOIN_INNER,
								  &inner);
}

/* The pairs whose keys are equal, which a semijoin's estimate does not tell. */
static double
count_pairs(const Candidate *self)
{
	if (self->type == JOIN_INNER &&
		list_length(self->keys) == list_length(self->extra->restrictlist))
		return self->rel->rows;
	return self->rels[0]->rows * self->rels[1]->rows *
		   selectivity_of_keys(self);
}

/* The rows of the one table that has a side's keys, or 0. */
static double
rows_of_keyed_table(const Candidate *self, int side)
{
	Relids tables = NULL;
	ListCell *cell;
	int relid;

	foreach(cell, self->keys)
		tables = bms_add_members(
			tables,
			bms_intersect(lfirst_node(RestrictInfo, cell)->clause_relids,
						  self->rels[side]->relids));
	if (!bms_get_singleton_member(tables, &relid) ||
		self->root->simple_rel_array[relid] == NULL)
		return 0;
	return self->root->simple_rel_array[relid]->tuples;
}

/*
 * The planner takes a key's columns for independent, and so may expect a
 * thousandth of the rows.  But a table has no more keys than rows.
 */
static double
least_selectivity(const Candidate *self)
{
	double calendars = 1;
	double least;
	ListCell *cell;

	foreach(cell, self->keys)
		calendars *= hp_note(lfirst(cell))->calendar_factor;
	least = calendars > 1 ? calendars * selectivity_of_keys(self) : 0;
	for (int side = 0; side < 2 && list_length(self->keys) > 1; side++)
	{
		double keyed = rows_of_keyed_table(self, side);

		if (keyed > 0)
			least = Max(least, 1 / keyed);
	}
	return least;
}

/* If the planner expects too few rows, it puts nested loops on top. */
static void
estimate_rows(Candidate *self)
{
	bool returns_inner = self->type != JOIN_SEMI && self->type != JOIN_ANTI;
	double pairs = count_pairs(self);
	double selectivity = pairs / (self->rels[0]->rows * self->rels[1]->rows);
	double factors[2]; /* by which each side has more rows than was expected */
	double doubt = 1;

	if (self->type == JOIN_INNER && selectivity > 0)
		doubt = Max(least_selectivity(self) / selectivity, 1);
	for (int side = 0; side < 2; side++)
		factors[side] =
			Max(self->sides[side].path->rows / self->rels[side]->rows, 1);

	self->pairs = pairs * doubt * factors[0] * factors[1];
	self->rows =
		self->rel->rows * doubt * factors[0] * (returns_inner ? factors[1] : 1);

	/* The relation's estimate may have been raised already, by another pair. */
	if (self->type == JOIN_INNER)
		self->rows = Max(self->rel->rows, Min(self->rows, self->pairs));
	if (self->type == JOIN_ANTI)
		self->rows =
			Max(self->rows, LEAST_UNMATCHED_SHARE * self->sides[0].path->rows);
}

static HpSupply
estimate(const Candidate *self, int built)
{
	double rows = self->sides[built].path->rows;
	double probes = self->sides[!built].path->rows;
	int columns = list_length(self->rels[built]->reltarget->exprs);
	double bytes = rows * columns * sizeof(int64);
	bool stops_early =
		built == 1 && (self->type == JOIN_SEMI || self->type == JOIN_ANTI);
	double pair_work =
		PAIR_NS + self->condition_work + hp_miss_work(bytes) +
		PAIR_COLUMN_NS * list_length(self->rel->reltarget->exprs);
	HpSupply supply = {0};
	double passes;

	hp_add_supply(&supply, &self->sides[0]);
	hp_add_supply(&supply, &self->sides[1]);
	passes = hp_count_passes(&supply, 2 * bytes);
	supply.cost =
		passes * supply.cost +
		hp_shared_cost(&supply, rows + probes,
					   self->key_work + (passes > 1 ? passes * PAIR_NS : 0)) +
		hp_shared_cost(&supply, rows,
					   BUILD_NS + BUILD_COLUMN_NS * columns +
						   hp_miss_work(bytes)) +
		hp_shared_cost(&supply, probes, PROBE_NS + hp_miss_work(rows)) +
		hp_shared_cost(&supply,
					   stops_early ? Min(self->pairs, probes) : self->pairs,
					   pair_work);
	supply.cost += passes == 0 ? disable_cost : 0;
	return supply;
}

/* 0 = 0, with which a hash join is a nested loop. */
static List *
constant_key(PlannerInfo *root)
{
	Expr *zero = (Expr *) makeConst(INT4OID, -1, InvalidOid, sizeof(int32),
									Int32GetDatum(0), false, true);

	return list_make1(make_simple_restrictinfo(
		root, make_opclause(Int4EqualOperator, BOOLOID, false, zero, zero,
							InvalidOid, InvalidOid)));
}

static void
note_join(const Candidate *self, int built, HpSupply supply)
{
	const int options[HP_NUM_FUSED_OPTIONS] = {
		[HP_FUSES_OUTER] = self->sides[0].is_fused,
		[HP_FUSES_INNER] = self->sides[1].is_fused,
		[HP_BUILDS_OUTER] = built == 0};
	HashPath *stock = makeNode(HashPath);
	Path *path = &stock->jpath.path;

	path->pathtype = T_HashJoin;
	path->parent = self->rel;
	path->pathtarget = self->rel->reltarget;
	path->rows = clamp_row_est(self->rows);
	path->startup_cost = path->total_cost = supply.cost;
	hp_inherit_disabled_nodes(path, self->sides[0].path);
	hp_inherit_disabled_nodes(path, self->sides[1].path);

	stock->jpath.jointype = self->type;
	stock->jpath.inner_unique = self->extra->inner_unique;
	stock->jpath.outerjoinpath = self->sides[0].path;
	stock->jpath.innerjoinpath = self->sides[1].path;
	stock->jpath.joinrestrictinfo = self->extra->restrictlist;
	stock->path_hashclauses =
		self->keys ? self->keys : constant_key(self->root);
	stock->inner_rows_total = self->rels[1]->rows;

	/* With one batch, the outer side may return its rows uncomputed. */
	stock->num_batches = self->computed[0] != NIL ? 2 : 1;
	hp_note_path(HP_FUSED_JOIN, path, options, supply);
}

static HpSupply
supply_side(const Candidate *self, int side, bool is_forced)
{
	RelOptInfo *rel = self->rels[side];
	PathTarget *target;
	HpSupply supply;

	if (self->computed[side] == NIL)
		return hp_choose_supply(self->root, rel, hp_note(rel)->supply,
								is_forced);
	target = copy_pathtarget(rel->reltarget);
	add_new_columns_to_pathtarget(target, self->computed[side]);
	supply = hp_supply_tuples(
		self->root, (Path *) create_projection_path(
						self->root, rel, rel->cheapest_total_path,
						set_pathtarget_cost_width(self->root, target)));
	if (contain_subplans((Node *) extract_actual_clauses(self->keys, false)))
		supply.cost -=
			(1 - CHARGED_KEY_SHARE) * rel->rows *
			(target->cost.per_tuple - rel->reltarget->cost.per_tuple);
	return supply;
}

/* A later join may take its key from the inner side of a semijoin. */
static bool
may_build_outer(const Candidate *self)
{
	return self->type == JOIN_ANTI ||
		   (self->type == JOIN_SEMI &&
			!bms_overlap(
				pull_varnos(self->root, (Node *) self->rel->reltarget->exprs),
				self->rels[1]->relids));
}

/*
 * A program starts afresh for each rescan, where a stock join may keep its
 * table.  So it has to beat even a plan that reads only one side.
 */
static bool
loses_on_rescans(const Candidate *self, Cost cost)
{
	return hp_is_run_repeatedly(self->root) &&
		   cost > Min(self->rels[0]->cheapest_total_path->total_cost,
					  self->rels[1]->cheapest_total_path->total_cost);
}

/* Returns whether it has noted a better path than the relation had. */
static bool
consider_join(Candidate *self, bool is_forced)
{
	const HpSupply *best;
	bool is_better = false;

	/* The planner offers the other kinds both ways round. */
	if (self->type > JOIN_ANTI || (!enable_hashjoin && !is_forced))
		return false;
	if (IS_DUMMY_REL(self->rels[0]) || IS_DUMMY_REL(self->rels[1]))
		return false;
	if ((hp_read_note(self->rels[0])->supply.path == NULL &&
		 hp_read_note(self->rels[1])->supply.path == NULL) ||
		!classify_clauses(self) || !can_return_columns(self))
		return false;
	for (int side = 0; side < 2; side++)
		if ((self->sides[side] = supply_side(self, side, is_forced)).path ==
			NULL)
			return hp_decline_rel(self->rel, "its input cannot be read twice");
	if (!self->sides[0].is_fused && !self->sides[1].is_fused)
		return false;

	estimate_rows(self);
	best = &hp_note(self->rel)->supply;
	if (best->path != NULL)
		self->rows = Max(self->rows, best->path->rows);
	for (int built = !may_build_outer(self); built < 2; built++)
	{
		HpSupply supply = estimate(self, built);

		if (supply.cost >= disable_cost && !is_forced)
			hp_decline_rel(self->rel,
						   "it would not fit: raise hashpart.work_mem");
		else if (loses_on_rescans(self, supply.cost) && !is_forced)
			hp_decline_rel(self->rel,
						   "it is rescanned, and would not keep its table");
		else if (best->path == NULL || supply.cost < best->cost)
		{
			note_join(self, built, supply);
			is_better = true;
		}
	}
	return is_better;
}

/* The joins above take their sizes from the relation, and costs from paths. */
static void
raise_rows(RelOptInfo *rel, double rows)
{
	ListCell *cell;

	if (rows <= rel->rows)
		return;
	foreach(cell, list_concat_copy(rel->pathlist, rel->partial_pathlist))
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL)
			path->rows = clamp_row_est(path->rows * rows / rel->rows);
	}
	rel->rows = rows;
}

/* Without a cached table the general join does better, unless an Agg fuses. */
void
hp_plan_join(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
			 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	Candidate self = {root, joinrel, type, extra, {outer, inner}};
	bool is_forced = hp_enable_join == HP_JOIN_FORCE;

	if (!(consider_join(&self, is_forced) || is_forced) ||
		!hp_note(joinrel)->supply.has_cached)
		return;
	raise_rows(joinrel, hp_note(joinrel)->supply.path->rows);
	hp_offer_path(joinrel, is_forced);
}
