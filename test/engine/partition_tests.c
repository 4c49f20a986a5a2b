/*
 * partition_tests.c
 *		The cases of the partition job.
 *
 * Each test fixes what it is about and leaves the rest to the seed.  The
 * engines' thresholds lie on powers of two or three times one.
 */
#include "partition_case.h"

/* Offsets take time for each partition, so few cases go higher. */
#define USUAL_PARTITION_BITS 18

static const uint32_t typical_partitions[] = {3,	32,	   256,	  1000,
											  5000, 65536, 300007};

static uint64_t
most_rows(const Suite *suite)
{
	return (uint64_t) 1 << suite->row_bits;
}

/* Between a half and the whole of most_rows() / divisor. */
static uint64_t
some_rows(Suite *suite, uint64_t divisor)
{
	uint64_t half = most_rows(suite) / divisor / 2;

	return half + random_below(&suite->random, half + 1);
}

static void
set_hash(PartitionCase *c, HpHash hash, uint32_t key_width)
{
	c->hash = hash;
	c->key_width = hash == HP_HASH_PRECOMPUTED ? 8 : key_width;
}

/* Random keys, keys_out and offsets, and perhaps ids and narrow columns. */
static PartitionCase
make_case(Suite *suite, uint64_t rows, uint32_t partitions)
{
	static const uint8_t widths[] = {1, 2, 4, 4, 6, 8, 8, 8, 16};
	Random *random = &suite->random;
	PartitionCase c = {.rows = rows, .partitions = partitions};
	HpHash hash = random_below(random, HP_HASH_PRECOMPUTED + 1);

	set_hash(&c, hash, 4 << random_below(random, 2));
	c.outputs = random_below(random, 4) ? WANT_KEYS | WANT_OFFSETS : WANT_ALL;
	c.ncolumns = random_below(random, 3);
	for (uint32_t i = 0; i < c.ncolumns; i++)
		c.widths[i] = RANDOM_ITEM(random, widths);
	return c;
}

static void
check_size(Suite *suite, uint64_t rows, uint32_t partitions)
{
	PartitionCase c = make_case(suite, rows, partitions);

	check_partition(suite, &c);
}

static void
test_no_rows(Suite *suite)
{
	static const uint32_t partitions[] = {1, 5, 70000};

	for (size_t i = 0; i < LENGTH(partitions); i++)
		for (unsigned outputs = 0; outputs <= WANT_ALL; outputs++)
		{
			PartitionCase c = make_case(suite, 0, partitions[i]);

			c.outputs = outputs;
			check_partition(suite, &c);
		}
}

static void
test_one_partition(Suite *suite)
{
	check_size(suite, 1, 1);
	check_size(suite, most_rows(suite) + 1, 1);
}

static void
test_hashes(Suite *suite)
{
	static const uint32_t partitions[] = {1,	2,	  3,	 7,
										  1000, 1024, 65535, 1000003};

	for (HpHash hash = 0; hash <= HP_HASH_PRECOMPUTED; hash++)
		for (uint32_t width = 4; width <= 8; width += 4)
			for (size_t i = 0; i < LENGTH(partitions); i++)
			{
				PartitionCase c = make_case(suite, 3001, partitions[i]);

				set_hash(&c, hash, width);
				c.shape = KEYS_EXTREME;
				c.outputs = WANT_IDS | WANT_KEYS;
				check_partition(suite, &c);
			}
}

static void
test_partition_thresholds(Suite *suite)
{
	for (int bits = 1; bits <= USUAL_PARTITION_BITS; bits++)
		for (int step = -1; step <= 1; step++)
		{
			check_size(suite, some_rows(suite, 4), (1 << bits) + step);
			if (!suite->small)
				check_size(suite, some_rows(suite, 8), (3 << bits) / 2 + step);
		}
}

static void
test_row_thresholds(Suite *suite)
{
	Random *random = &suite->random;

	for (int bits = 1; bits <= suite->row_bits; bits++)
		for (int step = -1; step <= 1; step++)
		{
			check_size(suite, (1 << bits) + step,
					   RANDOM_ITEM(random, typical_partitions));
			if (!suite->small)
				check_size(suite, (3 << bits) / 4 + step + (bits == 1),
						   RANDOM_ITEM(random, typical_partitions));
		}
}

static void
test_millions_of_partitions(Suite *suite)
{
	static const uint32_t partitions[] = {(1 << 20) + 1, (1 << 22) - 1,
										  (1 << 22) + 1, HP_MAX_PARTITIONS - 1};
	PartitionCase c;

	for (size_t i = 0; i < (suite->small ? 1 : LENGTH(partitions)); i++)
	{
		c = make_case(suite, some_rows(suite, 1), partitions[i]);
		c.shape = KEYS_EXTREME;
		c.outputs = i % 2 ? WANT_KEYS | WANT_IDS : WANT_ALL;
		check_partition(suite, &c);
	}
	c = make_case(suite, 100, HP_MAX_PARTITIONS);
	c.outputs = suite->small ? WANT_KEYS : WANT_ALL;
	check_partition(suite, &c);
}

static void
test_outputs(Suite *suite)
{
	static const uint32_t partitions[] = {1, 30, 1000, 70000};

	for (size_t i = 0; i < LENGTH(partitions); i++)
		for (unsigned outputs = 0; outputs <= WANT_ALL; outputs++)
			for (uint32_t ncolumns = 0; ncolumns <= 2; ncolumns++)
			{
				PartitionCase c =
					make_case(suite, some_rows(suite, 16), partitions[i]);

				c.outputs = outputs;
				c.ncolumns = ncolumns;
				c.widths[0] = 8;
				c.widths[1] = 4;
				c.unwanted_column = !random_below(&suite->random, 4);
				check_partition(suite, &c);
			}
}

