/*
 * program_fuzz.c
 *		Run random programs under the sanitizers, on both interpreters.
 *
 * One that passes the check must not crash, hang or leak, however short memory
 * is and whenever its caller leaves.  If it has only one right result, both
 * must give that.  The GPU's runs on a GPU or emulated, as this is linked.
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

#include "cuda/program/gpu_program.h"
#include "program_case.h"

#define DEFAULT_PROGRAMS 4000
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
	bool is_on_device;
	atomic_int questions_left;
	char *result;
	size_t result_size;
} Caller;

/* What can be compared of a run. */
typedef struct Outcome
{
	HpVerdict verdict;
	bool is_determinate;
	uint64_t digest;
	const HpStageFigures *figures;
} Outcome;

typedef struct Inputs
{
	Heap heap;
	HpProgramInput on_host[CASE_INPUTS];
	HpProgramInput on_device[CASE_INPUTS];
} Inputs;

typedef struct Loop
{
	void (*task)(void *argument, uint32_t i);
	void *argument;
	uint32_t count;
	atomic_uint next;
} Loop;

static const HpEngine *device;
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
allocate(void *argument, size_t size)
{
	if (--allocations_until_failure == 0)
		return NULL;
	live_allocations++;
	return ((Caller *) argument)->is_on_device ? device->allocate(size) :
												 malloc(size);
}

static void
release(void *argument, void *memory, size_t size)
{
	(void) size;
	live_allocations--;
	(((Caller *) argument)->is_on_device ? device->release : free)(memory);
}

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
	return self->result = allocate(&(Caller){0}, size);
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
add_coverage(Coverage *coverage, const HpProgram *program,
			 const HpStageFigures *figures)
{
	for (uint32_t number = 0; number < program->nstages; number++)
	{
		const HpStage *stage = &program->stages[number];

		for (uint32_t i = 0; i < stage->header.nsteps; i++)
			coverage->steps[stage->steps[i].kind] |=
				figures[number].rows[i + 1] > 0;
		if (figures[number].rows[stage->header.nsteps] == 0)
			continue;
		for (uint32_t i = 0; i < stage->header.noutputs; i++)
		{
			coverage->roles[stage->outputs[i].role] = true;
			cover_term(coverage, stage, stage->outputs[i].term);
		}
	}
}

static Outcome
run_program(const HpInterpreter *interpreter, Random *random, Heap *heap,
			const HpProgram *program, const HpProgramInput *inputs,
			Coverage *coverage)
{
	Caller caller = {.is_on_device = interpreter == &hp_gpu_interpreter,
					 .questions_left = one_in(random, 16) ?
										   (int) random_below(random, 12) :
										   MAX_QUESTIONS};
	HpProgramRun run = {
		.interpreter = interpreter,
		.program = program,
		.inputs = inputs,
		.memory = one_in(random, 8) ? random_below(random, 1 << 20) : 16 << 20,
		.threads = 1 + (int) random_below(random, MAX_THREADS),
		.parallel_for = parallel_for,
		.allocate = allocate,
		.release = release,
		.goes_on = goes_on,
		.allocate_result = allocate_result,
		.caller = &caller,
		.figures =
			heap_copy(heap, NULL, program->nstages * sizeof(HpStageFigures))};
	Outcome outcome = {.figures = run.figures};

	allocations_until_failure =
		one_in(random, 8) ? (long) random_below(random, 50) : 0;
	outcome.verdict = hp_run_program(&run);
	if (outcome.verdict == HP_VERDICT_BROKEN)
		fprintf(stderr, "# %s\n", run.failure);
	require(outcome.verdict != HP_VERDICT_BROKEN, "the device works");
	require(outcome.verdict != HP_VERDICT_TOO_WIDE, "the rows fit the device");
	coverage->verdicts[outcome.verdict] = true;
	if (outcome.verdict == HP_VERDICT_DONE)
	{
		check_result(&run, &caller);
		add_coverage(coverage, program, run.figures);
		outcome.is_determinate = run_is_determinate(&run);
		outcome.digest = digest_run(&run, caller.result);
	}
	if (caller.result != NULL)
		release(&(Caller){0}, caller.result, caller.result_size);
	require(live_allocations == 0, "all memory is given back");
	require(run.peak_memory <= run.memory, "the limit on memory is kept");
	return outcome;
}

