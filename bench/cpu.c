/*
 * cpu.c
 *		Time the CPU engine on one core beside the sequential reference.
 *
 * A time is the least processor time of several runs, ours and the baseline's
 * in turn, on memory that has been touched before.
 */
#include <stdbool.h>
#include <time.h>

#include "chains.h"
#include "lib/cpu.h"
#include "lib/cpu_ids.h"
#include "random.h"
#include "reference.h"
#include "report.h"

#define GRID_ROWS (1 << 25)
#define COPY_SIZE ((size_t) 1 << 28)
#define MAX_COLUMNS 2

typedef enum Output
{
	OUTPUT_ROWS, /* and offsets */
	OUTPUT_ROWS_ALONE,
	OUTPUT_COUNTS,
	OUTPUT_IDS
} Output;

typedef struct PartitionCase
{
	const char *suite;
	const char *name;
	uint64_t rows;
	uint32_t partitions;
	uint32_t ncolumns; /* of 8 bytes, like the keys */
	HpHash hash;
	Output output;
} PartitionCase;

typedef struct MatchCase
{
	const char *name;
	uint32_t build_rows;
	uint32_t probe_rows;
	uint32_t distinct_keys;
	uint32_t hit_percent;
} MatchCase;

static const PartitionCase partition_cases[] = {
	{"grid", "keys", GRID_ROWS, 32, 0, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"grid", "keys", GRID_ROWS, 1000, 0, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"grid", "keys", GRID_ROWS, 65536, 0, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"batch", "one column", 1 << 15, 1024, 1, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"batch", "one column", 1 << 19, 1024, 1, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"batch", "one column", 1 << 19, 10000, 1, HP_HASH_POSTGRES, OUTPUT_ROWS},
	{"batch", "two; precomputed", 1 << 17, 1024, 2, HP_HASH_PRECOMPUTED,
	 OUTPUT_ROWS},
	{"batch", "no offsets", 1 << 17, 16777216, 1, HP_HASH_POSTGRES,
	 OUTPUT_ROWS_ALONE},
	{"batch", "counts alone", 1 << 17, 1024, 0, HP_HASH_POSTGRES,
	 OUTPUT_COUNTS},
	{"batch", "ids alone", 1 << 17, 1000, 0, HP_HASH_POSTGRES, OUTPUT_IDS},
};

static const MatchCase match_cases[] = {
	{"2000; all hit", 2000, 64000, 2000, 100},
	{"2000; half hit", 2000, 64000, 2000, 50},
	{"8000; all hit", 8000, 32000, 8000, 100},
	{"32000; all hit", 32000, 128000, 32000, 100},
	{"32000; half hit", 32000, 128000, 32000, 50},
	{"32000 of 100 keys", 32000, 128000, 100, 100},
	{"1000000; all hit", 1000000, 4000000, 1000000, 100},
};

static Random generator;

static void
stop(const char *name, const char *reason)
{
	fprintf(stderr, "%s: %s\n", name, reason);
	exit(EXIT_FAILURE);
}

static void *
allocate(size_t size)
{
	void *memory = malloc(size + 1);

	if (!memory)
		stop("malloc", "out of memory");
	random_fill(&generator, memory, size);
	return memory;
}

static double
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double) now.tv_sec * 1e3 + (double) now.tv_nsec / 1e6;
}

static void
keep_best(double *best_ms, double start_ms)
{
	*best_ms = fmin(*best_ms, now_ms() - start_ms);
}

static double
measure_copy_gbps(void)
{
	char *from = allocate(COPY_SIZE);
	char *to = allocate(COPY_SIZE);
	double best_ms = INFINITY;

	for (int run = 0; run < 5; run++)
	{
		double start_ms = now_ms();

		memcpy(to, from, COPY_SIZE);
		keep_best(&best_ms, start_ms);
	}
	if (memcmp(to, from, COPY_SIZE) != 0)
		stop("memcpy", "the copy differs");
	free(from);
	free(to);
	return 2 * COPY_SIZE / (best_ms * 1e6);
}

static int
count_runs(uint64_t rows)
{
	return rows > 1 << 20 ? 5 : 25;
}

/* in[0] holds the keys.  The reference works in ids and offsets. */
static HpPartitionJob
make_job(const PartitionCase *c, void **in, HpColumn *columns, bool reference)
{
	HpPartitionJob job = {.rows = c->rows,
						  .partitions = c->partitions,
						  .hash = c->hash,
						  .key_width = 8,
						  .ncolumns = c->ncolumns,
						  .keys = in[0],
						  .columns = columns};

	for (uint32_t i = 0; i < c->ncolumns; i++)
		columns[i] = (HpColumn){in[i + 1], allocate(c->rows * 8), 8};
	if (c->output == OUTPUT_ROWS || c->output == OUTPUT_ROWS_ALONE)
		job.keys_out = allocate(c->rows * 8);
	if (c->output == OUTPUT_ROWS || c->output == OUTPUT_COUNTS || reference)
		job.offsets = allocate((c->partitions + 1) * sizeof(uint64_t));
	if (c->output == OUTPUT_IDS || reference)
		job.ids = allocate(c->rows * sizeof(uint32_t));
	return job;
}

