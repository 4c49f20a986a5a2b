/*
 * row_shape.c
 *		Take anonymous rows apart.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "fmgr.h"
#include "utils/typcache.h"

#include "compat.h"
#include "source/row_shape.h"

static HpRowShape *
create_shape(uint64 identifier, TupleDesc type)
{
	HpRowShape *shape = palloc(sizeof(HpRowShape));

	*shape =
		(HpRowShape){.identifier = identifier,
					 .type = type,
					 .columns = palloc(type->natts * sizeof(Form_pg_attribute)),
					 .values = palloc(type->natts * sizeof(Datum)),
					 .nulls = palloc(type->natts * sizeof(bool))};
	for (int i = 0; i < type->natts; i++)
		if (!TupleDescAttr(type, i)->attisdropped)
			shape->columns[shape->ncolumns++] = TupleDescAttr(type, i);
	return shape;
}

static HpRowShape *
find_shape(HpRowShapes *shapes, Oid type, int32 modifier)
{
	uint64 identifier = assign_record_type_identifier(type, modifier);
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, shapes->seen)
		if (((HpRowShape *) lfirst(cell))->identifier == identifier)
			return lfirst(cell);

	caller = MemoryContextSwitchTo(shapes->context);
	shapes->seen = lappend(
		shapes->seen,
		create_shape(identifier, lookup_rowtype_tupdesc_copy(type, modifier)));
	MemoryContextSwitchTo(caller);
	return llast(shapes->seen);
}

HpRowShape *
hp_read_row(HpRowShapes *shapes, Datum row)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(row);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header),
						   .t_data = header};
	HpRowShape *shape = find_shape(shapes, HeapTupleHeaderGetTypeId(header),
								   HeapTupleHeaderGetTypMod(header));

	heap_deform_tuple(&tuple, shape->type, shape->values, shape->nulls);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		shape->values[i] = shape->values[shape->columns[i]->attnum - 1];
		shape->nulls[i] = shape->nulls[shape->columns[i]->attnum - 1];
	}
	return shape;
}