static void
test_skew(Suite *suite)
{
	static const uint32_t partitions[] = {5, 256, 1000, 65536};

	for (KeyShape shape = 0; shape < KEY_SHAPES; shape++)
		for (size_t i = 0; i < LENGTH(partitions); i++)
		{
			PartitionCase c =
				make_case(suite, some_rows(suite, 1), partitions[i]);

			c.shape = shape;
			if (shape == KEYS_LAST_PARTITION)
				c.hash = HP_HASH_IDENTITY;
			check_partition(suite, &c);
		}
}

static void
test_widths(Suite *suite)
{
	for (uint32_t width = 1; width <= HP_MAX_COLUMN_WIDTH; width++)
		for (int many = 0; many <= 1; many++)
		{
			uint32_t partitions = 2 + random_below(&suite->random, 2000);
			PartitionCase c = make_case(suite, some_rows(suite, 16),
										partitions + many * 60000);

			c.ncolumns = 1;
			c.widths[0] = width;
			check_partition(suite, &c);
		}
}

static void
test_many_columns(Suite *suite)
{
	static const uint32_t counts[] = {
		3, 4, 5, 8, 9, 16, 17, 33, 65, 257, HP_MAX_COLUMNS};

	for (size_t i = 0; i < LENGTH(counts) - suite->small; i++)
		for (int many = 0; many <= 1; many++)
		{
			PartitionCase c = make_case(suite, some_rows(suite, 2 * counts[i]),
										many ? 70000 : 100);

			c.ncolumns = counts[i];
			for (uint32_t j = 0; j < c.ncolumns; j++)
				c.widths[j] = random_magnitude(&suite->random, 6);
			check_partition(suite, &c);
		}
}

/* Far more than fits a cache, or one tile for each block. */
static void
test_large(Suite *suite)
{
	static const uint32_t partitions[] = {32, 1000, 4096, 4000, 5000, 300007};
	static const uint8_t widths[] = {1, 6, 0, 2, 16, 8};
	static const KeyShape shapes[] = {KEYS_RANDOM, KEYS_ZIPF,	KEYS_RANDOM,
									  KEYS_EQUAL,  KEYS_RANDOM, KEYS_ZIPF};

	for (size_t i = 0; i < LENGTH(partitions); i++)
	{
		PartitionCase c =
			make_case(suite, 8 * most_rows(suite) + i, partitions[i]);

		c.ncolumns = widths[i] > 0;
		c.widths[0] = widths[i];
		c.shape = shapes[i];
		check_partition(suite, &c);
	}
}

static void
test_anything(Suite *suite)
{
	Random *random = &suite->random;

	for (int i = 0; i < (suite->small ? 50 : 400); i++)
	{
		uint64_t rows = random_magnitude(random, suite->row_bits);
		PartitionCase c = make_case(
			suite, rows, random_magnitude(random, USUAL_PARTITION_BITS));

		c.shape = random_below(random, KEY_SHAPES);
		c.outputs = random_below(random, WANT_ALL + 1);
		c.widths[1] = 1 + random_below(random, HP_MAX_COLUMN_WIDTH);
		check_partition(suite, &c);
	}
}

/* Nothing runs, so the jobs may be as large as they like. */
static void
check_scratch(Engine *engine, uint64_t rows, uint32_t partitions, bool offsets)
{
	static uint64_t unused[2];
	HpColumn column = {unused, unused, 8};
	HpPartitionJob job = {.rows = rows,
						  .partitions = partitions,
						  .key_width = 8,
						  .ncolumns = 1,
						  .keys = unused,
						  .columns = &column,
						  .keys_out = unused,
						  .offsets = offsets ? unused : NULL};
	size_t size = engine->methods->partition_scratch(engine, &job);
	size_t limit = 17 * rows + (offsets ? 16ull * partitions : 0) + (32 << 20);

	if (size > limit)
		fail(engine, "%llu rows and %u partitions take %zu bytes, over %zu",
			 (unsigned long long) rows, partitions, size, limit);
}

static void
test_scratch(Suite *suite)
{
	static const uint64_t rows[] = {10, 1 << 20, 200000000, 5000000000};
	static const uint32_t partitions[] = {3, 1000, 5000, HP_MAX_PARTITIONS};

	strcpy(suite->current_case, "8-byte keys and an 8-byte column");
	for (int e = 0; e < suite->nengines; e++)
		for (size_t i = 0; i < LENGTH(rows); i++)
			for (size_t j = 0; j < LENGTH(partitions); j++)
			{
				check_scratch(&suite->engines[e], rows[i], partitions[j],
							  false);
				check_scratch(&suite->engines[e], rows[i], partitions[j], true);
			}
}

const Test partition_tests[] = {
	{"partition no rows", test_no_rows},
	{"partition into one", test_one_partition},
	{"partition extreme keys by each hash", test_hashes},
	{"partition counts around thresholds", test_partition_thresholds},
	{"partition row counts around thresholds", test_row_thresholds},
	{"partition into millions", test_millions_of_partitions},
	{"partition with each set of outputs", test_outputs},
	{"partition skewed keys", test_skew},
	{"partition values of each width", test_widths},
	{"partition many columns", test_many_columns},
	{"partition large inputs", test_large},
	{"partition random jobs", test_anything},
	{"partition with scratch for one copy of the input", test_scratch},
	{0},
};
