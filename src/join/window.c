/*
 * window.c
 *		A bounded window on one side's rows in a range of partitions.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "executor/dispatch.h"
#include "join/window.h"

/* Of a process's memory, each side has a part for each of three things. */
#define ENTRY_SHARE 4
#define AREA_SHARE 6
#define BUFFER_SHARE 16

/* The engine's answer and table, for each row. */
#define MATCH_BYTES 8

/* Two full windows make the largest job. */
#define MAX_WINDOW_ROWS (HP_MAX_JOB_BYTES / sizeof(uint64) / HP_NUM_SIDES)
#define MIN_WINDOW_ROWS 16

uint32
hp_window_limit(const HpJoin *join, HpSide side)
{
	Size width = hp_row_width(&join->inputs[side]->stored_type) + MATCH_BYTES;
	Size rows = join->work->process_memory / ENTRY_SHARE / width;

	return Min(Max(rows, MIN_WINDOW_ROWS), MAX_WINDOW_ROWS);
}

void
hp_window_init(HpWindow *window, const HpJoin *join, HpSide side)
{
	const HpRowType *type = &join->inputs[side]->stored_type;
	Size memory = join->work->process_memory;
	uint64 rows = pg_atomic_read_u64(&join->work->rows[side]);

	window->rows =
		hp_batch_create(type, Min(hp_window_limit(join, side), rows + 1));
	window->cursor =
		hp_cursor_open(join->store, side, type, memory / BUFFER_SHARE);
	window->area_limit = memory / AREA_SHARE;
}

void
hp_window_seek(HpWindow *window, uint32 first, uint32 end)
{
	hp_cursor_seek(window->cursor, first, end);
	hp_batch_reset(window->rows);
	window->first = window->next = 0;
	window->slice = hp_cursor_next(window->cursor);
	window->slice_row = 0;
}

/* How many of the current slice's rows come before number "end". */
static uint32
rows_before(const HpWindow *window, uint64 end)
{
	return Min(window->slice->rows - window->slice_row, end - window->next);
}

static void
pass_rows(HpWindow *window, uint32 count)
{
	window->next += count;
	window->slice_row += count;
	if (window->slice_row == window->slice->rows)
	{
		CHECK_FOR_INTERRUPTS();
		window->slice = hp_cursor_next(window->cursor);
		window->slice_row = 0;
	}
}

void
hp_window_skip(HpWindow *window, uint64 row)
{
	while (!hp_window_at_end(window) && window->next < row)
		pass_rows(window, rows_before(window, row));
}

void
hp_window_load(HpWindow *window, uint64 end)
{
	HpBatch *rows = window->rows;

	hp_batch_reset(rows);
	window->first = window->next;
	end = Min(end, window->first + rows->capacity);

	while (!hp_window_at_end(window) && window->next < end &&
		   rows->area_used < window->area_limit)
	{
		uint32 count = rows_before(window, end);

		hp_batch_append(rows, hp_cursor_rows(window->cursor), window->slice_row,
						count);
		pass_rows(window, count);
	}
}
