/*
 * join_path.c
 *		Plan a fused HashpartJoin.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "fused/path.h"
#include "settings.h"

/* In ns: for a row of the table, for one that looks it up, and for a pair. */
#define BUILD_NS 9.0
#define BUILD_COLUMN_NS 3.0
#define PROBE_NS 1.5
#define PAIR_NS 2.0
#define PAIR_COLUMN_NS 0.5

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
	note->is_key = clause->can_join && OidIsValid(clause->hashjoinoperator) &&
				   hp_compile_key(&rehearsal->scope, &rehearsal->scope,
								  castNode(OpExpr, clause->clause), words);
	hp_compile(&rehearsal->scope, clause->clause);
	note->refusal = rehearsal->scope.c->refusal;
	note->work = hp_rehearsed_work(rehearsal);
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
		if (note->is_key && !is_after_join && spans_sides(self, clause))
		{
			self->keys = lappend(self->keys, clause);
			self->key_work += note->work;
		}
		else
			self->condition_work += note->work;
	}
	return self->keys != NIL ||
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

/* The pairs whose keys are equal, which a semijoin's estimate does not tell. */
static double
count_pairs(const Candidate *self)
{
	SpecialJoinInfo inner = {.type = T_SpecialJoinInfo,
							 .min_lefthand = self->rels[0]->relids,
							 .min_righthand = self->rels[1]->relids,
							 .syn_lefthand = self->rels[0]->relids,
							 .syn_righthand = self->rels[1]->relids,
							 .jointype = JOIN_INNER};

	if (self->type == JOIN_INNER &&
		list_length(self->keys) == list_length(self->extra->restrictlist))
		return self->rel->rows;
	return self->rels[0]->rows * self->rels[1]->rows *
		   clauselist_selectivity(self->root, self->keys, 0, JOIN_INNER,
								  &inner);
}

static HpSupply
estimate(const Candidate *self, int built, double pairs)
{
	const RelOptInfo *table = self->rels[built];
	double probes = self->rels[!built]->rows;
	int columns = list_length(table->reltarget->exprs);
	double bytes = table->rows * columns * sizeof(int64);
	bool stops_early =
		built == 1 && (self->type == JOIN_SEMI || self->type == JOIN_ANTI);
	double pair_work =
		PAIR_NS + self->condition_work + hp_miss_work(bytes) +
		PAIR_COLUMN_NS * list_length(self->rel->reltarget->exprs);

	return (HpSupply){
		.cost =
			self->sides[0].cost + self->sides[1].cost +
			hp_shared_cost(table->rows, BUILD_NS + BUILD_COLUMN_NS * columns +
											self->key_work +
											hp_miss_work(bytes)) +
			hp_shared_cost(probes, PROBE_NS + self->key_work +
									   hp_miss_work(table->rows)) +
			hp_shared_cost(stops_early ? Min(pairs, probes) : pairs, pair_work),
		.memory = self->sides[0].memory + self->sides[1].memory + 2 * bytes,
		.has_cached = self->sides[0].has_cached || self->sides[1].has_cached};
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
	path->rows = self->rel->rows;
	path->startup_cost = path->total_cost = supply.cost;
	hp_inherit_disabled_nodes(path, self->sides[0].path);
	hp_inherit_disabled_nodes(path, self->sides[1].path);

	stock->jpath.jointype = self->type;
	stock->jpath.inner_unique = self->extra->inner_unique;
	stock->jpath.outerjoinpath = self->sides[0].path;
	stock->jpath.innerjoinpath = self->sides[1].path;
	stock->jpath.joinrestrictinfo = self->extra->restrictlist;
	stock->path_hashclauses = self->keys;
	stock->inner_rows_total = self->rels[1]->rows;
	stock->num_batches = 1;
	hp_note_path(HP_FUSED_JOIN, path, options, supply);
}

/* Returns whether it has noted a better path than the relation had. */
static bool
consider_join(Candidate *self, bool is_forced)
{
	const HpSupply *best = &hp_note(self->rel)->supply;
	bool may_build_outer = self->type == JOIN_SEMI || self->type == JOIN_ANTI;
	bool is_better = false;
	double pairs;

	/* The planner offers the other kinds both ways round. */
	if (self->type > JOIN_ANTI || (!enable_hashjoin && !is_forced))
		return false;
	for (int side = 0; side < 2; side++)
	{
		self->sides[side] =
			hp_choose_supply(self->root, self->rels[side],
							 hp_note(self->rels[side])->supply, is_forced);
		if (self->sides[side].path == NULL)
			return false;
	}
	if (!self->sides[0].is_fused && !self->sides[1].is_fused)
		return false;
	if (!classify_clauses(self) || !can_return_columns(self))
		return false;

	pairs = count_pairs(self);
	for (int built = !may_build_outer; built < 2; built++)
	{
		HpSupply supply = estimate(self, built, pairs);

		if (supply.memory > (double) hp_work_mem_bytes() && !is_forced)
			hp_decline_rel(self->rel,
						   "it would not fit: raise hashpart.work_mem");
		else if (best->path == NULL || supply.cost < best->cost)
		{
			note_join(self, built, supply);
			is_better = true;
		}
	}
	return is_better;
}

/* Without a cached table the general join does better, unless an Agg fuses. */
void
hp_plan_join(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
			 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	Candidate self = {root, joinrel, type, extra, {outer, inner}};
	bool is_forced = hp_enable_join == HP_JOIN_FORCE;

	if ((consider_join(&self, is_forced) || is_forced) &&
		hp_note(joinrel)->supply.has_cached)
		hp_offer_path(joinrel, is_forced);
}
