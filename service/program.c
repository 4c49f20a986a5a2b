/*
 * program.c
 *		Run a client's program, and hand it the whole result.
 *
 * The result is memory that the client maps and we let go of.  So the client
 * has either all rows or none, whenever the service dies, and an idle cursor
 * holds nothing here.
 */
#include <poll.h>
#include <stdlib.h>

#include "lib/cpu.h"
#include "service/chunk.h"
#include "service/gpu.h"
#include "service/program.h"
#include "service/queue.h"
#include "service/threads.h"

#define LOOK_EVERY_MS 10
#define SPEAK_EVERY_MS 1000

typedef struct Caller
{
	HpClient *client;
	HpAccount *account; /* of the engine that runs it */
	size_t result_limit;
	bool is_result_too_large;
	HpChunk *result;
	atomic_llong next_look; /* the thread that moves this on does the looking */
	atomic_llong next_word;
} Caller;

/* A client says nothing while it waits, so any event is its leaving. */
static bool
client_waits(void *argument)
{
	Caller *self = argument;
	long long now = (long long) hp_clock_ms();
	long long due = self->next_look;

	if (now < due || !atomic_compare_exchange_strong(&self->next_look, &due,
													 now + LOOK_EVERY_MS))
		return true;
	if (now >= self->next_word)
	{
		self->next_word = now + SPEAK_EVERY_MS;
		hp_send_reply(self->client->peer, &(HpReply){.kind = HP_REPLY_WORKING},
					  -1);
	}

	/* Others get their turn, and a long program is not taken for a hang. */
	if (self->account == &hp_gpu.account)
	{
		hp_finish_work(self->account->engine);
		hp_begin_work(self->account->engine);
	}
	return poll(&(struct pollfd){self->client->peer, POLLIN, 0}, 1, 0) <= 0;
}

static void *
allocate(void *argument, size_t size)
{
	return hp_allocate(((Caller *) argument)->account, size);
}

static void
release(void *argument, void *memory, size_t size)
{
	hp_release(((Caller *) argument)->account, memory, size);
}

static void *
allocate_result(void *argument, size_t size)
{
	Caller *self = argument;
	HpText ignored;

	if (size <= self->result_limit)
		self->result = hp_chunk_create(size > 0 ? size : 1, false, &ignored);
	self->is_result_too_large = self->result == NULL;
	return self->result ? self->result->memory : NULL;
}

static bool
parse_stage(HpPayload *payload, HpStage *stage)
{
	const HpStageHeader *header = hp_take(payload, 1, sizeof(HpStageHeader));

	if (header == NULL)
		return false;
	stage->header = *header;
	stage->terms = hp_take(payload, header->nterms, sizeof(HpTerm));
	stage->steps = hp_take(payload, header->nsteps, sizeof(HpStageStep));
	stage->outputs = hp_take(payload, header->noutputs, sizeof(HpOutput));
	return stage->terms != NULL && stage->steps != NULL &&
		   stage->outputs != NULL;
}

/* NULL unless it is sound. */
static const HpProgramRequest *
parse_request(HpClient *client, HpProgram *program, HpStage *stages)
{
	HpPayload *payload = &client->payload;
	const HpProgramRequest *request = hp_take(payload, 1, sizeof(*request));

	if (request == NULL || request->nstages > HP_MAX_STAGES ||
		request->threads < 1 || request->threads > HP_MAX_THREADS)
		return NULL;
	*program =
		(HpProgram){request->nstages,
					stages,
					{hp_take(payload, request->pool_size, sizeof(int64_t)),
					 request->pool_size, request->is_utf8 != 0}};
	for (uint32_t i = 0; i < request->nstages; i++)
		if (!parse_stage(payload, &stages[i]))
			return NULL;
	return program->pool.words != NULL &&
				   hp_program_is_sound(program, client->inputs->inputs,
									   client->inputs->count) ?
			   request :
			   NULL;
}

