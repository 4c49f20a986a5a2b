/*
 * nodes.c
 *		Take rows from a running plan's node, many at a time.
 *
 * For a sequential scan and for an Append we do what ExecProcNode() would, to
 * the node's own state.  So parallel scans, pruning, rescans and EXPLAIN work
 * as ever.  Any other node is asked for one row after another.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "source/filter.h"
#include "source/nodes.h"
#include "source/pages.h"

#define MAX_FETCHED_VALUES 1024
#define MAX_FETCHED_BYTES ((Size) 16 * 1024)

struct HpNodeReader
{
	uint32 (*read)(HpNodeReader *reader, HpField *fields, uint32 wanted);
	const HpInput *input;
	PlanState *node;
	Instrumentation *instrument; /* NULL if ExecProcNode() sees to it */
};

typedef struct ScanReader
{
	HpNodeReader base;
	HpFilter *filter;
	HpPageReader *pages;
	Buffer buffer;
} ScanReader;

typedef struct AppendReader
{
	HpNodeReader base;
	MemoryContext child_context;
	HpNodeReader *child; /* NULL between two of them */
} AppendReader;

typedef struct TupleReader
{
	HpNodeReader base;
	bool has_ended;
	uint32 capacity;
	Datum *values; /* "capacity" for each used field in turn */
	bool *nulls;
	HpColumnType *types; /* of the used fields */
	char *copies;		 /* of values that are passed by reference */
	Size copied;
} TupleReader;

static uint32
read_scan(HpNodeReader *reader, HpField *fields, uint32 wanted)
{
	ScanReader *self = (ScanReader *) reader;
	ScanState *node = (ScanState *) reader->node;
	OffsetNumber passed[MaxHeapTuplesPerPage];
	int count;

	/* A parallel scan has been begun already, and so has one that is rerun. */
	if (node->ss_currentScanDesc == NULL)
		node->ss_currentScanDesc = table_beginscan(
			node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);

	while ((count = hp_filter_next(self->filter, passed, wanted)) == 0)
	{
		const OffsetNumber *items;
		int visible =
			hp_page_next(node->ss_currentScanDesc, &self->buffer, &items);

		if (visible == 0)
			return 0;
		hp_filter_start_page(self->filter, self->buffer, items, visible);
	}
	hp_page_read(self->pages, self->buffer, passed, count, fields);
	return count;
}

/* NULL unless the node can be read by pages. */
static HpNodeReader *
scan_reader(const HpInput *input, PlanState *node)
{
	AttrNumber *attnums = palloc(input->nfields * sizeof(AttrNumber));
	AttrNumber *used;
	HpFilter *filter;
	ScanReader *self;

	if (!hp_is_heap_scan(node, input->nfields, attnums) ||
		(filter = hp_filter_create((ScanState *) node)) == NULL)
		return NULL;

	used = palloc0(input->nfields * sizeof(AttrNumber));
	for (int i = 0; i < input->nused; i++)
		used[input->used_fields[i]] = attnums[input->used_fields[i]];
	self = palloc0(sizeof(ScanReader));
	self->base = (HpNodeReader){read_scan, input, node, node->instrument};
	self->filter = filter;
	self->pages = hp_page_reader_create(
		((ScanState *) node)->ss_currentRelation, input->nfields, used);
	return &self->base;
}

static uint32
read_append(HpNodeReader *reader, HpField *fields, uint32 wanted)
{
	AppendReader *self = (AppendReader *) reader;
	AppendState *node = (AppendState *) reader->node;
	uint32 count;

	check_stack_depth();
	while (self->child == NULL ||
		   (count = hp_node_read(self->child, fields, wanted)) == 0)
	{
		MemoryContext caller;

		self->child = NULL;
		MemoryContextReset(self->child_context);
		if (!node->choose_next_subplan(node))
			return 0;
		node->as_begun = true;

		caller = MemoryContextSwitchTo(self->child_context);
		self->child = hp_node_reader_create(
			reader->input, node->appendplans[node->as_whichplan]);
		MemoryContextSwitchTo(caller);
	}
	return count;
}

