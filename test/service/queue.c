/*
 * queue.c
 *		How long a program waits behind one that never ends.
 *
 * The service's queue is linked with this file's clock and programs.  The first
 * program queues the second, and time passes only while that one waits.
 */
#include <stdio.h>
#include <stdlib.h>

#include "protocol/protocol.h"
#include "service/queue.h"
#include "service/threads.h"

#define STEP_MS 30
#define NEVER (-1)
#define MILLION 1000000

typedef struct Case
{
	const char *name;
	uint64_t first_rows;
	uint64_t second_rows;
	int caller_leaves_at;
	int starts_at; /* expected of the second */
} Case;

static const Case cases[] = {
	{"a turn ends after 250 ms", MILLION, 9 * MILLION, NEVER, 270},
	{"a million rows wait 200 ms at most", MILLION, MILLION, NEVER, 210},
	{"a small program does not wait", MILLION, 1000, NEVER, 0},
	{"nor is it waited for", 1000, MILLION, NEVER, 0},
	{"a caller may leave the queue", MILLION, MILLION, 60, NEVER}};

static const Case *current;
static int now;
static int started_at;
static HpVerdict second_verdict;

static bool
goes_on(void *caller)
{
	(void) caller;
	now += STEP_MS;
	return now != current->caller_leaves_at;
}

static HpProgramRun first = {.threads = HP_MAX_THREADS, .goes_on = goes_on};
static HpProgramRun second = {.threads = 1, .goes_on = goes_on};

double
hp_clock_ms(void)
{
	return now;
}

HpVerdict
hp_run_program(HpProgramRun *run)
{
	if (run == &first)
		second_verdict =
			hp_run_in_turn(&second, current->second_rows, HP_MAX_THREADS);
	else
		started_at = now;
	return HP_VERDICT_DONE;
}

int
main(void)
{
	size_t count = sizeof(cases) / sizeof(Case);

	printf("1..%zu\n", count);
	for (current = cases; current < cases + count; current++)
	{
		HpVerdict expected =
			current->starts_at == NEVER ? HP_VERDICT_STOPPED : HP_VERDICT_DONE;

		now = 0;
		started_at = NEVER;
		hp_run_in_turn(&first, current->first_rows, HP_MAX_THREADS);
		printf("%s - %s\n",
			   started_at == current->starts_at && second_verdict == expected ?
				   "ok" :
				   "not ok",
			   current->name);
	}
	return EXIT_SUCCESS;
}
