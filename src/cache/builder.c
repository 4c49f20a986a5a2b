/*
 * builder.c
 *		Gather the rows of some pages, and send them as a segment.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "cache/builder.h"

/* A patch stays in the processor's cache while it is encoded. */
#define MAX_PATCH_BYTES ((Size) 1024 * 1024)

StaticAssertDecl(BLCKSZ != 8192 || MaxHeapTuplesPerPage == HP_MAX_PAGE_ROWS,
				 "the service checks a page's rows");

HpSegmentBuilder *
hp_builder_create(TupleDesc row, int ncolumns, const AttrNumber *attnums)
{
	HpSegmentBuilder *self = palloc0(sizeof(HpSegmentBuilder));

	self->type = (HpRowType){ncolumns, palloc(ncolumns * sizeof(HpColumnType))};
	self->attnums = attnums;
	self->numerics = palloc(ncolumns * sizeof(HpNumerics));
	for (int i = 0; i < ncolumns; i++)
	{
		Oid type = SPI_gettypeid(row, attnums[i]);

		self->type.columns[i] = hp_column_type(type);
		self->numerics[i] = getBaseType(type) == NUMERICOID ?
								HP_SCALE_NUMERICS :
								HP_NOT_NUMERICS;
	}
	self->batch = hp_batch_create(&self->type, MaxHeapTuplesPerPage);
	initStringInfo(&self->payload);
	return self;
}

void
hp_builder_add_page(HpSegmentBuilder *self, uint64 mark, const HpField *fields,
					uint32 rows)
{
	HpBatch *batch = self->batch;

	Assert(self->npages < lengthof(self->pages) &&
		   rows <= MaxHeapTuplesPerPage);
	if (batch->count + rows > batch->capacity)
		hp_batch_grow(batch, 2 * batch->capacity);
	for (int i = 0; rows > 0 && i < self->type.ncolumns; i++)
		hp_batch_set_column(batch, i, &fields[i], 0, rows);
	batch->count += rows;
	self->pages[self->npages++] = (HpSegmentPage){mark, batch->count};
}

void
hp_builder_add_row(HpSegmentBuilder *self, const HpField *fields)
{
	bool starts_page = self->batch->count % HP_MAX_PAGE_ROWS == 0;

	self->npages -= !starts_page;
	hp_builder_add_page(self, 0, fields, 1);
}

Size
hp_builder_size(const HpSegmentBuilder *self)
{
	return self->batch->count * hp_row_width(&self->type) +
		   self->batch->area_used;
}

bool
hp_builder_has_patch(const HpSegmentBuilder *self)
{
	return self->npages == HP_MAX_PATCH_PAGES ||
		   hp_builder_size(self) > MAX_PATCH_BYTES;
}

void
hp_builder_reset(HpSegmentBuilder *self)
{
	hp_batch_reset(self->batch);
	self->npages = 0;
}

bool
hp_builder_send(HpSegmentBuilder *self, HpLink *link, HpRequestKind kind,
				HpSegmentHeader header, HpReply *reply)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart encoding", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	header.npages = self->npages;
	header.ncolumns = self->type.ncolumns;
	resetStringInfo(&self->payload);
	hp_put(&self->payload, &header, sizeof(header));
	hp_put(&self->payload, self->pages, self->npages * sizeof(HpSegmentPage));
	hp_put(&self->payload, self->attnums, header.ncolumns * sizeof(AttrNumber));
	for (int i = 0; i < self->type.ncolumns; i++)
	{
		CHECK_FOR_INTERRUPTS();
		hp_encode_vector(&self->payload, self->batch, i, self->numerics[i]);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);

	hp_builder_reset(self);
	return hp_link_ask(link, kind, &self->payload, reply);
}
