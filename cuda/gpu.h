/*
 * gpu.h
 *		The GPU engine's C interface.
 *
 * A job's arrays and its scratch are in the memory of the current device.  A
 * call only queues work on the stream: it neither allocates nor waits.  Scratch
 * starts on a 256-byte boundary and needs no initial value.  Calls on different
 * streams may come from different threads.
 */
#ifndef HASHPART_GPU_H
#define HASHPART_GPU_H

#include <cuda_runtime_api.h>

#include "lib/engine.h"

#ifdef __cplusplus
#define HP_GPU_API extern "C"
#else
#define HP_GPU_API extern
#endif

#define HP_GPU_SCRATCH_ALIGNMENT ((uintptr_t) 256)

/* What tuning depends on.  A test may lower the figures. */
typedef struct HpGpu
{
	int multiprocessors;
	int compute_capability; /* 90 for sm_90 */
	size_t shared_memory;	/* the most that one block may have */
} HpGpu;

/* Describe the current device. */
HP_GPU_API cudaError_t hp_gpu_describe(HpGpu *gpu);

HP_GPU_API size_t hp_gpu_partition_scratch(const HpGpu *gpu,
										   const HpPartitionJob *job);
HP_GPU_API cudaError_t hp_gpu_partition(const HpGpu *gpu,
										const HpPartitionJob *job,
										void *scratch, cudaStream_t stream);

HP_GPU_API size_t hp_gpu_match_scratch(const HpGpu *gpu, const HpMatchJob *job);
HP_GPU_API cudaError_t hp_gpu_match(const HpGpu *gpu, const HpMatchJob *job,
									void *scratch, cudaStream_t stream);

/* A table is aligned as scratch is. */
HP_GPU_API size_t hp_gpu_table_size(const HpMatchJob *job);
HP_GPU_API size_t hp_gpu_build_scratch(const HpGpu *gpu, const HpMatchJob *job);
HP_GPU_API cudaError_t hp_gpu_build(const HpGpu *gpu, const HpMatchJob *job,
									void *table, void *scratch,
									cudaStream_t stream);

HP_GPU_API size_t hp_gpu_probe_scratch(const HpGpu *gpu, const HpMatchJob *job);
HP_GPU_API cudaError_t hp_gpu_probe(const HpGpu *gpu, const HpMatchJob *job,
									void *table, void *scratch,
									cudaStream_t stream);

/*
 * The engine on a device, behind the interface that it shares with the CPU's.
 * A process opens one, before any other call on that device.
 */
HP_GPU_API cudaError_t hp_gpu_open(int device, const HpEngine **engine);

#endif /* HASHPART_GPU_H */
