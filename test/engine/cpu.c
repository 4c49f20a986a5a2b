/*
 * cpu.c
 *		The CPU engine, for the suite: with each set of vector instructions.
 */
#include <stdlib.h>

#include "lib/cpu.h"
#include "lib/cpu_ids.h"
#include "suite.h"

static size_t
partition_scratch(const Engine *engine, const HpPartitionJob *job)
{
	(void) engine;
	return hp_cpu_partition_scratch(job);
}

static void
partition(const Engine *engine, const HpPartitionJob *job, void *scratch)
{
	hp_cpu_simd_limit = engine->variant;
	hp_cpu_partition(job, scratch);
}

static size_t
match_scratch(const Engine *engine, const HpMatchJob *job)
{
	(void) engine;
	return hp_cpu_match_scratch(job);
}

static void
match(const Engine *engine, const HpMatchJob *job, void *scratch)
{
	(void) engine;
	hp_cpu_match(job, scratch);
}

static const EngineMethods methods = {
	.array_alignment = 8,
	.scratch_alignment = 1,
	.row_bits = 18,
	.allocate = allocate,
	.release = free,
	.copy = memcpy,
	.partition_scratch = partition_scratch,
	.partition = partition,
	.match_scratch = match_scratch,
	.match = match,
};

int
list_engines(Engine *engines)
{
	static const char *const names[] = {"cpu", "cpu with AVX2",
										"cpu with AVX-512"};
	int count = (int) hp_cpu_simd() + 1;

	for (int simd = 0; simd < count; simd++)
		engines[simd] =
			(Engine){.name = names[simd], .methods = &methods, .variant = simd};
	return count;
}
