/*
 * text_offsets.c
 *		An extension that hashes and counts texts with libhashpart.
 *
 * On the CPU the library neither allocates nor starts threads, so a backend can
 * call it on palloc'd memory.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include <hashpart.h>

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(text_offsets);

static void
check(hashpart_result result)
{
	if (result != HASHPART_OK)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s", hashpart_message()));
}

Datum
text_offsets(PG_FUNCTION_ARGS)
{
	int32 partitions = PG_GETARG_INT32(1);
	hashpart_context cpu = {.engine = HASHPART_CPU};
	StringInfoData bytes;
	Datum *keys;
	Datum *result;
	uint64_t *bounds;
	uint64_t *hashes;
	uint64_t *offsets;
	int rows;

	if (partitions < 1 || partitions > HASHPART_MAX_PARTITIONS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("partitions must be between 1 and %d",
					   HASHPART_MAX_PARTITIONS));

	/* This refuses a NULL element. */
	deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), TEXTOID, -1, false,
					  TYPALIGN_INT, &keys, NULL, &rows);
	initStringInfo(&bytes);
	bounds = palloc0((rows + 1) * sizeof(uint64_t));
	for (int i = 0; i < rows; i++)
	{
		text *key = DatumGetTextPP(keys[i]);

		appendBinaryStringInfo(&bytes, VARDATA_ANY(key),
							   VARSIZE_ANY_EXHDR(key));
		bounds[i + 1] = bytes.len;
	}

	/* On the CPU neither call needs scratch. */
	hashes = palloc(rows * sizeof(uint64_t));
	offsets = palloc((partitions + 1) * sizeof(uint64_t));
	check(hashpart_hash_bytes(&cpu, HASHPART_POSTGRES, bytes.data, bytes.len,
							  bounds, rows, NULL, hashes));
	check(hashpart_count(&cpu, HASHPART_PRECOMPUTED, hashes, sizeof(uint64_t),
						 rows, partitions, offsets));

	result = palloc((partitions + 1) * sizeof(Datum));
	for (int i = 0; i <= partitions; i++)
		result[i] = Int64GetDatum(offsets[i]);
	PG_RETURN_ARRAYTYPE_P(construct_array(
		result, partitions + 1, INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE));
}
