/*
 * cost.c
 *		The engine's work in PostgreSQL's units.
 *
 * Work is counted in nanoseconds of a 2 GHz Xeon.  On that machine a stock plan
 * whose pages are in memory takes 3 to 7 microseconds for a unit of cost, the
 * fewer the more it uses indexes.  The lower figure is used, so that a close
 * call goes to the stock plan.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "cache/use.h"
#include "fused/path.h"
#include "settings.h"

#define NS_PER_OPERATOR 7.5

/* Two round trips to the service, the visibility map, and a stage's start. */
#define INPUT_NS 150000.0

/* For each cached page: its bit in the map, and its share of a segment's pin.
 */
#define PAGE_NS 1.5

/*
 * An H100 is worth some hundreds of threads, and other cards fewer.  It waits
 * for the host several times in each stage.
 */
#define GPU_THREADS 100.0
#define GPU_STAGE_NS 150000.0

/* A thread's share is whole claims of so many rows. */
#define CLAIM_ROWS 16384.0

#define WORD_ENCODING_NS 8.0
#define VARLENA_ENCODING_NS 70.0
#define ROW_DECODING_NS 25.0
#define WORD_DECODING_NS 12.0
#define VARLENA_DECODING_NS 45.0

/* The engine stops at twice as many. */
#define MAX_PARTS 32

#define NEAR_CACHE_BYTES 1e6
#define FAR_CACHE_BYTES 16e6
#define NEAR_MISS_NS 2.0
#define FAR_MISS_NS 6.0

Cost
hp_serial_cost(double work)
{
	return work * cpu_operator_cost / NS_PER_OPERATOR;
}

bool
hp_is_for_gpu(const HpSupply *supply)
{
	return hp_better_location((uint64) supply->cached_pages[HP_ON_CPU],
							  (uint64) supply->cached_pages[HP_ON_GPU]) ==
		   HP_ON_GPU;
}

Cost
hp_shared_cost(const HpSupply *supply, double rows, double work)
{
	double threads =
		Min(max_parallel_workers_per_gather, max_parallel_workers) + 1;

	return hp_serial_cost(rows * work /
						  (hp_is_for_gpu(supply) ?
							   GPU_THREADS :
							   Min(threads, Max(rows / CLAIM_ROWS, 1))));
}

Cost
hp_pinning_cost(const HpSupply *supply)
{
	return hp_serial_cost(hp_is_for_gpu(supply) ?
							  GPU_STAGE_NS +
								  PAGE_NS * supply->cached_pages[HP_ON_GPU] :
							  PAGE_NS * supply->cached_pages[HP_ON_CPU]);
}

Cost
hp_input_cost(void)
{
	return hp_serial_cost(INPUT_NS);
}

static double
add_up(List *columns, double by_value, double by_reference)
{
	double work = 0;
	ListCell *cell;

	foreach(cell, columns)
		work += get_typbyval(exprType(lfirst(cell))) ? by_value : by_reference;
	return work;
}

double
hp_encoding_work(List *columns)
{
	return add_up(columns, WORD_ENCODING_NS, VARLENA_ENCODING_NS);
}

double
hp_decoding_work(List *columns)
{
	return ROW_DECODING_NS +
		   add_up(columns, WORD_DECODING_NS, VARLENA_DECODING_NS);
}

/* On the GPU, this is what even a full cache leaves. */
static double
memory_for_program(const HpSupply *supply)
{
	if (!hp_is_for_gpu(supply))
		return (double) hp_service_memory(hp_work_mem_bytes());
	return hp_gpu_memory < 0 ?
			   HP_DEFAULT_GPU_BYTES :
			   Min((double) hp_gpu_memory * HP_MEGABYTE / HP_GPU_WORK_DIVISOR,
				   HP_DEFAULT_GPU_BYTES);
}

double
hp_count_passes(const HpSupply *supply, double bytes)
{
	double room = memory_for_program(supply) - supply->memory;

	if (bytes <= room)
		return 1;
	return bytes > room * MAX_PARTS ? 0 : 2 * ceil(bytes / room);
}

double
hp_miss_work(double bytes)
{
	return bytes < NEAR_CACHE_BYTES ? 0 :
		   bytes < FAR_CACHE_BYTES	? NEAR_MISS_NS :
									  FAR_MISS_NS;
}
