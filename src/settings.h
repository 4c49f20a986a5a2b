/*
 * settings.h
 *		The hashpart.* settings.
 */
#ifndef HASHPART_SETTINGS_H
#define HASHPART_SETTINGS_H

/* As workers must name it, whatever dynamic_library_path says. */
#define HP_LIBRARY "$libdir/hashpart"

typedef enum HpEngineSetting
{
	HP_ENGINE_AUTO,
	HP_ENGINE_GPU,
	HP_ENGINE_CPU,
	HP_ENGINE_DEBUG_AUTO_GPU /* for tests: auto, as if the GPU always paid */
} HpEngineSetting;

typedef enum HpCacheSetting
{
	HP_CACHE_OFF,
	HP_CACHE_MANUAL,
	HP_CACHE_AUTO
} HpCacheSetting;

typedef enum HpJoinSetting
{
	HP_JOIN_OFF,
	HP_JOIN_ON,
	HP_JOIN_FORCE
} HpJoinSetting;

extern int hp_engine;		 /* an HpEngineSetting */
extern int hp_enable_join;	 /* an HpJoinSetting */
extern int hp_enable_agg;	 /* the same */
extern int hp_work_mem;		 /* kB */
extern int hp_cache;		 /* an HpCacheSetting */
extern int hp_cache_memory;	 /* MB */
extern int hp_gpu_memory;	 /* MB, or -1 */
extern int hp_pinned_memory; /* MB */
extern int hp_device;
extern bool hp_cache_upkeep;

extern void hp_define_settings(void);

static inline Size
hp_work_mem_bytes(void)
{
	return (Size) hp_work_mem * 1024;
}

/* A quarter of it is for the batches of all processes, the rest for runs. */
static inline Size
hp_batch_memory(int processes)
{
	return hp_work_mem_bytes() / 4 / processes;
}

static inline Size
hp_run_memory(void)
{
	return hp_work_mem_bytes() - hp_batch_memory(1);
}

/* Like a process, a query in the service needs some however low it is. */
static inline Size
hp_service_memory(Size share)
{
	return Max(share, (Size) 2 * 1024 * 1024);
}

#endif /* HASHPART_SETTINGS_H */
