/*
 * program_fuzz.c
 *		Run random programs under the sanitizers.
 *
 * One that passes the check must not crash, hang or leak, however short memory
 * is and whenever its caller leaves.
 *
 *	SEED=n		of the inputs and the programs (default 1)
 *	PROGRAMS=n	how many
 *	FIRST=n		the number of the first, to repeat one that has failed
 */
#include <inttypes.h>
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/cpu.h"
#include "program_case.h"

#define DEFAULT_PROGRAMS 2000
#define PROGRAMS_PER_INPUTS 40
#define MAX_THREADS 3
#define PATIENCE_SECONDS 180

/* Joins may explode, so the caller leaves after so many questions at most. */
#define MAX_QUESTIONS 48

/* What programs that ran to their end have had in a stage with rows. */
typedef struct Coverage
{
	bool operators[HP_NUM_OPERATORS];
	bool steps[HP_NUM_STEP_KINDS];
	bool roles[HP_NUM_ROLES];
	bool verdicts[HP_VERDICT_STOPPED + 1]; /* of any program */
} Coverage;

typedef struct Caller
{
	atomic_int questions_left;
	char *result;
	size_t result_size;
} Caller;

typedef struct Loop
{
	void (*task)(void *argument, uint32_t i);
	void *argument;
	uint32_t count;
	atomic_uint next;
} Loop;

static char failure_line[80];
static atomic_long live_allocations;
static atomic_long allocations_until_failure;

static void
name_failure(void)
{
	if (write(STDOUT_FILENO, failure_line, strlen(failure_line)) < 0)
		_exit(EXIT_FAILURE);
}

static void
give_up(int signal_number)
{
	(void) signal_number;
	name_failure();
	_exit(EXIT_FAILURE);
}

static void
require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "# it is not so that %s\n", what);
	give_up(0);
}

static void *
allocate(size_t size)
{
	if (--allocations_until_failure == 0)
		return NULL;
	live_allocations++;
	return malloc(size);
}

static void
release(void *memory)
{
	live_allocations--;
	free(memory);
}

static const char *
finish(void)
{
	return NULL;
}

/* All that programs use of it. */
const HpEngine hp_cpu_engine = {
	.allocate = allocate, .release = release, .finish = finish};

static void *
take_tasks(void *argument)
{
	Loop *loop = argument;

	for (uint32_t i; (i = loop->next++) < loop->count;)
		loop->task(loop->argument, i);
	return NULL;
}

static void
parallel_for(int threads, uint32_t count,
			 void (*task)(void *argument, uint32_t i), void *argument)
{
	Loop loop = {task, argument, count, 0};
	pthread_t helpers[MAX_THREADS];
	uint32_t started = 0;

	while (started + 1 < (uint32_t) threads && started + 1 < count &&
		   pthread_create(&helpers[started], NULL, take_tasks, &loop) == 0)
		started++;
	take_tasks(&loop);
	while (started > 0)
		pthread_join(helpers[--started], NULL);
}

static bool
goes_on(void *argument)
{
	return ((Caller *) argument)->questions_left-- > 0;
}

static void *
allocate_result(void *argument, size_t size)
{
	Caller *self = argument;

	self->result_size = size;
	return self->result = allocate(size);
}

static void
check_result(const HpProgramRun *run, const Caller *caller)
{
	const HpStage *stage = &run->program->stages[run->program->nstages - 1];
	size_t width = hp_row_words(&stage->header);
	const int64_t *words = (const int64_t *) caller->result;
	uint64_t kept =
		run->figures[run->program->nstages - 1].rows[stage->header.nsteps];

	require(stage->header.best == 0 || kept <= stage->header.best ?
				run->result_rows == kept :
				run->result_rows >= stage->header.best &&
					run->result_rows <= kept,
			"the result has the rows that came to the sink, or the best");
	require(run->result_rows * width * sizeof(int64_t) <= caller->result_size,
			"the rows lie in the result");
	for (uint32_t field = 0; field < stage->header.noutputs; field++)
		for (size_t row = 0;
			 hp_output_is_text(stage, field) && row < run->result_rows; row++)
		{
			HpBytes text = hp_text(words[row * width + field]);

			require((uintptr_t) text.data + text.size <= caller->result_size,
					"the texts lie in the result");
		}
}

static void
cover_term(Coverage *coverage, const HpStage *stage, uint32_t number)
{
	const HpTerm *term = &stage->terms[number];

	coverage->operators[term->op] = true;
	for (int i = 0; i < hp_arity(term->op); i++)
		cover_term(coverage, stage, term->arguments[i]);
}

