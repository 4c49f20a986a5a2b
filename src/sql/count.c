/*
 * count.c
 *		hashpart_offsets() and hashpart_skew(): the sizes of partitions.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "sql/arguments.h"
#include "sql/result.h"
#include "executor/count_sink.h"

#define SPREAD_WIDTH 32

/* For no rows, then for up to each eighth of the largest partition's. */
static const char spread_marks[] = "_.:-=+*%#";

PG_FUNCTION_INFO_V1(hashpart_offsets);
Datum
hashpart_offsets(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	uint32 partitions = hp_arg_partitions(fcinfo, 2);
	HpScan *scan = hp_arg_scan(fcinfo, NIL);
	HpCounts counts = hp_count_scan(scan, &partitions, 1);
	int64 offset = 0;

	hp_call_enter(scan->call, HP_PHASE_OUTPUT);
	for (uint32 i = 0; i < partitions; offset += counts.rows[i++])
	{
		Datum row[] = {Int32GetDatum(i), Int64GetDatum(offset),
					   Int64GetDatum(counts.rows[i])};

		hp_result_put(result, row, NULL);
	}
	hp_call_end(scan->call);
	return (Datum) 0;
}

static uint32 *
read_candidates(FunctionCallInfo fcinfo, int number, int *count)
{
	ArrayType *array = hp_arg_array(fcinfo, number, "partitions");
	const int32 *elements = (int32 *) ARR_DATA_PTR(array);
	uint32 *candidates;
	int64 total = 0;

	*count = hp_array_length(array);
	if (array_contains_nulls(array))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("argument \"partitions\" must not contain nulls")));
	if (*count > HP_MAX_CANDIDATES)
		ereport(
			ERROR,
			(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			 errmsg(
				 "argument \"partitions\" must not have more than %d elements",
				 HP_MAX_CANDIDATES)));

	candidates = palloc(*count * sizeof(uint32));
	for (int i = 0; i < *count; i++)
	{
		candidates[i] = hp_check_partitions(elements[i]);
		total += candidates[i];
	}
	if (total > HP_MAX_COUNTS)
		ereport(
			ERROR,
			(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			 errmsg("argument \"partitions\" must not add up to more than %d",
					HP_MAX_COUNTS)));
	return candidates;
}

/* A mark for each partition, or for the largest of each group of neighbours. */
static text *
draw_spread(const int64 *rows, uint32 partitions, int64 most)
{
	const int64 levels = sizeof(spread_marks) - 2;
	uint64 width = Min(partitions, SPREAD_WIDTH);
	char picture[SPREAD_WIDTH];

	for (uint64 mark = 0; mark < width; mark++)
	{
		int64 largest = 0;

		for (uint64 i = mark * partitions / width;
			 i < (mark + 1) * partitions / width; i++)
			largest = Max(largest, rows[i]);
		picture[mark] =
			spread_marks[largest == 0 ? 0 : (largest * levels - 1) / most + 1];
	}
	return cstring_to_text_with_len(picture, (int) width);
}

static void
put_skew(ReturnSetInfo *result, const int64 *rows, uint32 partitions,
		 int64 null_keys)
{
	int64 least = PG_INT64_MAX;
	int64 most = 0;
	int64 total = 0;
	int32 empty = 0;

	for (uint32 i = 0; i < partitions; i++)
	{
		least = Min(least, rows[i]);
		most = Max(most, rows[i]);
		total += rows[i];
		empty += rows[i] == 0;
	}

	hp_result_put(
		result,
		(Datum[]){
			Int32GetDatum(partitions), Int64GetDatum(least),
			Int64GetDatum(most),
			Float8GetDatum((double) most * partitions / (double) Max(total, 1)),
			Int32GetDatum(empty), Int64GetDatum(null_keys),
			PointerGetDatum(draw_spread(rows, partitions, most))},
		(bool[]){false, false, false, total == 0, false, false, false});
}

PG_FUNCTION_INFO_V1(hashpart_skew);
Datum
hashpart_skew(PG_FUNCTION_ARGS)
{
	static const uint32 one_partition = 1;
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	int count;
	uint32 *candidates = read_candidates(fcinfo, 2, &count);
	HpScan *scan = hp_arg_scan(fcinfo, NIL);

	/* The source runs once, even with no candidates. */
	HpCounts counts = hp_count_scan(
		scan, count > 0 ? candidates : &one_partition, Max(count, 1));

	hp_call_enter(scan->call, HP_PHASE_OUTPUT);
	for (int i = 0; i < count; counts.rows += candidates[i++])
		put_skew(result, counts.rows, candidates[i], counts.null_keys);
	hp_call_end(scan->call);
	return (Datum) 0;
}
