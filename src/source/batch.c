/*
 * batch.c
 *		Gather source rows into batches that an engine can partition.
 *
 * Each row gets a word to be partitioned on.  A key of one 4- or 8-byte integer
 * is its own word, and the engine hashes it.  Any other key is hashed here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "source/batch.h"

#define MAX_PENDING_VALUES 512

/* Single rows wait here, if they point nowhere, to be added together. */
typedef struct HpPending
{
	uint32 count;
	uint32 capacity;
	Datum *values; /* "capacity" for each used field in turn */
	bool *nulls;
	HpField fields[FLEXIBLE_ARRAY_MEMBER];
} HpPending;

static bool
engine_can_hash(const HpKey *key)
{
	return key->ncolumns == 1 && (key->columns[0].word == HP_WORD_INT32 ||
								  key->columns[0].word == HP_WORD_INT64);
}

static int *
copy_fields(Bitmapset **used, const int *fields, int count)
{
	int *copy = palloc(count * sizeof(int));

	for (int i = 0; i < count; i++)
	{
		copy[i] = fields[i];
		*used = bms_add_member(*used, fields[i]);
	}
	return copy;
}

static void
list_used_fields(HpInput *input, TupleDesc source, const Bitmapset *used)
{
	input->used_fields = palloc(bms_num_members(used) * sizeof(int));
	input->all_byval = true;
	for (int field = -1; (field = bms_next_member(used, field)) >= 0;)
	{
		input->used_fields[input->nused++] = field;
		input->nfields = field + 1;
		input->all_byval &= TupleDescAttr(source, field)->attbyval;
	}
}

HpInput *
hp_input_create(TupleDesc source, HpKey *key, HpKeyUse key_use,
				const int *key_fields, int nvalues, const int *value_fields)
{
	HpInput *input = palloc0(sizeof(HpInput));
	HpColumnType *columns = palloc((nvalues + 1) * sizeof(HpColumnType));
	bool routes = key_use == HP_KEY_ROUTES;
	Bitmapset *used = NULL;

	input->key = key;
	input->key_use = key_use;
	input->key_fields = copy_fields(&used, key_fields, key->ncolumns);
	input->nvalues = nvalues;
	input->value_fields = copy_fields(&used, value_fields, nvalues);
	list_used_fields(input, source, used);
	input->word_is_hash = !routes || !engine_can_hash(key);
	input->word_column = nvalues;

	for (int i = 0; i < nvalues; i++)
	{
		columns[i] =
			hp_column_type(TupleDescAttr(source, value_fields[i])->atttypid);
		if (!input->word_is_hash && value_fields[i] == key_fields[0])
			input->word_column = i;
	}

	columns[nvalues] = hp_column_type(
		input->word_is_hash ? INT8OID :
							  TupleDescAttr(source, key_fields[0])->atttypid);

	input->batch_type =
		(HpRowType){Max(nvalues, input->word_column + 1), columns};
	input->stored_type = (HpRowType){routes ? nvalues : nvalues + 1, columns};
	return input;
}

static inline bool
field_isnull(const HpField *field, uint32 row)
{
	return field->nulls != NULL && field->nulls[row];
}

/* Append a field's rows from "first" on to one column. */
static inline void
add_column(HpRows *rows, int column, const HpField *field, uint32 first,
		   uint32 count)
{
	const HpColumnType *type = &rows->type->columns[column];
	const Datum *values = field->values + first;
	char *entries =
		rows->columns[column].entries + (Size) rows->count * type->width;
	bool has_no_nulls =
		field->nulls == NULL && !rows->columns[column].has_nulls;
	bool plain = type->byval && has_no_nulls;

	if (plain && type->typlen == sizeof(Datum))
		memcpy(entries, values, count * sizeof(Datum));
	else if (plain && type->typlen == sizeof(int32))
		for (uint32 i = 0; i < count; i++)
			((int32 *) entries)[i] = DatumGetInt32(values[i]);
	else if (type->in_heap && has_no_nulls)
		hp_rows_set_heap_values(rows, column, values, count);
	else
		for (uint32 i = 0; i < count; i++)
			hp_rows_set(rows, column, rows->count + i, values[i],
						field_isnull(field, first + i));
}

static void
add_hashes(HpBatch *batch, const HpField *fields, uint32 first, uint32 count)
{
	const HpInput *input = batch->input;
	HpVector *words = &batch->rows->columns[input->word_column];
	uint64 *hashes = (uint64 *) words->entries + batch->rows->count;
	MemoryContext caller = MemoryContextSwitchTo(batch->hash_context);

	memset(hashes, 0, count * sizeof(uint64));
	for (int i = 0; i < input->key->ncolumns; i++)
	{
		const HpField *field = &fields[input->key_fields[i]];

		hp_key_combine_many(input->key, i, hashes, field->values + first,
							field->nulls ? field->nulls + first : NULL, count);
	}
	if (words->has_nulls)
		memset(words->nulls + batch->rows->count, false, count);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(batch->hash_context);
}

