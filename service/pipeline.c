/*
 * pipeline.c
 *		Check a query's pipeline, find it memory, and run it.
 */
#include <stdlib.h>

#include "service/gpu.h"
#include "service/stream.h"
#include "service/threads.h"

/* Each move of the window hashes every row again.  Past this, the heap wins. */
#define MAX_WINDOWS 32

typedef struct Run
{
	HpClient *client;
	HpPipelineRequest request;
	HpInputPlan plan;
	HpStreamer streamer;
	HpExecution execution;
	size_t ncounters;
	uint32_t *counts;	   /* in the engine's memory */
	uint32_t *host_counts; /* the same, or a copy */
} Run;

static bool
key_is_sound(const HpKeyStep *key, uint32_t ncolumns)
{
	if (key->hash >= HP_HASH_PRECOMPUTED || key->count < 1 ||
		key->count > HP_MAX_KEYS)
		return false;
	for (uint32_t k = 0; k < key->count; k++)
		if (key->columns[k] >= ncolumns || key->methods[k] > HP_KEY_OTHER)
			return false;
	return true;
}

static bool
request_is_sound(const HpPipelineRequest *request, uint32_t ncolumns)
{
	const HpPipeline *pipeline = &request->pipeline;
	bool is_count = pipeline->sink == HP_SINK_COUNT;

	if (!key_is_sound(&pipeline->key, ncolumns) ||
		pipeline->sink > HP_SINK_PARTITION || pipeline->ncandidates < 1 ||
		pipeline->ncandidates > (is_count ? HP_MAX_CANDIDATES : 1) ||
		pipeline->nvalues > (is_count ? 0 : ncolumns + 1) ||
		request->threads < 1 || request->threads > HP_MAX_THREADS ||
		request->piece_rows < 1)
		return false;
	for (uint32_t i = 0; i < pipeline->ncandidates; i++)
		if (pipeline->partitions[i] < 1 ||
			pipeline->partitions[i] > HP_MAX_PARTITIONS)
			return false;
	return hp_pipeline_counters(pipeline) <= HP_MAX_COUNTS + 1;
}

static bool
holds_type(const HpVectorHeader *header, HpValueType type)
{
	bool has_entries =
		header->encoding == HP_ENTRIES || header->encoding == HP_DICTIONARY;

	if (type.storage == HP_BY_VALUE)
		return header->encoding == HP_INTEGERS && type.width > 0 &&
			   8 % type.width == 0;
	if (type.storage == HP_BY_REFERENCE)
		return has_entries && header->ends_at == HP_NO_PART &&
			   header->longest == type.width && type.width > 0;
	return type.storage == HP_IN_AREA && type.width == sizeof(uint32_t) &&
		   header->encoding != HP_INTEGERS;
}

static bool
values_are_sound(const HpPipeline *pipeline, const HpInputPlan *plan)
{
	for (uint32_t column = 0; column < pipeline->nvalues; column++)
	{
		HpValueType type = pipeline->values[column];

		if (type.storage == HP_LABEL && type.width == sizeof(uint32_t))
			continue;
		if (column == plan->ncolumns)
			return false;
		for (size_t i = 0; i < plan->nsegments; i++)
			if (!holds_type(&plan->vectors[i * plan->ncolumns + column].header,
							type))
				return false;
	}
	return true;
}

static bool
parse_request(Run *run)
{
	HpQuery *query = run->client->query;
	HpPayload *payload = &run->client->payload;
	const HpPipelineRequest *request = hp_take(payload, 1, sizeof(*request));
	const uint8_t *is_left_out = hp_take(payload, query->nsegments, 1);

	if (request == NULL || is_left_out == NULL ||
		!request_is_sound(request, query->ncolumns))
		return false;
	run->request = *request;
	hp_close_patches(query);
	query->host.limit = request->memory;

	for (uint32_t i = 0; i < query->nsegments; i++)
		if (is_left_out[i] || query->segments[i].state.in_doubt)
			query->segments[i].state = (HpSegmentState){0};
	run->plan = hp_plan_input(query);
	return values_are_sound(&request->pipeline, &run->plan);
}

