/*
 * queue.c
 *		Let large programs have the CPU's cores in turn.
 *
 * Programs that share a core drive each other's tables out of its cache, and so
 * get less done together than one after another.  The queue is only advice: no
 * program waits long beside its own size, nor for one that takes long.
 */
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "protocol/protocol.h"
#include "service/queue.h"

#define MIN_QUEUED_ROWS 500000

/* About what stock nodes would spend on each of its input's rows. */
#define PATIENCE_MS_PER_ROW 200e-6

/* After so long, a program holds up no other. */
#define TURN_MS 250

#define LOOK_EVERY_NS 10000000
#define SECOND_NS 1000000000

typedef struct Place
{
	uint32_t helpers; /* that its program would like */
	double turn_ends; /* 0 while it waits */
	pthread_cond_t moved;
	struct Place *ahead;
} Place;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Place *last;

static uint32_t
count_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) == 0 ?
			   CPU_COUNT(&cores) :
			   CPU_SETSIZE;
}

static uint32_t
threads_ahead(const Place *self, uint32_t max_helpers)
{
	double now = hp_clock_ms();
	uint32_t programs = 0;
	uint32_t helpers = 0;

	for (const Place *place = self->ahead; place != NULL; place = place->ahead)
		if (place->turn_ends == 0 || place->turn_ends > now)
		{
			programs++;
			helpers += place->helpers;
		}
	return programs + (helpers < max_helpers ? helpers : max_helpers);
}

static void
await_move(Place *self)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += LOOK_EVERY_NS;
	until.tv_sec += until.tv_nsec / SECOND_NS;
	until.tv_nsec %= SECOND_NS;
	pthread_cond_timedwait(&self->moved, &mutex, &until);
}

static void
join_queue(Place *self)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&self->moved, &attributes);
	pthread_condattr_destroy(&attributes);

	pthread_mutex_lock(&mutex);
	self->ahead = last;
	last = self;
	pthread_mutex_unlock(&mutex);
}

static void
leave_queue(Place *self)
{
	Place **link = &last;

	pthread_mutex_lock(&mutex);
	for (; *link != self; link = &(*link)->ahead)
		pthread_cond_signal(&(*link)->moved);
	*link = self->ahead;
	pthread_mutex_unlock(&mutex);
	pthread_cond_destroy(&self->moved);
}

/* Waits a little if it is not yet. */
static bool
take_turn(Place *self, uint32_t max_helpers, double deadline)
{
	uint32_t cores = count_cores();
	bool is_its_turn;

	pthread_mutex_lock(&mutex);
	is_its_turn =
		threads_ahead(self, max_helpers) < cores || hp_clock_ms() > deadline;
	if (is_its_turn)
		self->turn_ends = hp_clock_ms() + TURN_MS;
	else
		await_move(self);
	pthread_mutex_unlock(&mutex);
	return is_its_turn;
}

HpVerdict
hp_run_in_turn(HpProgramRun *run, uint64_t input_rows, uint32_t max_helpers)
{
	double deadline = hp_clock_ms() + PATIENCE_MS_PER_ROW * (double) input_rows;
	Place self = {.helpers = run->threads - 1};
	bool caller_waits = true;
	HpVerdict verdict;

	if (input_rows < MIN_QUEUED_ROWS)
		return hp_run_program(run);

	join_queue(&self);
	while (caller_waits && !take_turn(&self, max_helpers, deadline))
		caller_waits = run->goes_on(run->caller);
	verdict = caller_waits ? hp_run_program(run) : HP_VERDICT_STOPPED;
	leave_queue(&self);
	return verdict;
}
