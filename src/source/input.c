/*
 * input.c
 *		What a batch takes from each row of a source.
 *
 * Each row gets a word to be partitioned on.  A key of one 4- or 8-byte integer
 * is its own word, and the engine hashes it.  Any other key's word is its hash.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "source/input.h"

static bool
engine_can_hash(const HpKey *key)
{
	return key->ncolumns == 1 && key->start == 0 &&
		   (key->columns[0].word == HP_WORD_INT32 ||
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
