/*
 * inputs.c
 *		Give the service a program's inputs: tables, and the tuples of plans.
 *
 * What the cache lacks of a table goes as patches, so the service has all rows
 * of all inputs before the program starts.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "cache/builder.h"
#include "cache/patch.h"
#include "fused/inputs.h"

/*
 * A patch that one row has made larger than this has a value that is too long.
 */
#define OVERSIZED_PATCH_BYTES (64 * HP_MEGABYTE)

/* The share of what an empty side would save that its first row may cost. */
#define FIRST_ROW_SHARE 0.01

static HpFusedInput *
create_input(HpProgramInputs *all, TupleDesc row, const Bitmapset *columns)
{
	HpFusedInput *self = palloc0(sizeof(HpFusedInput));
	int count = bms_num_members(columns);

	self->stage = hp_draft_on_input(list_length(all->inputs));
	self->attnums = palloc(count * sizeof(AttrNumber));
	self->types = palloc(count * sizeof(Oid));
	self->surveys = palloc0(count * sizeof(HpColumnSurvey));
	self->lists = palloc0(count * sizeof(HpTextList *));
	self->values = palloc0(count * sizeof(HpValue *));
	for (int member = -1; (member = bms_next_member(columns, member)) >= 0;)
	{
		AttrNumber attnum = member + FirstLowInvalidHeapAttributeNumber;

		Assert(attnum > 0);
		self->attnums[self->ncolumns] = attnum;
		self->types[self->ncolumns++] =
			getBaseType(TupleDescAttr(row, attnum - 1)->atttypid);
	}

	if (list_length(all->inputs) == HP_MAX_INPUTS)
		hp_refuse(all->c, "the joins are too many");
	all->inputs = lappend(all->inputs, self);
	return self;
}

static const HpTextList *
receive_list(HpLink *link, int count)
{
	HpTextList *list = palloc(sizeof(HpTextList));

	*list = (HpTextList){count, palloc(count * sizeof(Datum))};
	for (int i = 0; i < count; i++)
	{
		uint64 size = *(uint64 *) hp_link_take(link, 1, sizeof(uint64));

		list->texts[i] = PointerGetDatum(
			cstring_to_text_with_len(hp_link_take(link, size, 1), (int) size));
	}
	return list;
}

static bool
survey(const HpProgramInputs *all, HpFusedInput *self)
{
	HpLink *link = all->link;
	StringInfoData request;
	bool *is_text;
	HpReply reply;

	initStringInfo(&request);
	hp_put(&request, &(uint64){self->call ? self->call->stats.rows : 0},
		   sizeof(uint64));
	is_text = hp_put(&request, NULL, self->ncolumns);
	for (int i = 0; i < self->ncolumns; i++)
		is_text[i] = hp_is_text_type(self->types[i]);
	if (!hp_link_ask(link, HP_REQUEST_INPUT, &request, &reply))
		return false;

	self->rows = reply.amount;
	for (int i = 0; i < self->ncolumns; i++)
		self->surveys[i] =
			*(HpColumnSurvey *) hp_link_take(link, 1, sizeof(HpColumnSurvey));
	for (int i = 0; i < self->ncolumns; i++)
		if (self->surveys[i].nvalues > 0)
			self->lists[i] = receive_list(link, (int) self->surveys[i].nvalues);
	all->c->free_bytes = *(uint64 *) hp_link_take(link, 1, sizeof(uint64));
	return true;
}

/* A partition or a child has its parent's columns by name. */
static HpTables *
tables_of_scan(const HpFusedInput *self, List *scans)
{
	Relation parent = self->scan->css.ss.ss_currentRelation;
	AttrNumber *attnums =
		palloc((Size) list_length(scans) * self->ncolumns * sizeof(AttrNumber));
	AttrNumber *next = attnums;
	List *relations = NIL;
	ListCell *cell;

	foreach(cell, scans)
	{
		Relation table = ((ScanState *) lfirst(cell))->ss_currentRelation;

		for (int i = 0; i < self->ncolumns; i++)
			*next++ = attnameAttNum(
				table, NameStr(*attnumAttName(parent, self->attnums[i])),
				false);
		relations = lappend(relations, table);
	}
	return hp_tables_of_relations(relations, self->ncolumns, attnums);
}