/* Compare and free an output, and return the bytes that the engine wrote. */
static size_t
settle(const PartitionCase *c, void *ours, void *theirs, size_t size)
{
	size_t written = ours ? size : 0;

	if (ours && memcmp(ours, theirs, size) != 0)
		stop(c->name, "the output differs from the reference's");
	free(ours);
	free(theirs);
	return written;
}

static size_t
settle_job(const PartitionCase *c, const HpPartitionJob *ours,
		   const HpPartitionJob *theirs)
{
	size_t written = settle(c, ours->keys_out, theirs->keys_out, c->rows * 8);

	written += settle(c, ours->offsets, theirs->offsets,
					  (c->partitions + 1) * sizeof(uint64_t));
	written += settle(c, ours->ids, theirs->ids, c->rows * sizeof(uint32_t));
	for (uint32_t i = 0; i < c->ncolumns; i++)
		written += settle(c, ours->columns[i].out, theirs->columns[i].out,
						  c->rows * 8);
	return written;
}

static void
bench_partition(BenchReport *report, const PartitionCase *c)
{
	BenchCase result = {c->suite, c->name,		   c->rows,
						8,		  8 * c->ncolumns, c->partitions,
						0,		  INFINITY,		   INFINITY};
	void *in[MAX_COLUMNS + 1];
	HpColumn columns[2][MAX_COLUMNS];
	HpPartitionJob ours;
	HpPartitionJob theirs;
	void *scratch;

	for (uint32_t i = 0; i <= c->ncolumns; i++)
		in[i] = allocate(c->rows * 8);
	ours = make_job(c, in, columns[0], false);
	theirs = make_job(c, in, columns[1], true);
	scratch = allocate(hp_cpu_partition_scratch(&ours));
	for (int run = 0; run < count_runs(c->rows); run++)
	{
		double start_ms = now_ms();

		hp_cpu_partition(&ours, scratch);
		keep_best(&result.ours_ms, start_ms);
		start_ms = now_ms();
		reference_partition(&theirs);
		keep_best(&result.baseline_ms, start_ms);
	}
	result.bytes =
		c->rows * 8 * (c->ncolumns + 1) + settle_job(c, &ours, &theirs);
	report_case(report, &result);
	for (uint32_t i = 0; i <= c->ncolumns; i++)
		free(in[i]);
	free(scratch);
}

/* Keys as a join sends them: hashes from one partition. */
static HpMatchJob
make_match_job(const MatchCase *c, uint64_t *keys)
{
	for (uint32_t row = 0; row < c->build_rows; row++)
		keys[row] = hp_mix64_combine(0, row % c->distinct_keys) << 10;
	for (uint32_t row = 0; row < c->probe_rows; row++)
		keys[c->build_rows + row] =
			random_below(&generator, 100) < c->hit_percent ?
				keys[random_below(&generator, c->build_rows)] :
				random_word(&generator) << 10;
	return (HpMatchJob){.build_rows = c->build_rows,
						.probe_rows = c->probe_rows,
						.build_keys = keys,
						.probe_keys = keys + c->build_rows};
}

static HpMatchJob
with_answers(HpMatchJob job, uint32_t *answers)
{
	job.next_match = answers;
	job.first_match = answers + job.build_rows;
	return job;
}

static void
bench_match(BenchReport *report, const MatchCase *c)
{
	uint64_t rows = c->build_rows + c->probe_rows;
	BenchCase result = {"match", c->name,	rows,	  8,	   0,
						1,		 12 * rows, INFINITY, INFINITY};
	uint64_t *keys = allocate(rows * sizeof(uint64_t));
	uint32_t *answers = allocate(2 * rows * sizeof(uint32_t));
	HpMatchJob ours = with_answers(make_match_job(c, keys), answers);
	HpMatchJob theirs = with_answers(ours, answers + rows);
	void *scratch = allocate(hp_cpu_match_scratch(&ours));
	uint32_t *slots = allocate((2 * c->build_rows + 1) * sizeof(uint32_t));
	const char *fault;
	uint32_t row;

	for (int run = 0; run < count_runs(rows); run++)
	{
		double start_ms = now_ms();

		hp_cpu_match(&ours, scratch);
		keep_best(&result.ours_ms, start_ms);
		start_ms = now_ms();
		reference_match(&theirs, slots);
		keep_best(&result.baseline_ms, start_ms);
	}
	fault = compare_chains(&ours, &theirs, &row);
	if (fault)
		stop(c->name, fault);
	report_case(report, &result);
	free(keys);
	free(answers);
	free(scratch);
	free(slots);
}

/* The arguments are a CSV file and a suite; each may be empty or missing. */
int
main(int argc, char **argv)
{
	static const char *const simd_names[] = {"none", "AVX2", "AVX-512"};
	const char *suite = argc > 2 ? argv[2] : "";
	BenchReport report;

	printf("vector instructions: %s\n", simd_names[hp_cpu_simd()]);
	report = report_begin(argc > 1 ? argv[1] : NULL, measure_copy_gbps());
	for (size_t i = 0; i < LENGTH(partition_cases); i++)
		if (strstr(partition_cases[i].suite, suite))
			bench_partition(&report, &partition_cases[i]);
	for (size_t i = 0; i < LENGTH(match_cases); i++)
		if (strstr("match", suite))
			bench_match(&report, &match_cases[i]);
	report_end(&report);
	return 0;
}
