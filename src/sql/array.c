/*
 * array.c
 *		hashpart() and hashpart_ids(): partition an array of keys.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "sql/arguments.h"
#include "sql/array_writer.h"
#include "sql/result.h"
#include "executor/partition_sink.h"
#include "spill/cursor.h"
#include "settings.h"

/* The fields that hp_array_source() gives. */
enum
{
	KEY_FIELD,
	POSITION_FIELD,
	NUM_FIELDS
};

typedef struct ArrayCall
{
	HpCall *call;
	ArrayType *keys;
	int count;
	uint32 partitions;
	HpInput *input;
} ArrayCall;

typedef struct IdSink
{
	HpSink sink;
	uint32 partitions;
	HpBuffer ids;
	int32 *next;
} IdSink;

static ArrayCall
begin_array_call(FunctionCallInfo fcinfo, HpWorkKind kind)
{
	static const int fields[] = {KEY_FIELD, POSITION_FIELD};
	ArrayType *keys = hp_arg_array(fcinfo, 0, "keys");
	ArrayCall self = {.keys = keys,
					  .count = hp_array_length(keys),
					  .partitions = hp_arg_partitions(fcinfo, 1)};
	HpNamedHash hash = hp_arg_hash(fcinfo, 2);
	HpKey *key = hp_key_create(hash.kind, 1);
	TupleDesc source = CreateTemplateTupleDesc(NUM_FIELDS);

	key->start = hash.start;
	hp_key_set_type(key, 0, ARR_ELEMTYPE(keys), hp_arg_collation(fcinfo, 0),
					"keys");
	TupleDescInitEntry(source, 1, NULL, ARR_ELEMTYPE(keys), -1, 0);
	TupleDescInitEntry(source, 2, NULL, INT4OID, -1, 0);
	self.input = hp_input_create(source, key, HP_KEY_ROUTES, fields,
								 kind == HP_WORK_MOVE ? NUM_FIELDS : 0, fields);

	self.call = hp_call_begin();
	hp_call_choose_engine(self.call,
						  &(HpWorkload){kind, self.count, self.partitions, 1});
	return self;
}

static HpStore *
collect_array(const ArrayCall *self)
{
	double bytes =
		(double) VARSIZE(self->keys) +
		(double) self->count * (sizeof(int32) + sizeof(HpAreaOffset));
	HpStore *store =
		hp_store_create(self->call, (HpStoreBudget){hp_run_memory(), bytes});

	hp_partition_source(self->call, hp_array_source(self->input, self->keys),
						store, (HpRunSet){0, self->partitions},
						(HpShare){hp_batch_memory(1), self->count});
	hp_store_publish(store);
	return store;
}

static void
put_partitions(const ArrayCall *self, HpCursor *cursor, ReturnSetInfo *result)
{
	const HpSlice *slice = hp_cursor_next(cursor);
	HpArrayWriter arrays[NUM_FIELDS];
	int64 offset = 0;

	hp_array_writer_init(&arrays[KEY_FIELD], ARR_ELEMTYPE(self->keys));
	hp_array_writer_init(&arrays[POSITION_FIELD], INT4OID);

	for (uint32 partition = 0; partition < self->partitions; partition++)
	{
		Datum row[] = {Int32GetDatum(partition), Int64GetDatum(offset), 0, 0,
					   0};

		for (; slice != NULL && slice->partition == partition;
			 slice = hp_cursor_next(cursor))
		{
			const HpBatch *rows = hp_cursor_rows(cursor);

			for (int i = 0; i < NUM_FIELDS; i++)
				hp_array_append(&arrays[i], rows, i, 0, rows->count);
		}

		offset += arrays[KEY_FIELD].count;
		row[2] = Int64GetDatum(arrays[KEY_FIELD].count);
		hp_arrays_finish(arrays, NUM_FIELDS, &row[3]);
		hp_result_put(result, row, NULL);
	}
}