/* Tables differ in their columns' numbers, so conditions name fields. */
static void
renumber_columns(const HpFusedInput *self, List *conditions)
{
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) conditions, 0))
	{
		Var *column = lfirst(cell);
		int field = 0;

		while (self->attnums[field] != column->varattno)
			field++;
		column->varattno = (AttrNumber) (field + 1);
	}
}

HpFusedInput *
hp_open_scan(HpProgramInputs *all, HpFusedState *scan, const Bitmapset *columns,
			 List *conditions)
{
	HpFusedInput *self = create_input(
		all, RelationGetDescr(scan->css.ss.ss_currentRelation), columns);

	if (all->c->refusal != NULL)
		return self;
	self->scan = scan;
	self->call = hp_call_begin_unseen();
	self->tables =
		tables_of_scan(self, all->skips_rows ? NIL : hp_stock_scans(scan));
	renumber_columns(self, conditions);
	self->pins =
		hp_pin(self->call, all->link, self->tables,
			   hp_tables_cached_in(self->call, self->tables, all->location),
			   all->location);
	if (self->pins == NULL ||
		!hp_send_patches(self->call, self->tables, self->pins,
						 palloc0(self->pins->count), conditions) ||
		!survey(all, self))
		hp_refuse(all->c, "%s", all->link->reason.text);
	return self;
}

static bool
send_patch(HpSegmentBuilder *builder, const HpPins *pins)
{
	HpReply reply;

	if (hp_builder_size(builder) > OVERSIZED_PATCH_BYTES)
		return hp_fail(&pins->link->reason, "a value has more than %d bytes",
					   HP_MAX_TEXT_BYTES);
	return builder->npages == 0 ||
		   hp_builder_send(builder, pins->link, HP_REQUEST_PATCH,
						   (HpSegmentHeader){.query = pins->query}, &reply);
}

static bool
send_tuples(const HpFusedInput *self, PlanState *plan, const HpPins *pins)
{
	HpSegmentBuilder *builder = hp_builder_create(
		ExecGetResultType(plan), self->ncolumns, self->attnums);
	HpField *fields = palloc(self->ncolumns * sizeof(HpField));
	AttrNumber last =
		self->ncolumns > 0 ? self->attnums[self->ncolumns - 1] : 0;

	/* Quotients are too long for a word, but can be compared as they are. */
	for (int i = 0; i < self->ncolumns; i++)
		if (self->types[i] == NUMERICOID &&
			TupleDescAttr(ExecGetResultType(plan), self->attnums[i] - 1)
					->atttypmod < 0)
			builder->numerics[i] = HP_KEEP_NUMERICS;

	for (;;)
	{
		/* Plan nodes allocate for the whole query in the current context. */
		MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);
		TupleTableSlot *slot = ExecProcNode(plan);

		MemoryContextSwitchTo(caller);
		if (TupIsNull(slot))
			return send_patch(builder, pins);

		slot_getsomeattrs(slot, last);
		for (int i = 0; i < self->ncolumns; i++)
			fields[i] = (HpField){&slot->tts_values[self->attnums[i] - 1],
								  &slot->tts_isnull[self->attnums[i] - 1]};
		hp_builder_add_row(builder, fields);
		if (hp_builder_has_patch(builder) && !send_patch(builder, pins))
			return false;
	}
}

/* For an input that has nothing but patches.  NULL on failure. */
static HpPins *
pin_nothing(const HpProgramInputs *all, const HpFusedInput *self)
{
	HpTables no_tables = {.nfields = self->ncolumns};

	return hp_pin(NULL, all->link, &no_tables, NULL, all->location);
}

