/*
 * gpu.c
 *		The service's GPU: its memory, and its turns.
 */
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "service/chunk.h"
#include "service/gpu.h"

/* A lane has a job's inputs, its outputs and its scratch. */
#define LANE_BYTES (128 * HP_MEGABYTE)
#define LANE_SCRATCH_BYTES (LANE_BYTES - 2 * HP_CHUNK_BYTES)

/* Cached columns leave at least a lane, and this much for pipelines. */
#define MIN_PIPELINE_BYTES (64 * HP_MEGABYTE)

#define MAX_TURNS 8

/* For a chip newer than the build, the driver first compiles every kernel. */
#define START_TIMEOUT_S 600

typedef struct Lane
{
	char *memory;
	HpLayout layout;
} Lane;

HpServiceGpu hp_gpu;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static bool has_tried;
static bool is_spoiled;
static HpText open_failure = {"nothing has needed the GPU yet"};
static _Thread_local HpPoolEntry *turn;

static void *
make_chunk(HpText *reason)
{
	return hp_chunk_create(HP_CHUNK_BYTES, true, reason);
}

static void *
make_lane(HpText *reason)
{
	const HpEngine *engine = hp_gpu.device.engine;
	const char *failure = "hashpart.gpu_memory is used up";

	if (hp_charge(&hp_gpu.account, LANE_BYTES))
	{
		Lane *lane = hp_calloc(1, sizeof(Lane));

		lane->memory = engine->allocate(LANE_BYTES);
		if ((failure = engine->finish()) == NULL)
			return lane;
		hp_gpu.account.used -= LANE_BYTES;
		free(lane);
	}
	hp_fail(reason, "%s", failure);
	return NULL;
}

static void *
make_turn(HpText *reason)
{
	(void) reason;
	return &hp_gpu;
}

static void
free_surplus_lanes(void)
{
	for (HpPoolEntry *entry; (entry = hp_pool_take_surplus(&hp_gpu.lanes));)
	{
		Lane *lane = entry->thing;

		hp_release(&hp_gpu.account, lane->memory, LANE_BYTES);
		free(lane);
		hp_pool_discard(&hp_gpu.lanes, entry);
	}
}

static size_t
limit_with_cache(void)
{
	int megabytes = hp_service.settings.gpu_megabytes;

	return megabytes < 0 ? hp_gpu.device.memory / 5 * 4 :
						   megabytes * HP_MEGABYTE;
}

void
hp_gpu_set_caching(bool is_caching)
{
	if (hp_service.settings.gpu_megabytes < 0)
		hp_gpu.account.limit =
			is_caching ? limit_with_cache() : HP_DEFAULT_GPU_BYTES;
}

static void
set_limits(void)
{
	const HpServiceSettings *settings = &hp_service.settings;
	size_t limit = limit_with_cache();
	size_t for_lanes =
		settings->gpu_megabytes < 0 ? HP_DEFAULT_GPU_BYTES : limit;
	size_t for_work = limit / HP_GPU_WORK_DIVISOR;

	if (for_work > HP_DEFAULT_GPU_BYTES)
		for_work = HP_DEFAULT_GPU_BYTES;
	if (for_work < LANE_BYTES + MIN_PIPELINE_BYTES)
		for_work = LANE_BYTES + MIN_PIPELINE_BYTES;

	hp_gpu.account.engine = hp_gpu.device.engine;
	hp_gpu.account.limit = for_lanes;
	hp_gpu.account.cache_limit = limit > for_work ? limit - for_work : 0;
	hp_gpu.account.reclaim = free_surplus_lanes;
	hp_pool_init(&hp_gpu.chunks, make_chunk,
				 settings->pinned_megabytes * HP_MEGABYTE / HP_CHUNK_BYTES);
	hp_pool_init(&hp_gpu.lanes, make_lane, for_lanes / LANE_BYTES);
	hp_pool_init(&hp_gpu.turns, make_turn, MAX_TURNS);
}

/* Find out now if the device is full, or cannot run the kernels. */
static bool
try_a_job(HpText *reason)
{
	static const HpJobShape shape = {.kind = HP_JOB_PARTITION,
									 .rows = 1000,
									 .partitions = 3,
									 .key_width = 8,
									 .wanted = HP_WANT_KEYS | HP_WANT_OFFSETS};
	HpPoolEntry *chunk = hp_pool_take(&hp_gpu.chunks, NULL, reason);
	bool works;

	if (chunk == NULL)
		return false;
	works = hp_gpu_run_job(&shape, ((HpChunk *) chunk->thing)->memory, reason);
	hp_pool_give_back(&hp_gpu.chunks, chunk);
	return works;
}

