/*
 * fields.c
 *		Fill batches from rows that come as Datums, hashing keys on the way.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "source/fields.h"

static void
add_hashes(HpFieldSource *self, HpBatch *batch, uint32 count)
{
	const HpInput *input = self->source.input;
	HpBatchColumn *words = &batch->columns[input->word_column];
	uint64 *hashes = (uint64 *) words->entries + batch->count;
	MemoryContext caller = MemoryContextSwitchTo(self->hash_context);

	for (int i = 0; i < input->key->ncolumns; i++)
	{
		const HpField *field = &self->fields[input->key_fields[i]];

		hp_key_combine_many(input->key, i, hashes, field->values + self->taken,
							field->nulls ? field->nulls + self->taken : NULL,
							count);
	}
	if (words->has_nulls)
		memset(words->nulls + batch->count, false, count);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(self->hash_context);
}

/* Append the next rows, for which there is room. */
static inline void
add_rows(HpFieldSource *self, HpBatch *batch, uint32 count)
{
	const HpInput *input = self->source.input;

	for (int i = 0; i < input->nvalues; i++)
		hp_batch_set_column(batch, i, &self->fields[input->value_fields[i]],
							self->taken, count);

	if (input->word_is_hash)
		add_hashes(self, batch, count);
	else if (input->word_column == input->nvalues)
		hp_batch_set_column(batch, input->word_column,
							&self->fields[input->key_fields[0]], self->taken,
							count);
	batch->count += count;
}

static bool
next_key_is_all_null(const HpFieldSource *self)
{
	const HpInput *input = self->source.input;

	for (int i = 0; i < input->key->ncolumns; i++)
	{
		const bool *nulls = self->fields[input->key_fields[i]].nulls;

		if (nulls == NULL || !nulls[self->taken])
			return false;
	}
	return true;
}

/* Append or drop the next row, which has a NULL in its key. */
static void
add_null_key_row(HpFieldSource *self, HpBatch *batch)
{
	const HpInput *input = self->source.input;
	HpBatchColumn *words = &batch->columns[input->word_column];
	uint32 row = batch->count;

	self->source.null_keys += next_key_is_all_null(self);
	if (input->key_use == HP_KEY_JOINS_DROP_NULLS)
		return;

	add_rows(self, batch, 1);
	if (input->key_use == HP_KEY_JOINS_KEEP_NULLS)
	{
		hp_column_start_nulls(words, row);
		words->nulls[row] = true;
		((uint64 *) words->entries)[row] =
			hp_mix64_combine(0, self->source.rows);
	}
}

/* How many of the next rows come before the first with a NULL in its key. */
static inline uint32
count_whole_keys(const HpFieldSource *self, uint32 count)
{
	const HpInput *input = self->source.input;

	for (int i = 0; i < input->key->ncolumns; i++)
	{
		const bool *nulls = self->fields[input->key_fields[i]].nulls;
		const bool *found =
			nulls ? memchr(nulls + self->taken, true, count) : NULL;

		if (found != NULL)
			count = found - (nulls + self->taken);
	}
	return count;
}

bool
hp_field_source_has_rows(HpFieldSource *self, uint32 wanted)
{
	if (self->taken == self->fetched && !self->has_ended)
	{
		self->taken = 0;
		self->wanted = wanted;
		self->fetched = self->fetch(self);
		self->has_ended = self->fetched == 0;
	}
	return !self->has_ended;
}

static void
fill_batch(HpSource *source, HpBatch *batch)
{
	HpFieldSource *self = (HpFieldSource *) source;

	Assert(batch->count == 0);
	while (!hp_batch_is_full(batch) &&
		   hp_field_source_has_rows(self, batch->capacity - batch->count) &&
		   (batch->count == 0 || self->order == source->order))
	{
		uint32 count =
			count_whole_keys(self, Min(batch->capacity - batch->count,
									   self->fetched - self->taken));

		if (count > 0)
			add_rows(self, batch, count);
		else
		{
			add_null_key_row(self, batch);
			count = 1;
		}
		self->taken += count;
		source->rows += count;
		source->order = self->order;
	}
}

void *
hp_field_source_create(Size size, const HpInput *input, HpFetch fetch)
{
	HpFieldSource *self = palloc0(size);

	self->source.next = fill_batch;
	self->source.input = input;
	self->fetch = fetch;
	self->fields = palloc0(input->nfields * sizeof(HpField));
	self->hash_context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart hashing", ALLOCSET_DEFAULT_SIZES);
	return self;
}
