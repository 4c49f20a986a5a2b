/*
 * fields.h
 *		What the sources that get their rows as Datums have in common.
 */
#ifndef HASHPART_FIELDS_H
#define HASHPART_FIELDS_H

#include "source/source.h"

typedef struct HpFieldSource HpFieldSource;

/*
 * Set the source's fields to a few more rows, and return their number.  After
 * returning 0 it is not called again.
 */
typedef uint32 (*HpFetch)(HpFieldSource *source);

struct HpFieldSource
{
	HpSource source;
	HpFetch fetch;
	HpField *fields;
	uint64 order; /* of the fetched rows; a batch ends where this changes */

	uint32 fetched;
	uint32 taken;
	bool has_ended;
	MemoryContext hash_context;
};

/*
 * Allocate a zeroed struct of "size" bytes that begins with an HpFieldSource.
 */
extern void *hp_field_source_create(Size size, const HpInput *input,
									HpFetch fetch);

#endif /* HASHPART_FIELDS_H */
