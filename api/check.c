/*
 * check.c
 *		What every call checks, and the message that says why it was refused.
 */
#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "api/check.h"

#define GPU_ARRAY_ALIGNMENT 16
#define GPU_MEMORY_ALIGNMENT 256

static _Thread_local char message[256];

const char *
hashpart_message(void)
{
	return message;
}

bool
hp_refuse(HpCall *call, hashpart_result result, const char *format, ...)
{
	int used = snprintf(message, sizeof(message), "%s: ", call->function);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message + used, sizeof(message) - used, format, arguments);
	va_end(arguments);
	call->result = result;
	return false;
}

static bool
is_on_gpu(const HpCall *call)
{
	return call->context->engine == HASHPART_GPU;
}

bool
hp_begin(HpCall *call, const char *function, hashpart_context *context,
		 HpCallKind kind)
{
	call->function = function;
	call->context = context;
	call->result = HASHPART_OK;
	call->kind = kind;
	call->narrays = 0;
	message[0] = '\0';
	return hp_require(call, context != NULL, "context is NULL") &&
		   hp_require(call, context->engine == HASHPART_CPU || is_on_gpu(call),
					  "engine is %d, not HASHPART_CPU or HASHPART_GPU",
					  (int) context->engine) &&
		   hp_require(call, is_on_gpu(call) || context->stream == NULL,
					  "stream is not NULL, but the engine is HASHPART_CPU");
}

bool
hp_check_range(HpCall *call, const char *name, uint64_t value, uint64_t least,
			   uint64_t most)
{
	return hp_require(call, value >= least && value <= most,
					  "%s is %" PRIu64 ", not from %" PRIu64 " to %" PRIu64,
					  name, value, least, most);
}

static bool
add_array(HpCall *call, HpArray array, size_t alignment)
{
	uintptr_t address = (uintptr_t) array.start;

	if (array.size == 0)
		return true;
	if (is_on_gpu(call) && alignment < GPU_ARRAY_ALIGNMENT)
		alignment = GPU_ARRAY_ALIGNMENT;

	assert(call->narrays < HP_MAX_ARRAYS);
	call->arrays[call->narrays++] = array;
	return hp_require(call, address != 0, "%s is NULL", array.name) &&
		   hp_require(call, address % alignment == 0,
					  "%s is not aligned to %zu bytes", array.name,
					  alignment) &&
		   hp_require(call, array.size <= UINTPTR_MAX - address,
					  "%s runs past the end of memory", array.name);
}

bool
hp_reads(HpCall *call, const char *name, const void *start, size_t size,
		 size_t alignment)
{
	return add_array(call, (HpArray){name, start, size, false}, alignment);
}

bool
hp_writes(HpCall *call, const char *name, void *start, size_t size,
		  size_t alignment)
{
	return add_array(call, (HpArray){name, start, size, true}, alignment);
}

/* Scratch or a table, of which the call uses only what it needs. */
static bool
add_memory(HpCall *call, HpArray needed, size_t size)
{
	return hp_require(call, size >= needed.size,
					  "%s has %zu bytes, but %zu are needed", needed.name, size,
					  needed.size) &&
		   add_array(call, needed, is_on_gpu(call) ? GPU_MEMORY_ALIGNMENT : 1);
}

static bool
overlap(const HpArray *a, const HpArray *b)
{
	return (uintptr_t) a->start < (uintptr_t) b->start + b->size &&
		   (uintptr_t) b->start < (uintptr_t) a->start + a->size;
}

static bool
check_overlaps(HpCall *call)
{
	for (const HpArray *a = call->arrays; a < call->arrays + call->narrays; a++)
		for (const HpArray *b = call->arrays; b < a; b++)
			if ((a->is_written || b->is_written) && overlap(a, b))
				return hp_refuse(call, HASHPART_BAD_ARGUMENT, "%s overlaps %s",
								 a->name, b->name);
	return true;
}

bool
hp_finish(HpCall *call, const hashpart_table *table, size_t *table_size)
{
	hashpart_context *context = call->context;
	HpNeeds needs = {0, 0};

	if (!(is_on_gpu(call) ? hp_measure_on_gpu : hp_measure_on_cpu)(call,
																   &needs))
		return false;
	if (context->measure)
	{
		if (context->scratch_size < needs.scratch)
			context->scratch_size = needs.scratch;
		if (table_size != NULL)
			*table_size = needs.table;
		return true;
	}

	call->table = table ? table->memory : NULL;
	return add_memory(call,
					  (HpArray){"table's memory", call->table, needs.table,
								call->kind == HP_CALL_BUILD},
					  table ? table->size : 0) &&
		   add_memory(
			   call,
			   (HpArray){"scratch", context->scratch, needs.scratch, true},
			   context->scratch_size) &&
		   check_overlaps(call) &&
		   (is_on_gpu(call) ? hp_run_on_gpu : hp_run_on_cpu)(call);
}
