/*
 * pipeline.h
 *		A pipeline over segments, and what each of its steps does to one row.
 *
 * A pipeline takes its input's rows, hashes a key, and ends in a sink.  The
 * description has no pointers, so that it can be sent to the service.  Both
 * engines use the functions here, so a step has one meaning.
 */
#ifndef HASHPART_PIPELINE_H
#define HASHPART_PIPELINE_H

#include "lib/job.h"
#include "lib/vector.h"

#define HP_MAX_KEYS 32
#define HP_MAX_VALUES 1664
#define HP_MAX_CANDIDATES 1024

#define HP_MAX_PIPELINE_ROWS INT32_MAX

/* The most partitions that one pipeline counts, in all its candidates. */
#define HP_MAX_COUNTS (4 * HP_MAX_PARTITIONS)

/* Which of PostgreSQL's hash functions a key column has. */
typedef enum HpKeyMethod
{
	HP_KEY_RAW, /* none: mix64 and identity take an integer as it is */
	HP_KEY_INTEGER,
	HP_KEY_FLOAT4,
	HP_KEY_FLOAT8,
	HP_KEY_FIXED, /* all bytes of the value */
	HP_KEY_TEXT,
	HP_KEY_PADDED_TEXT,
	HP_KEY_NUMERIC,
	HP_KEY_OTHER /* the entries' hashes must be given */
} HpKeyMethod;

typedef struct HpKeyStep
{
	uint32_t hash; /* an HpHash other than HP_HASH_PRECOMPUTED */
	uint32_t count;
	uint16_t columns[HP_MAX_KEYS]; /* of the input */
	uint8_t methods[HP_MAX_KEYS];
} HpKeyStep;

typedef enum HpSinkKind
{
	HP_SINK_COUNT,	  /* the rows of each candidate's partitions */
	HP_SINK_PARTITION /* the leading columns, grouped stably */
} HpSinkKind;

/* How a batch holds a column's values. */
typedef enum HpStorage
{
	HP_BY_VALUE,
	HP_BY_REFERENCE,
	HP_IN_AREA, /* the entry is a 32-bit offset there */
	HP_LABEL	/* not a column: the 32-bit label of the row's span */
} HpStorage;

typedef struct HpValueType
{
	uint8_t storage; /* an HpStorage */
	uint8_t width;	 /* of a batch's entry */
} HpValueType;

typedef struct HpPipeline
{
	HpKeyStep key;
	uint32_t sink;		  /* an HpSinkKind */
	uint32_t ncandidates; /* 1 for HP_SINK_PARTITION */
	uint32_t partitions[HP_MAX_CANDIDATES];
	uint32_t nvalues; /* 0 for HP_SINK_COUNT */
	HpValueType values[HP_MAX_VALUES + 1];
} HpPipeline;

/* Neighbouring rows of one segment. */
typedef struct HpSpan
{
	uint32_t start; /* the first one's number in the input */
	uint32_t row;	/* and in the segment */
	uint32_t segment;
	uint32_t label;
} HpSpan;

#define HP_SPAN_INDEX_BITS 14

/*
 * The rows that a pipeline takes, in source order.  A row that is in no span is
 * never looked at.  The arrays are in the engine's memory.
 */
typedef struct HpPipelineInput
{
	uint32_t rows;
	uint32_t ncolumns;
	uint32_t nsegments;
	const HpVector *vectors; /* "ncolumns" for each segment in turn */
	const HpSpan *spans;	 /* none empty, then one that starts at "rows" */

	/* The span of every 2^HP_SPAN_INDEX_BITS-th row, and then of the last. */
	const uint32_t *span_index;
} HpPipelineInput;

HP_INLINE size_t
hp_span_index_size(size_t rows)
{
	return (rows >> HP_SPAN_INDEX_BITS) + 2;
}

HP_INLINE const HpSpan *
hp_find_span(const HpPipelineInput *input, uint32_t number)
{
	uint32_t low = input->span_index[number >> HP_SPAN_INDEX_BITS];
	uint32_t high = input->span_index[(number >> HP_SPAN_INDEX_BITS) + 1];

	while (low < high)
	{
		uint32_t middle = high - (high - low) / 2;

		if (input->spans[middle].start <= number)
			low = middle;
		else
			high = middle - 1;
	}
	return &input->spans[low];
}

HP_INLINE const HpVector *
hp_span_vectors(const HpPipelineInput *input, const HpSpan *span)
{
	return input->vectors + (size_t) span->segment * input->ncolumns;
}

