/*
 * suite.h
 *		Property tests that run the same cases on any engine.
 *
 * A program is the suite plus one file that defines list_engines().
 */
#ifndef HASHPART_SUITE_H
#define HASHPART_SUITE_H

#include <stdbool.h>

#include "lib/job.h"
#include "random.h"

#define MAX_ENGINES 4

#ifndef SANITIZED
#define SANITIZED false
#endif

typedef struct Engine Engine;

typedef struct EngineMethods
{
	size_t array_alignment;
	size_t scratch_alignment;
	int row_bits; /* ordinary cases have up to 2^row_bits rows */
	void *(*allocate)(size_t size);
	void (*release)(void *memory);
	void *(*copy)(void *to, const void *from, size_t size);
	size_t (*partition_scratch)(const Engine *, const HpPartitionJob *);
	void (*partition)(const Engine *, const HpPartitionJob *, void *scratch);
	size_t (*match_scratch)(const Engine *, const HpMatchJob *);
	void (*match)(const Engine *, const HpMatchJob *, void *scratch);
} EngineMethods;

struct Engine
{
	const char *name;
	const EngineMethods *methods; /* NULL if it cannot run here */
	const char *skip_reason;
	bool required; /* fail rather than skip */
	size_t variant;
	int failures; /* in the current test */
};

extern int list_engines(Engine *engines);

typedef struct Suite
{
	Engine engines[MAX_ENGINES]; /* those that can run come first */
	int nengines;
	int row_bits;
	bool small; /* few, small cases, for running under a sanitizer */
	Random random;
	char current_case[256];
} Suite;

/* suite.c */
extern void *allocate(size_t size);
extern void fail(Engine *engine, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
extern void bail_out(const char *reason) __attribute__((noreturn));

/* One job on one engine. */
typedef struct Trial
{
	Suite *suite;
	Engine *engine;
	struct Array *arrays;
} Trial;

/* trial.c */
extern void *trial_input(Trial *trial, const char *name, const void *values,
						 size_t count, size_t width);
extern void *trial_output(Trial *trial, const char *name, const void *expected,
						  size_t count, size_t width);
extern void *trial_scratch(Trial *trial, size_t size);
extern void trial_finish(Trial *trial);

typedef struct Test
{
	const char *name;
	void (*run)(Suite *suite);
} Test;

/* Each ends with a test that has no name. */
extern const Test partition_tests[];
extern const Test match_tests[];

#endif /* HASHPART_SUITE_H */
