/*
 * threads.c
 *		make bench-threads: the library's CPU engine on 1, 2, 4 ... threads.
 *
 * A call works on one thread, so each thread takes a slice of the keys.  A time
 * is the least of several runs by the clock, on memory that has been touched.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "api/hashpart.h"
#include "random.h"
#include "reference.h"

#define ROWS ((uint64_t) 1 << 26)
#define BUILD_ROWS (ROWS / 4)
#define PARTITIONS 1000
#define RUNS 5
#define MAX_THREADS 1024

typedef struct Slice
{
	uint64_t first;
	uint64_t rows;
	hashpart_context context;
	uint64_t offsets[PARTITIONS + 1];
} Slice;

static int64_t *keys, *sliced, *grouped;
static uint32_t *matches;
static hashpart_table table;
static Slice *slices;
static int nslices;

static void
stop(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	exit(EXIT_FAILURE);
}

static void
check(hashpart_result result)
{
	if (result != HASHPART_OK)
		stop(hashpart_message());
}

static void *
allocate(size_t size)
{
	void *memory = malloc(size);

	if (memory == NULL)
		stop("out of memory");
	return memory;
}

static void
copy(Slice *slice)
{
	memcpy(sliced + slice->first, keys + slice->first,
		   slice->rows * sizeof(*keys));
}

static void
partition(Slice *slice)
{
	check(hashpart_partition(&slice->context, HASHPART_POSTGRES,
							 keys + slice->first, sizeof(*keys), slice->rows,
							 PARTITIONS, slice->offsets, sliced + slice->first,
							 NULL, 0));
}

/* Move a slice's runs to where one call on all keys would have put them. */
static void
gather(Slice *slice)
{
	for (int id = 0; id < PARTITIONS; id++)
	{
		uint64_t place = 0;

		for (const Slice *other = slices; other < slices + nslices; other++)
			place += other->offsets[id + (other < slice)];
		memcpy(grouped + place, sliced + slice->first + slice->offsets[id],
			   (slice->offsets[id + 1] - slice->offsets[id]) * sizeof(*keys));
	}
}

static void
probe(Slice *slice)
{
	check(hashpart_probe(&slice->context, keys + slice->first, slice->rows,
						 &table, matches + slice->first));
}

static double
time_ms(void (*step)(Slice *))
{
	double best = INFINITY;

	for (int run = 0; run < RUNS; run++)
	{
		struct timespec start, end;

		clock_gettime(CLOCK_MONOTONIC, &start);
#pragma omp parallel for num_threads(nslices)
		for (int i = 0; i < nslices; i++)
			step(&slices[i]);
		clock_gettime(CLOCK_MONOTONIC, &end);
		best = fmin(best, (double) (end.tv_sec - start.tv_sec) * 1e3 +
							  (double) (end.tv_nsec - start.tv_nsec) / 1e6);
	}
	return best;
}

static void
cut_slices(void)
{
	slices = allocate(nslices * sizeof(Slice));
	for (int i = 0; i < nslices; i++)
	{
		Slice *slice = &slices[i];

		slice->first = ROWS * i / nslices;
		slice->rows = ROWS * (i + 1) / nslices - slice->first;
		slice->context = (hashpart_context){.measure = 1};
		partition(slice);
		probe(slice);
		slice->context.scratch = allocate(slice->context.scratch_size);
		slice->context.measure = 0;
	}
}

/* The first keys are distinct and go in the table; the others repeat them. */
static void
make_input(void)
{
	hashpart_context cpu = {.measure = 1};
	Random random = {0};

	keys = allocate(ROWS * sizeof(*keys));
	for (uint64_t row = 0; row < ROWS; row++)
		keys[row] = row < BUILD_ROWS ? (int64_t) random_word(&random) :
									   keys[random_below(&random, BUILD_ROWS)];
	matches = allocate(ROWS * sizeof(*matches));
	check(hashpart_build(&cpu, keys, BUILD_ROWS, &table, matches));
	table.memory = allocate(table.size);
	cpu.measure = 0;
	check(hashpart_build(&cpu, keys, BUILD_ROWS, &table, matches));
}

static void
verify(const int64_t *expected)
{
	if (memcmp(grouped, expected, ROWS * sizeof(*keys)) != 0)
		stop("the partitions differ from the reference's");
	for (uint64_t row = 0; row < ROWS; row++)
		if (matches[row] >= BUILD_ROWS || keys[matches[row]] != keys[row])
			stop("a probe gave the wrong row");
	memset(grouped, 0, ROWS * sizeof(*keys));
	memset(matches, 0xff, ROWS * sizeof(*matches));
}

int
main(int argc, char **argv)
{
	static uint64_t offsets[PARTITIONS + 1];
	static int64_t *expected;
	long most = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	double alone_ms = 0;
	double probe_alone_ms = 0;

	if (most < 1 || most > MAX_THREADS)
		stop("THREADS must be from 1 to 1024");
	make_input();
	sliced = allocate(ROWS * sizeof(*keys));
	grouped = allocate(ROWS * sizeof(*keys));
	expected = allocate(ROWS * sizeof(*keys));
	reference_partition(&(HpPartitionJob){.rows = ROWS,
										  .partitions = PARTITIONS,
										  .hash = HP_HASH_POSTGRES,
										  .key_width = sizeof(*keys),
										  .keys = keys,
										  .keys_out = expected,
										  .offsets = offsets,
										  .ids = (uint32_t *) sliced});

	puts("threads  copy ms  partition ms  speed-up  over copy  gather ms  "
		 "probe ms  speed-up");
	for (int power = 1; nslices < most; power *= 2)
	{
		double copy_ms, partition_ms, gather_ms, probe_ms;

		nslices = power < most ? power : most;
		cut_slices();
		copy_ms = time_ms(copy);
		partition_ms = time_ms(partition);
		gather_ms = time_ms(gather);
		probe_ms = time_ms(probe);
		verify(expected);
		if (nslices == 1)
		{
			alone_ms = partition_ms;
			probe_alone_ms = probe_ms;
		}
		printf("%7d %8.1f %13.1f %9.2f %10.2f %10.1f %9.1f %9.2f\n", nslices,
			   copy_ms, partition_ms, alone_ms / partition_ms,
			   partition_ms / copy_ms, gather_ms, probe_ms,
			   probe_alone_ms / probe_ms);
		for (int i = 0; i < nslices; i++)
			free(slices[i].context.scratch);
		free(slices);
	}
	return EXIT_SUCCESS;
}
