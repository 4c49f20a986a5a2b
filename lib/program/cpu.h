/*
 * cpu.h
 *		What the parts of the CPU's interpreter share.
 *
 * Each thread walks tiles of rows through a stage.  A tile holds no values,
 * only the positions of its rows in their sources.  A term is evaluated for a
 * whole tile when a step asks for it, so a column is read as late as possible,
 * and only for the rows that have come so far.
 */
#ifndef HASHPART_PROGRAM_CPU_H
#define HASHPART_PROGRAM_CPU_H

#include <assert.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "lib/program/interpreter.h"

#define HP_TILE_ROWS 1024
#define HP_TILE_FLAGS (HP_TILE_ROWS + 8) /* they are read eight at a time */
#define HP_NO_ROW UINT32_MAX

/* How many rows ahead a loop asks for memory that it will need. */
#define HP_PREFETCH_ROWS 16

/* For functions of loops.  Sanitizers are not ready when the choice is made. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&        \
	!defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define HP_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define HP_VECTORIZED
#endif

/* Memory that is given back together. */
typedef LIST_HEAD(HpArena, HpAllocation) HpArena;

/* Some rows of a table. */
typedef struct HpBlock
{
	struct HpBlock *next;
	uint32_t count;
	uint32_t capacity;
	int64_t words[];
} HpBlock;

/* 32 slots of an index: which have rows, and how many before them do. */
typedef struct HpIndexWord
{
	uint32_t bits;
	uint32_t rank;
} HpIndexWord;

/* Finds the rows of a key.  index.c explains it. */
typedef struct HpIndex
{
	bool is_hashed;
	int64_t lowest; /* key */
	int shift;		/* of a hash */
	uint64_t nslots;
	HpIndexWord *words; /* and one more slot, which is always empty */
	uint32_t *starts;	/* of each full slot's rows; NULL if each has one */

	uint32_t count;
	uint32_t width; /* if it is hashed, a row's last word is its key */
	int64_t *rows;
} HpIndex;

typedef struct HpTile
{
	uint32_t count;
	uint64_t serial; /* registers with this one are for these rows */

	/* Where source 0 is */
	const HpVector *vectors;
	const uint32_t *const *codes;
	const int64_t *rows;
	uint32_t first; /* if it has no positions, they count up from this */

	/* In an epilogue, the sources before this one have no rows. */
	uint32_t first_source;

	/* For each source that is read.  An outer join's may have HP_NO_ROW. */
	const uint32_t **positions;
} HpTile;

/* A term's values for a tile. */
typedef struct HpRegister
{
	uint64_t serial;
	const uint8_t *marks; /* the next, or NULL if no row has one */
	uint8_t own_marks[HP_TILE_ROWS];
	int64_t words[HP_TILE_ROWS];
} HpRegister;

typedef struct HpMachine HpMachine;

/* A thread's part in a stage. */
typedef struct HpWorker
{
	HpMachine *machine;
	const HpStage *stage;
	uint64_t tiles;
	HpRegister *registers;
	struct HpStepSpace *steps[HP_MAX_STEPS];
	void *sink;
	HpStageFigures figures;
} HpWorker;

/* A stage at work, and then its table. */
struct HpMachine
{
	HpProgramRun *run;
	HpRunState *state;
	const HpStage *stage;
	HpStageTable *table;

	HpArena scratch;
	HpWorker **workers;				/* NULL for a thread that has had no rows */
	bool is_read[HP_MAX_STEPS + 1]; /* for each source */
	atomic_uchar *is_matched[HP_MAX_STEPS]; /* for steps with epilogues */

	HpArena arena;
	uint32_t nblocks;
	HpBlock **blocks;
	int64_t worst_key; /* of the best rows */
	HpIndex index;
};

static inline const HpMachine *
hp_source_machine(const HpMachine *user, uint32_t source)
{
	return user->state->tables[hp_table_of_source(user->stage, source)].machine;
}

/* What becomes of a stage's rows. */
typedef struct HpSink
{
	void *(*begin)(HpWorker *worker); /* NULL if there is too little memory */
	void (*take)(HpWorker *worker, const HpTile *tile);
	void (*finish)(HpMachine *machine);
} HpSink;

