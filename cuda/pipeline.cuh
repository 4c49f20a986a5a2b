/*
 * pipeline.cuh
 *		Queue the kernels of a pipeline.  lib/engine.h says what each call does.
 */
#ifndef HASHPART_PIPELINE_CUH
#define HASHPART_PIPELINE_CUH

#include "launch.cuh"

namespace hashpart
{

size_t pipeline_scratch(const HpGpu &gpu, const HpExecution &execution);
void queue_count(Queue &queue, const HpExecution &execution, uint32_t *counts);
void queue_order(Queue &queue, const HpExecution &execution,
				 const uint32_t *starts, uint32_t first);
void queue_emit(Queue &queue, const HpExecution &execution, const HpEmit &emit);

} // namespace hashpart

#endif /* HASHPART_PIPELINE_CUH */
