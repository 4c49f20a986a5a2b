/*
 * partition_case.h
 *		One partition job, described, and checked against the reference.
 */
#ifndef HASHPART_PARTITION_CASE_H
#define HASHPART_PARTITION_CASE_H

#include "suite.h"

typedef enum KeyShape
{
	KEYS_RANDOM,
	KEYS_EQUAL,
	KEYS_MOSTLY_EQUAL,
	KEYS_ZIPF,
	KEYS_ASCENDING,
	KEYS_RUNS,
	KEYS_PACKED,
	KEYS_EXTREME,
	KEYS_LAST_PARTITION, /* when hashed by identity */
	KEY_SHAPES
} KeyShape;

enum
{
	WANT_KEYS = 1,
	WANT_OFFSETS = 2,
	WANT_IDS = 4,
	WANT_ALL = 7
};

typedef struct PartitionCase
{
	uint64_t rows;
	uint32_t partitions;
	HpHash hash;
	uint32_t key_width;
	KeyShape shape;
	unsigned outputs;
	bool unwanted_column; /* the first column has no output */
	uint32_t ncolumns;
	uint8_t widths[HP_MAX_COLUMNS];
} PartitionCase;

extern void check_partition(Suite *suite, const PartitionCase *c);

#endif /* HASHPART_PARTITION_CASE_H */
