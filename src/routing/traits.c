/*
 * traits.c
 *		What old leaves have that a plain new partition would not.
 *
 * Each difference is written as the statement that would make it, less the
 * leaf's name.  Leaves share a trait if they give the same statement.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/reloptions.h"
#include "access/toast_compression.h"
#include "catalog/partition.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "routing/ddl.h"
#include "routing/obstacles.h"
#include "routing/traits.h"

/* The statement is: command, leaf, rest, and the leaf's part of "index". */
typedef struct Trait
{
	HpStage stage;
	const char *command;
	const char *rest;
	Oid index;		  /* one of the parent's, or InvalidOid */
	const char *what; /* for messages */
	bool is_essential;
	Oid first_leaf;
	int nleaves;
} Trait;

typedef struct Survey
{
	Relation parent;
	Relation leaf; /* the one that is being looked at */
	List *traits;
	MemoryContext context; /* holds those; the current one is the leaf's */
} Survey;

static Trait *
note(Survey *survey, Trait found)
{
	MemoryContext caller;
	Trait *trait;
	ListCell *cell;

	foreach(cell, survey->traits)
	{
		trait = lfirst(cell);
		if (strcmp(trait->rest, found.rest) == 0 && trait->index == found.index)
		{
			trait->nleaves++;
			return trait;
		}
	}

	caller = MemoryContextSwitchTo(survey->context);
	trait = palloc(sizeof(Trait));
	*trait = found;
	trait->rest = pstrdup(found.rest);
	trait->what = pstrdup(found.what);
	trait->first_leaf = RelationGetRelid(survey->leaf);
	trait->nleaves = 1;
	survey->traits = lappend(survey->traits, trait);
	MemoryContextSwitchTo(caller);
	return trait;
}

static Trait *
note_action(Survey *survey, HpStage stage, const char *action)
{
	return note(survey, (Trait){.stage = stage,
								.command = "ALTER TABLE",
								.rest = psprintf(" %s", action),
								.what = action});
}

static void
note_index_action(Survey *survey, const char *action, Oid index)
{
	note(survey,
		 (Trait){.stage = HP_STAGE_ATTACHED,
				 .command = "ALTER TABLE",
				 .rest = psprintf(" %s ", action),
				 .index = get_partition_parent(index, false),
				 .what = psprintf("%s %s", action, get_rel_name(index))});
}

/* "column" is quoted, or NULL for the table's own comment. */
static void
note_comment(Survey *survey, AttrNumber number, const char *column)
{
	char *comment =
		GetComment(RelationGetRelid(survey->leaf), RelationRelationId, number);

	if (comment == NULL)
		return;
	comment = quote_literal_cstr(comment);
	note(survey,
		 (Trait){.stage = HP_STAGE_ATTACHED,
				 .command = column ? "COMMENT ON COLUMN" : "COMMENT ON TABLE",
				 .rest = column ? psprintf(".%s IS %s", column, comment) :
								  psprintf(" IS %s", comment),
				 .what = column ? psprintf("a comment on column %s", column) :
								  "a comment"});
}

/* "options" is an array from a catalog, or 0. */
static void
note_options(Survey *survey, const char *opening, Datum options)
{
	ListCell *cell;

	foreach(cell, untransformRelOptions(options))
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, HP_RESERVED_COLUMN_OPTION) == 0)
			continue;
		note_action(survey, HP_STAGE_EMPTY,
					psprintf("%s%s = %s)", opening,
							 quote_identifier(option->defname),
							 quote_literal_cstr(defGetString(option))));
	}
}

static void
note_storage_parameters(Survey *survey, const char *opening, Oid relation)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
	bool is_null;
	Datum options;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", relation);
	options = SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &is_null);
	if (!is_null)
		note_options(survey, opening, options);
}

/* -1 for the default.  The catalog's type for it varies with the version. */
static int
statistics_target(Oid relation, AttrNumber column)
{
	HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation),
									Int16GetDatum(column));
	bool is_null;
	Datum target;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u",
			 column, relation);
	target =
		SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &is_null);
	ReleaseSysCache(row);
	return is_null ? -1 : DatumGetInt16(target);
}