/* Append rows for which there is room.  The caller raises the count. */
static inline void
add_rows(HpBatch *batch, const HpField *fields, uint32 first, uint32 count)
{
	const HpInput *input = batch->input;

	for (int i = 0; i < input->nvalues; i++)
		add_column(batch->rows, i, &fields[input->value_fields[i]], first,
				   count);

	if (input->word_is_hash)
		add_hashes(batch, fields, first, count);
	else if (input->word_column == input->nvalues)
		add_column(batch->rows, input->word_column,
				   &fields[input->key_fields[0]], first, count);
}

static inline void
count_rows(HpBatch *batch, uint32 count)
{
	HpRows *rows = batch->rows;

	rows->count += count;
	if (rows->count == rows->capacity || rows->heap_used > batch->heap_limit)
		batch->consume(batch);
}

static inline int
count_null_key_columns(const HpInput *input, const HpField *fields, uint32 row)
{
	int count = 0;

	for (int i = 0; i < input->key->ncolumns; i++)
		count += field_isnull(&fields[input->key_fields[i]], row);
	return count;
}

/* Add row "first", which has a NULL in its key. */
static void
add_null_key_row(HpBatch *batch, const HpField *fields, uint32 first)
{
	const HpInput *input = batch->input;

	if (count_null_key_columns(input, fields, first) == input->key->ncolumns)
		batch->null_keys++;
	if (input->key_use == HP_KEY_JOINS_DROP_NULLS)
		return;

	add_rows(batch, fields, first, 1);
	if (input->key_use == HP_KEY_JOINS_KEEP_NULLS)
	{
		HpVector *words = &batch->rows->columns[input->word_column];
		uint32 row = batch->rows->count;

		hp_vector_start_nulls(words, row);
		words->nulls[row] = true;
		((uint64 *) words->entries)[row] =
			hp_mix64_combine(0, batch->rows_seen + first);
	}
	count_rows(batch, 1);
}

/* How many of the rows come before the first one with a NULL in its key. */
static inline uint32
count_whole_keys(const HpInput *input, const HpField *fields, uint32 first,
				 uint32 count)
{
	for (int i = 0; i < input->key->ncolumns; i++)
	{
		const bool *nulls = fields[input->key_fields[i]].nulls;
		const bool *found = nulls ? memchr(nulls + first, true, count) : NULL;

		if (found != NULL)
			count = found - (nulls + first);
	}
	return count;
}

void
hp_batch_add_many(HpBatch *batch, const HpField *fields, uint32 count)
{
	for (uint32 done = 0; done < count;)
	{
		uint32 room = batch->rows->capacity - batch->rows->count;
		uint32 step = count_whole_keys(batch->input, fields, done,
									   Min(room, count - done));

		if (step == 0)
		{
			add_null_key_row(batch, fields, done++);
			continue;
		}
		add_rows(batch, fields, done, step);
		count_rows(batch, step);
		done += step;
	}
	batch->rows_seen += count;
}

static void
add_pending(HpBatch *batch)
{
	HpPending *pending = batch->pending;

	hp_batch_add_many(batch, pending->fields, pending->count);
	pending->count = 0;
	for (int i = 0; i < batch->input->nused; i++)
		pending->fields[batch->input->used_fields[i]].nulls = NULL;
}

void
hp_batch_add(HpBatch *batch, const Datum *fields, const bool *nulls)
{
	const HpInput *input = batch->input;
	HpPending *pending = batch->pending;
	Size start = 0;

	for (int i = 0; i < input->nused; i++, start += pending->capacity)
	{
		int field = input->used_fields[i];

		pending->values[start + pending->count] = fields[field];
		pending->nulls[start + pending->count] = nulls[field];
		if (nulls[field])
			pending->fields[field].nulls = &pending->nulls[start];
	}
	if (++pending->count == pending->capacity)
		add_pending(batch);
}

void
hp_batch_flush(HpBatch *batch)
{
	add_pending(batch);
	if (batch->rows->count > 0)
		batch->consume(batch);
}

static HpPending *
create_pending(const HpInput *input)
{
	HpPending *pending =
		palloc0(offsetof(HpPending, fields) + input->nfields * sizeof(HpField));
	Size capacity =
		input->all_byval ? MAX_PENDING_VALUES / input->nused + 1 : 1;

	pending->capacity = capacity;
	pending->values = palloc(capacity * input->nused * sizeof(Datum));
	pending->nulls = palloc(capacity * input->nused);
	for (int i = 0; i < input->nused; i++)
		pending->fields[input->used_fields[i]].values =
			&pending->values[i * capacity];
	return pending;
}

void
hp_batch_init(HpBatch *batch, const HpInput *input, uint32 capacity,
			  Size heap_limit, HpBatchConsumer consume)
{
	*batch = (HpBatch){
		.input = input,
		.rows = hp_rows_create(&input->batch_type, capacity),
		.heap_limit = heap_limit,
		.hash_context = AllocSetContextCreate(
			CurrentMemoryContext, "hashpart hashing", ALLOCSET_DEFAULT_SIZES),
		.pending = create_pending(input),
		.consume = consume,
	};
}