/*
 * Only a new process has a sound context.  This one lives on after its first
 * try, or a card that is broken for good would take the CPU's cache with it.
 */
static void
try_to_open(void)
{
	if (is_spoiled)
		hp_give_up(&open_failure);
	has_tried = true;
	alarm(START_TIMEOUT_S);
	if (hp_gpu.account.engine == NULL &&
		hp_device_open(hp_service.settings.device, &hp_gpu.device,
					   &open_failure))
		set_limits();
	if (hp_gpu.account.engine != NULL)
	{
		hp_gpu.is_open = try_a_job(&open_failure);
		is_spoiled = !hp_gpu.is_open && hp_gpu.device.engine->finish() != NULL;
	}
	alarm(0);
}

void
hp_gpu_find(bool even_if_failed)
{
	pthread_mutex_lock(&opening);
	if (!hp_gpu.is_open && (even_if_failed || !has_tried))
		try_to_open();
	pthread_mutex_unlock(&opening);
}

bool
hp_gpu_is_usable(HpText *reason)
{
	hp_gpu_find(false);
	return hp_gpu_is_open(reason);
}

bool
hp_gpu_is_open(HpText *reason)
{
	bool is_open;

	if (hp_gpu.is_open)
		return true;
	pthread_mutex_lock(&opening);
	is_open = hp_gpu.is_open;
	*reason = open_failure;
	pthread_mutex_unlock(&opening);
	return is_open;
}

static const char *
run_in_lane(Lane *lane, const HpJobShape *shape, void *chunk)
{
	const HpEngine *engine = hp_gpu.device.engine;
	HpLayout *layout = &lane->layout;
	char *inputs = lane->memory;
	char *outputs = inputs + HP_CHUNK_BYTES;

	hp_lay_out(shape, inputs, outputs, layout);
	if (engine->job_scratch(&layout->job) > LANE_SCRATCH_BYTES)
		return "job needs too much scratch";
	engine->copy(inputs, chunk, layout->input_bytes);
	engine->run_job(&layout->job, outputs + HP_CHUNK_BYTES);
	engine->copy(chunk, outputs, layout->output_bytes);
	return engine->finish();
}

bool
hp_gpu_run_job(const HpJobShape *shape, void *chunk, HpText *reason)
{
	HpPoolEntry *lane = hp_pool_take(&hp_gpu.lanes, NULL, reason);
	const char *failure;

	if (lane == NULL)
		return false;
	failure = run_in_lane(lane->thing, shape, chunk);
	hp_pool_give_back(&hp_gpu.lanes, lane);
	return failure == NULL || hp_fail(reason, "%s", failure);
}

void
hp_begin_work(const HpEngine *engine)
{
	HpText reason;

	assert(turn == NULL);
	if (hp_gpu.is_open && engine == hp_gpu.device.engine)
		turn = hp_pool_take(&hp_gpu.turns, NULL, &reason);
}

/* Most CUDA errors spoil the context, and only a new process is sound. */
void
hp_give_up_on_failure(const char *failure)
{
	HpText reason;

	if (failure == NULL)
		return;
	hp_fail(&reason, "%s", failure);
	hp_give_up(&reason);
}

void
hp_finish_work(const HpEngine *engine)
{
	hp_give_up_on_failure(engine->finish());
	if (turn != NULL)
		hp_pool_give_back(&hp_gpu.turns, turn);
	turn = NULL;
}

void
hp_copy_and_finish(const HpEngine *engine, void *to, const void *from,
				   size_t size)
{
	hp_begin_work(engine);
	engine->copy(to, from, size);
	hp_finish_work(engine);
}

void
hp_gpu_check_for_hang(void)
{
	HpText reason;

	if (!hp_gpu.is_open || (hp_pool_state(&hp_gpu.lanes).longest_hold_ms <=
								hp_gpu.device.timeout_ms &&
							hp_pool_state(&hp_gpu.turns).longest_hold_ms <=
								hp_gpu.device.timeout_ms))
		return;
	hp_fail(&reason, "the device did not finish a job in %d seconds",
			hp_gpu.device.timeout_ms / 1000);
	hp_give_up(&reason);
}
