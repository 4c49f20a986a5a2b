/*
 * repartition.c
 *		hashpart_repartition(): replace a table's leaves by those of a modulus.
 *
 * 1. Lock writers out, and find what stands in the way or must be carried over.
 * 2. Create the new leaves as ordinary tables, which nobody else can see.
 * 3. Copy the rows, build the indexes and gather statistics.
 * 4. Lock readers out too, drop the old leaves and attach the new ones.
 *
 * Only the last step changes the table, and it reads no row.  All of it is in
 * the caller's transaction, so there is nothing to clean up after a failure.
 *
 * ALTER TABLE refuses a table that is open, so the steps pass OIDs.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "executor/call.h"
#include "routing/constraints.h"
#include "routing/ddl.h"
#include "routing/grants.h"
#include "routing/home.h"
#include "routing/indexes.h"
#include "routing/mover.h"
#include "routing/obstacles.h"
#include "routing/parent.h"
#include "routing/traits.h"
#include "settings.h"
#include "sql/arguments.h"
#include "sql/result.h"

/*
 * This stops SELECT FOR UPDATE too.  Its transaction would go on to write, and
 * so deadlock with the swap.
 */
#define COPY_LOCK ExclusiveLock

#define MIN_MAINTENANCE_WORK_MEM 1024 /* kB */

typedef struct Repartition
{
	Oid parent;
	int modulus;
	HpCall *call;
	List *old_leaves;

	/* What each new leaf is given */
	HpHome home;
	List *traits;
	List *constraint_actions;
	List *model_indexes;

	/* By remainder */
	List *new_leaves;
	List *bound_checks;
} Repartition;

static void
check_leaves(const Repartition *job)
{
	ListCell *cell;

	foreach(cell, job->old_leaves)
		hp_check_replaceable(lfirst_oid(cell));
}

static void
lock_and_survey(Repartition *job)
{
	Relation parent = hp_open_own_parent(job->parent, COPY_LOCK);

	CheckTableNotInUse(parent, "re-partition");
	job->old_leaves = find_inheritance_children_extended(job->parent, false,
														 COPY_LOCK, NULL, NULL);
	check_leaves(job);

	job->home = hp_choose_home(parent, job->old_leaves);
	job->traits = hp_shared_traits(parent, job->old_leaves);
	job->constraint_actions = hp_constraint_actions(job->parent);
	job->model_indexes = hp_choose_model_indexes(parent);
	table_close(parent, NoLock);
}

static char *
choose_name(const Repartition *job, int remainder, const char *ending)
{
	return hp_choose_table_name(get_rel_name(job->parent),
								psprintf("%d%s", remainder, ending),
								job->home.schema);
}

/* Its final name may still be an old leaf's. */
static void
create_leaf(Repartition *job, int remainder)
{
	Oid leaf = hp_create_like(&job->home, job->parent,
							  choose_name(job, remainder, "_new"));
	ListCell *cell;

	foreach(cell, job->constraint_actions)
		hp_run_ddl("ALTER TABLE %s %s", hp_sql_name(leaf),
				   (char *) lfirst(cell));
	hp_apply_traits(job->traits, HP_STAGE_EMPTY, leaf);

	job->new_leaves = lappend_oid(job->new_leaves, leaf);
	job->bound_checks =
		lappend(job->bound_checks,
				hp_add_bound_check(leaf, job->parent, job->modulus, remainder));
}

/* Unlike ANALYZE, this leaves the partitions of a parent alone. */
static void
analyze(Oid table)
{
	VacuumParams options = {.options = VACOPT_ANALYZE, .log_min_duration = -1};

	analyze_rel(table, NULL, &options, NIL, true, NULL);
	CommandCounterIncrement();
}

/*
 * The parent's rows will be the same, so its sample can be of the old leaves.
 */
static void
index_and_analyze(const Repartition *job)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart leaf", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *cell;

	foreach(cell, job->new_leaves)
	{
		hp_build_indexes(job->model_indexes, lfirst_oid(cell));
		analyze(lfirst_oid(cell));
		MemoryContextReset(scratch);
	}
	analyze(job->parent);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static void
