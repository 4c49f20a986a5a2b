/*
 * program_device.c
 *		The program fuzzer's device, when it is a GPU.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cuda/gpu.h"
#include "test/engine/program_case.h"

const HpEngine *
open_device(void)
{
	const char *require = getenv("HASHPART_REQUIRE_GPU");
	bool is_required = require != NULL && strcmp(require, "1") == 0;
	const HpEngine *engine;
	cudaError_t status = hp_gpu_open(0, &engine);

	if (status == cudaSuccess)
		return engine;
	printf("1..1\n%s %s\n",
		   is_required ? "not ok 1 - programs:" : "ok 1 - programs # SKIP",
		   cudaGetErrorString(status));
	exit(is_required ? EXIT_FAILURE : EXIT_SUCCESS);
}
