/*
 * fuse.c
 *		Compile a tree of plan nodes into a program.
 *
 * Each node becomes a layer on a stage.  Its conditions become steps at once,
 * but a column of its target list is compiled only when a layer above asks for
 * it, so nothing is carried through a join that is not needed after it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "compile/functions.h"
#include "compile/grouping_sets.h"
#include "compile/join.h"
#include "fused/fuse.h"
#include "fused/pushdown.h"

/* A table is a sieve if its rows are at most this share of the groups. */
#define SIEVE_SHARE 0.5

typedef struct Layer Layer;

/* The columns of a child, as its parent sees them. */
typedef struct Side
{
	Layer *layer;
	HpValue **values;
} Side;

struct Layer
{
	HpScope scope; /* for the node's own expressions */
	HpFusion *fusion;
	PlanState *node;
	HpDraft *stage;
	HpValue **outputs;

	HpFusedInput *input; /* if it is a scan, or its tuples are an input */
	Side sides[2];		 /* the outer, and the inner */

	HpStepDraft *step; /* of a join or a union */
	int built_side;
	bool is_past_step; /* else the step's own condition is being compiled */

	HpAggregation *aggregation;
	HpGroupingSets grouping;
	const HpDraft *table; /* of the join or aggregate that it is or wraps */
};

static Layer *fuse_node(HpFusion *fusion, PlanState *node);

static int
count_columns(const PlanState *node)
{
	return list_length(node->plan->targetlist);
}

/*
 * As ExecProcNode() would.  This passes changed parameters on to the children.
 */
static void
freshen(PlanState *node)
{
	if (node->chgParam != NULL)
		hp_rescan(node);
}

static Layer *
create_layer(HpFusion *fusion, PlanState *node,
			 HpValue *(*resolve)(HpScope *scope, Expr *leaf))
{
	Layer *self = palloc0(sizeof(Layer));

	self->scope = (HpScope){fusion->inputs.c, resolve};
	self->fusion = fusion;
	self->node = node;
	self->outputs = palloc0(count_columns(node) * sizeof(HpValue *));
	freshen(node);
	return self;
}

static void
set_side(Layer *self, int side, Layer *child)
{
	self->sides[side] =
		(Side){child, palloc0(count_columns(child->node) * sizeof(HpValue *))};
	self->stage = child->stage;
	self->table = child->table;
}

static Expr *
expression_at(List *targets, AttrNumber resno)
{
	return list_nth_node(TargetEntry, targets, resno - 1)->expr;
}

static HpValue *
output_of(Layer *self, AttrNumber resno)
{
	HpValue **output = &self->outputs[resno - 1];

	if (self->scope.resolve == NULL)
		return hp_input_column(self->scope.c, self->input, resno);
	if (*output == NULL)
		*output = hp_compile(
			&self->scope, expression_at(self->node->plan->targetlist, resno));
	return *output;
}

static void
add_filters(Layer *self, List *conditions)
{
	ListCell *cell;

	foreach(cell, conditions)
		hp_add_filter(self->scope.c, self->stage,
					  hp_compile(&self->scope, lfirst(cell))->word);
}

static Layer *
read_plan(HpFusion *fusion, PlanState *node, const Bitmapset *columns)
{
	Layer *self = create_layer(fusion, node, NULL);

	self->input = hp_open_plan(&fusion->inputs, node, columns);
	self->stage = self->input->stage;
	return self;
}

/* For a node that passes on the rows of one child. */
static HpValue *resolve_in_child(HpScope *scope, Expr *leaf);

