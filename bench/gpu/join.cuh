/*
 * join.cuh
 *		Three ways to write out a join's pairs.  Each takes duplicate keys.
 */
#ifndef HASHPART_BENCH_JOIN_CUH
#define HASHPART_BENCH_JOIN_CUH

#include <cstdint>

struct alignas(8) Pair
{
	uint32_t build_row;
	uint32_t probe_row;
};

struct Join
{
	const int64_t *build_keys;
	const int64_t *probe_keys;
	uint32_t build_rows;
	uint32_t probe_rows;
	int key_bits; /* no key has a higher one set */
	Pair *pairs;  /* in any order */
	uint32_t *npairs;
};

/* Each returns its median time, with memory allocated beforehand. */
double time_library_join(const Join &join);
double time_global_table_join(const Join &join);
double time_sort_merge_join(const Join &join);

#endif /* HASHPART_BENCH_JOIN_CUH */
