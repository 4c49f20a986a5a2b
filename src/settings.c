/*
 * settings.c
 *		The hashpart.* settings.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "compat.h"
#include "settings.h"

int hp_engine = HP_ENGINE_AUTO;
int hp_enable_join = HP_JOIN_OFF;
int hp_work_mem = 256 * 1024;
int hp_gpu_memory = 2048;
int hp_pinned_memory = 256;
int hp_device = 0;

static const struct config_enum_entry engine_options[] = {
	{"auto", HP_ENGINE_AUTO, false},
	{"gpu", HP_ENGINE_GPU, false},
	{"cpu", HP_ENGINE_CPU, false},
	{"debug_auto_gpu", HP_ENGINE_DEBUG_AUTO_GPU, true},
	{NULL, 0, false}};

static const struct config_enum_entry join_options[] = {
	{"off", HP_JOIN_OFF, false},	 {"on", HP_JOIN_ON, false},
	{"force", HP_JOIN_FORCE, false}, {"false", HP_JOIN_OFF, true},
	{"true", HP_JOIN_ON, true},		 {NULL, 0, false}};

void
hp_define_settings(void)
{
	DefineCustomEnumVariable(
		"hashpart.engine", "Selects the processor that partitions and joins.",
		"With gpu, work that the GPU cannot do is an error.", &hp_engine,
		hp_engine, engine_options, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"hashpart.enable_join", "Enables the planner's use of HashpartJoin.",
		"With on it is chosen by cost, with force wherever it is valid.",
		&hp_enable_join, hp_enable_join, join_options, PGC_USERSET, GUC_EXPLAIN,
		NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.work_mem", "Sets the host memory for one call or join node.",
		"Parallel workers share it. Rows beyond it go to temporary files.",
		&hp_work_mem, hp_work_mem, 64, MAX_KILOBYTES, PGC_USERSET,
		GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("hashpart.gpu_memory",
							"Sets the device memory for the server's GPU jobs.",
							NULL, &hp_gpu_memory, hp_gpu_memory, 128, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_MB, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.pinned_memory",
		"Sets the pinned host memory for the server's GPU jobs.", NULL,
		&hp_pinned_memory, hp_pinned_memory, 16, INT_MAX, PGC_SIGHUP,
		GUC_UNIT_MB, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.device", "Sets the number of the CUDA device to use.", NULL,
		&hp_device, hp_device, 0, INT_MAX, PGC_SIGHUP, 0, NULL, NULL, NULL);

	MarkGUCPrefixReserved("hashpart");
}