/* A column's default or generation expression as SQL, or "". */
static const char *
default_of(Relation table, AttrNumber column)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
		if (constraints->defval[i].adnum == column)
			return deparse_expression(
				stringToNode(constraints->defval[i].adbin),
				deparse_context_for(RelationGetRelationName(table),
									RelationGetRelid(table)),
				false, false);
	return "";
}

static void
note_column_rules(Survey *survey, Form_pg_attribute column,
				  Form_pg_attribute model, const char *alter)
{
	const char *value = default_of(survey->leaf, column->attnum);
	bool differs =
		strcmp(value, default_of(survey->parent, model->attnum)) != 0;

	if (column->attgenerated != model->attgenerated ||
		(column->attgenerated && differs))
		hp_refuse_leaf(
			RelationGetRelid(survey->leaf),
			psprintf("its column \"%s\" is not generated as the parent's is",
					 NameStr(column->attname)),
			NULL);

	if (differs && value[0] == '\0')
		note_action(survey, HP_STAGE_EMPTY, psprintf("%s DROP DEFAULT", alter));
	else if (differs)
		note_action(survey, HP_STAGE_EMPTY,
					psprintf("%s SET DEFAULT %s", alter, value))
			->is_essential = true;

	if (column->attnotnull && !model->attnotnull)
		note_action(survey, HP_STAGE_EMPTY, psprintf("%s SET NOT NULL", alter))
			->is_essential = true;
}

static const char *
storage_name(char storage)
{
	switch (storage)
	{
		case TYPSTORAGE_PLAIN:
			return "PLAIN";
		case TYPSTORAGE_MAIN:
			return "MAIN";
		case TYPSTORAGE_EXTERNAL:
			return "EXTERNAL";
		default:
			return "EXTENDED";
	}
}

static void
note_column(Survey *survey, Form_pg_attribute column)
{
	Oid leaf = RelationGetRelid(survey->leaf);
	const char *name = quote_identifier(NameStr(column->attname));
	const char *alter = psprintf("ALTER COLUMN %s", name);
	Form_pg_attribute model = TupleDescAttr(
		RelationGetDescr(survey->parent),
		get_attnum(RelationGetRelid(survey->parent), NameStr(column->attname)) -
			1);
	int target = statistics_target(leaf, column->attnum);
	char method = column->attcompression;

	note_column_rules(survey, column, model, alter);
	if (column->attstorage != model->attstorage)
		note_action(survey, HP_STAGE_EMPTY,
					psprintf("%s SET STORAGE %s", alter,
							 storage_name(column->attstorage)));
	if (method != model->attcompression)
		note_action(survey, HP_STAGE_EMPTY,
					psprintf("%s SET COMPRESSION %s", alter,
							 CompressionMethodIsValid(method) ?
								 GetCompressionMethodName(method) :
								 "DEFAULT"));
	if (target >= 0)
		note_action(survey, HP_STAGE_EMPTY,
					psprintf("%s SET STATISTICS %d", alter, target));
	note_options(survey, psprintf("%s SET (", alter),
				 get_attoptions(leaf, column->attnum));
	note_comment(survey, column->attnum, name);
}

static void
note_index(Survey *survey, Oid index)
{
	if (get_index_isreplident(index))
		note_index_action(survey, "REPLICA IDENTITY USING INDEX", index);
	if (get_index_isclustered(index))
		note_index_action(survey, "CLUSTER ON", index);

	for (AttrNumber column = 1; OidIsValid(get_atttype(index, column));
		 column++)
		if (statistics_target(index, column) >= 0)
			note_action(
				survey, HP_STAGE_NEVER,
				psprintf("a statistics target for column %d of index %s",
						 column, get_rel_name(index)));
}

static const char *
firing_command(char firing)
{
	switch (firing)
	{
		case TRIGGER_DISABLED:
			return "DISABLE";
		case TRIGGER_FIRES_ALWAYS:
			return "ENABLE ALWAYS";
		case TRIGGER_FIRES_ON_REPLICA:
			return "ENABLE REPLICA";
		default:
			return "ENABLE";
	}
}

