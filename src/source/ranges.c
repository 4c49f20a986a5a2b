/*
 * ranges.c
 *		Ranges of some heaps' blocks, as a source that processes share.
 *
 * The ranges' blocks are numbered through.  Processes claim stretches of those
 * numbers from a counter, and no batch spans two claims, or reaches into a
 * range that stands apart.  The number of its first block thus gives each batch
 * its place in the source, whoever read it.
 */
#include "postgres.h"

#include "access/table.h"
#include "port/atomics.h"
#include "utils/memutils.h"

#include "source/fields.h"
#include "source/pages.h"
#include "source/ranges.h"

/* Enough claims to even out the work, each long enough to fill batches. */
#define CLAIMS_PER_PROCESS 8
#define MAX_CLAIM_BLOCKS 4096

/* The tables and their attribute numbers follow the ranges. */
struct HpSharedRanges
{
	int count;
	int ntables;
	int nfields;
	uint64 blocks;
	uint64 claim_blocks;
	pg_atomic_uint64 next_claim;
	HpRange ranges[FLEXIBLE_ARRAY_MEMBER];
};

typedef struct RangeSource
{
	HpFieldSource base;
	HpSharedRanges *shared;
	const HpRange *range; /* only moves forward */
	uint64 next;		  /* the first block not yet given to the scan */
	uint64 claim_end;
	HpBlockScan blocks;
} RangeSource;

HpRanges
hp_no_ranges(const HpTables *tables)
{
	return (HpRanges){.tables = tables, .ranges = hp_buffer()};
}

HpRanges
hp_whole_tables(const HpTables *tables)
{
	HpRanges ranges = hp_no_ranges(tables);

	for (int i = 0; i < tables->count; i++)
		hp_ranges_add(&ranges, i, 0, tables->tables[i].blocks);
	return ranges;
}

void
hp_ranges_add(HpRanges *ranges, int table, BlockNumber first, BlockNumber count)
{
	HpRange *next =
		(HpRange *) hp_buffer_reserve(&ranges->ranges,
									  (ranges->count + 1) * sizeof(HpRange)) +
		ranges->count;

	Assert(first + count <= ranges->tables->tables[table].blocks);
	if (count == 0)
		return;

	if (ranges->count > 0 && !ranges->is_interrupted &&
		next[-1].table == table && next[-1].first + next[-1].count == first)
		next[-1].count += count;
	else
	{
		*next = (HpRange){table, first, count, ranges->is_interrupted,
						  ranges->blocks};
		ranges->count++;
	}
	ranges->blocks += count;
	ranges->is_interrupted = false;
}

static HpTable *
shared_tables(HpSharedRanges *shared)
{
	return (HpTable *) &shared->ranges[shared->count];
}

static AttrNumber *
shared_attnums(HpSharedRanges *shared, int table)
{
	return (AttrNumber *) (shared_tables(shared) + shared->ntables) +
		   (Size) table * shared->nfields;
}

Size
hp_ranges_shared_size(const HpRanges *ranges)
{
	const HpTables *tables = ranges->tables;

	return offsetof(HpSharedRanges, ranges) + ranges->count * sizeof(HpRange) +
		   tables->count *
			   (sizeof(HpTable) + tables->nfields * sizeof(AttrNumber));
}

void
hp_ranges_share(HpSharedRanges *shared, const HpRanges *ranges, int processes,
				double least_share)
{
	const HpTables *tables = ranges->tables;
	double even = 1.0 / processes;
	double share = Min(Max(least_share, even / CLAIMS_PER_PROCESS), even);

	shared->count = ranges->count;
	shared->ntables = tables->count;
	shared->nfields = tables->nfields;
	shared->blocks = ranges->blocks;
	shared->claim_blocks = (uint64) ((double) ranges->blocks * share) + 1;
	if (processes > 1)
		shared->claim_blocks = Min(shared->claim_blocks, MAX_CLAIM_BLOCKS);
	pg_atomic_init_u64(&shared->next_claim, 0);

	if (ranges->count > 0)
		memcpy(shared->ranges, ranges->ranges.data,
			   ranges->count * sizeof(HpRange));
	memcpy(shared_tables(shared), tables->tables,
		   tables->count * sizeof(HpTable));
	memcpy(shared_attnums(shared, 0), tables->attnums,
		   (Size) tables->count * tables->nfields * sizeof(AttrNumber));
}

static bool
claim_blocks(RangeSource *self)
{
	HpSharedRanges *shared = self->shared;

	self->base.order = self->next = pg_atomic_fetch_add_u64(
		&shared->next_claim, (int64) shared->claim_blocks);
	self->claim_end = Min(self->next + shared->claim_blocks, shared->blocks);
	return self->next < shared->blocks;
}

/* Aim the scan at what the claim has of the next range. */
static bool
advance(RangeSource *self)
{
	HpSharedRanges *shared = self->shared;
	const HpRange *range = self->range;
	BlockNumber count;

	if (self->next == self->claim_end && !claim_blocks(self))
		return false;
	while (self->next >= range->order + range->count)
		self->range = ++range;
	if (range->stands_apart)
		self->base.order = self->next;

	hp_block_scan_open(&self->blocks, range->table,
					   shared_tables(shared)[range->table].relid,
					   shared->nfields, shared_attnums(shared, range->table));
	count = Min(self->claim_end, range->order + range->count) - self->next;
	hp_block_scan_aim(&self->blocks, range->first + (self->next - range->order),
					  count);

	self->next += count;
	return true;
}

static uint32
fetch_page(HpFieldSource *source)
{
	RangeSource *self = (RangeSource *) source;

	do
	{
		uint32 rows = self->blocks.scan == NULL ?
						  0 :
						  hp_page_read_next(self->blocks.reader,
											self->blocks.scan, source->fields);

		if (rows > 0)
			return rows;
	} while (advance(self));

	hp_block_scan_close(&self->blocks);
	return 0;
}

HpSource *
hp_ranges_source(const HpInput *input, HpSharedRanges *shared)
{
	RangeSource *self =
		hp_field_source_create(sizeof(RangeSource), input, fetch_page);

	Assert(input->nfields == shared->nfields);
	self->shared = shared;
	self->range = shared->ranges;
	self->blocks = hp_block_scan();
	return &self->base.source;
}
