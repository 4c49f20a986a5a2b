/*
 * input.h
 *		What a batch takes from each row of a source.
 */
#ifndef HASHPART_INPUT_H
#define HASHPART_INPUT_H

#include "access/tupdesc.h"

#include "source/batch.h"
#include "source/key.h"

typedef enum HpKeyUse
{
	/* NULL key columns are skipped, as PARTITION BY HASH skips them. */
	HP_KEY_ROUTES,

	/*
	 * The key's 64-bit hash is stored too, after the values.  A row with a NULL
	 * in its key cannot match, and is either dropped or kept with the hash
	 * flagged as NULL.  The entry under that flag is arbitrary, so that such
	 * rows spread over all partitions.
	 */
	HP_KEY_JOINS_DROP_NULLS,
	HP_KEY_JOINS_KEEP_NULLS
} HpKeyUse;

/* What to take from each source row.  Fields count from 0. */
typedef struct HpInput
{
	HpKey *key;
	HpKeyUse key_use;
	const int *key_fields;
	int nvalues;
	const int *value_fields;
	int nused;
	int *used_fields; /* those of both kinds, once each */
	int nfields;	  /* one more than the last of them */
	bool all_byval;

	/* The values, then the key's word unless it is one of the values. */
	HpRowType batch_type;
	HpRowType stored_type; /* the leading columns, which go into runs */
	int word_column;
	bool word_is_hash; /* else it is the key, which the engine hashes */
} HpInput;

extern HpInput *hp_input_create(TupleDesc source, HpKey *key, HpKeyUse key_use,
								const int *key_fields, int nvalues,
								const int *value_fields);

#endif /* HASHPART_INPUT_H */