/* NULL unless the node is an Append that runs one child after another. */
static HpNodeReader *
append_reader(const HpInput *input, PlanState *node)
{
	AppendState *append = (AppendState *) node;
	AppendReader *self;

	if (!IsA(node, AppendState) || append->as_nplans == 0 ||
		append->as_nasyncplans > 0)
		return NULL;

	self = palloc0(sizeof(AppendReader));
	self->base = (HpNodeReader){read_append, input, node, node->instrument};
	self->child_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart append", ALLOCSET_DEFAULT_SIZES);
	return &self->base;
}

/* Make a value outlast its slot's row, if it is small and whole. */
static inline bool
copy_value(TupleReader *self, const HpColumnType *type, Datum *value)
{
	const char *bytes = DatumGetPointer(*value);
	Size start = hp_area_align(type, bytes, self->copied);
	Size size = hp_area_value_size(type, bytes);

	if (start + size > MAX_FETCHED_BYTES ||
		(type->typlen == -1 && VARATT_IS_EXTERNAL(bytes) &&
		 !VARATT_IS_EXTERNAL_ONDISK(bytes)))
		return false;
	*value = PointerGetDatum(memcpy(self->copies + start, bytes, size));
	self->copied = start + size;
	return true;
}

/* False if the row lasts only until the node is asked for another. */
static inline bool
keep_tuple(TupleReader *self, TupleTableSlot *slot, HpField *fields, uint32 row)
{
	const HpInput *input = self->base.input;
	Size start = 0;
	bool lasts = true;

	slot_getsomeattrs(slot, input->nfields);
	for (int i = 0; i < input->nused; i++, start += self->capacity)
	{
		int field = input->used_fields[i];

		self->values[start + row] = slot->tts_values[field];
		self->nulls[start + row] = slot->tts_isnull[field];
		if (slot->tts_isnull[field])
			fields[field].nulls = &self->nulls[start];
		else if (!self->types[i].byval)
			lasts &=
				copy_value(self, &self->types[i], &self->values[start + row]);
	}
	return lasts;
}

static uint32
read_tuples(HpNodeReader *reader, HpField *fields, uint32 wanted)
{
	TupleReader *self = (TupleReader *) reader;
	const HpInput *input = reader->input;
	uint32 count = 0;

	for (int i = 0; i < input->nused; i++)
		fields[input->used_fields[i]] =
			(HpField){&self->values[(Size) i * self->capacity]};
	self->copied = 0;

	wanted = Min(wanted, self->capacity);
	while (!self->has_ended && count < wanted)
	{
		TupleTableSlot *slot = ExecProcNode(reader->node);

		if (TupIsNull(slot))
			self->has_ended = true;
		else if (!keep_tuple(self, slot, fields, count++))
			break;
	}
	return count;
}

static HpNodeReader *
tuple_reader(const HpInput *input, PlanState *node)
{
	TupleReader *self = palloc0(sizeof(TupleReader));
	TupleDesc descriptor = ExecGetResultType(node);
	Size capacity = MAX_FETCHED_VALUES / input->nused + 1;

	self->base = (HpNodeReader){read_tuples, input, node};
	self->capacity = capacity;
	self->values = palloc(capacity * input->nused * sizeof(Datum));
	self->nulls = palloc(capacity * input->nused);
	self->types = palloc(input->nused * sizeof(HpColumnType));
	for (int i = 0; i < input->nused; i++)
	{
		Form_pg_attribute type =
			TupleDescAttr(descriptor, input->used_fields[i]);

		self->types[i] = (HpColumnType){type->attlen, type->attbyval};
	}
	if (!input->all_byval)
		self->copies = palloc(MAX_FETCHED_BYTES);
	return &self->base;
}

HpNodeReader *
hp_node_reader_create(const HpInput *input, PlanState *node)
{
	HpNodeReader *reader = scan_reader(input, node);

	if (reader == NULL)
		reader = append_reader(input, node);
	return reader != NULL ? reader : tuple_reader(input, node);
}

uint32
hp_node_read(HpNodeReader *reader, HpField *fields, uint32 wanted)
{
	/* Plan nodes allocate for the whole query in the current context. */
	MemoryContext caller =
		MemoryContextSwitchTo(reader->node->state->es_query_cxt);
	uint32 count;

	if (reader->node->chgParam != NULL)
		ExecReScan(reader->node);
	if (reader->instrument != NULL)
		InstrStartNode(reader->instrument);
	count = reader->read(reader, fields, wanted);
	if (reader->instrument != NULL)
		InstrStopNode(reader->instrument, count);

	MemoryContextSwitchTo(caller);
	return count;
}
