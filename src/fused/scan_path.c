/*
 * scan_path.c
 *		Plan a HashpartScan.
 */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "cache/table.h"
#include "cache/use.h"
#include "cache/wishes.h"
#include "fused/path.h"
#include "fused/pushdown.h"
#include "planner/query.h"
#include "settings.h"
#include "source/pages.h"

/* For each row, before any condition. */
#define ROW_NS 0.1

/*
 * To take a field from a page and encode it, in units of cpu_operator_cost.
 * As in join/cost.c, that is the time of an operator in a stock hash join.
 */
#define WORD_FIELD_COST 0.2
#define VARLENA_FIELD_COST 1.0
#define VARLENA_BYTE_COST 0.05
#define READING_SHARE 0.3 /* of that, which a dropped row takes too */

/* Fused joins double the time to plan, so past this they need cached tables. */
#define MAX_UNCACHED_TABLES 8

/* A query whose tables have fewer is not worth the planning. */
#define LEAST_PAGES 10

#define NOT_CACHED                                                             \
	"its columns are not cached for this hashpart.engine: see hashpart_cache()"

typedef struct Candidate
{
	PlannerInfo *root;
	Relation parent;
	List *columns; /* Vars of the parent */
	List *paths;   /* a sequential scan of each table */

	double rows;
	double heap_rows;
	double sent_share; /* of those */
	double heap_pages;
	double cached_pages[HP_NUM_LOCATIONS];
	bool has_cached; /* where hashpart.engine allows */
} Candidate;

static Bitmapset *
wished_columns(Relation table, HpLocation location)
{
	return hp_wished_columns(hp_table_name(RelationGetRelid(table), location));
}

/* Even to count rows takes a column, which had better be a cached one. */
static Var *
any_column(const Candidate *self, Index relid, Relation table)
{
	int attnum = -1;

	for (HpLocation location = 0; attnum < 0 && location < HP_NUM_LOCATIONS;
		 location++)
		if (hp_may_use(location))
			attnum = bms_next_member(wished_columns(table, location), -1);
	attnum = attnum > 0 && hp_column_obstacle(table, attnum) == NULL ?
				 attnameAttNum(self->parent,
							   NameStr(*attnumAttName(table, attnum)), false) :
				 InvalidAttrNumber;
	for (int i = 1; attnum == InvalidAttrNumber &&
					i <= RelationGetNumberOfAttributes(self->parent);
		 i++)
		if (hp_column_obstacle(self->parent, i) == NULL)
			attnum = i;
	if (attnum == InvalidAttrNumber)
		return NULL;
	return makeVar((int) relid, (AttrNumber) attnum,
				   attnumTypeId(self->parent, attnum), -1,
				   attnumCollationId(self->parent, attnum), 0);
}

static bool
is_cached(const Candidate *self, Relation table, HpLocation location)
{
	Bitmapset *wished = wished_columns(table, location);
	ListCell *cell;

	if (hp_cache == HP_CACHE_OFF || wished == NULL ||
		hp_cache_obstacle(table) != NULL)
		return false;
	foreach(cell, self->columns)
	{
		const NameData *name =
			attnumAttName(self->parent, lfirst_node(Var, cell)->varattno);

		if (!bms_is_member(attnameAttNum(table, NameStr(*name), false), wished))
			return false;
	}
	return true;
}

static bool
add_table(Candidate *self, Index parent_relid, RelOptInfo *rel,
		  const RangeTblEntry *rte)
{
	Relation table = table_open(rte->relid, NoLock);
	bool is_heap = table->rd_tableam == GetHeapamTableAmRoutine();
	double coverage = 0;
	Var *column;

	if (is_heap && self->columns == NIL &&
		(column = any_column(self, parent_relid, table)) != NULL)
		self->columns = list_make1(column);
	for (HpLocation location = 0; is_heap && location < HP_NUM_LOCATIONS;
		 location++)
	{
		if (!is_cached(self, table, location))
			continue;
		self->cached_pages[location] += Max(rel->pages, 1);
		self->has_cached |= hp_may_use(location);

		/* What did not fit may be any share of it. */
		if (hp_may_use(location) &&
			!hp_is_cut_short(hp_table_name(rte->relid, location)))
			coverage = rel->allvisfrac;
	}
	table_close(table, NoLock);

	self->rows += rel->tuples;
	self->heap_rows += rel->tuples * (1 - coverage);
	self->heap_pages += rel->pages * (1 - coverage);
	self->paths =
		lappend(self->paths, create_seqscan_path(self->root, rel, NULL, 0));
	return is_heap && rte->tablesample == NULL && self->columns != NIL;
}

