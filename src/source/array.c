/*
 * array.c
 *		Read the elements of an array into batches.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/arrayaccess.h"
#include "utils/lsyscache.h"

#include "source/batch.h"

#define STEP 256

void
hp_read_array(HpBatch *batch, ArrayType *array)
{
	int total = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	Datum elements[STEP];
	bool nulls[STEP];
	Datum positions[STEP];
	HpField fields[] = {{elements, ARR_HASNULL(array) ? nulls : NULL},
						{positions, NULL}};
	array_iter iterator;
	int16 length;
	bool byval;
	char align;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &byval, &align);
	array_iter_setup(&iterator, (AnyArrayType *) array);
	batch->may_overlap = true;

	for (int done = 0; done < total; done += STEP)
	{
		int count = Min(STEP, total - done);

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < count; i++)
		{
			elements[i] = array_iter_next(&iterator, &nulls[i], done + i,
										  length, byval, align);
			positions[i] = Int32GetDatum(done + i + 1);
		}
		hp_batch_add_many(batch, fields, count);
	}
}