/* The same input, with its vectors' data on the device. */
static HpProgramInput
upload_input(Heap *heap, HpProgramInput input)
{
	size_t count = (size_t) input.rows.nsegments * input.rows.ncolumns;
	HpVector *vectors =
		heap_copy(heap, input.rows.vectors, count * sizeof(HpVector));

	for (size_t i = 0; i < count; i++)
	{
		uint8_t *data = device->allocate(vectors[i].header.size);

		device->copy(data, vectors[i].data, vectors[i].header.size);
		vectors[i].data = data;
	}
	require(device->finish() == NULL, "the device takes the input");
	input.rows.vectors = vectors;
	return input;
}

static void
drop_inputs(Inputs *self)
{
	for (int i = 0; i < CASE_INPUTS; i++)
	{
		const HpPipelineInput *rows = &self->on_device[i].rows;

		for (size_t k = 0; k < (size_t) rows->nsegments * rows->ncolumns; k++)
			device->release((void *) rows->vectors[k].data);
	}
	heap_clear(&self->heap);
}

/* One in four has enough rows for all threads. */
static void
make_inputs(Random *random, Inputs *self)
{
	drop_inputs(self);
	for (int i = 0; i < CASE_INPUTS; i++)
	{
		self->on_host[i] = random_input(
			random, &self->heap,
			i == 0 && one_in(random, 4) ? 80000 : random_magnitude(random, 13));
		self->on_device[i] = upload_input(&self->heap, self->on_host[i]);
	}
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

static void
report_all_coverage(const Coverage *coverage)
{
	report_coverage(coverage->operators, LENGTH(coverage->operators),
					"every operator has given values");
	report_coverage(coverage->steps, LENGTH(coverage->steps),
					"every kind of step has passed rows");
	report_coverage(coverage->roles, LENGTH(coverage->roles),
					"every role has had rows");
	report_coverage(coverage->verdicts, LENGTH(coverage->verdicts),
					"every verdict has come");
}

int
main(void)
{
	uint64_t seed = setting("SEED", 1);
	uint64_t first = setting("FIRST", 0);
	uint64_t count = setting("PROGRAMS", DEFAULT_PROGRAMS);
	Inputs inputs = {0};
	Coverage on_cpu = {0};
	Coverage on_gpu = {0};
	Coverage on_both = {0};
	uint64_t accepted = 0;
	uint64_t done = 0;
	uint64_t compared = 0;

	signal(SIGALRM, give_up);
	signal(SIGABRT, give_up);
#ifdef SANITIZED
	__sanitizer_set_death_callback(name_failure);
#endif
	device = open_device();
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
				&inputs);

		program = random_program(&random, &heap, inputs.on_host,
								 (int) random_below(&random, 4));
		if (hp_program_is_sound(&program, inputs.on_host, CASE_INPUTS))
		{
			Outcome cpu = run_program(&hp_cpu_interpreter, &random, &heap,
									  &program, inputs.on_host, &on_cpu);
			Outcome gpu = run_program(&hp_gpu_interpreter, &random, &heap,
									  &program, inputs.on_device, &on_gpu);
			bool are_comparable = cpu.is_determinate && gpu.is_determinate;

			require(!are_comparable || cpu.digest == gpu.digest,
					"the interpreters agree");
			if (are_comparable)
				add_coverage(&on_both, &program, gpu.figures);
			accepted++;
			done += cpu.verdict == HP_VERDICT_DONE;
			compared += are_comparable;
		}
		heap_clear(&heap);
	}
	drop_inputs(&inputs);

	printf("1..12\n# of %" PRIu64 " programs, %" PRIu64
		   " were accepted, %" PRIu64 " ran to their end and %" PRIu64
		   " were compared\n",
		   count, accepted, done, compared);
	report(accepted > count / 3 && accepted < count,
		   "a fair share is accepted, and not all");
	report(done > accepted / 4, "a fair share of those runs to its end");
	report(compared > done / 8, "a fair share of those is compared");
	report_coverage(on_both.steps, LENGTH(on_both.steps),
					"every kind of step has been compared");
	report_all_coverage(&on_cpu);
	report_all_coverage(&on_gpu);
	return EXIT_SUCCESS;
}
