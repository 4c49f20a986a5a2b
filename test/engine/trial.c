/*
 * trial.c
 *		The arrays of one job: guarded, dirty, and barely aligned.
 */
#include <stdlib.h>

#include "suite.h"

#define GUARD_SIZE 256
#define GUARD_BYTE 0xa5
#define DIRT_SIZE ((size_t) 1 << 20)

typedef struct Array
{
	struct Array *next;
	const char *name;
	char *memory;
	size_t before; /* guard bytes */
	size_t size;
	size_t after;
	const char *expected; /* what it must hold in the end, if known */
	size_t width;
} Array;

static char *
array_start(const Array *array)
{
	return array->memory + array->before;
}

static Array *
add_array(Trial *trial, const char *name, size_t size, size_t alignment)
{
	const EngineMethods *methods = trial->engine->methods;
	Array *array = allocate(sizeof(Array));
	char guard[2 * GUARD_SIZE];

	*array = (Array){.next = trial->arrays, .name = name, .size = size};
	array->before =
		GUARD_SIZE +
		random_below(&trial->suite->random, GUARD_SIZE) / alignment * alignment;
	/* A sanitizer also sees reads, but only past the end of the allocation. */
	array->after = trial->suite->small ? 0 : GUARD_SIZE;
	array->memory = methods->allocate(array->before + size + array->after);
	memset(guard, GUARD_BYTE, sizeof(guard));
	methods->copy(array->memory, guard, array->before);
	methods->copy(array_start(array) + size, guard, array->after);
	return trial->arrays = array;
}

static void *
make_dirty(const Trial *trial, const Array *array)
{
	static char dirt[DIRT_SIZE];
	static Random random;

	if (random.draws == 0)
		random_fill(&random, dirt, DIRT_SIZE);
	for (size_t done = 0; done < array->size; done += DIRT_SIZE)
	{
		size_t left = array->size - done;

		trial->engine->methods->copy(array_start(array) + done, dirt,
									 left < DIRT_SIZE ? left : DIRT_SIZE);
	}
	return array_start(array);
}

static Array *
add_values(Trial *trial, const char *name, const void *expected, size_t count,
		   size_t width)
{
	Array *array = add_array(trial, name, count * width,
							 trial->engine->methods->array_alignment);

	array->expected = expected;
	array->width = width;
	return array;
}

void *
trial_input(Trial *trial, const char *name, const void *values, size_t count,
			size_t width)
{
	Array *array = add_values(trial, name, values, count, width);

	return trial->engine->methods->copy(array_start(array), values,
										array->size);
}

/* If expected is NULL, the caller checks the values. */
void *
trial_output(Trial *trial, const char *name, const void *expected, size_t count,
			 size_t width)
{
	return make_dirty(trial, add_values(trial, name, expected, count, width));
}

void *
trial_scratch(Trial *trial, size_t size)
{
	return make_dirty(trial,
					  add_array(trial, "scratch", size,
								trial->engine->methods->scratch_alignment));
}

static bool
guard_is_intact(const Engine *engine, const char *start, size_t size)
{
	unsigned char guard[2 * GUARD_SIZE];

	engine->methods->copy(guard, start, size);
	for (size_t i = 0; i < size; i++)
		if (guard[i] != GUARD_BYTE)
			return false;
	return true;
}

static void
report_difference(Engine *engine, const Array *array, const char *piece,
				  size_t piece_start)
{
	const char *expected = array->expected + piece_start;
	size_t shown = array->width < 8 ? array->width : 8;
	unsigned long long found_value = 0;
	unsigned long long expected_value = 0;
	size_t at = 0;

	while (memcmp(piece + at, expected + at, array->width) == 0)
		at += array->width;
	memcpy(&found_value, piece + at, shown);
	memcpy(&expected_value, expected + at, shown);
	fail(engine, "%s[%zu] of %zu (width %zu) is 0x%llx, not 0x%llx",
		 array->name, (piece_start + at) / array->width,
		 array->size / array->width, array->width, found_value, expected_value);
}

static void
check_values(Engine *engine, const Array *array)
{
	static char piece[DIRT_SIZE];
	size_t step = sizeof(piece) / array->width * array->width;

	for (size_t done = 0; done < array->size; done += step)
	{
		size_t size = array->size - done < step ? array->size - done : step;

		engine->methods->copy(piece, array_start(array) + done, size);
		if (memcmp(piece, array->expected + done, size) != 0)
		{
			report_difference(engine, array, piece, done);
			return;
		}
	}
}

/* Check and free every array. */
void
trial_finish(Trial *trial)
{
	Engine *engine = trial->engine;

	while (trial->arrays)
	{
		Array *array = trial->arrays;

		if (!guard_is_intact(engine, array->memory, array->before))
			fail(engine, "bytes before %s were written", array->name);
		if (!guard_is_intact(engine, array_start(array) + array->size,
							 array->after))
			fail(engine, "bytes after %s were written", array->name);
		if (array->expected)
			check_values(engine, array);
		trial->arrays = array->next;
		engine->methods->release(array->memory);
		free(array);
	}
}
