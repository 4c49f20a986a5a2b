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
	uint32 wanted; /* rows there is room for; a fetch may return more */
	uint64 order;  /* of the fetched rows; a batch ends where this changes */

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

/* Are rows left?  If none has been fetched yet, this asks for "wanted". */
extern bool hp_field_source_has_rows(HpFieldSource *self, uint32 wanted);

#endif /* HASHPART_FIELDS_H */
