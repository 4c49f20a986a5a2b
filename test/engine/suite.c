/*
 * suite.c
 *		Run each test on each engine, and print TAP.
 *
 * A test's cases depend only on the seed, the size and its place in the list,
 * so --only repeats a failure.
 */
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "suite.h"

#define SMALL_ROW_BITS 15
#define FAILURES_SHOWN 5

typedef struct Run
{
	Suite suite;
	int listed_engines;
	uint64_t seed;
	const char *only;
	int tests_seen;
	int results;
	bool failed;
} Run;

static Run run = {.seed = 1, .only = "", .suite.small = SANITIZED};

void *
allocate(size_t size)
{
	void *memory = malloc(size ? size : 1);

	if (!memory)
		bail_out("out of memory");
	return memory;
}

void
bail_out(const char *reason)
{
	printf("Bail out! %s, in: %s\n", reason, run.suite.current_case);
	exit(EXIT_FAILURE);
}

void
fail(Engine *engine, const char *format, ...)
{
	va_list arguments;

	if (engine->failures++ >= FAILURES_SHOWN)
		return;
	printf("# %s: %s\n#     ", engine->name, run.suite.current_case);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

static void
print_result(const Test *test, Engine *engine)
{
	bool passed = engine->methods ? engine->failures == 0 : !engine->required;

	printf("%s %d - %s: %s", passed ? "ok" : "not ok", ++run.results,
		   engine->name, test->name);
	if (!engine->methods)
		printf(" # %s%s", passed ? "SKIP " : "", engine->skip_reason);
	putchar('\n');
	run.failed |= !passed;
	engine->failures = 0;
}

static void
run_tests(const Test *tests)
{
	for (const Test *test = tests; test->name; test++)
	{
		run.suite.random =
			(Random){hp_mix64_combine(run.seed << 8, run.tests_seen++), 0};
		if (!strstr(test->name, run.only))
			continue;
		if (run.suite.nengines > 0)
			test->run(&run.suite);
		for (int i = 0; i < run.listed_engines; i++)
			print_result(test, &run.suite.engines[i]);
	}
}

static void
parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{"seed", required_argument, NULL, 's'},
		{"only", required_argument, NULL, 'o'},
		{"small", no_argument, NULL, 'm'},
		{"full", no_argument, NULL, 'f'},
		{0}};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
	{
		if (option == 's')
			run.seed = strtoull(optarg, NULL, 0);
		else if (option == 'o')
			run.only = optarg;
		else if (option == 'm' || option == 'f')
			run.suite.small = option == 'm';
		else
			break;
	}
	if (option != -1 || optind < argc)
	{
		fprintf(
			stderr,
			"usage: %s [--seed N] [--small | --full] [--only PART_OF_NAME]\n",
			argv[0]);
		exit(2);
	}
}

int
main(int argc, char **argv)
{
	Suite *suite = &run.suite;

	parse_options(argc, argv);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("# seed %" PRIu64 "\n", run.seed);

	run.listed_engines = list_engines(suite->engines);
	while (suite->nengines < run.listed_engines &&
		   suite->engines[suite->nengines].methods)
		suite->nengines++;
	if (suite->nengines > 0)
		suite->row_bits =
			suite->small ? SMALL_ROW_BITS : suite->engines[0].methods->row_bits;

	run_tests(partition_tests);
	run_tests(match_tests);
	printf("1..%d\n", run.results);
	return run.failed || run.results == 0;
}
