/*
 * side_reader.c
 *		Read one side's rows in a range of partitions, a chunk at a time.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "executor/dispatch.h"
#include "join/side_reader.h"

/* Of a process's memory, each side has a part for each of three things. */
#define ENTRY_SHARE 4
#define AREA_SHARE 6
#define BUFFER_SHARE 16

/* The engine's answer and table, for each row. */
#define MATCH_BYTES 8

/* Two full chunks make the largest job. */
#define MAX_CHUNK_ROWS (HP_MAX_JOB_BYTES / sizeof(uint64) / HP_NUM_SIDES)
#define MIN_CHUNK_ROWS 16

uint32
hp_side_reader_limit(const HpJoin *join, HpSide side)
{
	Size width = hp_row_width(&join->inputs[side]->stored_type) + MATCH_BYTES;
	Size rows = join->work->process_memory / ENTRY_SHARE / width;

	return Min(Max(rows, MIN_CHUNK_ROWS), MAX_CHUNK_ROWS);
}

void
hp_side_reader_init(HpSideReader *reader, const HpJoin *join, HpSide side)
{
	const HpRowType *type = &join->inputs[side]->stored_type;
	Size memory = join->work->process_memory;
	uint64 rows = pg_atomic_read_u64(&join->work->rows[side]);

	reader->rows =
		hp_batch_create(type, Min(hp_side_reader_limit(join, side), rows + 1));
	reader->cursor =
		hp_cursor_open(join->store, side, type, memory / BUFFER_SHARE);
	reader->area_limit = memory / AREA_SHARE;
}

void
hp_side_reader_seek(HpSideReader *reader, uint32 first, uint32 end)
{
	hp_cursor_seek(reader->cursor, first, end);
	hp_batch_reset(reader->rows);
	reader->first = reader->next = 0;
	reader->slice = hp_cursor_next(reader->cursor);
	reader->slice_row = 0;
}

/* How many of the current slice's rows come before number "end". */
static uint32
rows_before(const HpSideReader *reader, uint64 end)
{
	return Min(reader->slice->rows - reader->slice_row, end - reader->next);
}

static void
pass_rows(HpSideReader *reader, uint32 count)
{
	reader->next += count;
	reader->slice_row += count;
	if (reader->slice_row == reader->slice->rows)
	{
		CHECK_FOR_INTERRUPTS();
		reader->slice = hp_cursor_next(reader->cursor);
		reader->slice_row = 0;
	}
}

void
hp_side_reader_skip(HpSideReader *reader, uint64 row)
{
	while (!hp_side_reader_at_end(reader) && reader->next < row)
		pass_rows(reader, rows_before(reader, row));
}

void
hp_side_reader_load(HpSideReader *reader, uint64 end)
{
	HpBatch *rows = reader->rows;

	hp_batch_reset(rows);
	reader->first = reader->next;
	end = Min(end, reader->first + rows->capacity);

	while (!hp_side_reader_at_end(reader) && reader->next < end &&
		   rows->area_used < reader->area_limit)
	{
		uint32 count = rows_before(reader, end);

		hp_batch_append(rows, hp_cursor_rows(reader->cursor), reader->slice_row,
						count);
		pass_rows(reader, count);
	}
}
