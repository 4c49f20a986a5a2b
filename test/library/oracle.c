/*
 * oracle.c
 *		Judge a call's results, with none of the library's code.
 */
#include <stdlib.h>

#include "call.h"
#include "chains.h"
#include "reference.h"

static const char *
judge_hashes(Call *call)
{
	const uint8_t *keys = fetch(call, KEYS);
	const uint64_t *bounds = fetch(call, BOUNDS);
	const uint64_t *hashes = fetch(call, ANSWERS);
	Role source = call->previous == (void *) call->answers ? ANSWERS : PREVIOUS;
	const uint64_t *previous = (void *) call->buffers[source].before;

	for (uint64_t row = 0; row < call->rows; row++)
	{
		hashpart_hash_kind hash = call->hash;
		uint64_t start = call->previous ? previous[row] : 0;
		uint64_t width = call->size / call->rows;
		uint64_t expected;

		if (call->function == HASH_INTEGERS)
			expected = expect_integer(hash, start,
									  call->key_width == 4 ?
										  ((const int32_t *) keys)[row] :
										  ((const int64_t *) keys)[row]);
		else if (call->bounds)
			expected = expect_bytes(hash, start, keys + bounds[row],
									bounds[row + 1] - bounds[row]);
		else
			expected = expect_bytes(hash, start, keys + row * width, width);
		if (hashes[row] != expected)
			return "a hash is wrong";
	}
	return NULL;
}

/* Frees what is expected. */
static bool
holds(Call *call, Role role, void *expected)
{
	size_t size = call->buffers[role].size;
	bool is_same = size == 0 || memcmp(fetch(call, role), expected, size) == 0;

	free(expected);
	return is_same;
}

static const char *
judge_partitions(Call *call)
{
	HpColumn columns[HASHPART_MAX_COLUMNS];
	HpPartitionJob job = {
		.rows = call->rows,
		.partitions = call->partitions,
		.hash = (HpHash) call->hash,
		.key_width = call->key_width,
		.ncolumns = call->ncolumns,
		.keys = fetch(call, KEYS),
		.columns = columns,
		.keys_out = allocate(call->rows * call->key_width),
		.offsets = allocate((call->partitions + 1) * sizeof(uint64_t)),
		.ids = allocate(call->rows * sizeof(uint32_t))};
	const char *fault = NULL;

	for (uint32_t i = 0; i < job.ncolumns; i++)
		columns[i] = (HpColumn){fetch(call, COLUMNS + 2 * i),
								allocate(job.rows * call->columns[i].width),
								call->columns[i].width};
	reference_partition(&job);
	free(job.ids);
	if (!holds(call, ANSWERS, job.offsets))
		fault = "the offsets are wrong";
	if (!holds(call, KEYS_OUT, job.keys_out))
		fault = "the keys are wrong";
	for (uint32_t i = 0; i < job.ncolumns; i++)
		if (!holds(call, COLUMNS + 2 * i + 1, columns[i].out))
			fault = "a column is wrong";
	return fault;
}

/* A build alone is probed with nothing. */
static const char *
judge_chains(Call *call)
{
	bool is_probe = call->function == PROBE;
	Role keys = is_probe ? BUILT_KEYS : KEYS;
	HpMatchJob found = {call->buffers[keys].size / sizeof(uint64_t),
						is_probe ? call->rows : 0,
						fetch(call, keys),
						fetch(call, KEYS),
						fetch(call, ANSWERS),
						fetch(call, is_probe ? BUILT_NEXT : ANSWERS)};
	HpMatchJob solved = found;
	uint32_t *memory =
		allocate((3 * (size_t) found.build_rows + 1 + found.probe_rows) *
				 sizeof(uint32_t));
	const char *fault;
	uint32_t row;

	solved.first_match = memory;
	solved.next_match = memory + found.probe_rows;
	reference_match(&solved, solved.next_match + found.build_rows);
	fault = compare_chains(&found, &solved, &row);
	free(memory);
	if (is_probe && !is_untouched(call, TABLE))
		return "a probe changed its table";
	return fault;
}

const char *
judge(Call *call)
{
	if (!is_untouched(call, KEYS) || !is_untouched(call, BOUNDS) ||
		!is_untouched(call, PREVIOUS))
		return "an input was changed";
	if (call->function < COUNT)
		return judge_hashes(call);
	return call->function < BUILD ? judge_partitions(call) : judge_chains(call);
}
