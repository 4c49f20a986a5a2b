/*
 * main.c
 *		Random calls of the library on each engine, right and wrong.
 *
 * SEED and CALLS in the environment choose other calls, and more.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "call.h"

#ifdef SANITIZED
#define LAST_ENGINE HASHPART_CPU
#define ROW_BITS 14
#else
#define LAST_ENGINE HASHPART_GPU
#define ROW_BITS 17
#endif

#define WRONG_CALLS_FOR_EACH_RIGHT 5
#define WRONG_ROW_BITS 8

static const char *const function_names[] = {
	"hash_integers", "hash_bytes", "count", "partition", "build", "probe"};

static int tests;

static uint64_t
setting(const char *name, uint64_t fallback)
{
	const char *value = getenv(name);

	return value ? strtoull(value, NULL, 10) : fallback;
}

static const char *
run_and_judge(Call *call)
{
	if (invoke(call) != HASHPART_OK || *hashpart_message())
		return hashpart_message();
	return judge(call);
}

/* A table must serve a second probe too. */
static const char *
try_right_call(Call *call)
{
	const char *fault;

	make_call(call, ROW_BITS);
	fault = run_and_judge(call);
	if (fault != NULL || call->function != PROBE)
		return fault;
	make_probe(call, ROW_BITS);
	return run_and_judge(call);
}

static const char *
try_wrong_call(Call *call)
{
	const char *words;

	make_call(call, WRONG_ROW_BITS);
	words = spoil(call);
	if (invoke(call) != HASHPART_BAD_ARGUMENT ||
		!strstr(hashpart_message(), words) ||
		!strstr(hashpart_message(), function_names[call->function]))
	{
		printf("# expected \"%s\"\n", words);
		return *hashpart_message() ? hashpart_message() : "it was accepted";
	}
	for (Role role = 0; role < ROLES; role++)
		if (!is_untouched(call, role))
			return "a call that was refused wrote something";
	return NULL;
}

static void
test(hashpart_engine engine, Function function, bool is_right)
{
	uint64_t calls =
		setting("CALLS", 100) * (is_right ? 1 : WRONG_CALLS_FOR_EACH_RIGHT);
	Random random = {hp_mix64_combine(setting("SEED", 1) << 8, tests), 0};
	const char *fault = NULL;

	for (uint64_t i = 0; i < calls && fault == NULL; i++)
	{
		Call call = {.function = function, .engine = engine, .random = &random};

		fault = (is_right ? try_right_call : try_wrong_call)(&call);
		if (fault != NULL)
			printf("# call %" PRIu64 ", of %" PRIu64 " rows: %s\n", i,
				   call.rows, fault);
		for (Role role = 0; role < ROLES; role++)
			release(&call, role);
	}
	printf("%s %d - %s: %s %s\n", fault ? "not ok" : "ok", ++tests,
		   engine == HASHPART_GPU ? "gpu" : "cpu", function_names[function],
		   is_right ? "agrees with the oracle" : "refuses wrong arguments");
}

/* Whether there is a GPU shows in how it refuses the host's memory. */
static bool
test_host_memory(void)
{
	_Alignas(16) int64_t key = 1;
	_Alignas(16) uint64_t hash;
	hashpart_context gpu = {.engine = HASHPART_GPU};
	hashpart_result result =
		hashpart_hash_integers(&gpu, HASHPART_MIX64, &key, 8, 1, NULL, &hash);

	if (result == HASHPART_NO_GPU)
	{
		if (setting("HASHPART_REQUIRE_GPU", 0) == 1)
			printf("not ok %d - gpu: %s\n", ++tests, hashpart_message());
		else
			printf("ok %d - gpu # SKIP %s\n", ++tests, hashpart_message());
		return false;
	}
	printf("%s %d - gpu: the host's memory is refused\n",
		   result == HASHPART_BAD_ARGUMENT &&
				   strstr(hashpart_message(), "keys is not in device") ?
			   "ok" :
			   "not ok",
		   ++tests);
	return true;
}

int
main(void)
{
	for (hashpart_engine engine = HASHPART_CPU; engine <= LAST_ENGINE; engine++)
	{
		if (engine == HASHPART_GPU && !test_host_memory())
			break;
		for (Function function = 0; function < FUNCTIONS; function++)
		{
			test(engine, function, true);
			test(engine, function, false);
		}
	}
	printf("1..%d\n", tests);
	return EXIT_SUCCESS;
}
