/*
 * settings.c
 *		The hashpart.* settings.
 */
#include "postgres.h"

#include <limits.h>

#include "access/parallel.h"
#include "utils/guc.h"

#include "compat.h"
#include "settings.h"

#define MIN_GPU_MEGABYTES 128

int hp_engine = HP_ENGINE_AUTO;
int hp_enable_join = HP_JOIN_OFF;
int hp_enable_agg = HP_JOIN_OFF;
int hp_work_mem = 256 * 1024;
int hp_cache = HP_CACHE_MANUAL;
int hp_cache_memory = 2048;
int hp_gpu_memory = -1;
int hp_pinned_memory = 256;
int hp_device = 0;
bool hp_cache_upkeep = true;

static const struct config_enum_entry engine_options[] = {
	{"auto", HP_ENGINE_AUTO, false},
	{"gpu", HP_ENGINE_GPU, false},
	{"cpu", HP_ENGINE_CPU, false},
	{"debug_auto_gpu", HP_ENGINE_DEBUG_AUTO_GPU, true},
	{NULL, 0, false}};

static const struct config_enum_entry join_options[] = {
	{"off", HP_JOIN_OFF, false},	 {"on", HP_JOIN_ON, false},
	{"force", HP_JOIN_FORCE, false}, {"false", HP_JOIN_OFF, true},
	{"true", HP_JOIN_ON, true},		 {"no", HP_JOIN_OFF, true},
	{"yes", HP_JOIN_ON, true},		 {"0", HP_JOIN_OFF, true},
	{"1", HP_JOIN_ON, true},		 {NULL, 0, false}};

static const struct config_enum_entry cache_options[] = {
	{"off", HP_CACHE_OFF, false},
	{"manual", HP_CACHE_MANUAL, false},
	{"auto", HP_CACHE_AUTO, false},
	{"false", HP_CACHE_OFF, true},
	{"no", HP_CACHE_OFF, true},
	{"0", HP_CACHE_OFF, true},
	{NULL, 0, false}};

/*
 * auto spends the whole server's memory.  ALTER ROLE has checked what it set.
 */
static bool
check_cache(int *value, void **extra, GucSource source)
{
	if (*value != HP_CACHE_AUTO || InitializingParallelWorker ||
		(source != PGC_S_CLIENT && source < PGC_S_INTERACTIVE) ||
		strcmp(GetConfigOption("is_superuser", false, false), "on") == 0)
		return true;
	GUC_check_errcode(ERRCODE_INSUFFICIENT_PRIVILEGE);
	GUC_check_errmsg(
		"permission denied to set parameter \"hashpart.cache\" to \"auto\"");
	GUC_check_errdetail("Only a superuser may let scans fill the cache.");
	return false;
}

static bool
check_gpu_memory(int *value, void **extra, GucSource source)
{
	if (*value == -1 || *value >= MIN_GPU_MEGABYTES)
		return true;
	GUC_check_errdetail("It must be -1, or at least %dMB.", MIN_GPU_MEGABYTES);
	return false;
}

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
	DefineCustomEnumVariable(
		"hashpart.enable_agg", "Enables the planner's use of HashpartAgg.",
		"With on it is chosen by cost, with force wherever it is valid.",
		&hp_enable_agg, hp_enable_agg, join_options, PGC_USERSET, GUC_EXPLAIN,
		NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.work_mem", "Sets the host memory for one call or join node.",
		"Parallel workers share it. Rows beyond it go to temporary files.",
		&hp_work_mem, hp_work_mem, 64, MAX_KILOBYTES, PGC_USERSET,
		GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"hashpart.cache", "Controls the use of cached columns.",
		"With auto, what large scans read is cached too.", &hp_cache, hp_cache,
		cache_options, PGC_USERSET, GUC_EXPLAIN, check_cache, NULL, NULL);
	DefineCustomBoolVariable(
		"hashpart.cache_upkeep",
		"Starts the workers that keep cached columns up to date.", NULL,
		&hp_cache_upkeep, hp_cache_upkeep, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.cache_memory",
		"Sets the host memory for the server's cached columns.", NULL,
		&hp_cache_memory, hp_cache_memory, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MB,
		NULL, NULL, NULL);
	DefineCustomIntVariable(
		"hashpart.gpu_memory",
		"Sets the device memory for the server's GPU jobs and cached columns.",
		"-1 is 2GB for jobs, growing to 80% of the card when columns are cached.",
		&hp_gpu_memory, hp_gpu_memory, -1, INT_MAX, PGC_SIGHUP, GUC_UNIT_MB,
		check_gpu_memory, NULL, NULL);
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
