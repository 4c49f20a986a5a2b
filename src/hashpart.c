/*
 * hashpart.c
 *		The library's entry point.  docs/architecture.md describes the whole.
 */
#include "postgres.h"

#include "fmgr.h"

#include "fused/path.h"
#include "join/plan.h"
#include "planner/partition_path.h"
#include "planner/query.h"
#include "planner/steps.h"
#include "settings.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	hp_define_settings();
	hp_install_query_hook();
	hp_register_join();
	hp_register_fused_paths(); /* whose join has the last word */
	hp_register_partition_path();
	hp_install_step_hooks();
}