/* x IN (SELECT ...), or a hashed EXISTS, is a join that marks each row. */
static HpValue *
resolve_subplan(Layer *self, const SubPlan *subplan)
{
	HpCompiler *c = self->scope.c;
	OpExpr *equality = hp_equality_of_subplan(subplan);
	PlanState *plan =
		list_nth(self->node->state->es_subplanstates, subplan->plan_id - 1);
	Layer *rows;
	Layer *table;
	HpWord *words[2];
	HpWord *found;

	if (equality == NULL || (self->step != NULL && !self->is_past_step))
		return NULL;

	/* A copy of the condition, in another node, may have read the plan. */
	hp_rescan(plan);
	rows =
		read_plan(self->fusion, plan,
				  bms_make_singleton(1 - FirstLowInvalidHeapAttributeNumber));
	table = create_layer(self->fusion, plan, resolve_in_child);
	set_side(table, 0, rows);
	if (!hp_compile_key(&self->scope, &table->scope, equality, words))
		return NULL;
	if (rows->input->rows == 0)
		return hp_value(BOOLOID, hp_constant(c, false));

	/* A cast makes no NULLs, and the survey of a plan's rows is exact. */
	found = hp_is_in_table(c, self->stage, words[0], rows->stage, words[1],
						   rows->input->surveys[0].has_nulls);
	if (subplan->unknownEqFalse)
		found = hp_binary(c, HP_OP_COALESCE, found, hp_constant(c, false));
	return hp_value(BOOLOID, found);
}

static HpValue *
resolve_in_child(HpScope *scope, Expr *leaf)
{
	Layer *self = (Layer *) scope;

	if (IsA(leaf, SubPlan))
		return resolve_subplan(self, (SubPlan *) leaf);
	return output_of(self->sides[0].layer, castNode(Var, leaf)->varattno);
}

static HpValue *
resolve_in_scan(HpScope *scope, Expr *leaf)
{
	Layer *self = (Layer *) scope;
	const Var *var = (Var *) leaf;

	if (IsA(leaf, SubPlan))
		return resolve_subplan(self, (SubPlan *) leaf);
	if (var->varno != INDEX_VAR)
		return hp_input_column(scope->c, self->input, var->varattno);
	return hp_compile(
		scope,
		expression_at(((CustomScan *) self->node->plan)->custom_scan_tlist,
					  var->varattno));
}

static HpValue *
resolve_in_join(HpScope *scope, Expr *leaf)
{
	Layer *self = (Layer *) scope;
	const Var *var = (Var *) leaf;
	int side;
	HpValue *below;
	HpValue **value;

	if (IsA(leaf, SubPlan))
		return self->step ? resolve_subplan(self, (SubPlan *) leaf) : NULL;
	side = var->varno == INNER_VAR;
	below = output_of(self->sides[side].layer, var->varattno);
	if (self->step == NULL || (side != self->built_side && !self->is_past_step))
		return below;

	value = &self->sides[side].values[var->varattno - 1];
	if (*value == NULL)
		*value = side == self->built_side ?
					 hp_value_from_table(self->step, below) :
					 hp_value_through_step(scope->c, self->step, below);
	return *value;
}

static HpValue *
resolve_in_union(HpScope *scope, Expr *leaf)
{
	Layer *self = (Layer *) scope;
	AttrNumber column = castNode(Var, leaf)->varattno;

	return hp_appended_value(scope->c, self->step,
							 output_of(self->sides[0].layer, column),
							 output_of(self->sides[1].layer, column));
}

static HpValue *
resolve_in_groups(HpScope *scope, Expr *leaf)
{
	Layer *self = (Layer *) scope;
	AttrNumber column;
	ListCell *cell;

	if (IsA(leaf, GroupingFunc))
		return hp_grouping_mask(self->aggregation, &self->grouping,
								((GroupingFunc *) leaf)->cols);
	if (!IsA(leaf, Var))
		return IsA(leaf, Aggref) ?
				   hp_aggregate(self->aggregation, (Aggref *) leaf) :
				   NULL;
	column = ((Var *) leaf)->varattno;
	foreach(cell, self->grouping.keys)
		if (lfirst_int(cell) == column)
			return ((HpGroupKey *) list_nth(self->aggregation->groups->keys,
											foreach_current_index(cell)))
				->value;
	return hp_shared_value(self->aggregation,
						   output_of(self->sides[0].layer, column));
}

