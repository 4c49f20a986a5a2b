/*
 * call.h
 *		A random call of the library: its arguments, and the memory behind them.
 */
#ifndef HASHPART_TEST_CALL_H
#define HASHPART_TEST_CALL_H

#include <stdbool.h>

#include "api/hashpart.h"
#include "random.h"

typedef enum Function
{
	HASH_INTEGERS,
	HASH_BYTES,
	COUNT,
	PARTITION,
	BUILD,
	PROBE,
	FUNCTIONS
} Function;

/* Each is allocated by itself, so that ASan sees a step past its end. */
typedef struct Buffer
{
	char *memory; /* the engine's; NULL if the buffer is empty */
	char *before; /* what it was given */
	char *after;  /* what fetch() last found */
	size_t size;
	size_t margin;
} Buffer;

typedef enum Role
{
	KEYS,
	BOUNDS,
	PREVIOUS,
	ANSWERS, /* hashes, offsets, next or first */
	KEYS_OUT,
	SCRATCH,
	TABLE,
	BUILT_KEYS, /* of a probe's table */
	BUILT_NEXT,
	COLUMNS, /* each one's input, and then its output */
	ROLES = COLUMNS + 2 * HASHPART_MAX_COLUMNS
} Role;

typedef struct Call
{
	Function function;
	hashpart_engine engine;
	Random *random;
	Buffer buffers[ROLES];
	hashpart_context own_context;
	hashpart_table own_table;
	hashpart_column own_columns[HASHPART_MAX_COLUMNS];

	hashpart_context *context;
	hashpart_hash_kind hash;
	char *keys;
	uint32_t key_width;
	size_t size;
	uint64_t *bounds;
	uint64_t rows;
	uint64_t *previous;
	uint32_t partitions;
	char *answers;
	char *keys_out;
	hashpart_column *columns;
	uint32_t ncolumns;
	hashpart_table *table;
} Call;

/* memory.c */
extern void bail_out(const char *reason) __attribute__((noreturn));
extern void *allocate(size_t size);
extern void *give(Call *call, Role role, void *contents, size_t size,
				  size_t alignment);
extern void *fetch(Call *call, Role role);
extern bool is_untouched(Call *call, Role role);
extern void release(Call *call, Role role);
extern hashpart_result invoke(Call *call);

/* call.c */
extern void make_call(Call *call, int row_bits);
extern void make_probe(Call *call, int row_bits);
extern hashpart_result enqueue(const Call *call);

/* reference_hashes.c: a row's hash with one more column. */
extern uint64_t expect_integer(hashpart_hash_kind hash, uint64_t row,
							   int64_t key);
extern uint64_t expect_bytes(hashpart_hash_kind hash, uint64_t row,
							 const void *bytes, uint32_t size);

/* oracle.c: what is wrong with a call's results; NULL if nothing is. */
extern const char *judge(Call *call);

/* spoil.c: make an argument wrong, and return words that the message needs. */
extern const char *spoil(Call *call);

#endif /* HASHPART_TEST_CALL_H */
