/*
 * row_key.c
 *		Hash an anonymous row as a key of its columns.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "source/key.h"
#include "source/row_key.h"
#include "source/row_shape.h"

struct HpRowKey
{
	HpHash hash;
	HpRowShapes shapes; /* each has an HpKey for its "extra" */
};

HpRowKey *
hp_row_key_create(HpHash hash)
{
	HpRowKey *self = palloc(sizeof(HpRowKey));

	*self = (HpRowKey){hash, {CurrentMemoryContext}};
	return self;
}

static HpKey *
key_of_shape(const HpRowKey *self, const HpRowShape *shape)
{
	MemoryContext caller = MemoryContextSwitchTo(self->shapes.context);
	HpKey *key = hp_key_create(self->hash, shape->ncolumns);

	for (int i = 0; i < shape->ncolumns; i++)
		hp_key_set_type(key, i, shape->columns[i]->atttypid,
						shape->columns[i]->attcollation,
						psprintf("key column %d", i + 1));
	MemoryContextSwitchTo(caller);
	return key;
}

uint64
hp_row_key_combine(HpRowKey *self, uint64 row_hash, Datum row)
{
	HpRowShape *shape = hp_read_row(&self->shapes, row);

	check_stack_depth();
	if (shape->extra == NULL)
		shape->extra = key_of_shape(self, shape);
	for (int i = 0; i < shape->ncolumns; i++)
		if (!shape->nulls[i])
			row_hash =
				hp_key_combine(shape->extra, i, row_hash, shape->values[i]);
	return row_hash;
}