/* "expressions" are those of the stock node that may use the child. */
static Layer *
fuse_child(HpFusion *fusion, const HpFusedState *parent, int side,
		   List *expressions, Bitmapset *columns)
{
	PlanState *child = list_nth(parent->css.custom_ps, side);

	if (hp_fused_option(parent, HP_FUSES_OUTER + side))
		return fuse_node(fusion, child);
	pull_varattnos((Node *) expressions, side == 0 ? OUTER_VAR : INNER_VAR,
				   &columns);
	return read_plan(fusion, child, columns);
}

static HpStepKind
step_kind(JoinType type, bool builds_outer)
{
	switch (type)
	{
		case JOIN_INNER:
			return HP_STEP_INNER;
		case JOIN_LEFT:
			return HP_STEP_LEFT;
		case JOIN_RIGHT:
			return HP_STEP_RIGHT;
		case JOIN_FULL:
			return HP_STEP_FULL;
		case JOIN_SEMI:
			return builds_outer ? HP_STEP_RIGHT_SEMI : HP_STEP_SEMI;
		case JOIN_ANTI:
			return builds_outer ? HP_STEP_RIGHT_ANTI : HP_STEP_ANTI;
		default:
			elog(ERROR, "unexpected join type %d", (int) type);
	}
}

static Layer *
fuse_join(HpFusion *fusion, const HpFusedState *owner, PlanState *node)
{
	const HashJoin *join = castNode(HashJoin, node->plan);
	Layer *self = create_layer(fusion, node, resolve_in_join);
	HpCompiler *c = self->scope.c;
	int built = self->built_side = !hp_fused_option(owner, HP_BUILDS_OUTER);
	List *expressions = list_make4(node->plan->targetlist, node->plan->qual,
								   join->hashclauses, join->join.joinqual);
	HpStepKind kind = step_kind(join->join.jointype, built == 0);
	bool skips_rows = fusion->inputs.skips_rows;
	List *keys[2] = {NIL, NIL};
	ListCell *cell;

	freshen(innerPlanState(node));
	freshen(list_nth(owner->css.custom_ps, built));
	if (!skips_rows && c->refusal == NULL && !hp_step_keeps_unmatched(kind))
		fusion->inputs.skips_rows =
			hp_is_found_empty(list_nth(owner->css.custom_ps, built),
							  list_nth(owner->css.custom_ps, !built));
	set_side(self, built, fuse_child(fusion, owner, built, expressions, NULL));
	set_side(self, !built,
			 fuse_child(fusion, owner, !built, expressions, NULL));
	fusion->inputs.skips_rows = skips_rows;

	foreach(cell, join->hashclauses)
	{
		HpWord *words[2];

		if (!hp_compile_key(&self->scope, &self->scope, lfirst(cell), words))
			words[0] = words[1] = hp_refuse(c, "a join's key is not supported");
		keys[0] = lappend(keys[0], words[0]);
		keys[1] = lappend(keys[1], words[1]);
	}
	self->step = hp_join(c, kind, self->stage, keys[!built],
						 self->sides[built].layer->stage, keys[built]);
	hp_add_join_condition(
		c, self->step,
		hp_compile_conditions(&self->scope, join->join.joinqual));

	if (self->sides[built].layer->node->plan->plan_rows <
		SIEVE_SHARE * self->sides[!built].layer->node->plan->plan_rows)
		hp_add_sieve(c, self->stage, self->step);

	self->table = self->step->table;
	self->is_past_step = true;
	add_filters(self, node->plan->qual);
	return self;
}

/* Pass each row on so many times.  Returns the number of a copy. */
static HpWord *
repeat_rows(HpFusion *fusion, HpDraft *stage, int times)
{
	HpCompiler *c = fusion->inputs.c;
	HpFusedInput *series = hp_open_series(&fusion->inputs, times);
	List *any_row = list_make1(hp_constant(c, 0));

	return hp_value_from_table(hp_join(c, HP_STEP_INNER, stage, any_row,
									   series->stage, any_row),
							   hp_input_column(c, series, 1))
		->word;
}