/* What the type's hash function gives for an entry that is not NULL. */
HP_INLINE uint64_t
hp_entry_hash(const HpVector *vector, uint32_t entry, HpKeyMethod method,
			  HpHash hash)
{
	uint64_t seed = hp_hash_seed(hash);
	uint8_t spare[HP_MAX_NUMERIC_BYTES];
	HpBytes bytes;

	if (method <= HP_KEY_FLOAT8)
	{
		int64_t bits = hp_vector_integer(vector, entry);
		float narrow;
		double wide;

		if (method <= HP_KEY_INTEGER)
			return method == HP_KEY_RAW ? (uint64_t) bits :
										  hp_integer_hash(bits, seed);
		memcpy(&narrow, &bits, sizeof(narrow));
		memcpy(&wide, &bits, sizeof(wide));
		return hp_float_hash(method == HP_KEY_FLOAT4 ? narrow : wide, seed);
	}

	bytes = hp_vector_bytes(vector, entry, spare);
	if (method != HP_KEY_FIXED)
		bytes = hp_varlena_data(bytes);
	if (method == HP_KEY_NUMERIC)
		return hp_numeric_hash(bytes, seed);
	return method == HP_KEY_PADDED_TEXT ? hp_padded_hash(bytes, seed) :
										  hp_bytes_hash(bytes, seed);
}

/* Add a key column that is not NULL to a row hash, which starts at 0. */
HP_INLINE uint64_t
hp_add_key_column(uint64_t row_hash, const HpVector *vector, uint32_t row,
				  HpKeyMethod method, HpHash hash)
{
	uint32_t entry = hp_vector_entry(vector, row);
	uint64_t word = vector->hashes ? vector->hashes[entry] :
									 hp_entry_hash(vector, entry, method, hash);

	if (hash == HP_HASH_POSTGRES)
		return hp_postgres_combine(row_hash, word);
	return hash == HP_HASH_MIX64 ? hp_mix64_combine(row_hash, word) : word;
}

/* Where one column of a batch lies in an image. */
typedef struct HpOutputColumn
{
	uint32_t entries_at;
	uint32_t nulls_at; /* or HP_NO_PART */
	HpValueType type;
} HpOutputColumn;

/*
 * Write some of the partitioned rows as a batch, into an image in the engine's
 * memory.  That takes two steps if any column is HP_IN_AREA.  Measuring sets
 * those columns' entries to the values' sizes, and the caller turns them into
 * offsets in the area.
 */
typedef struct HpEmit
{
	const HpOutputColumn *columns; /* in the engine's memory too */
	uint32_t ncolumns;
	uint32_t first; /* in the window */
	uint32_t count;
	uint32_t area_at;
	bool only_measure;
	uint8_t *image;
} HpEmit;

HP_INLINE void
hp_store_integer(uint8_t *entries, uint32_t place, int width, int64_t value)
{
	if (width == 8)
		((int64_t *) entries)[place] = value;
	else if (width == 4)
		((int32_t *) entries)[place] = (int32_t) value;
	else if (width == 2)
		((int16_t *) entries)[place] = (int16_t) value;
	else
		entries[place] = (uint8_t) value;
}

/* Emit a column of the input's row "number" as the batch's row "place". */
HP_INLINE void
hp_emit_value(const HpPipelineInput *input, const HpEmit *emit, uint32_t index,
			  HpOutputColumn column, const HpSpan *span, uint32_t number,
			  uint32_t place)
{
	uint8_t *entries = emit->image + column.entries_at;
	uint32_t row = span->row + (number - span->start);
	uint8_t spare[HP_MAX_NUMERIC_BYTES];
	const HpVector *vector;
	HpBytes bytes;
	bool is_null;

	if (column.type.storage == HP_LABEL)
	{
		((uint32_t *) entries)[place] = span->label;
		return;
	}

	vector = hp_span_vectors(input, span) + index;
	is_null = hp_vector_is_null(vector, row);
	if (column.nulls_at != HP_NO_PART)
		emit->image[column.nulls_at + place] = is_null;
	if (column.type.storage == HP_BY_VALUE)
	{
		hp_store_integer(entries, place, column.type.width,
						 hp_vector_integer(vector, row));
		return;
	}

	bytes = hp_vector_bytes(vector, hp_vector_entry(vector, row), spare);
	if (column.type.storage == HP_BY_REFERENCE)
		memcpy(entries + (size_t) place * column.type.width, bytes.data,
			   column.type.width);
	else if (emit->only_measure)
		((uint32_t *) entries)[place] = is_null ? 0 : bytes.size;
	else if (!is_null)
		memcpy(emit->image + emit->area_at + ((uint32_t *) entries)[place],
			   bytes.data, bytes.size);
}

/* Each candidate's partitions in turn, and then the all-NULL keys. */
static inline size_t
hp_pipeline_counters(const HpPipeline *pipeline)
{
	size_t count = 1;

	for (uint32_t i = 0; i < pipeline->ncandidates; i++)
		count += pipeline->partitions[i];
	return count;
}

#endif /* HASHPART_PIPELINE_H */
