/*
 * streamer.c
 *		Return the result of a join while its probe side is being read.
 *
 * Each participant has all build rows, and a table of them, in its own memory.
 * It looks its probe rows up a batch at a time, and stores none.  Batches start
 * at one row and double, so that a LIMIT reads little more than it needs.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/key_table.h"
#include "join/streamer.h"
#include "spill/cursor.h"
#include "spill/slab.h"

/* A batch stays in the cache until its rows have been returned. */
#define MAX_BATCH_ROWS 1024

typedef enum StreamerState
{
	NEED_BATCH,
	RETURN_MATCHES,
	RETURN_LONE_PROBE_ROWS,
	RETURN_LONE_BUILD_ROWS,
	FINISHED
} StreamerState;

struct HpStreamer
{
	const HpJoin *join;
	StreamerState state;
	HpSource *probe;
	uint32 max_batch_rows;
	uint32 batch_rows; /* of the next */
	HpKeyTable table;
	bool table_is_whole; /* walking may take spent rows out of its chains */
	HpMarks build_marks;
	HpMatcher matcher;
};

static HpBatch *
load_build_rows(const HpJoin *join)
{
	const HpRowType *type = &join->inputs[HP_BUILD]->stored_type;
	HpCursor *cursor =
		hp_cursor_open(join->store, HP_BUILD, type, HP_STREAM_BATCH_BYTES);
	const HpSlice *slice;
	uint32 count = 0;
	Size bytes = 0;
	HpBatch *rows;

	while ((slice = hp_cursor_next(cursor)) != NULL)
	{
		count += slice->rows;
		bytes += slice->bytes;
	}
	rows = hp_batch_create(type, count);
	if (hp_row_has_area(type))
		hp_batch_reserve_area(rows, bytes - count * hp_row_width(type));
	hp_prefer_huge_pages(rows->area, rows->area_size);
	for (int i = 0; i < type->ncolumns; i++)
		hp_prefer_huge_pages(rows->columns[i].entries,
							 (Size) count * type->columns[i].width);

	hp_cursor_seek(cursor, 0, PG_UINT32_MAX);
	while ((slice = hp_cursor_next(cursor)) != NULL)
		hp_batch_append(rows, hp_cursor_rows(cursor), 0, slice->rows);
	return rows;
}

HpStreamer *
hp_streamer_create(const HpJoin *join, uint32 max_pairs)
{
	const HpRowType *type = &join->inputs[HP_PROBE]->batch_type;
	HpStreamer *streamer;
	HpBatch *build;
	HpBatch *probe;

	hp_call_enter(join->call, HP_PHASE_JOIN);
	build = load_build_rows(join);
	if (build->count == 0 &&
		pg_atomic_read_u64(&join->work->bytes[HP_BUILD]) > 0)
		return NULL;

	streamer = palloc0(sizeof(HpStreamer));
	streamer->join = join;
	streamer->build_marks.flags = hp_buffer();
	streamer->max_batch_rows =
		Min(HP_STREAM_BATCH_BYTES / hp_row_width(type) + 1, MAX_BATCH_ROWS);
	probe = hp_batch_create(type, streamer->max_batch_rows);
	probe->area_limit = HP_STREAM_BATCH_BYTES;
	hp_matcher_init(&streamer->matcher, join, max_pairs, probe, build);
	hp_key_table_init(&streamer->table, &streamer->matcher);
	join->call->stats.memory_bytes +=
		(int64) (build->area_size + build->count * (hp_row_width(build->type) +
													HP_TABLE_ROW_BYTES));
	return streamer;
}

void
hp_streamer_start(HpStreamer *streamer, HpSource *probe)
{
	const HpJoinRule *rule = streamer->join->rule;
	HpMatcher *matcher = &streamer->matcher;
	uint32 build_rows = matcher->rows[HP_BUILD]->count;

	hp_call_enter(streamer->join->call, HP_PHASE_JOIN);
	if (!streamer->table_is_whole)
		hp_key_table_fill(&streamer->table, matcher);
	streamer->table_is_whole = !rule->matches_once[HP_BUILD];

	streamer->build_marks.rows = 0;
	if (hp_join_marks(rule, HP_BUILD))
		matcher->build_marks =
			hp_marks_cover(&streamer->build_marks, build_rows);

	streamer->probe = probe;
	streamer->batch_rows = 1;
	streamer->state = build_rows > 0 || rule->returns_unmatched[HP_PROBE] ?
						  NEED_BATCH :
						  FINISHED;
}

static StreamerState
start_batch(HpStreamer *streamer)
{
	const HpJoin *join = streamer->join;
	HpMatcher *matcher = &streamer->matcher;
	HpBatch *batch = matcher->rows[HP_PROBE];
	HpSource *probe = streamer->probe;
	int64 rows_before = probe->rows;

	hp_batch_reset(batch);
	batch->capacity = streamer->batch_rows;
	streamer->batch_rows = Min(2 * batch->capacity, streamer->max_batch_rows);

	hp_call_enter(join->call, HP_PHASE_READ);
	probe->next(probe, batch);
	hp_call_advance(join->call, probe->rows - rows_before);
	hp_call_enter(join->call, HP_PHASE_JOIN);

	hp_matcher_start_probe_rows(matcher);
	if (batch->count > 0)
	{
		hp_key_table_look_up(&streamer->table, matcher);
		hp_matcher_start_chains(matcher);
		return RETURN_MATCHES;
	}
	if (hp_join_marks(join->rule, HP_BUILD) &&
		hp_shared_marks_leave(&join->work->stream_marks, &streamer->build_marks,
							  join->area))
		return RETURN_LONE_BUILD_ROWS;
	return FINISHED;
}

static StreamerState
step(HpStreamer *streamer)
{
	HpMatcher *matcher = &streamer->matcher;

	switch (streamer->state)
	{
		case NEED_BATCH:
			return start_batch(streamer);
		case RETURN_MATCHES:
			if (hp_matcher_next_matches(matcher))
				return RETURN_MATCHES;
			return streamer->join->rule->returns_unmatched[HP_PROBE] ?
					   RETURN_LONE_PROBE_ROWS :
					   NEED_BATCH;
		case RETURN_LONE_PROBE_ROWS:
			return hp_matcher_next_lone_rows(matcher, HP_PROBE) ?
					   RETURN_LONE_PROBE_ROWS :
					   NEED_BATCH;
		case RETURN_LONE_BUILD_ROWS:
			return hp_matcher_next_lone_rows(matcher, HP_BUILD) ?
					   RETURN_LONE_BUILD_ROWS :
					   FINISHED;
		case FINISHED:
			break;
	}
	return FINISHED;
}

const HpPairs *
hp_streamer_next(HpStreamer *streamer)
{
	HpCall *call = streamer->join->call;
	HpPairs *pairs = &streamer->matcher.pairs;

	hp_call_enter(call, HP_PHASE_JOIN);
	pairs->count = 0;
	while (pairs->count == 0 && streamer->state != FINISHED)
	{
		CHECK_FOR_INTERRUPTS();
		streamer->state = step(streamer);
	}
	hp_call_enter(call, HP_PHASE_OUTPUT);
	return pairs->count > 0 ? pairs : NULL;
}
