/*
 * hashes.c
 *		Print the installed hashes and version, to be compared with SQL's.
 */
#include <inttypes.h>
#include <stdio.h>

#include <hashpart_device.h>

static void
print(hashpart_hash_kind hash, uint64_t row)
{
	printf("%" PRId64 "|%u\n", (int64_t) row,
		   hashpart_partition_of(hash, row, hashpart_modulus_of(1000)));
}

static void
print_pair(hashpart_hash_kind hash, uint64_t start)
{
	uint64_t row = hashpart_add_integer(hash, start, -5000000000);

	print(hash, hashpart_add_bytes(hash, row, "more than twelve bytes", 22));
}

int
main(void)
{
	print_pair(HASHPART_POSTGRES, 0);
	print_pair(HASHPART_MIX64, 0);
	print_pair(HASHPART_MIX64, hashpart_mix64_start(7));
	print(HASHPART_IDENTITY, hashpart_add_integer(HASHPART_IDENTITY, 0, -1));
	puts(hashpart_version());
	return 0;
}
