/*
 * cpu.h
 *		The CPU engine.  Its jobs allocate nothing and cannot fail.
 *
 * Scratch needs no alignment and no initial value.
 */
#ifndef HASHPART_CPU_H
#define HASHPART_CPU_H

#include "lib/engine.h"

extern const HpEngine hp_cpu_engine;

extern size_t hp_cpu_partition_scratch(const HpPartitionJob *job);
extern void hp_cpu_partition(const HpPartitionJob *job, void *scratch);

extern size_t hp_cpu_match_scratch(const HpMatchJob *job);
extern void hp_cpu_match(const HpMatchJob *job, void *scratch);

extern size_t hp_cpu_table_size(const HpMatchJob *job);
extern void hp_cpu_build(const HpMatchJob *job, void *table);

extern size_t hp_cpu_probe_scratch(const HpMatchJob *job);
extern void hp_cpu_probe(const HpMatchJob *job, void *table, void *scratch);

#endif /* HASHPART_CPU_H */
