/*
 * cursor.c
 *		Read a set of runs back, partition by partition.
 *
 * Each run's directory is in partition order, so this is a merge: a heap holds
 * the runs that have slices left, by next partition and then by source order.
 * A run in memory is read in place.  A run in a file is read through two
 * windows, one on its directory and one on its slices.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"

#include "buffer.h"
#include "spill/cursor.h"
#include "spill/run.h"

#define CACHE_LINE 64
#define PREFETCH_BYTES 256

#define MIN_WINDOW_SIZE ((Size) 1024)
#define MAX_WINDOW_SIZE ((Size) 128 * 1024)

typedef struct Window
{
	char *bytes;
	uint64 start; /* within the run */
	uint64 end;
	uint64 limit; /* nothing from here on is wanted */
} Window;

typedef struct RunReader
{
	const HpRun *run;
	const char *address; /* NULL for a run in a file */
	uint32 index;		 /* of the current entry */
	uint32 end_index;
	HpRunEntry entry;
	uint64 slice_start;
	Window directory;
	Window slices;
} RunReader;

struct HpCursor
{
	MemoryContext context;
	HpStore *store;
	int nruns;
	RunReader *readers; /* in source order */
	binaryheap *heap;
	RunReader *current;
	HpSlice slice;
	HpBatch *view;
	Size window_size;
	HpBuffer large_slice; /* one that does not fit a window */
};

static const char *
fetch_from_file(HpCursor *cursor, RunReader *reader, Window *window,
				uint64 start, Size size)
{
	if (size > cursor->window_size)
	{
		char *bytes = hp_buffer_reserve(&cursor->large_slice, size);

		hp_store_read(cursor->store, reader->run->place, start, bytes, size);
		return bytes;
	}

	if (window->bytes == NULL)
		window->bytes =
			MemoryContextAlloc(cursor->context, cursor->window_size);
	if (start < window->start || start + size > window->end)
	{
		window->start = start;
		window->end = Min(start + cursor->window_size, window->limit);
		hp_store_read(cursor->store, reader->run->place, start, window->bytes,
					  window->end - start);
	}
	return window->bytes + (start - window->start);
}

static inline const char *
fetch(HpCursor *cursor, RunReader *reader, Window *window, uint64 start,
	  Size size)
{
	if (reader->address != NULL)
		return reader->address + start;
	return fetch_from_file(cursor, reader, window, start, size);
}

static inline HpRunEntry
entry_at(HpCursor *cursor, RunReader *reader, uint32 index)
{
	return *(const HpRunEntry *) fetch(cursor, reader, &reader->directory,
									   index * sizeof(HpRunEntry),
									   sizeof(HpRunEntry));
}

static uint64
slice_start_at(HpCursor *cursor, RunReader *reader, uint32 index)
{
	if (index == 0)
		return reader->run->slices * sizeof(HpRunEntry);
	return entry_at(cursor, reader, index - 1).end;
}

/* The number of a run's slices that come before a partition. */
static uint32
slices_before(HpCursor *cursor, RunReader *reader, uint32 partition)
{
	const HpRun *run = reader->run;
	uint32 empty = run->partitions - run->slices;
	uint32 high = Min(partition, run->slices);
	uint32 low = partition > empty ? partition - empty : 0;

	while (low < high)
	{
		uint32 middle = low + (high - low) / 2;

		if (entry_at(cursor, reader, middle).partition < partition)
			low = middle + 1;
		else
			high = middle;
	}
	return high;
}

/* The heap keeps its greatest element first, so the earlier one is greater. */
static int
compare_readers(Datum left, Datum right, void *unused)
{
	const RunReader *a = (RunReader *) DatumGetPointer(left);
	const RunReader *b = (RunReader *) DatumGetPointer(right);

	if (a->entry.partition != b->entry.partition)
		return a->entry.partition < b->entry.partition ? 1 : -1;
	return (a < b) - (a > b);
}