void
hp_rescan(PlanState *plan)
{
	MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);

	ExecReScan(plan);
	MemoryContextSwitchTo(caller);
}

HpFusedInput *
hp_open_plan(HpProgramInputs *all, PlanState *plan, const Bitmapset *columns)
{
	HpFusedInput *self = create_input(all, ExecGetResultType(plan), columns);
	HpPins *pins;

	if (all->c->refusal != NULL)
		return self;
	pins = pin_nothing(all, self);
	if (pins == NULL || (!all->skips_rows && !send_tuples(self, plan, pins)) ||
		!survey(all, self))
		hp_refuse(all->c, "%s", all->link->reason.text);

	hp_rescan(plan);
	return self;
}

static bool
send_series(const HpFusedInput *self, TupleDesc row, int rows,
			const HpPins *pins)
{
	HpSegmentBuilder *builder = hp_builder_create(row, 1, self->attnums);

	for (int i = 0; i < rows; i++)
		hp_builder_add_row(
			builder, &(HpField){&(Datum){Int32GetDatum(i)}, &(bool){false}});
	return send_patch(builder, pins);
}

HpFusedInput *
hp_open_series(HpProgramInputs *all, int rows)
{
	TupleDesc row = CreateTemplateTupleDesc(1);
	HpFusedInput *self;
	HpPins *pins;

	TupleDescInitEntry(row, 1, NULL, INT4OID, -1, 0);
	self = create_input(
		all, row, bms_make_singleton(1 - FirstLowInvalidHeapAttributeNumber));
	if (all->c->refusal != NULL)
		return self;
	pins = pin_nothing(all, self);
	if (pins == NULL || !send_series(self, row, rows, pins) ||
		!survey(all, self))
		hp_refuse(all->c, "%s", all->link->reason.text);
	return self;
}

bool
hp_is_found_empty(PlanState *side, PlanState *other)
{
	const HpFusedState *scan = hp_as_fused(side);
	Cost saving = hp_as_fused(other) ? other->plan->startup_cost :
									   other->plan->total_cost;
	MemoryContext caller;
	const Plan *plan;
	TupleTableSlot *first;
	bool is_empty;

	if (scan == NULL || scan->kind != HP_FUSED_SCAN)
		return false;
	plan = scan->stock->plan;
	if (plan->total_cost > saving ||
		plan->total_cost / plan->plan_rows > FIRST_ROW_SHARE * saving)
		return false;

	caller = MemoryContextSwitchTo(side->state->es_query_cxt);
	first = ExecProcNode(scan->stock);
	is_empty = TupIsNull(first);
	ExecReScan(scan->stock);
	MemoryContextSwitchTo(caller);
	return is_empty;
}

HpValue *
hp_input_column(HpCompiler *c, HpFusedInput *input, AttrNumber attnum)
{
	for (int i = 0; i < input->ncolumns; i++)
	{
		if (input->attnums[i] != attnum)
			continue;

		/* With no list, what needs one would be refused. */
		if (input->rows == 0 && hp_is_text_type(input->types[i]))
			return hp_listed_value(c, input->types[i], hp_constant(c, 0),
								   &(Datum){CStringGetTextDatum("")}, 1);
		if (input->values[i] == NULL)
			input->values[i] = hp_column_value(
				c, input->types[i], i, &input->surveys[i], input->lists[i]);
		return input->values[i];
	}
	elog(ERROR, "column %d is not among those of a program's input", attnum);
}

void
hp_count_input_rows(const HpProgramInputs *all)
{
	ListCell *cell;

	foreach(cell, all->inputs)
	{
		const HpFusedInput *input = lfirst(cell);

		if (input->scan == NULL)
			continue;
		input->scan->heap_rows += input->call->stats.rows;
		hp_count_pinned_rows(input->call, input->tables, input->pins,
							 palloc0(input->pins->count));
		input->scan->cached_rows += input->call->stats.cached_rows;
	}
}
