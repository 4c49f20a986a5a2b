/*
 * cpu.h
 *		The CPU engine.  It allocates nothing and cannot fail.
 *
 * Scratch needs no alignment and no initial value.
 */
#ifndef HASHPART_CPU_H
#define HASHPART_CPU_H

#include "lib/job.h"

extern size_t hp_cpu_partition_scratch(const HpPartitionJob *job);
extern void hp_cpu_partition(const HpPartitionJob *job, void *scratch);

extern size_t hp_cpu_match_scratch(const HpMatchJob *job);
extern void hp_cpu_match(const HpMatchJob *job, void *scratch);

#endif /* HASHPART_CPU_H */