HpCursor *
hp_cursor_open(HpStore *store, int set, const HpRowType *type, Size memory)
{
	HpCursor *cursor = palloc0(sizeof(HpCursor));
	const HpRun *runs = hp_store_list_runs(store, set, &cursor->nruns);
	Size windows = 1;

	cursor->context = CurrentMemoryContext;
	cursor->store = store;
	cursor->readers = palloc_extended(cursor->nruns * sizeof(RunReader),
									  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	cursor->heap = binaryheap_allocate(cursor->nruns, compare_readers, NULL);
	cursor->view = hp_batch_create_view(type);
	cursor->large_slice = hp_buffer();

	for (int i = 0; i < cursor->nruns; i++)
	{
		RunReader *reader = &cursor->readers[i];

		reader->run = &runs[i];
		reader->address = hp_store_address(store, runs[i].place);
		reader->directory.limit = runs[i].slices * sizeof(HpRunEntry);
		if (reader->address == NULL)
			windows += 2;
	}
	cursor->window_size = MAXALIGN_DOWN(
		Min(Max(memory / windows, MIN_WINDOW_SIZE), MAX_WINDOW_SIZE));

	hp_cursor_seek(cursor, 0, PG_UINT32_MAX);
	return cursor;
}

void
hp_cursor_seek(HpCursor *cursor, uint32 first, uint32 end)
{
	binaryheap_reset(cursor->heap);
	cursor->current = NULL;

	for (int i = 0; i < cursor->nruns; i++)
	{
		RunReader *reader = &cursor->readers[i];

		CHECK_FOR_INTERRUPTS();
		reader->index = slices_before(cursor, reader, first);
		reader->end_index = slices_before(cursor, reader, end);
		if (reader->index >= reader->end_index)
			continue;

		reader->slice_start = slice_start_at(cursor, reader, reader->index);
		reader->entry = entry_at(cursor, reader, reader->index);
		if (reader->address == NULL)
			reader->slices.limit =
				slice_start_at(cursor, reader, reader->end_index);
		binaryheap_add_unordered(cursor->heap, PointerGetDatum(reader));
	}
	binaryheap_build(cursor->heap);
}

static void
advance(HpCursor *cursor, RunReader *reader)
{
	if (++reader->index == reader->end_index)
	{
		binaryheap_remove_first(cursor->heap);
		return;
	}
	reader->slice_start = reader->entry.end;
	reader->entry = entry_at(cursor, reader, reader->index);

	/*
	 * All other runs have their turn first, which gives these time to arrive.
	 */
	if (reader->address != NULL)
	{
		__builtin_prefetch((const HpRunEntry *) reader->address +
						   reader->index + 1);
		for (uint64 at = reader->slice_start;
			 at < Min(reader->entry.end, reader->slice_start + PREFETCH_BYTES) +
					  CACHE_LINE - 1;
			 at += CACHE_LINE)
			__builtin_prefetch(reader->address + at);
	}
	binaryheap_replace_first(cursor->heap, PointerGetDatum(reader));
}

const HpSlice *
hp_cursor_next(HpCursor *cursor)
{
	RunReader *reader = cursor->current;

	CHECK_FOR_INTERRUPTS();
	if (reader != NULL)
		advance(cursor, reader);

	cursor->current = NULL;
	if (binaryheap_empty(cursor->heap))
		return NULL;

	reader = (RunReader *) DatumGetPointer(binaryheap_first(cursor->heap));
	cursor->current = reader;
	cursor->slice =
		(HpSlice){reader->entry.partition, reader->entry.rows,
				  reader->entry.end - reader->slice_start, reader->run->order};
	return &cursor->slice;
}

const HpBatch *
hp_cursor_rows(HpCursor *cursor)
{
	RunReader *reader = cursor->current;
	Size size = cursor->slice.bytes;

	hp_slice_view(
		cursor->view,
		fetch(cursor, reader, &reader->slices, reader->slice_start, size), size,
		cursor->slice.rows);
	return cursor->view;
}