/* A new partition's triggers are enabled as the parent's are. */
static void
note_trigger(Survey *survey, const Trigger *trigger)
{
	const TriggerDesc *models = survey->parent->trigdesc;
	const char *action =
		psprintf("%s TRIGGER %s", firing_command(trigger->tgenabled),
				 quote_identifier(trigger->tgname));

	for (int i = 0; models != NULL && i < models->numtriggers; i++)
		if (strcmp(models->triggers[i].tgname, trigger->tgname) == 0)
		{
			if (trigger->tgenabled != models->triggers[i].tgenabled)
				note_action(survey, HP_STAGE_ATTACHED, action)->is_essential =
					true;
			return;
		}

	/* A constraint's triggers have another name in each table. */
	if (trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN)
		note_action(survey, HP_STAGE_NEVER, action);
}

static void
note_table(Survey *survey)
{
	Relation leaf = survey->leaf;
	Form_pg_class table = leaf->rd_rel;

	note_storage_parameters(survey, "SET (", RelationGetRelid(leaf));
	if (OidIsValid(table->reltoastrelid))
		note_storage_parameters(survey, "SET (toast.", table->reltoastrelid);
	note_comment(survey, 0, NULL);

	if (table->relreplident == REPLICA_IDENTITY_FULL)
		note_action(survey, HP_STAGE_ATTACHED, "REPLICA IDENTITY FULL");
	if (table->relreplident == REPLICA_IDENTITY_NOTHING)
		note_action(survey, HP_STAGE_ATTACHED, "REPLICA IDENTITY NOTHING");
	if (table->relrowsecurity)
		note_action(survey, HP_STAGE_ATTACHED, "ENABLE ROW LEVEL SECURITY")
			->is_essential = true;
	if (table->relforcerowsecurity)
		note_action(survey, HP_STAGE_ATTACHED, "FORCE ROW LEVEL SECURITY")
			->is_essential = true;
}

static void
survey_leaf(Survey *survey)
{
	Relation leaf = survey->leaf;
	TupleDesc columns = RelationGetDescr(leaf);
	ListCell *cell;

	note_table(survey);
	for (int i = 0; i < columns->natts; i++)
		if (!TupleDescAttr(columns, i)->attisdropped)
			note_column(survey, TupleDescAttr(columns, i));
	foreach(cell, RelationGetIndexList(leaf))
		note_index(survey, lfirst_oid(cell));
	for (int i = 0; leaf->trigdesc && i < leaf->trigdesc->numtriggers; i++)
		note_trigger(survey, &leaf->trigdesc->triggers[i]);
	hp_warn_of_lost_comments(leaf);
}

static bool
can_carry(const Trait *trait, int nleaves)
{
	if (trait->stage != HP_STAGE_NEVER && trait->nleaves == nleaves)
		return true;
	if (trait->is_essential)
		hp_refuse_leaf(
			trait->first_leaf,
			psprintf("it has %s and other partitions do not", trait->what),
			"Make all partitions alike first.");
	hp_warn_not_carried(trait->first_leaf, trait->what,
						trait->stage != HP_STAGE_NEVER);
	return false;
}

List *
hp_shared_traits(Relation parent, List *leaves)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart traits", ALLOCSET_DEFAULT_SIZES);
	Survey survey = {.parent = parent,
					 .context = MemoryContextSwitchTo(scratch)};
	List *shared = NIL;
	ListCell *cell;

	foreach(cell, leaves)
	{
		CHECK_FOR_INTERRUPTS();
		survey.leaf = relation_open(lfirst_oid(cell), NoLock);
		survey_leaf(&survey);
		relation_close(survey.leaf, NoLock);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(survey.context);
	MemoryContextDelete(scratch);

	foreach(cell, survey.traits)
		if (can_carry(lfirst(cell), list_length(leaves)))
			shared = lappend(shared, lfirst(cell));
	return shared;
}

static const char *
index_name(Oid leaf, Oid parent_index)
{
	Relation relation = relation_open(leaf, NoLock);
	Oid index = index_get_partition(relation, parent_index);

	Assert(OidIsValid(index));
	relation_close(relation, NoLock);
	return quote_identifier(get_rel_name(index));
}

void
hp_apply_traits(List *traits, HpStage stage, Oid leaf)
{
	ListCell *cell;

	foreach(cell, traits)
	{
		const Trait *trait = lfirst(cell);

		if (trait->stage == stage)
			hp_run_ddl(
				"%s %s%s%s", trait->command, hp_sql_name(leaf), trait->rest,
				OidIsValid(trait->index) ? index_name(leaf, trait->index) : "");
	}
}
