/*
 * scan.c
 *		hashpart_scan(): a source's columns, grouped by partition.
 *
 * Where a partition is cut into result rows depends on its values alone, and
 * not on the pieces in which they arrive.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "executor/grouped.h"
#include "sql/arguments.h"
#include "sql/array_writer.h"
#include "sql/column_list.h"
#include "sql/result.h"
#include "sql/scan.h"

/* A domain that the column list puts on values that are not yet of it. */
typedef struct DomainCheck
{
	int column;
	Oid domain;
	void *cache;
} DomainCheck;

struct HpScanResult
{
	MemoryContext context;
	HpCall *call;
	HpGrouped *grouped; /* NULL after the end */
	HpPiece piece;		/* what is left of the latest */

	int ncolumns;
	HpArrayWriter *arrays;
	List *domain_checks;
	bool has_area;
	bool reads_toast;
	uint32 max_rows; /* in one result row */
	int64 offset;
};

static void
describe_columns(HpScanResult *self, TupleDesc column_list, TupleDesc fields)
{
	self->ncolumns = column_list->natts - HP_FIRST_ARRAY;
	self->arrays = palloc(self->ncolumns * sizeof(HpArrayWriter));
	for (int i = 0; i < self->ncolumns; i++)
	{
		Form_pg_attribute column = TupleDescAttr(fields, i);
		Oid element = hp_column_list_element(
			TupleDescAttr(column_list, HP_FIRST_ARRAY + i), column);

		hp_array_writer_init(&self->arrays[i], element);
		if (element != column->atttypid &&
			get_typtype(element) == TYPTYPE_DOMAIN &&
			DomainHasConstraints(element))
		{
			DomainCheck *check = palloc(sizeof(DomainCheck));

			*check = (DomainCheck){i, element, NULL};
			self->domain_checks = lappend(self->domain_checks, check);
		}
	}
}

HpScanResult *
hp_scan_result_begin(FunctionCallInfo arguments, TupleDesc column_list)
{
	HpScanResult *self = palloc0(sizeof(HpScanResult));
	uint32 partitions = hp_arg_partitions(arguments, 2);
	HpScan *scan = hp_arg_scan(arguments, hp_column_list_names(column_list));
	Size width = hp_row_width(&scan->input->stored_type);

	self->context = CurrentMemoryContext;
	self->call = scan->call;
	describe_columns(self, column_list, scan->fields);
	self->has_area = hp_row_has_area(&scan->input->stored_type);
	self->reads_toast = scan->reads_toast;
	self->max_rows =
		width == 0 ? PG_UINT32_MAX : (HP_SCAN_ROW_BYTES + width - 1) / width;
	self->grouped = hp_grouped_begin(scan, partitions, self->max_rows);
	return self;
}

static void
check_domain(DomainCheck *check, const HpPiece *piece)
{
	for (uint32 row = piece->first; row < piece->first + piece->count; row++)
	{
		bool isnull = hp_batch_isnull(piece->batch, check->column, row);

		domain_check(
			isnull ? 0 : hp_batch_value(piece->batch, check->column, row),
			isnull, check->domain, &check->cache, CurrentMemoryContext);
	}
}

static bool
has_piece(HpScanResult *self)
{
	ListCell *cell;

	if (self->piece.count > 0)
		return true;
	if (!hp_grouped_next(self->grouped, &self->piece))
		return false;
	foreach(cell, self->domain_checks)
		check_domain(lfirst(cell), &self->piece);
	return true;
}

/* Add some of the piece to the arrays.  Returns whether those are complete. */
static bool
take_from_piece(HpScanResult *self, uint32 *rows)
{
	HpPiece *piece = &self->piece;

	/* A value in the area may be any size once it is detoasted. */
	uint32 count =
		self->has_area ? 1 : Min(piece->count, self->max_rows - *rows);
	bool is_complete = *rows + count == self->max_rows ||
					   (count == piece->count && piece->ends_partition);

	for (int i = 0; i < self->ncolumns; i++)
		if (*rows == 0 && is_complete && piece->may_borrow)
			hp_array_borrow(&self->arrays[i], piece->batch, i, piece->first,
							count);
		else
			hp_array_append(&self->arrays[i], piece->batch, i, piece->first,
							count);

	*rows += count;
	piece->first += count;
	piece->count -= count;
	return is_complete ||
		   (self->has_area &&
			hp_arrays_size(self->arrays, self->ncolumns) >= HP_SCAN_ROW_BYTES);
}

static bool
form_row(HpScanResult *self, Datum *row)
{
	uint32 partition;
	uint32 rows = 0;

	if (!has_piece(self))
		return false;
	partition = self->piece.partition;
	while (!take_from_piece(self, &rows) && has_piece(self) &&
		   self->piece.partition == partition)
		continue;

	row[0] = Int32GetDatum(partition);
	row[1] = Int64GetDatum(self->offset);
	hp_arrays_finish(self->arrays, self->ncolumns, row + HP_FIRST_ARRAY);
	self->offset += rows;
	return true;
}

bool
hp_scan_result_next(HpScanResult *self, Datum *row)
{
	MemoryContext caller;
	bool found;

	if (self->grouped == NULL)
		return false;

	caller = MemoryContextSwitchTo(self->context);
	hp_call_resume(self->call);
	found = form_row(self, row);
	hp_call_enter(self->call, HP_PHASE_OUTPUT);
	MemoryContextSwitchTo(caller);

	if (!found)
		hp_scan_result_end(self);
	return found;
}

void
hp_scan_result_end(HpScanResult *self)
{
	if (self->grouped == NULL)
		return;
	hp_call_resume(self->call);
	hp_call_enter(self->call, HP_PHASE_STORE);
	hp_grouped_end(self->grouped);
	hp_call_end(self->call);
	self->grouped = NULL;
}

bool
hp_scan_result_reads_toast(const HpScanResult *self)
{
	return self->reads_toast;
}

const HpCall *
hp_scan_result_call(const HpScanResult *self)
{
	return self->call;
}

PG_FUNCTION_INFO_V1(hashpart_scan);

/* Where the planner has not put HashpartPartition in this function's place. */
Datum
hashpart_scan(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *set = hp_result_begin(fcinfo);
	HpScanResult *result = hp_scan_result_begin(fcinfo, set->setDesc);
	Datum *row = palloc(set->setDesc->natts * sizeof(Datum));

	while (hp_scan_result_next(result, row))
	{
		hp_result_put(set, row, NULL);
		hp_call_enter(result->call, HP_PHASE_OUTPUT);
	}
	return (Datum) 0;
}
