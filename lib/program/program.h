/*
 * program.h
 *		A program: the scans, joins and aggregates of one fused plan.
 *
 * A program is a row of stages.  Each takes the rows of an input or of an
 * earlier stage, passes them through its steps, and leaves a table of rows in
 * its sink.  The last stage's table is the result, and every other has one
 * user.
 *
 * A table that does not fit in memory is made and used a part at a time.  Its
 * stage, and a stage that joins with it, have a step that picks a part's rows.
 *
 * Steps and sinks get their values from terms.  A term's value is a 64-bit word
 * or a text, and an engine knows no other types: the backend has turned
 * numerics, dates and the rest into arithmetic on words.
 *
 * A term does not raise an error.  It marks its value as faulty, and the mark
 * travels like a NULL until a CASE, AND or OR drops it, just where PostgreSQL
 * would not have evaluated it.  A mark that gets to a step or a sink ends the
 * program, and PostgreSQL's own nodes then find the answer or the error.
 */
#ifndef HASHPART_PROGRAM_H
#define HASHPART_PROGRAM_H

#include "lib/program/operators.h"

#define HP_MAX_STAGES 256
#define HP_MAX_STEPS 127
#define HP_MAX_TERMS 4096
#define HP_MAX_OUTPUTS 4096
#define HP_MAX_DOMAIN (1 << 26)
#define HP_MAX_BEST_ROWS (1 << 20)

#define HP_NO_TERM UINT16_MAX

typedef enum HpStepKind
{
	HP_STEP_FILTER,
	HP_STEP_PART, /* keeps the rows whose key is in a table's current part */

	/*
	 * Drops the rows whose key is not in an index that a later stage joins
	 * with. It does nothing unless all of that index is there.
	 */
	HP_STEP_SIEVE,

	/* Joins.  The stage's rows are on the left, and the table on the right. */
	HP_STEP_INNER,
	HP_STEP_LEFT,
	HP_STEP_RIGHT,
	HP_STEP_FULL,
	HP_STEP_SEMI,
	HP_STEP_ANTI,
	HP_STEP_RIGHT_SEMI,
	HP_STEP_RIGHT_ANTI,
	HP_STEP_MARK, /* every row goes on once, with any one match or none */
	HP_NUM_STEP_KINDS
} HpStepKind;

/*
 * A row under way is made of rows of several sources.  Source 0 is what the
 * stage takes, and source i + 1 is the table of step i.
 */
typedef struct HpStageStep
{
	uint16_t kind;		/* an HpStepKind */
	uint16_t term;		/* a filter's condition, or the key */
	uint16_t condition; /* what else a match must meet, or HP_NO_TERM */
	uint16_t table;		/* a stage; for a join, one that ends in an index */
} HpStageStep;

typedef enum HpStageSink
{
	HP_SINK_ROWS,
	HP_SINK_INDEX, /* rows that are found by a key */
	HP_SINK_GROUPS
} HpStageSink;

/*
 * How a field of the sink's table comes about.  Groups have their keys, which
 * are never NULL, then the count of a constant, and then other aggregates.  A
 * group whose count is 0 is a gap in the table.  Aggregates skip NULLs.
 */
typedef enum HpRole
{
	HP_ROLE_VALUE,
	HP_ROLE_COUNT,
	HP_ROLE_SUM,	  /* a fault if it overflows */
	HP_ROLE_WIDE_SUM, /* the low half of 128 bits */
	HP_ROLE_HIGH_HALF,
	HP_ROLE_FLOAT_SUM,
	HP_ROLE_MIN,
	HP_ROLE_MAX,
	HP_ROLE_ANY,
	HP_NUM_ROLES
} HpRole;

typedef struct HpOutput
{
	uint16_t term;
	uint16_t role; /* an HpRole */
} HpOutput;

typedef struct HpStageHeader
{
	uint32_t takes_stage; /* else "from" is the number of an input */
	uint32_t from;
	uint32_t nterms;
	uint32_t nsteps;
	uint32_t noutputs;
	uint32_t sink;		/* an HpStageSink */
	uint32_t has_nulls; /* in its outputs; not for groups */

	/* For an index, the key.  Rows whose key is NULL are never found. */
	uint32_t key;

	/*
	 * For rows: if this is not 0, only those are needed whose key is among the
	 * "best" lowest.
	 */
	uint32_t best;

	/* For groups: if this is not 0, there is one key, and it is less. */
	uint32_t domain;
} HpStageHeader;

typedef struct HpStage
{
	HpStageHeader header;
	const HpTerm *terms; /* each after its arguments */
	const HpStageStep *steps;
	const HpOutput *outputs;
} HpStage;

typedef struct HpProgram
{
	uint32_t nstages;
	const HpStage *stages;
	HpConstants pool;
} HpProgram;

/* What a stage did: the rows that it took, and those that left each step. */
typedef struct HpStageFigures
{
	uint64_t rows[HP_MAX_STEPS + 1]; /* in all passes together */
	uint64_t parts;					 /* of its table */
} HpStageFigures;

static inline bool
hp_step_is_join(HpStepKind kind)
{
	return kind >= HP_STEP_INNER;
}

/* Does it return rows of its table once all of the stage's have passed? */
static inline bool
hp_step_has_epilogue(HpStepKind kind)
{
	return kind == HP_STEP_RIGHT || kind == HP_STEP_FULL ||
		   kind == HP_STEP_RIGHT_SEMI || kind == HP_STEP_RIGHT_ANTI;
}

static inline bool
hp_step_returns_pairs(HpStepKind kind)
{
	return kind >= HP_STEP_INNER && kind <= HP_STEP_FULL;
}

/* Does it matter to a join which of the stage's rows have found a match? */
static inline bool
hp_step_tracks_left(HpStepKind kind)
{
	return kind != HP_STEP_INNER && kind != HP_STEP_RIGHT &&
		   kind != HP_STEP_RIGHT_SEMI && kind != HP_STEP_RIGHT_ANTI;
}

/* Does a join return rows of the stage that have found no match? */
static inline bool
hp_step_keeps_unmatched(HpStepKind kind)
{
	return hp_step_tracks_left(kind) && kind != HP_STEP_SEMI;
}

/* A table's row has a word for each output, and then a bit for each NULL. */
static inline uint32_t
hp_row_words(const HpStageHeader *stage)
{
	return stage->noutputs +
		   (stage->has_nulls ? (stage->noutputs + 63) / 64 : 0);
}

static inline bool
hp_field_is_null(const HpStageHeader *stage, const int64_t *row, uint32_t field)
{
	return stage->has_nulls &&
		   (uint64_t) row[stage->noutputs + field / 64] >> field % 64 & 1;
}

static inline bool
hp_output_is_text(const HpStage *stage, uint32_t field)
{
	HpOutput output = stage->outputs[field];

	return output.role != HP_ROLE_COUNT && stage->terms[output.term].is_text;
}

#endif /* HASHPART_PROGRAM_H */
