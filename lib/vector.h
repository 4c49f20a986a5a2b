/*
 * vector.h
 *		A vector: one column of a segment, encoded.
 *
 * Its data has up to four parts, each of whole 8-byte words:
 *
 *	codes	an unsigned integer of "width" bytes for each row
 *	nulls	a bit for each row, set for NULL
 *	ends	where each entry ends, as a uint32, unless all have one size
 *	bytes	the entries, packed
 *
 * An entry is a value as a batch holds it.  A varlena has its header, and may
 * be compressed or point to a TOAST table.
 */
#ifndef HASHPART_VECTOR_H
#define HASHPART_VECTOR_H

#include <stdbool.h>

#include "lib/datum.h"

typedef enum HpEncoding
{
	HP_INTEGERS,  /* any value that is passed as it is: base + code */
	HP_NUMERICS,  /* (base + code) / 10^scale */
	HP_ENTRIES,	  /* each row has an entry, and no code */
	HP_DICTIONARY /* the code is an entry's number */
} HpEncoding;

#define HP_NO_PART UINT32_MAX

typedef struct HpVectorHeader
{
	int64_t base;
	uint64_t highest_code;
	uint32_t size; /* of the data */
	uint32_t rows;
	uint32_t entries; /* the rows, unless there is a dictionary */
	uint32_t longest; /* no value has more bytes */
	uint32_t nulls_at;
	uint32_t ends_at;
	uint32_t bytes_at;
	uint8_t encoding;	/* an HpEncoding */
	uint8_t width;		/* 0, 1, 2, 4 or 8 */
	uint8_t scale;		/* of numerics: the highest display scale, up to 255 */
	uint8_t is_toasted; /* some entry is compressed or external */
} HpVectorHeader;

typedef struct HpVector
{
	HpVectorHeader header;
	const uint8_t *data;

	/* For one pipeline: the hash of each entry, or NULL to hash each row. */
	uint64_t *hashes;
	bool hashes_are_given; /* else the engine works them out first */

	bool is_all_null; /* for the host, which may not see the data */
} HpVector;

HP_INLINE uint8_t
hp_code_width(uint64_t highest_code)
{
	return highest_code == 0		  ? 0 :
		   highest_code <= UINT8_MAX  ? 1 :
		   highest_code <= UINT16_MAX ? 2 :
		   highest_code <= UINT32_MAX ? 4 :
										8;
}

HP_INLINE bool
hp_vector_is_null(const HpVector *vector, uint32_t row)
{
	return vector->header.nulls_at != HP_NO_PART &&
		   vector->data[vector->header.nulls_at + row / 8] >> row % 8 & 1;
}

HP_INLINE uint64_t
hp_vector_code(const HpVector *vector, uint32_t row)
{
	switch (vector->header.width)
	{
		case 1:
			return vector->data[row];
		case 2:
			return ((const uint16_t *) vector->data)[row];
		case 4:
			return ((const uint32_t *) vector->data)[row];
		case 8:
			return ((const uint64_t *) vector->data)[row];
		default:
			return 0;
	}
}

HP_INLINE int64_t
hp_vector_integer(const HpVector *vector, uint32_t row)
{
	return (int64_t) (vector->header.base + hp_vector_code(vector, row));
}

/* The number of a row's entry.  Rows with equal numbers have equal values. */
HP_INLINE uint32_t
hp_vector_entry(const HpVector *vector, uint32_t row)
{
	return vector->header.encoding == HP_DICTIONARY ?
			   (uint32_t) hp_vector_code(vector, row) :
			   row;
}

/* What reading a row's value touches first. */
HP_INLINE const uint8_t *
hp_vector_first_touch(const HpVector *vector, size_t row)
{
	const HpVectorHeader *header = &vector->header;

	if (header->encoding != HP_ENTRIES)
		return vector->data + row * header->width;
	if (header->ends_at != HP_NO_PART)
		return vector->data + header->ends_at + row * sizeof(uint32_t);
	return vector->data + header->bytes_at + row * header->longest;
}

/* For HP_ENTRIES and HP_DICTIONARY */
HP_INLINE HpBytes
hp_entry_bytes(const HpVector *vector, uint32_t entry)
{
	const HpVectorHeader *header = &vector->header;
	const uint32_t *ends;
	uint32_t start;

	if (header->ends_at == HP_NO_PART)
		return hp_bytes(vector->data + header->bytes_at +
							entry * header->longest,
						header->longest);

	ends = (const uint32_t *) (vector->data + header->ends_at);
	start = entry > 0 ? ends[entry - 1] : 0;
	return hp_bytes(vector->data + header->bytes_at + start,
					ends[entry] - start);
}

/* For any encoding but HP_INTEGERS.  "spare" has HP_MAX_NUMERIC_BYTES. */
HP_INLINE HpBytes
hp_vector_bytes(const HpVector *vector, uint32_t entry, uint8_t *spare)
{
	if (vector->header.encoding == HP_NUMERICS)
		return hp_write_numeric(hp_vector_integer(vector, entry),
								vector->header.scale, spare);
	return hp_entry_bytes(vector, entry);
}

#endif /* HASHPART_VECTOR_H */