static void
add_coverage(Coverage *coverage, const HpProgramRun *run)
{
	for (uint32_t number = 0; number < run->program->nstages; number++)
	{
		const HpStage *stage = &run->program->stages[number];

		for (uint32_t i = 0; i < stage->header.nsteps; i++)
			coverage->steps[stage->steps[i].kind] |=
				run->figures[number].rows[i + 1] > 0;
		if (run->figures[number].rows[stage->header.nsteps] == 0)
			continue;
		for (uint32_t i = 0; i < stage->header.noutputs; i++)
		{
			coverage->roles[stage->outputs[i].role] = true;
			cover_term(coverage, stage, stage->outputs[i].term);
		}
	}
}

static HpVerdict
run_program(Random *random, Heap *heap, const HpProgram *program,
			const HpProgramInput *inputs, Coverage *coverage)
{
	Caller caller = {.questions_left = one_in(random, 16) ?
										   (int) random_below(random, 12) :
										   MAX_QUESTIONS};
	HpProgramRun run = {
		.program = program,
		.inputs = inputs,
		.memory = one_in(random, 8) ? random_below(random, 1 << 20) : 16 << 20,
		.threads = 1 + (int) random_below(random, MAX_THREADS),
		.parallel_for = parallel_for,
		.goes_on = goes_on,
		.allocate_result = allocate_result,
		.caller = &caller,
		.figures =
			heap_copy(heap, NULL, program->nstages * sizeof(HpStageFigures))};
	HpVerdict verdict;

	allocations_until_failure =
		one_in(random, 8) ? (long) random_below(random, 50) : 0;
	verdict = hp_cpu_run_program(&run);
	coverage->verdicts[verdict] = true;
	if (verdict == HP_VERDICT_DONE)
	{
		check_result(&run, &caller);
		add_coverage(coverage, &run);
	}
	if (caller.result != NULL)
		release(caller.result);
	require(live_allocations == 0, "all memory is given back");
	require(run.peak_memory <= run.memory, "the limit on memory is kept");
	return verdict;
}

/* One in four has enough rows for all threads. */
static void
make_inputs(Random *random, Heap *heap, HpProgramInput *inputs)
{
	heap_clear(heap);
	for (int i = 0; i < CASE_INPUTS; i++)
		inputs[i] = random_input(
			random, heap,
			i == 0 && one_in(random, 4) ? 80000 : random_magnitude(random, 13));
}

static uint64_t
setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

static void
report(bool holds, const char *what)
{
	static int number;

	printf("%s %d - %s\n", holds ? "ok" : "not ok", ++number, what);
}

static void
report_coverage(const bool *is_met, size_t count, const char *what)
{
	for (size_t i = 0; i < count; i++)
		if (!is_met[i])
			printf("# number %zu is missing\n", i);
	report(memchr(is_met, false, count) == NULL, what);
}

int
main(void)
{
	uint64_t seed = setting("SEED", 1);
	uint64_t first = setting("FIRST", 0);
	uint64_t count = setting("PROGRAMS", DEFAULT_PROGRAMS);
	HpProgramInput inputs[CASE_INPUTS];
	Coverage coverage = {0};
	Heap input_heap = {0};
	uint64_t accepted = 0;
	uint64_t done = 0;

	signal(SIGALRM, give_up);
	signal(SIGABRT, give_up);
	__sanitizer_set_death_callback(name_failure);
	for (uint64_t number = first; number < first + count; number++)
	{
		Random random = {hp_mix64_combine(seed, number), 0};
		Heap heap = {0};
		HpProgram program;

		snprintf(failure_line, sizeof(failure_line),
				 "Bail out! SEED=%" PRIu64 " FIRST=%" PRIu64 "\n", seed,
				 number);
		alarm(PATIENCE_SECONDS);
		if (number == first || number % PROGRAMS_PER_INPUTS == 0)
			make_inputs(
				&(Random){hp_mix64_combine(~seed, number / PROGRAMS_PER_INPUTS),
						  0},
				&input_heap, inputs);

		program = random_program(&random, &heap, inputs,
								 (int) random_below(&random, 4));
		if (hp_program_is_sound(&program, inputs, CASE_INPUTS))
		{
			accepted++;
			done += run_program(&random, &heap, &program, inputs, &coverage) ==
					HP_VERDICT_DONE;
		}
		heap_clear(&heap);
	}
	heap_clear(&input_heap);

	printf("1..6\n# of %" PRIu64 " programs, %" PRIu64
		   " were accepted and %" PRIu64 " ran to their end\n",
		   count, accepted, done);
	report(accepted > count / 3 && accepted < count,
		   "a fair share is accepted, and not all");
	report(done > accepted / 4, "a fair share of those runs to its end");
	report_coverage(coverage.operators, LENGTH(coverage.operators),
					"every operator has given values");
	report_coverage(coverage.steps, LENGTH(coverage.steps),
					"every kind of step has passed rows");
	report_coverage(coverage.roles, LENGTH(coverage.roles),
					"every role has had rows");
	report_coverage(coverage.verdicts, LENGTH(coverage.verdicts),
					"every verdict has come");
	return EXIT_SUCCESS;
}