/* Make do with a smaller window, and then with fewer threads. */
static bool
get_scratch(Run *run)
{
	HpQuery *query = run->client->query;
	HpExecution *execution = &run->execution;

	for (uint32_t windows = 1; execution->threads > 0;)
	{
		execution->window = (execution->input.rows - 1) / windows + 1;
		execution->scratch = hp_query_allocate(
			query, query->account,
			query->account->engine->pipeline_scratch(execution));
		if (execution->scratch != NULL)
			return true;
		if (windows < MAX_WINDOWS)
			windows++;
		else
			execution->threads /= 2;
	}
	return false;
}

static HpStep
get_memory(Run *run)
{
	HpQuery *query = run->client->query;
	size_t size = run->ncounters * sizeof(uint32_t);

	run->counts = run->host_counts =
		hp_query_allocate(query, &query->host, size);
	if (run->host_counts == NULL)
		return hp_declined(hp_decline_for_memory(run->client, &query->host));
	if (query->account != &query->host)
		run->counts = hp_query_allocate(query, query->account, size);

	if (run->counts == NULL ||
		!hp_upload_input(query, query->account, &run->plan,
						 &run->execution.input) ||
		!get_scratch(run))
		return hp_declined(hp_decline_for_memory(run->client, query->account));
	return HP_STEP_DONE;
}

static HpStep
prepare(Run *run)
{
	const HpPipeline *pipeline = &run->request.pipeline;
	HpStep step;

	if (run->plan.rows == 0 || run->plan.rows > HP_MAX_PIPELINE_ROWS)
		return hp_declined(hp_decline(
			run->client, HP_REPLY_REFUSED,
			run->plan.rows == 0 ? "there are no rows" :
								  "there are too many rows for one pipeline"));

	step = hp_prepare_hashes(run->client, &run->plan, &run->request);
	run->ncounters = hp_pipeline_counters(pipeline);
	run->execution = (HpExecution){.pipeline = pipeline,
								   .threads = (int) run->request.threads,
								   .parallel_for = hp_parallel_for};
	hp_limit_helpers(run->request.max_helpers);
	if (step == HP_STEP_DONE && pipeline->sink == HP_SINK_PARTITION)
		step = hp_streamer_begin(&run->streamer, run->client, &run->plan,
								 &run->request);
	return step == HP_STEP_DONE ? get_memory(run) : step;
}

static bool
execute(Run *run)
{
	const HpEngine *engine = run->client->query->account->engine;
	size_t size = run->ncounters * sizeof(uint32_t);
	HpAnswer answer = {0};

	hp_begin_work(engine);
	engine->count(&run->execution, run->counts);
	if (run->host_counts != run->counts)
		engine->copy(run->host_counts, run->counts, size);
	hp_finish_work(engine);
	hp_query_count_served(run->client->query);

	if (run->request.pipeline.sink == HP_SINK_PARTITION)
		return hp_streamer_run(&run->streamer, &run->execution,
							   run->host_counts);
	hp_answer_add(&answer, run->host_counts, size);
	return hp_reply(run->client, (HpReply){.kind = HP_REPLY_DONE}, &answer, -1);
}

/* A pipeline is its connection's last request. */
bool
hp_serve_pipeline(HpClient *client)
{
	Run run = {.client = client};
	HpStep step = HP_STEP_BROKEN;

	if (!parse_request(&run))
		hp_reject(client, "its pipeline is malformed");
	else
		step = prepare(&run);
	if (step == HP_STEP_DONE && !execute(&run))
		step = HP_STEP_BROKEN;

	hp_streamer_end(&run.streamer);
	hp_free_input_plan(&run.plan);
	hp_end_query(client);

	/* The client is reading the last slots of its lease until it hangs up. */
	while (step != HP_STEP_BROKEN && hp_expect_request(client, HP_REQUEST_NEXT))
		continue;
	return false;
}