/* Add up each partition's bytes, and stop at the first that has too many. */
static void
check_each_partition(const ArrayCall *self)
{
	HpKey *key = self->input->key;
	HpModulus modulus = hp_modulus(self->partitions);
	Size *sizes = palloc0(self->partitions * sizeof(Size));
	ArrayMetaState type = {.element_type = ARR_ELEMTYPE(self->keys)};
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart hashing", ALLOCSET_DEFAULT_SIZES);
	ArrayIterator keys;
	MemoryContext caller;
	Datum value;
	bool isnull;

	get_typlenbyvalalign(type.element_type, &type.typlen, &type.typbyval,
						 &type.typalign);
	keys = array_create_iterator(self->keys, 0, &type);
	caller = MemoryContextSwitchTo(context);
	while (array_iterate(keys, &value, &isnull))
	{
		uint64 hash =
			isnull ? key->start : hp_key_combine(key, 0, key->start, value);
		Size *size = &sizes[hp_partition_of(hp_key_remainder_kind(key),
											(int64) hash, modulus)];

		*size += sizeof(int32);
		if (!isnull)
			*size += att_align_nominal(
				att_addlength_datum(0, type.typlen, value), type.typalign);
		hp_check_row_size(*size);
		MemoryContextReset(context);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	pfree(sizes);
}

/* Find a partition that is too large for a row before any key is moved. */
static void
check_sizes(const ArrayCall *self)
{
	Size total = ARR_SIZE(self->keys) - ARR_DATA_OFFSET(self->keys) +
				 self->count * sizeof(int32);

	hp_check_row_size(total / self->partitions);
	if (total > HP_MAX_ROW_SIZE)
		check_each_partition(self);
}

PG_FUNCTION_INFO_V1(hashpart);
Datum
hashpart(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	ArrayCall self = begin_array_call(fcinfo, HP_WORK_MOVE);
	HpStore *store;

	hp_arg_refuse_vector(fcinfo, 0, "keys");
	check_sizes(&self);
	store = collect_array(&self);
	hp_call_enter(self.call, HP_PHASE_OUTPUT);
	put_partitions(
		&self,
		hp_cursor_open(store, 0, &self.input->stored_type, hp_batch_memory(1)),
		result);
	hp_store_close(store);
	hp_call_end(self.call);
	return (Datum) 0;
}

static void
prepare_ids(HpSink *sink, HpBatchJob *work)
{
	IdSink *self = (IdSink *) sink;

	work->job.partitions = self->partitions;
	work->job.ids =
		hp_buffer_reserve(&self->ids, work->job.rows * sizeof(uint32));
}

static void
absorb_ids(HpSink *sink, const HpBatchJob *work)
{
	IdSink *self = (IdSink *) sink;

	memcpy(self->next, work->job.ids, work->job.rows * sizeof(int32));
	self->next += work->job.rows;
}

/* The caller sets the elements. */
static ArrayType *
allocate_int_array(int count)
{
	Size size = ARR_OVERHEAD_NONULLS(1) + count * sizeof(int32);
	ArrayType *array;

	if (count == 0)
		return construct_empty_array(INT4OID);

	array = palloc(size);
	*array = (ArrayType){.ndim = 1, .elemtype = INT4OID};
	SET_VARSIZE(array, size);
	ARR_DIMS(array)[0] = count;
	ARR_LBOUND(array)[0] = 1;
	return array;
}

PG_FUNCTION_INFO_V1(hashpart_ids);
Datum
hashpart_ids(PG_FUNCTION_ARGS)
{
	ArrayCall self = begin_array_call(fcinfo, HP_WORK_COUNT);
	ArrayType *ids = allocate_int_array(self.count);
	IdSink sink = {.sink = {prepare_ids, absorb_ids, 1, 1},
				   .partitions = self.partitions,
				   .ids = hp_buffer(),
				   .next = (int32 *) ARR_DATA_PTR(ids)};

	hp_drive(self.call, hp_array_source(self.input, self.keys), &sink.sink,
			 (HpShare){hp_batch_memory(1), self.count});
	hp_call_end(self.call);
	PG_RETURN_ARRAYTYPE_P(ids);
}
