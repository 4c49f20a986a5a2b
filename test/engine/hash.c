/*
 * hash.c
 *		Check hash.h and the reference against fixed values, and each other.
 *
 * The values for PostgreSQL's hash are where real partitioned tables put the
 * keys.
 */
#include <stdbool.h>
#include <stdio.h>

#include "random.h"
#include "reference.h"

static int results;
static bool failed;

static void
check(const char *name, bool passed)
{
	printf("%s %d - %s\n", passed ? "ok" : "not ok", ++results, name);
	failed |= !passed;
}

static bool
routes_to(HpHash hash, int64_t key, uint32_t partitions, uint32_t id)
{
	return hp_partition_of(hash, key, hp_modulus(partitions)) == id &&
		   reference_partition_of(hash, key, partitions) == id;
}

static bool
routes_like_postgres(void)
{
	static const struct
	{
		int64_t key;
		uint32_t partitions;
		uint32_t id;
	} known[] = {
		{0, 3, 2},
		{0, 8, 0},
		{0, 10, 8},
		{0, 1024, 432},
		{1, 3, 2},
		{1, 8, 0},
		{1, 10, 0},
		{1, 1024, 952},
		{-1, 3, 2},
		{-1, 8, 5},
		{-1, 10, 9},
		{-1, 1024, 933},
		{INT64_MIN, 3, 1},
		{INT64_MIN, 8, 7},
		{INT64_MIN, 10, 9},
		{INT64_MIN, 1024, 383},
		{1ll << 32, 1024, 952},
		{42, 8, 2},
		{12, 3, 2},
		{7, 3, 1},
		{3, 3, 1},
		{8, 3, 0},
		{5, 3, 2},
		{10, 3, 1},
	};
	bool passed = true;

	for (size_t i = 0; i < LENGTH(known); i++)
		passed &= routes_to(HP_HASH_POSTGRES, known[i].key, known[i].partitions,
							known[i].id);
	return passed;
}

static uint32_t
route_pair(int32_t first, int32_t second)
{
	return hp_postgres_combine(hp_word_hash(HP_HASH_POSTGRES, first),
							   hp_postgres_word_hash(second)) %
		   8;
}

/* Next to a multiple of the modulus, a quotient is most easily wrong. */
static bool
agrees_with_reference(HpHash hash)
{
	Random random = {hash, 0};

	for (int i = 0; i < 500000; i++)
	{
		uint32_t partitions = random_magnitude(&random, 24) + i % 2;
		uint64_t key =
			i % 3 ? random_word(&random) : ~random_magnitude(&random, 64);

		if (i % 5 > 0)
			key += random_below(&random, 3) - 1 - key % partitions;
		if (hp_partition_of(hash, key, hp_modulus(partitions)) !=
			reference_partition_of(hash, key, partitions))
			return false;
	}
	return true;
}

int
main(void)
{
	check("the word 1 hashes as in PostgreSQL",
		  hp_postgres_word_hash(1) == 0x52d621058124e6d5);
	check("integers are routed as in PostgreSQL", routes_like_postgres());
	check("two columns are combined as in PostgreSQL",
		  route_pair(1, 2) == 1 && route_pair(2, 1) == 0);
	check(
		"mix64 is SplitMix64",
		hp_word_hash(HP_HASH_MIX64, 0) == 0xe220a8397b1dcdaf &&
			routes_to(HP_HASH_MIX64, 0, 1000003, 0xe220a8397b1dcdaf % 1000003));
	check("identity is signed",
		  routes_to(HP_HASH_IDENTITY, -1, 3, 2) &&
			  routes_to(HP_HASH_IDENTITY, INT64_MIN, 10, 2));
	check("a precomputed hash is unsigned",
		  routes_to(HP_HASH_PRECOMPUTED, -1, 10, 5));
	check("postgres equals the reference",
		  agrees_with_reference(HP_HASH_POSTGRES));
	check("mix64 equals the reference", agrees_with_reference(HP_HASH_MIX64));
	check("identity equals the reference",
		  agrees_with_reference(HP_HASH_IDENTITY));
	check("precomputed equals the reference",
		  agrees_with_reference(HP_HASH_PRECOMPUTED));
	printf("1..%d\n", results);
	return failed;
}
