/*
 * node.h
 *		The plan nodes that fuse: HashpartScan, HashpartJoin and HashpartAgg.
 *
 * Each is wrapped around the stock node that would do its work: a sequential
 * scan or an Append of them, a hash join, or an Agg.  Its scan tuple is that
 * node's result.  The topmost of some neighbouring ones compiles the stock
 * nodes of them all into one program, and returns its rows.  If that fails for
 * any reason, no row has been returned yet, and all run their stock nodes.
 */
#ifndef HASHPART_FUSED_NODE_H
#define HASHPART_FUSED_NODE_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"

#include "compile/value.h"
#include "protocol/cache.h"

typedef enum HpFusedKind
{
	HP_FUSED_SCAN,
	HP_FUSED_JOIN,
	HP_FUSED_AGG,
	HP_NUM_FUSED_KINDS
} HpFusedKind;

/*
 * A plan's custom_private has an integer for each of these.  A scan has its
 * conditions in custom_exprs, and their columns at the end of its scan tuple.
 * An aggregate has HAVING for its qual.
 */
typedef enum HpFusedOption
{
	HP_FUSES_OUTER, /* else that child's tuples are an input */
	HP_FUSES_INNER,
	HP_BUILDS_OUTER, /* of a semi- or antijoin */
	HP_SORTS_INPUT,	 /* the stock Agg has a Sort of its own */

	/* Of a scan's tables, how many are cached in each location when planned. */
	HP_CPU_BLOCKS,
	HP_GPU_BLOCKS,

	/* So many rows will do, by this entry of its target list.  0 for all. */
	HP_BEST_ROWS,
	HP_BEST_COLUMN,
	HP_BEST_DESCENDS,
	HP_BEST_NULLS_FIRST,
	HP_NUM_FUSED_OPTIONS
} HpFusedOption;

/* A program's result, as the backend has it mapped. */
typedef struct HpFusedResult
{
	char *memory; /* NULL once it is unmapped */
	Size size;
	MemoryContextCallback on_reset;

	HpStageHeader layout;
	List *columns; /* of HpValue */
	uint64 rows;
	uint32 *order; /* in which to return them, or NULL */
	uint64 next;
} HpFusedResult;

static inline const int64_t *
hp_result_row(const HpFusedResult *result, uint64 number)
{
	return (int64_t *) result->memory + number * hp_row_words(&result->layout);
}

typedef struct HpFusedState
{
	CustomScanState css; /* custom_ps has the children of the stock node */
	HpFusedKind kind;
	PlanState *stock;

	/* From here on it runs its stock node, in later scans too. */
	bool is_stock;

	MemoryContext context; /* for a program and its result */
	HpFusedResult *result; /* NULL until it is run */

	/* For EXPLAIN */
	bool has_run;
	HpLocation location; /* of its last program */
	const char *reason;	 /* why it is stock, in the node that gave up */
	int64 cached_rows;
	int64 heap_rows;
	int parts; /* of its table */
	Size peak_memory;
} HpFusedState;

extern const CustomScanMethods hp_fused_scan_methods[HP_NUM_FUSED_KINDS];

/* NULL unless it is one. */
extern HpFusedState *hp_as_fused(PlanState *plan);

static inline int
hp_fused_option(const HpFusedState *node, HpFusedOption option)
{
	return list_nth_int(((CustomScan *) node->css.ss.ps.plan)->custom_private,
						option);
}

/* The children of a Result, SubqueryScan or Append between fused nodes. */
extern List *hp_passed_plans(PlanState *plan);

/* The stock join or Agg, less any Result that gates it. */
extern PlanState *hp_stock_core(const HpFusedState *node);

/* It and those that fuse with it, but not those of subplans. */
extern List *hp_fused_nodes(HpFusedState *top);

/* The sequential scans of a HashpartScan that have not been pruned. */
extern List *hp_stock_scans(const HpFusedState *node);

/*
 * Compile and run the program.  NULL on failure, with the reason in the node.
 */
extern HpFusedResult *hp_run_fused(HpFusedState *top);

/* The rows' numbers in the order of a Sort above the node, or NULL. */
extern uint32 *hp_presort(const HpFusedState *top, const HpFusedResult *result);

extern void hp_explain_fused(CustomScanState *css, List *ancestors,
							 struct ExplainState *es);

#endif /* HASHPART_FUSED_NODE_H */
