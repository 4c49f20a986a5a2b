/*
 * program.h
 *		The requests that run a program, and their payloads.
 *
 * For each input, a client sends PIN, CONFIRM and PATCH as cache.h says.  Rows
 * that are of no table are the patches of a query that pins none.  All are
 * pinned in one location, whose engine runs the program.  Then:
 *
 *	INPUT	A uint64, the rows that were read from the heap.  Then a bool for
 *			each column: is it a text whose values are to be listed, if they
 *			are few?  This makes the query the next input.  The answer has
 *			HpColumnSurvey[], and the listed values of each column in turn,
 *			each a uint64 size and the data.  Last is a uint64, the free bytes
 *			of the memory that it is in.  The amount is its rows.
 *
 *	PROGRAM	HpProgramRequest and the pool, and for each stage HpStageHeader,
 *			HpTerm[], HpStageStep[] and HpOutput[].  The service says WORKING
 *			now and then.  DONE comes with HpProgramAnswer, HpStageFigures[] and
 *			the descriptor of the result.  The service then holds nothing.
 */
#ifndef HASHPART_PROTOCOL_PROGRAM_H
#define HASHPART_PROTOCOL_PROGRAM_H

#include "lib/program/program.h"
#include "protocol/cache.h"

#define HP_MAX_INPUTS HP_MAX_STAGES
#define HP_MAX_LISTED_VALUES 65536

/* What a column may hold.  Rows that the query does not see count too. */
typedef struct HpColumnSurvey
{
	/* Of integers, or of numerics times 10^scale. */
	int64_t lowest;
	int64_t highest;

	uint32_t longest;
	uint32_t nvalues; /* listed ones; 0 if they are not listed */
	uint8_t scale;	  /* the highest */
	bool has_one_scale;
	bool has_scaled; /* some numerics are held as integers, and have no bytes */
	bool has_nulls;
	bool is_toasted;
} HpColumnSurvey;

typedef struct HpProgramRequest
{
	uint32_t nstages;
	uint32_t pool_size; /* in words */
	uint32_t is_utf8;
	uint32_t threads;	  /* the most for this query */
	uint32_t max_helpers; /* the most extra threads for all queries */
	uint64_t memory;	  /* of the host's; the inputs' patches included */
} HpProgramRequest;

typedef struct HpProgramAnswer
{
	uint64_t rows;
	uint64_t size; /* of the result's memory */
	uint64_t peak_memory;
} HpProgramAnswer;

#endif /* HASHPART_PROTOCOL_PROGRAM_H */
