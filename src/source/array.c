/*
 * array.c
 *		The elements of an array as a source.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/arrayaccess.h"
#include "utils/lsyscache.h"

#include "source/fields.h"

#define STEP 256

typedef struct ArraySource
{
	HpFieldSource base;
	array_iter iterator;
	int total;
	int done;
	int16 length;
	bool byval;
	char align;
	Datum elements[STEP];
	bool nulls[STEP];
	Datum positions[STEP];
} ArraySource;

static uint32
fetch_elements(HpFieldSource *source)
{
	ArraySource *self = (ArraySource *) source;
	int count = Min(STEP, self->total - self->done);

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
	{
		self->elements[i] =
			array_iter_next(&self->iterator, &self->nulls[i], self->done + i,
							self->length, self->byval, self->align);
		self->positions[i] = Int32GetDatum(self->done + i + 1);
	}
	self->done += count;
	return count;
}

HpSource *
hp_array_source(const HpInput *input, ArrayType *array)
{
	ArraySource *self =
		hp_field_source_create(sizeof(ArraySource), input, fetch_elements);

	self->total = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	get_typlenbyvalalign(ARR_ELEMTYPE(array), &self->length, &self->byval,
						 &self->align);
	array_iter_setup(&self->iterator, (AnyArrayType *) array);

	self->base.fields[0] =
		(HpField){self->elements, ARR_HASNULL(array) ? self->nulls : NULL};
	if (input->nfields > 1)
		self->base.fields[1] = (HpField){self->positions, NULL};
	return &self->base.source;
}