explain_wait(void *table)
{
	errcontext("waiting for the readers of \"%s\", to replace its partitions",
			   (char *) table);
	if (geterrcode() == ERRCODE_T_R_DEADLOCK_DETECTED)
		errhint(
			"A transaction that has read the table is waiting to write. To rule that out, use LOCK TABLE first.");
}

static void
lock_readers_out(const Repartition *job)
{
	ErrorContextCallback context = {error_context_stack, explain_wait,
									get_rel_name(job->parent)};
	ListCell *cell;

	error_context_stack = &context;
	LockRelationOid(job->parent, AccessExclusiveLock);
	foreach(cell, job->old_leaves)
		LockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
	error_context_stack = context.previous;
}

static void
drop_old_leaves(const Repartition *job)
{
	StringInfo names = makeStringInfo();
	ListCell *cell;

	foreach(cell, job->old_leaves)
		appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
						 hp_sql_name(lfirst_oid(cell)));
	if (names->len > 0)
		hp_run_ddl("DROP TABLE %s", names->data);
}

static void
attach_leaf(const Repartition *job, int remainder)
{
	Oid leaf = list_nth_oid(job->new_leaves, remainder);

	hp_run_ddl("ALTER TABLE %s RENAME TO %s", hp_sql_name(leaf),
			   quote_identifier(choose_name(job, remainder, "")));
	hp_rename_indexes(leaf);
	hp_run_ddl(
		"ALTER TABLE %s ATTACH PARTITION %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
		hp_sql_name(job->parent), hp_sql_name(leaf), job->modulus, remainder);
	hp_run_ddl("ALTER TABLE %s DROP CONSTRAINT %s", hp_sql_name(leaf),
			   quote_identifier(list_nth(job->bound_checks, remainder)));
	hp_apply_traits(job->traits, HP_STAGE_ATTACHED, leaf);
}

static void
swap_leaves(const Repartition *job)
{
	List *grants;

	/* Our locks have not stopped GRANT, CREATE VIEW or CREATE PUBLICATION. */
	lock_readers_out(job);
	check_leaves(job);
	grants = hp_shared_grants(job->old_leaves, job->home.owner);

	drop_old_leaves(job);
	for (int remainder = 0; remainder < job->modulus; remainder++)
	{
		attach_leaf(job, remainder);
		hp_apply_grants(grants, list_nth_oid(job->new_leaves, remainder),
						job->home.owner);
	}
}

static void
override_setting(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
}

/* Returns the number of rows in each new leaf. */
static int64 *
repartition(Repartition *job)
{
	int level = NewGUCNestLevel();
	int64 *counts;

	override_setting("default_tablespace", "");
	override_setting(
		"maintenance_work_mem",
		psprintf("%d", Max(hp_work_mem, MIN_MAINTENANCE_WORK_MEM)));

	lock_and_survey(job);
	for (int remainder = 0; remainder < job->modulus; remainder++)
		create_leaf(job, remainder);
	counts =
		hp_move_rows(job->call, job->parent, job->old_leaves, job->new_leaves);
	hp_call_enter(job->call, HP_PHASE_OUTPUT);
	index_and_analyze(job);
	swap_leaves(job);

	AtEOXact_GUC(true, level);
	return counts;
}

PG_FUNCTION_INFO_V1(hashpart_repartition);

Datum
hashpart_repartition(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	Repartition job = {0};
	int64 *counts;

	job.parent = DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "parent"));
	job.modulus = hp_arg_modulus(fcinfo, 1);
	PreventCommandIfReadOnly("hashpart_repartition()");
	job.call = hp_call_begin();
	counts = repartition(&job);

	for (int i = 0; i < job.modulus; i++)
	{
		Datum values[] = {ObjectIdGetDatum(list_nth_oid(job.new_leaves, i)),
						  Int64GetDatum(counts[i])};

		hp_result_put(result, values, NULL);
	}
	hp_call_end(job.call);
	return (Datum) 0;
}