/* False unless they are all plain heaps. */
static bool
add_tables(Candidate *self, Index parent_relid, RelOptInfo *rel)
{
	const RangeTblEntry *rte = planner_rt_fetch(rel->relid, self->root);
	ListCell *cell;

	check_stack_depth();
	if (!rte->inh)
		return add_table(self, parent_relid, rel, rte);
	foreach(cell, self->root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);
		RelOptInfo *child = self->root->simple_rel_array[link->child_relid];

		if (link->parent_relid == rel->relid && child != NULL &&
			!IS_DUMMY_REL(child) && !add_tables(self, parent_relid, child))
			return false;
	}
	return true;
}

static List *
list_columns(const RelOptInfo *rel)
{
	List *expressions =
		list_concat_copy(rel->reltarget->exprs,
						 extract_actual_clauses(rel->baserestrictinfo, false));

	return list_concat_unique(
		NIL, pull_var_clause((Node *) expressions, PVC_RECURSE_PLACEHOLDERS));
}

static Cost
stock_cost(PlannerInfo *root, Node *condition)
{
	QualCost cost;

	cost_qual_eval_node(&cost, condition, root);
	return cost.per_tuple;
}

/*
 * A condition is tested on the rows that the earlier ones leave.  It never
 * takes longer than in PostgreSQL, however little that charges for a LIKE.
 */
void
hp_add_conditions(HpSupply *supply, HpRehearsal *rehearsal,
				  const RelOptInfo *rel, double rows)
{
	double work = ROW_NS;
	double share = 1;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		double before = hp_rehearsed_work(rehearsal);

		hp_rehearse_all(rehearsal, list_make1(lfirst(cell)));
		work += share * Min(hp_rehearsed_work(rehearsal) - before,
							stock_cost(rehearsal->root, lfirst(cell)) /
								hp_serial_cost(1));
		share *= clause_selectivity(rehearsal->root, lfirst(cell), 0,
									JOIN_INNER, NULL);
	}
	hp_rehearse_all(rehearsal, rel->reltarget->exprs);
	supply->cost += rehearsal->setup_cost + hp_shared_cost(supply, rows, work);
}

/*
 * A stock scan is charged for every condition, though it stops at the first
 * that fails.  Unless we are charged too, we would seem to save that time.
 */
static Cost
untested_conditions_cost(PlannerInfo *root, const RelOptInfo *rel)
{
	Cost cost = 0;
	double share = 1;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		cost += (1 - share) * stock_cost(root, lfirst(cell));
		share *= clause_selectivity(root, lfirst(cell), 0, JOIN_INNER, NULL);
	}
	return cost;
}

/* The planner has not looked up one that only the conditions name. */
static int32
width_of_column(const Candidate *self, const RelOptInfo *rel, const Var *column)
{
	int32 width = rel->attr_widths[column->varattno - rel->min_attr];

	if (width <= 0)
		width = get_attavgwidth(planner_rt_fetch(rel->relid, self->root)->relid,
								column->varattno);
	return width > 0 ? width :
					   get_typavgwidth(column->vartype, column->vartypmod);
}

static Cost
heap_row_cost(const Candidate *self, const RelOptInfo *rel)
{
	double operators = 0;
	ListCell *cell;

	foreach(cell, self->columns)
		operators += get_typbyval(lfirst_node(Var, cell)->vartype) ?
						 WORD_FIELD_COST :
						 VARLENA_FIELD_COST +
							 VARLENA_BYTE_COST *
								 width_of_column(self, rel, lfirst(cell));
	return HP_PAGE_READER_SHARE * cpu_tuple_cost +
		   (READING_SHARE + (1 - READING_SHARE) * self->sent_share) *
			   operators * cpu_operator_cost +
		   untested_conditions_cost(self->root, rel);
}

