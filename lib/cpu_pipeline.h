/*
 * cpu_pipeline.h
 *		Pipelines on the CPU.  engine.h says what each function does.
 */
#ifndef HASHPART_CPU_PIPELINE_H
#define HASHPART_CPU_PIPELINE_H

#include "lib/engine.h"

extern size_t hp_cpu_pipeline_scratch(const HpExecution *execution);
extern void hp_cpu_count(const HpExecution *execution, uint32_t *counts);
extern void hp_cpu_order(const HpExecution *execution, const uint32_t *starts,
						 uint32_t first);
extern void hp_cpu_emit(const HpExecution *execution, const HpEmit *emit);

#endif /* HASHPART_CPU_PIPELINE_H */
