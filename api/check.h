/*
 * check.h
 *		What every call checks.  A check that fails has refused the call.
 */
#ifndef HASHPART_API_CHECK_H
#define HASHPART_API_CHECK_H

#include "api/call.h"

#define hp_require(call, condition, ...)                                       \
	((condition) ||                                                            \
	 (hp_refuse(call, HASHPART_BAD_ARGUMENT, __VA_ARGS__), false))

extern bool hp_begin(HpCall *call, const char *function,
					 hashpart_context *context, HpCallKind kind);

extern bool hp_check_range(HpCall *call, const char *name, uint64_t value,
						   uint64_t least, uint64_t most);

/* The alignment is the one that the CPU needs. */
extern bool hp_reads(HpCall *call, const char *name, const void *start,
					 size_t size, size_t alignment);
extern bool hp_writes(HpCall *call, const char *name, void *start, size_t size,
					  size_t alignment);

/* Measure the call, or run it.  The table is NULL unless it has one. */
extern bool hp_finish(HpCall *call, const hashpart_table *table,
					  size_t *table_size);

#endif /* HASHPART_API_CHECK_H */
