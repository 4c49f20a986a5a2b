/*
 * batches.c
 *		hashpart_take() and hashpart_concat(): gather from and append arrays.
 *
 * SQL can do both, but in quadratic time: a subscript walks past all earlier
 * elements of variable width, and array_cat() copies all earlier batches.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "buffer.h"
#include "compat.h"
#include "sql/arguments.h"

/* The elements so far, laid out as in an array. */
typedef struct Concatenation
{
	Oid element_type;
	int count;
	Size size;
	HpBuffer elements;
	HpBuffer bitmap;
	bool has_nulls;
} Concatenation;

/* An array's elements, each to be had in constant time. */
typedef struct Elements
{
	ArrayType *array;
	int count;
	int16 length;
	bool byval;
	char align;
	Datum *values; /* NULL if they lie at equal distances */
	bool *nulls;
} Elements;

static Elements
index_elements(ArrayType *array)
{
	Elements self = {array, hp_array_length(array)};

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &self.length, &self.byval,
						 &self.align);
	if (self.length < 0 || ARR_HASNULL(array))
		deconstruct_array(array, ARR_ELEMTYPE(array), self.length, self.byval,
						  self.align, &self.values, &self.nulls, &self.count);
	return self;
}

static Datum
element_at(const Elements *self, int32 position, bool *isnull)
{
	Size index = (Size) position - 1;

	if (position < 1 || position > self->count)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("position %d is out of range", position),
				errdetail_plural("The source has %d element.",
								 "The source has %d elements.", self->count,
								 self->count));

	*isnull = self->values != NULL && self->nulls[index];
	if (self->values != NULL)
		return self->values[index];
	return fetch_att(ARR_DATA_PTR(self->array) +
						 index * att_align_nominal(self->length, self->align),
					 self->byval, self->length);
}

PG_FUNCTION_INFO_V1(hashpart_take);
Datum
hashpart_take(PG_FUNCTION_ARGS)
{
	Elements source;
	Datum *values;
	bool *nulls;
	int count;
	int lower_bound = 1;

	hp_arg_refuse_vector(fcinfo, 0, "source");
	if (PG_ARGISNULL(1))
		PG_RETURN_NULL();
	source = index_elements(hp_arg_array(fcinfo, 0, "source"));
	deconstruct_array(hp_arg_array(fcinfo, 1, "positions"), INT4OID,
					  sizeof(int32), true, TYPALIGN_INT, &values, &nulls,
					  &count);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!nulls[i])
			values[i] =
				element_at(&source, DatumGetInt32(values[i]), &nulls[i]);
	}
	PG_RETURN_ARRAYTYPE_P(construct_md_array(
		values, nulls, 1, &count, &lower_bound, ARR_ELEMTYPE(source.array),
		source.length, source.byval, source.align));
}

static Concatenation *
begin_concatenation(FunctionCallInfo fcinfo, Oid element_type)
{
	MemoryContext context;
	MemoryContext caller;
	Concatenation *self;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "hashpart_concat_step called in non-aggregate context");
	hp_arg_refuse_vector(fcinfo, 1, "batch");

	caller = MemoryContextSwitchTo(context);
	self = palloc(sizeof(Concatenation));
	*self = (Concatenation){.element_type = element_type,
							.elements = hp_buffer(),
							.bitmap = hp_buffer()};
	MemoryContextSwitchTo(caller);
	return self;
}

static Size
bitmap_size(int count)
{
	return (count + BITS_PER_BYTE - 1) / BITS_PER_BYTE;
}

/* An array pads its last element too, so the next batch's are aligned. */
static void
append_batch(Concatenation *self, ArrayType *batch, int count)
{
	Size size = ARR_SIZE(batch) - ARR_DATA_OFFSET(batch);
	int total = self->count + count;
	char *elements;

	if (total > MaxArraySize ||
		ARR_OVERHEAD_WITHNULLS(1, total) + self->size + size > MaxAllocSize)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the batches are too large for one array"),
			errdetail("An array holds less than 1 GB, and at most %d elements.",
					  (int) MaxArraySize),
			errhint("Use more partitions."));

	elements = hp_buffer_reserve(&self->elements, self->size + size);
	memcpy(elements + self->size, ARR_DATA_PTR(batch), size);
	array_bitmap_copy(hp_buffer_reserve(&self->bitmap, bitmap_size(total)),
					  self->count, ARR_NULLBITMAP(batch), 0, count);
	self->has_nulls |= ARR_HASNULL(batch);
	self->size += size;
	self->count = total;
}

PG_FUNCTION_INFO_V1(hashpart_concat_step);
Datum
hashpart_concat_step(PG_FUNCTION_ARGS)
{
	Concatenation *self =
		PG_ARGISNULL(0) ? NULL : (Concatenation *) PG_GETARG_POINTER(0);

	if (!PG_ARGISNULL(1))
	{
		ArrayType *batch = hp_arg_array(fcinfo, 1, "batch");

		if (self == NULL)
			self = begin_concatenation(fcinfo, ARR_ELEMTYPE(batch));
		if (hp_array_length(batch) > 0)
			append_batch(self, batch, hp_array_length(batch));
	}
	if (self == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(self);
}

PG_FUNCTION_INFO_V1(hashpart_concat_final);
Datum
hashpart_concat_final(PG_FUNCTION_ARGS)
{
	const Concatenation *self;
	ArrayType *array;
	Size header_size;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	self = (Concatenation *) PG_GETARG_POINTER(0);
	if (self->count == 0)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(self->element_type));

	header_size = self->has_nulls ? ARR_OVERHEAD_WITHNULLS(1, self->count) :
									ARR_OVERHEAD_NONULLS(1);
	array = memset(palloc(header_size + self->size), 0, header_size);
	SET_VARSIZE(array, header_size + self->size);
	array->ndim = 1;
	array->dataoffset = self->has_nulls ? (int32) header_size : 0;
	array->elemtype = self->element_type;
	ARR_DIMS(array)[0] = self->count;
	ARR_LBOUND(array)[0] = 1;
	if (self->has_nulls)
		array_bitmap_copy(ARR_NULLBITMAP(array), 0, (bits8 *) self->bitmap.data,
						  0, self->count);
	memcpy(ARR_DATA_PTR(array), self->elements.data, self->size);
	PG_RETURN_ARRAYTYPE_P(array);
}
