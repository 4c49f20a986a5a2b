/*
 * encode.h
 *		Encode a batch's column as a vector, in the fewest bytes.
 */
#ifndef HASHPART_ENCODE_H
#define HASHPART_ENCODE_H

#include "lib/stringinfo.h"

#include "source/batch.h"

/* Add its header and its data to a payload.  Leaks into the current context. */
extern void hp_encode_vector(StringInfo payload, const HpBatch *batch,
							 int column, bool is_numeric);

#endif /* HASHPART_ENCODE_H */
