/*
 * encode.h
 *		Encode a batch's column as a vector, in the fewest bytes.
 */
#ifndef HASHPART_ENCODE_H
#define HASHPART_ENCODE_H

#include "lib/stringinfo.h"

#include "source/batch.h"

typedef enum HpNumerics
{
	HP_NOT_NUMERICS,
	HP_SCALE_NUMERICS, /* if they all fit at one scale */
	HP_KEEP_NUMERICS
} HpNumerics;

/* Add its header and its data to a payload.  Leaks into the current context. */
extern void hp_encode_vector(StringInfo payload, const HpBatch *batch,
							 int column, HpNumerics numerics);

#endif /* HASHPART_ENCODE_H */