/* Workers read the pages, and cost as much to start as they do for a Gather. */
static Cost
patching_cost(const Candidate *self, RelOptInfo *rel)
{
	Cost cost = seq_page_cost * self->heap_pages +
				self->heap_rows * heap_row_cost(self, rel);
	int workers = compute_parallel_worker(rel, self->heap_pages, -1,
										  max_parallel_workers_per_gather);
	Cost disk = seq_page_cost * self->heap_pages;

	return Min(cost,
			   parallel_setup_cost + disk + (cost - disk) / (workers + 1));
}

static double
width_of_columns(const Candidate *self, const RelOptInfo *rel)
{
	double width = 0;
	ListCell *cell;

	foreach(cell, self->columns)
		width += Max(width_of_column(self, rel, lfirst(cell)), 4);
	return width;
}

/*
 * Its parent stands for a partition, unless they are joined or grouped apart.
 */
static bool
is_worth_planning(const PlannerInfo *root, const RelOptInfo *rel)
{
	const AppendRelInfo *link =
		IS_OTHER_REL(rel) ? root->append_rel_array[rel->relid] : NULL;
	ListCell *cell;

	if (link != NULL && OidIsValid(link->parent_reloid) &&
		!enable_partitionwise_join && !enable_partitionwise_aggregate)
		return false;
	if (hp_enable_agg == HP_JOIN_FORCE || hp_enable_join == HP_JOIN_FORCE)
		return true;

	if (root->total_table_pages < LEAST_PAGES && root->parent_root == NULL)
		return false;

	/* A look-up in one table is not slowed down by planning. */
	foreach(cell, rel->pathlist)
		if (((Path *) lfirst(cell))->total_cost < hp_input_cost() &&
			bms_membership(root->all_baserels) == BMS_SINGLETON)
			return false;
	return enable_seqscan;
}

void
hp_plan_scan(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	int options[HP_NUM_FUSED_OPTIONS] = {0};
	Candidate self = {.root = root};
	HpRehearsal *rehearsal;
	HpSupply supply;
	CustomPath *path;
	bool are_heaps;

	if (!is_worth_planning(root, rel))
		return;
	rehearsal = hp_rehearse(root);
	rehearsal->takes_any_column = false;
	self.columns = list_columns(rel);
	hp_rehearse_all(rehearsal, self.columns);
	if (rehearsal->scope.c->refusal != NULL)
	{
		hp_decline_rel(rel, rehearsal->scope.c->refusal);
		return;
	}

	self.parent = table_open(rte->relid, NoLock);
	are_heaps = add_tables(&self, rel->relid, rel) && self.paths != NIL;
	table_close(self.parent, NoLock);
	if (!self.has_cached && hp_enable_agg != HP_JOIN_FORCE &&
		bms_num_members(root->all_baserels) > MAX_UNCACHED_TABLES)
	{
		hp_decline_rel(rel, NOT_CACHED);
		return;
	}

	self.sent_share =
		self.heap_rows > 0 ? hp_share_past_pushdown(root, rel) : 1;
	supply = (HpSupply){.cost = hp_input_cost() + patching_cost(&self, rel),
						.memory = self.heap_rows * self.sent_share *
								  width_of_columns(&self, rel),
						.has_cached = self.has_cached};
	memcpy(supply.cached_pages, self.cached_pages, sizeof(self.cached_pages));
	supply.cost += hp_pinning_cost(&supply);
	hp_add_conditions(&supply, rehearsal, rel, self.rows);
	if (!are_heaps || rehearsal->scope.c->refusal != NULL)
	{
		hp_decline_rel(rel, are_heaps ?
								rehearsal->scope.c->refusal :
								"it is sampled, or not all of it is in heaps");
		return;
	}

	options[HP_CPU_BLOCKS] = (int) Min(self.cached_pages[HP_ON_CPU], INT_MAX);
	options[HP_GPU_BLOCKS] = (int) Min(self.cached_pages[HP_ON_GPU], INT_MAX);
	path = hp_note_path(
		HP_FUSED_SCAN,
		rte->inh ? (Path *) create_append_path(root, rel, self.paths, NIL, NIL,
											   NULL, 0, false, rel->rows) :
				   linitial(self.paths),
		options, supply);
	hp_path_expressions(path) = self.columns;
	if (!self.has_cached)
		hp_decline_rel(rel, NOT_CACHED);
	else if (!hp_source_needs_stock_scan(root, rel))
		hp_offer_path(rel, false);
}
