/*
 * run.c
 *		Have the service run a fused node's program.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/xact.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/snapmgr.h"

#include "cache/table.h"
#include "cache/use.h"
#include "fused/fuse.h"
#include "fused/path.h"
#include "settings.h"

static void
unmap_result(void *argument)
{
	HpFusedResult *result = argument;

	if (result->memory != NULL)
		munmap(result->memory, result->size);
	result->memory = NULL;
}

/* False on failure, with the reason in the link or in the compiler. */
static bool
send_program(HpFusion *fusion, int *nstages)
{
	HpCompiler *c = fusion->inputs.c;
	HpProgramRequest header = {.pool_size = c->pool.len / sizeof(int64),
							   .is_utf8 = GetDatabaseEncoding() == PG_UTF8,
							   .threads = max_parallel_workers_per_gather + 1,
							   .max_helpers = max_parallel_workers,
							   .memory =
								   hp_service_memory(hp_work_mem_bytes())};
	StringInfoData request;

	initStringInfo(&request);
	hp_put(&request, NULL, sizeof(header));
	header.nstages = *nstages = hp_put_program(c, fusion->last, &request);
	memcpy(request.data, &header, sizeof(header));
	if (c->refusal == NULL)
		hp_link_send_payload(fusion->inputs.link, HP_REQUEST_PROGRAM, &request);
	return c->refusal == NULL;
}

/* NULL on failure, with the reason in the link. */
static HpFusedResult *
receive_result(HpFusedState *top, HpLink *link)
{
	HpFusedResult *result = palloc0(sizeof(HpFusedResult));
	const HpProgramAnswer *answer;
	HpOutcome outcome;
	HpReply reply;
	int descriptor;

	result->on_reset = (MemoryContextCallback){unmap_result, result};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &result->on_reset);
	do
		outcome = hp_link_await(link, &reply, &descriptor);
	while (outcome == HP_SUCCEEDED && reply.kind == HP_REPLY_WORKING);
	if (outcome != HP_SUCCEEDED || !hp_link_expect(link, &reply, HP_REPLY_DONE))
		return NULL;

	answer = hp_link_take(link, 1, sizeof(HpProgramAnswer));
	top->peak_memory = Max(top->peak_memory, answer->peak_memory);
	result->rows = answer->rows;
	result->size = answer->size;
	result->memory = hp_map_descriptor(descriptor, answer->size, &link->reason);
	return result->memory ? result : NULL;
}

/*
 * The nodes below the top are never called, so each gets the time of the whole
 * program.
 */
static void
start_instruments(const HpFusion *fusion)
{
	ListCell *cell;

	foreach(cell, fusion->rows)
	{
		Instrumentation *instrument =
			((HpFusedRows *) lfirst(cell))->node->instrument;

		if (instrument != NULL && lnext(fusion->rows, cell) != NULL)
			InstrStartNode(instrument);
	}
}

/*
 * "figures" is NULL after a failure, and the stock nodes' rows are yet to come.
 */
static void
stop_instruments(const HpFusion *fusion, const HpStageFigures *figures)
{
	ListCell *cell;

	foreach(cell, fusion->rows)
	{
		const HpFusedRows *rows = lfirst(cell);
		HpFusedState *node = hp_as_fused(rows->node);

		if (node != NULL && figures != NULL)
		{
			node->has_run = true;
			node->location = fusion->inputs.location;
		}
		if (node != NULL && figures != NULL && rows->table != NULL)
			node->parts =
				Max(node->parts, (int) figures[rows->table->number].parts);
		if (rows->node->instrument != NULL && lnext(fusion->rows, cell) != NULL)
			InstrStopNode(
				rows->node->instrument,
				figures ?
					(double) figures[rows->stage->number].rows[rows->steps] :
					0);
	}
}

static HpFusedResult *
run_program(HpFusedState *top, HpFusion *fusion)
{
	HpLink *link = fusion->inputs.link;
	HpFusedResult *result;
	int nstages;

	hp_fuse(fusion, top);
	if (fusion->inputs.c->refusal != NULL || !send_program(fusion, &nstages))
		return NULL;

	start_instruments(fusion);
	result = receive_result(top, link);
	stop_instruments(
		fusion,
		result ? hp_link_take(link, nstages, sizeof(HpStageFigures)) : NULL);
	if (result == NULL)
		return NULL;

	hp_count_input_rows(&fusion->inputs);

	result->columns = fusion->columns;
	result->layout = fusion->last->header;
	result->layout.noutputs = list_length(fusion->last->outputs);
	return result;
}

/* What is cached only in the other location is read from the heap. */
static HpLocation
choose_location(HpFusedState *top)
{
	uint64 cpu_blocks = 0;
	uint64 gpu_blocks = 0;
	ListCell *cell;

	foreach(cell, hp_fused_nodes(top))
	{
		cpu_blocks += hp_fused_option(lfirst(cell), HP_CPU_BLOCKS);
		gpu_blocks += hp_fused_option(lfirst(cell), HP_GPU_BLOCKS);
	}
	return hp_better_location(cpu_blocks, gpu_blocks);
}

HpFusedResult *
hp_run_fused(HpFusedState *top)
{
	PlanState *node = &top->css.ss.ps;
	HpCompiler *c = hp_compiler_create(node->ps_ExprContext);
	HpLink *link = hp_link_create();
	HpFusion fusion = {.inputs = {c, link, choose_location(top)}};
	HpFusedResult *result = NULL;

	c->is_for_gpu = fusion.inputs.location == HP_ON_GPU;
	c->refusal = hp_fusion_obstacle();
	if (c->refusal == NULL &&
		(hp_link_join(link) || hp_link_open_for_cpu(link)))
	{
		/* Patches are read under the active snapshot, by workers too. */
		PushActiveSnapshot(node->state->es_snapshot);
		result = run_program(top, &fusion);
		PopActiveSnapshot();
	}
	hp_link_close(link);

	if (result != NULL)
		result->order = hp_presort(top, result);
	else
		top->reason =
			MemoryContextStrdup(node->state->es_query_cxt,
								c->refusal ? c->refusal : link->reason.text);
	return result;
}
