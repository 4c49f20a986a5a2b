/*
 * explain.c
 *		What EXPLAIN shows of a HashpartJoin.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "nodes/makefuncs.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "join/explain.h"

static const char *const phase_labels[HP_NUM_PHASES] = {
	[HP_PHASE_READ] = "Read Time",
	[HP_PHASE_PARTITION] = "Partition Time",
	[HP_PHASE_STORE] = "Store Time",
	[HP_PHASE_JOIN] = "Join Time",
	[HP_PHASE_OUTPUT] = "Output Time"};

void
hp_figures_add(HpJoinFigures *total, HpJoinFigures more)
{
	HpStats *stats = &total->stats;

	total->has_streamed |= more.has_streamed;
	total->has_partitioned |= more.has_partitioned;
	total->builds += more.builds;
	total->partitions = more.partitions;
	total->use_gpu = more.use_gpu;
	stats->batches += more.stats.batches;
	stats->gpu_batches += more.stats.gpu_batches;
	stats->memory_bytes = Max(stats->memory_bytes, more.stats.memory_bytes);
	stats->spilled_bytes = Max(stats->spilled_bytes, more.stats.spilled_bytes);
	for (int phase = 0; phase < HP_NUM_PHASES; phase++)
		stats->phase_ms[phase] += more.stats.phase_ms[phase];
}

static void
show_clauses(const char *label, List *clauses, PlanState *node, List *ancestors,
			 ExplainState *es)
{
	List *context;

	if (clauses == NIL)
		return;
	context = set_deparse_context_plan(es->deparse_cxt, node->plan, ancestors);
	ExplainPropertyText(label,
						deparse_expression((Node *) make_ands_explicit(clauses),
										   context, true, false),
						es);
}

static void
show_removed_rows(const Instrumentation *instrument, ExplainState *es)
{
	if (instrument->nfiltered2 > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyFloat(
			"Rows Removed by Join Filter", NULL,
			instrument->nfiltered2 / Max(instrument->nloops, 1), 0, es);
}

static int64
kilobytes(int64 bytes)
{
	return (bytes + 1023) / 1024;
}

static void
show_method(const HpJoinFigures *figures, ExplainState *es)
{
	HpCall total = {.shared.use_gpu = figures->use_gpu,
					.stats = figures->stats};
	const char *probe_side = "streamed";

	if (figures->has_partitioned)
		probe_side = figures->has_streamed ? "both" : "partitioned";
	ExplainPropertyText("Engine", hp_call_engine_name(&total), es);
	ExplainPropertyText("Probe Side", probe_side, es);
	ExplainPropertyInteger("Builds", NULL, figures->builds, es);
}

static void
show_sizes(const HpJoinFigures *figures, ExplainState *es)
{
	const HpStats *stats = &figures->stats;

	ExplainPropertyInteger("Partitions", NULL, figures->partitions, es);
	ExplainPropertyInteger("Engine Jobs", NULL, stats->batches, es);
	ExplainPropertyInteger("Memory Usage", "kB", kilobytes(stats->memory_bytes),
						   es);
	ExplainPropertyInteger("Disk Usage", "kB", kilobytes(stats->spilled_bytes),
						   es);
}

/* For each loop, like the node's own time. */
static void
show_times(const HpStats *stats, double loops, ExplainState *es)
{
	for (int phase = HP_PHASE_READ; phase < HP_NUM_PHASES; phase++)
		ExplainPropertyFloat(phase_labels[phase], "ms",
							 stats->phase_ms[phase] / Max(loops, 1), 3, es);
}

void
hp_explain_join(PlanState *node, const HpJoinPlan *plan,
				const HpJoinFigures *figures, List *ancestors, ExplainState *es)
{
	/* With all three off, the output is fit for a regression test. */
	bool may_vary = es->costs || es->timing || es->summary;
	const bool *once = hp_join_rules[plan->kind].matches_once;

	ExplainPropertyText("Join Type", hp_join_rules[plan->kind].name, es);
	show_clauses("Hash Cond", plan->key_clauses, node, ancestors, es);
	show_clauses("Join Filter", plan->join_filter, node, ancestors, es);
	if (!es->analyze || node->instrument == NULL)
		return;

	/* If a row's first match is its last, the order of the others counts. */
	if (plan->join_filter != NIL && (may_vary || !node->plan->parallel_aware ||
									 !(once[HP_PROBE] || once[HP_BUILD])))
		show_removed_rows(node->instrument, es);
	if (!figures->has_streamed && !figures->has_partitioned)
		return;

	/* Workers that each run a whole node leave the leader any share of it. */
	if (may_vary || node->plan->parallel_aware ||
		node->worker_instrument == NULL)
		show_method(figures, es);
	if (may_vary)
		show_sizes(figures, es);
	if (es->timing)
		show_times(&figures->stats, node->instrument->nloops, es);
}
