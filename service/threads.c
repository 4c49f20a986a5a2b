/*
 * threads.c
 *		The helper threads that queries share.
 *
 * A helper is started when it is first needed, and then kept.  It sleeps on a
 * semaphore of its own, so that waking many does not queue them on one mutex.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "service/memory.h"
#include "service/threads.h"

typedef struct Loop
{
	void (*task)(void *argument, uint32_t i);
	void *argument;
	uint32_t count;
	atomic_uint next;
	sem_t done; /* posted by each helper */
} Loop;

typedef struct Helper
{
	sem_t start;
	Loop *loop;
	struct Helper *next; /* among the idle, or among a loop's */
} Helper;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Helper *idle;
static uint32_t busy;

static _Thread_local uint32_t max_busy;

void
hp_limit_helpers(uint32_t limit)
{
	max_busy = limit;
}

static void
await(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		continue;
}

static void
take_tasks(Loop *loop)
{
	for (uint32_t i; (i = loop->next++) < loop->count;)
		loop->task(loop->argument, i);
}

static void *
helper_thread(void *argument)
{
	Helper *self = argument;

	for (;;)
	{
		await(&self->start);
		take_tasks(self->loop);
		sem_post(&self->loop->done);
	}
	return NULL;
}

static Helper *
find_helper(void)
{
	Helper *helper = idle;
	pthread_t thread;

	if (helper != NULL)
	{
		idle = helper->next;
		return helper;
	}

	helper = hp_calloc(1, sizeof(Helper));
	sem_init(&helper->start, 0, 0);
	if (pthread_create(&thread, NULL, helper_thread, helper) == 0)
		return helper;
	free(helper);
	return NULL;
}

static Helper *
hire(uint32_t wanted)
{
	Helper *crew = NULL;
	Helper *helper;

	pthread_mutex_lock(&mutex);
	for (; wanted > 0 && busy < max_busy && (helper = find_helper()) != NULL;
		 wanted--, busy++)
	{
		helper->next = crew;
		crew = helper;
	}
	pthread_mutex_unlock(&mutex);
	return crew;
}

static void
dismiss(Helper *crew)
{
	pthread_mutex_lock(&mutex);
	for (Helper *helper; (helper = crew) != NULL; busy--)
	{
		crew = helper->next;
		helper->next = idle;
		idle = helper;
	}
	pthread_mutex_unlock(&mutex);
}

void
hp_parallel_for(int threads, uint32_t count,
				void (*task)(void *argument, uint32_t i), void *argument)
{
	Loop loop = {.task = task, .argument = argument, .count = count};
	uint32_t useful = (uint32_t) threads < count ? (uint32_t) threads : count;
	Helper *crew = useful > 1 ? hire(useful - 1) : NULL;

	sem_init(&loop.done, 0, 0);
	for (Helper *helper = crew; helper != NULL; helper = helper->next)
	{
		helper->loop = &loop;
		sem_post(&helper->start);
	}
	take_tasks(&loop);
	for (Helper *helper = crew; helper != NULL; helper = helper->next)
		await(&loop.done);
	sem_destroy(&loop.done);
	dismiss(crew);
}
