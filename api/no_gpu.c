/*
 * no_gpu.c
 *		What takes on_gpu.cu's place in a build without CUDA.
 */
#include "api/call.h"

bool
hp_run_on_gpu(HpCall *call)
{
	return hp_refuse(call, HASHPART_NO_GPU,
					 "libhashpart was built without CUDA");
}

bool
hp_measure_on_gpu(HpCall *call, HpNeeds *needs)
{
	(void) needs;
	return hp_run_on_gpu(call);
}