extern const HpSink hp_rows_sink;
extern const HpSink hp_index_sink;
extern const HpSink hp_groups_sink;

static inline const HpSink *
hp_sink_of(const HpStage *stage)
{
	return stage->header.sink == HP_SINK_ROWS  ? &hp_rows_sink :
		   stage->header.sink == HP_SINK_INDEX ? &hp_index_sink :
												 &hp_groups_sink;
}

/* machine.c */

/* Each of these stops the machine and returns NULL if there is too little. */
extern void *hp_arena_take(HpMachine *machine, HpArena *arena, size_t size);
extern void *hp_arena_take_zeroes(HpMachine *machine, HpArena *arena,
								  size_t size);

extern void hp_arena_give_back(HpMachine *machine, void *memory);
extern void hp_arena_clear(HpMachine *machine, HpArena *arena);

/* Do some tasks on the run's threads, unless the machine has stopped. */
extern void hp_share_out(HpMachine *machine, uint32_t count,
						 void (*task)(void *argument, uint32_t i),
						 void *argument);

/* A serial for a tile whose rows are new. */
extern uint64_t hp_next_serial(HpWorker *worker);

/* terms.c, columns.c */

extern const HpRegister *hp_evaluate(HpWorker *worker, const HpTile *tile,
									 uint32_t term);

/* The same for a step or a sink, which a faulty value stops. */
extern const HpRegister *hp_evaluate_soundly(HpWorker *worker,
											 const HpTile *tile, uint32_t term);

/* List the rows whose flag is 1, and return their number. */
extern uint32_t hp_list_chosen(uint8_t *flags, uint32_t count,
							   uint32_t *chosen);

/* The same for a term that is true.  If all rows are chosen, none is listed. */
extern uint32_t hp_select(HpWorker *worker, const HpTile *tile, uint32_t term,
						  uint32_t *chosen);

/* The same, or HP_NO_ROW if the term cannot be asked of a column's codes. */
extern uint32_t hp_select_by_codes(const HpStage *stage, const HpTile *tile,
								   uint32_t term, uint32_t *chosen);

extern void hp_read_leaf(HpWorker *worker, const HpTile *tile,
						 const HpTerm *term, HpRegister *result);

/* steps.c */

extern bool hp_prepare_steps(HpWorker *worker);

/* Pass a tile through the steps from this one on, and into the sink. */
extern void hp_pass(HpWorker *worker, const HpTile *tile, uint32_t step);

/* Pass on those of these rows of a step's table that its epilogue returns. */
extern void hp_pass_epilogue(HpWorker *worker, uint32_t step, uint32_t first,
							 uint32_t count);

/* index.c */

/* List the rows whose key has a full slot, with the rank of that slot. */
extern uint32_t hp_index_find(const HpIndex *index, const HpRegister *keys,
							  uint32_t count, uint32_t *chosen,
							  uint32_t *ranks);

/* List just the rows whose key is there. */
extern uint32_t hp_index_select(const HpIndex *index, const HpRegister *keys,
								uint32_t count, uint32_t *chosen);

/* blocks.c */

/*
 * Write the outputs of some of a tile's rows, or of all if "chosen" is NULL, as
 * rows of "width" words.  They go to the list's first block, which is
 * returned.  NULL if there is too little memory.
 */
extern int64_t *hp_write_rows(HpWorker *worker, const HpTile *tile,
							  const uint32_t *chosen, uint32_t count,
							  uint32_t width, HpArena *arena, HpBlock **list);

extern HpBlock *hp_add_block(HpMachine *machine, HpArena *arena, HpBlock **list,
							 uint32_t capacity, uint32_t width);

/* Make the table's array of blocks from each worker's list. */
extern bool hp_gather_blocks(HpMachine *machine,
							 HpBlock *(*list_of)(const void *sink));

/* rows.c */

extern void hp_export_result(HpStageTable *table);

#endif /* HASHPART_PROGRAM_CPU_H */