static bool
answer_client(Caller *self, const HpProgramRun *run, HpVerdict verdict)
{
	HpAnswer answer = {0};

	if (verdict == HP_VERDICT_STOPPED)
		return false;
	if (verdict == HP_VERDICT_NO_MEMORY && self->account == &hp_gpu.account &&
		!self->is_result_too_large)
		return hp_decline_for_memory(self->client, self->account);
	if (verdict == HP_VERDICT_TOO_WIDE)
		return hp_decline(self->client, HP_REPLY_REFUSED,
						  "a row has too many values at a time for the GPU");
	if (verdict != HP_VERDICT_DONE)
		return hp_decline(
			self->client, HP_REPLY_REFUSED,
			verdict == HP_VERDICT_FAULT ?
				"a value is beyond the engine, or is an error" :
				"there is too little memory: raise hashpart.work_mem");

	hp_answer_add(&answer,
				  &(HpProgramAnswer){run->result_rows, self->result->size,
									 run->peak_memory},
				  sizeof(HpProgramAnswer));
	hp_answer_add(&answer, run->figures,
				  run->program->nstages * sizeof(HpStageFigures));
	return hp_reply(self->client, (HpReply){.kind = HP_REPLY_DONE}, &answer,
					self->result->descriptor);
}

static uint64_t
count_input_rows(const HpClient *client)
{
	uint64_t rows = 0;

	for (uint32_t i = 0; i < client->inputs->count; i++)
		rows += client->inputs->inputs[i].rows.rows;
	return rows;
}

/* Give a run to the engine that has its inputs. */
static HpVerdict
run_on_engine(Caller *self, HpProgramRun *run, uint32_t max_helpers)
{
	const HpQuery *input = self->client->inputs->queries[0];
	HpVerdict verdict;

	hp_limit_helpers(max_helpers);
	if (input->account != &hp_gpu.account)
		return hp_run_in_turn(run, count_input_rows(self->client), max_helpers);

	self->account = &hp_gpu.account;
	run->interpreter = hp_gpu.device.interpreter;
	run->memory = hp_free_bytes(self->account);
	hp_begin_work(self->account->engine);
	verdict = hp_run_program(run);
	hp_give_up_on_failure(run->failure);
	hp_finish_work(self->account->engine);
	return verdict;
}

bool
hp_serve_program(HpClient *client)
{
	HpStage stages[HP_MAX_STAGES];
	HpProgram program;
	const HpProgramRequest *request = parse_request(client, &program, stages);
	long long now = (long long) hp_clock_ms();
	HpAccount host = {.engine = &hp_cpu_engine};
	Caller self = {client, &host, .next_look = now + LOOK_EVERY_MS,
				   .next_word = now + SPEAK_EVERY_MS};
	HpProgramRun run;
	HpVerdict verdict;
	bool goes_on;

	if (request == NULL)
		return hp_reject(client, "its program is malformed");
	host.limit = self.result_limit = hp_memory_left(client, request->memory);
	run = (HpProgramRun){
		.interpreter = &hp_cpu_interpreter,
		.program = &program,
		.inputs = client->inputs->inputs,
		.memory = host.limit,
		.threads = (int) request->threads,
		.parallel_for = hp_parallel_for,
		.allocate = allocate,
		.release = release,
		.goes_on = client_waits,
		.allocate_result = allocate_result,
		.caller = &self,
		.figures = hp_calloc(program.nstages, sizeof(HpStageFigures))};
	verdict = run_on_engine(&self, &run, request->max_helpers);

	for (uint32_t i = 0;
		 verdict == HP_VERDICT_DONE && i < client->inputs->count; i++)
		hp_query_count_served(client->inputs->queries[i]);
	goes_on = answer_client(&self, &run, verdict);

	hp_end_inputs(client);
	if (self.result != NULL)
		hp_chunk_destroy(self.result);
	free(run.figures);
	return goes_on;
}