static Layer *
fuse_agg(HpFusion *fusion, const HpFusedState *owner, PlanState *node)
{
	const Agg *agg = castNode(Agg, node->plan);
	Layer *self = create_layer(fusion, node, resolve_in_groups);
	Layer *rows = create_layer(fusion, outerPlanState(node), resolve_in_child);
	List *distincts = hp_find_distincts(node->plan->targetlist);
	Bitmapset *columns = NULL;
	List *keys = NIL;
	HpWord *copy = NULL;
	Layer *child;
	ListCell *cell;

	self->grouping = hp_grouping_sets_of(agg);
	foreach(cell, self->grouping.keys)
		columns = bms_add_member(
			columns, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
	child = fuse_child(fusion, owner, 0, node->plan->targetlist, columns);
	set_side(rows, 0, child);
	set_side(self, 0, child);

	foreach(cell, self->grouping.keys)
	{
		Expr *key =
			expression_at(child->node->plan->targetlist, lfirst_int(cell));

		keys = lappend(keys, hp_group_key(output_of(child, lfirst_int(cell)),
										  exprCollation((Node *) key)));
	}
	if (list_length(distincts) > 1)
		copy = repeat_rows(fusion, child->stage, list_length(distincts));
	self->aggregation = hp_aggregation_begin(
		&rows->scope, child->stage, keys,
		agg->aggstrategy == AGG_PLAIN && agg->groupingSets == NIL, distincts,
		copy, child->node->plan->plan_rows);
	if (agg->groupingSets != NIL)
	{
		HpFusedInput *series =
			hp_open_series(&fusion->inputs, list_length(self->grouping.sets));

		hp_regroup(self->aggregation, &self->grouping, series->stage,
				   hp_input_column(self->scope.c, series, 1),
				   owner->css.ss.ps.plan->plan_rows);
	}
	self->table = child->stage;
	self->stage = self->aggregation->groups->reader;

	/* Some add conditions to the stage, which have to come before any join. */
	for (int resno = 1; resno <= count_columns(node); resno++)
		output_of(self, resno);
	return self;
}

static int
compare_sizes(const ListCell *left, const ListCell *right)
{
	double a = ((PlanState *) lfirst(left))->plan->plan_rows;
	double b = ((PlanState *) lfirst(right))->plan->plan_rows;

	return (a < b) - (a > b);
}

/* The largest branch goes on as it is, and the others become tables. */
static Layer *
fuse_union(HpFusion *fusion, PlanState *node)
{
	List *branches = hp_passed_plans(node);
	Layer *self = create_layer(fusion, node, resolve_in_child);
	ListCell *cell;

	list_sort(branches, compare_sizes);
	set_side(self, 0, fuse_node(fusion, linitial(branches)));
	for_each_from(cell, branches, 1)
	{
		Layer *so_far = self;

		self = create_layer(fusion, node, resolve_in_union);
		set_side(self, 1, fuse_node(fusion, lfirst(cell)));
		set_side(self, 0, so_far);
		self->step =
			hp_append(self->scope.c, self->stage, self->sides[1].layer->stage);
	}
	return self;
}

/* For a Result or a SubqueryScan. */
static Layer *
pass_on(Layer *self, Layer *child)
{
	Plan *plan = self->node->plan;

	set_side(self, 0, child);
	if (IsA(plan, Result))
		add_filters(self, (List *) ((Result *) plan)->resconstantqual);
	add_filters(self, plan->qual);
	return self;
}

static Layer *
fuse_stock(HpFusion *fusion, const HpFusedState *owner, PlanState *node)
{
	Layer *gate;

	if (!IsA(node, ResultState))
		return (owner->kind == HP_FUSED_JOIN ? fuse_join :
											   fuse_agg)(fusion, owner, node);
	gate = create_layer(fusion, node, resolve_in_child);
	return pass_on(gate, fuse_stock(fusion, owner, outerPlanState(node)));
}

/* Up to its scan tuple. */
static Layer *
fuse_own(HpFusion *fusion, HpFusedState *node)
{
	const CustomScan *plan = (CustomScan *) node->css.ss.ps.plan;
	bool is_scan = node->kind == HP_FUSED_SCAN;
	Layer *self = create_layer(fusion, &node->css.ss.ps,
							   is_scan ? resolve_in_scan : resolve_in_child);
	Bitmapset *columns = NULL;

	if (!is_scan)
	{
		set_side(self, 0, fuse_stock(fusion, node, node->stock));
		return self;
	}
	freshen(node->stock);
	pull_varattnos((Node *) plan->custom_scan_tlist, plan->scan.scanrelid,
				   &columns);
	self->input = hp_open_scan(&fusion->inputs, node, columns,
							   hp_push_down(&self->scope, plan));
	self->stage = self->input->stage;
	add_filters(self, plan->custom_exprs);
	return self;
}

static Layer *
note_rows(Layer *self)
{
	HpFusedRows *rows = palloc(sizeof(HpFusedRows));

	*rows = (HpFusedRows){self->node, self->stage, self->table,
						  list_length(self->stage->steps)};
	self->fusion->rows = lappend(self->fusion->rows, rows);
	return self;
}

static Layer *
fuse_node(HpFusion *fusion, PlanState *node)
{
	Layer *self;

	check_stack_depth();
	if (hp_as_fused(node) != NULL)
	{
		self = fuse_own(fusion, hp_as_fused(node));
		add_filters(self, node->plan->qual);
	}
	else if (IsA(node, AppendState))
		self = fuse_union(fusion, node);
	else
	{
		self = create_layer(fusion, node, resolve_in_child);
		pass_on(self, fuse_node(fusion, linitial(hp_passed_plans(node))));
	}

	return note_rows(self);
}

/* The node tests them again in any case.  False unless it is all of them. */
static bool
try_filters(Layer *self, List *conditions)
{
	HpCompiler *c = self->scope.c;
	ListCell *cell;

	foreach(cell, conditions)
	{
		HpWord *condition;

		if (c->refusal != NULL || contain_subplans(lfirst(cell)))
			return false;
		condition = hp_compile(&self->scope, lfirst(cell))->word;
		if (c->refusal != NULL)
		{
			c->refusal = NULL;
			return false;
		}
		hp_add_filter(c, self->stage, condition);
	}
	return true;
}

/* NULLs tie with the extreme words, which only keeps a few rows more. */
static void
keep_best(const HpFusedState *top, Layer *self)
{
	HpCompiler *c = self->scope.c;
	HpWord *word = hp_ordering_word(
		c, output_of(self, hp_fused_option(top, HP_BEST_COLUMN)));

	if (word == NULL || c->refusal != NULL)
	{
		c->refusal = NULL;
		return;
	}
	if (hp_fused_option(top, HP_BEST_DESCENDS))
		word = hp_binary(c, HP_OP_XOR, word, hp_constant(c, -1));
	self->stage->key =
		hp_binary(c, HP_OP_COALESCE, word,
				  hp_constant(c, hp_fused_option(top, HP_BEST_NULLS_FIRST) ?
									 PG_INT64_MIN :
									 PG_INT64_MAX));
	self->stage->header.best = hp_fused_option(top, HP_BEST_ROWS);
}

void
hp_fuse(HpFusion *fusion, HpFusedState *top)
{
	const CustomScan *plan = (CustomScan *) top->css.ss.ps.plan;
	Layer *self = fuse_own(fusion, top);
	bool has_all_filters = try_filters(self, plan->scan.plan.qual);

	for (int resno = 1; resno <= count_columns(top->stock); resno++)
	{
		HpValue *value =
			top->kind == HP_FUSED_SCAN ?
				hp_compile(&self->scope,
						   expression_at(plan->custom_scan_tlist, resno)) :
				output_of(self->sides[0].layer, resno);

		fusion->columns =
			lappend(fusion->columns, hp_export_value(self->stage, value));
	}
	if (hp_fused_option(top, HP_BEST_ROWS) > 0 && has_all_filters &&
		self->scope.c->refusal == NULL)
		keep_best(top, self);
	fusion->last = note_rows(self)->stage;
}
