/*
 * subquery_path.c
 *		Let a program go on through a subquery, and through a UNION ALL.
 *
 * These have no node of ours.  Their stock nodes lie between fused ones, so the
 * planner is offered nothing, and their paths are only noted.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/planner.h"

#include "compile/long_numbers.h"
#include "fused/path.h"

/* In ns: for a row that is stored and read again, and for a column of it. */
#define STORED_ROW_NS 6.0
#define STORED_COLUMN_NS 3.0

/* Each takes two of a stage's steps, and is asked about for every value. */
#define MAX_BRANCHES 16

/* To choose between two branches' values. */
#define CHOICE_NS 1.0

void
hp_plan_output(PlannerInfo *root, RelOptInfo *input, RelOptInfo *final)
{
	HpSupply supply = hp_note(input)->supply;

	if (supply.path == NULL || limit_needed(root->parse))
		return;
	supply.path = (Path *) create_projection_path(
		root, input, supply.path, root->upper_targets[UPPERREL_FINAL]);
	hp_note(final)->supply = supply;
}

/* Which of these are long numerics, counted from 1. */
static Bitmapset *
rehearse_outputs(HpRehearsal *rehearsal, List *expressions)
{
	Bitmapset *long_columns = NULL;
	ListCell *cell;

	foreach(cell, expressions)
		if (hp_is_long(hp_compile(&rehearsal->scope, lfirst(cell))))
			long_columns =
				bms_add_member(long_columns, foreach_current_index(cell) + 1);
	return long_columns;
}

/* The subquery's own planning may have preferred to return other tuples. */
static Path *
scan_subquery(const RelOptInfo *rel, Path *subpath)
{
	SubqueryScanPath *path = palloc(sizeof(SubqueryScanPath));

	*path = *linitial_node(SubqueryScanPath, rel->pathlist);
	path->subpath = subpath;
	path->path.pathkeys = NIL;
	path->path.parallel_safe = false;
	return &path->path;
}

void
hp_plan_subquery(PlannerInfo *root, RelOptInfo *rel)
{
	HpSupply supply =
		hp_note(fetch_upper_rel(rel->subroot, UPPERREL_FINAL, NULL))->supply;
	const ProjectionPath *output = (ProjectionPath *) supply.path;
	const CustomPath *below;
	HpRehearsal *inside;
	HpRehearsal *outside;

	if (output == NULL || !IsA(linitial(rel->pathlist), SubqueryScanPath))
		return;
	inside = hp_rehearse(rel->subroot);
	outside = hp_rehearse(root);
	inside->takes_subplans = outside->takes_any_column = false;
	hp_note(rel)->long_columns =
		rehearse_outputs(inside, output->path.pathtarget->exprs);
	below = (CustomPath *) output->subpath;
	if (hp_is_fused_path(output->subpath))
		hp_rehearse_all(inside, hp_path_expressions(below));

	hp_add_conditions(&supply, outside, rel, output->path.rows);
	supply.path = scan_subquery(rel, supply.path);
	if (inside->scope.c->refusal == NULL && outside->scope.c->refusal == NULL)
		hp_note(rel)->supply = supply;
}

/* A branch has the union's columns in the same order. */
static void
note_long_columns(PlannerInfo *root, RelOptInfo *rel, const RelOptInfo *branch)
{
	Bitmapset *places =
		rehearse_outputs(hp_rehearse(root), branch->reltarget->exprs);
	HpNote *note = hp_note(rel);

	for (int place = -1; (place = bms_next_member(places, place)) >= 0;)
	{
		const Var *column = list_nth(rel->reltarget->exprs, place - 1);

		if (IsA(column, Var))
			note->long_columns =
				bms_add_member(note->long_columns, column->varattno);
	}
}

/* The rows of all branches but the largest are stored. */
void
hp_plan_union(PlannerInfo *root, RelOptInfo *rel)
{
	int columns = list_length(rel->reltarget->exprs);
	HpSupply supply = {.is_fused = true};
	double stored = rel->rows;
	double bytes;
	List *paths = NIL;
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);
		RelOptInfo *branch = root->simple_rel_array[link->child_relid];

		if (link->parent_relid != rel->relid || IS_DUMMY_REL(branch))
			continue;
		if (hp_note(branch)->supply.path == NULL)
			return;
		hp_add_supply(&supply, &hp_note(branch)->supply);
		note_long_columns(root, rel, branch);
		paths = lappend(paths, hp_note(branch)->supply.path);
		stored = Min(stored, rel->rows - branch->rows);
	}

	bytes = stored * (columns + 2) * sizeof(int64);
	if (list_length(paths) > MAX_BRANCHES ||
		hp_count_passes(&supply, 2 * bytes) != 1)
		return;
	supply.cost +=
		hp_shared_cost(&supply, stored,
					   STORED_ROW_NS + STORED_COLUMN_NS * columns) +
		hp_shared_cost(&supply, rel->rows,
					   CHOICE_NS * (columns + 1) * (list_length(paths) - 1));
	supply.path = (Path *) create_append_path(root, rel, paths, NIL, NIL, NULL,
											  0, false, rel->rows);
	hp_note(rel)->supply = supply;
}
