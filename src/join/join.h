/*
 * join.h
 *		One run of a partitioned join, for hashpart_join() and the plan node.
 *
 * The build side is read into runs, partitioned on a 64-bit hash of the key. If
 * it is small, streamer.c can then pass the probe side by it.  Otherwise that
 * is partitioned too, and pairs.c joins them a few partitions at a time.
 */
#ifndef HASHPART_JOIN_H
#define HASHPART_JOIN_H

#include "port/atomics.h"

#include "join/kind.h"
#include "join/marks.h"
#include "executor/partition_sink.h"

/*
 * To stream, a process holds one batch, and slots, links and marks for each
 * row.
 */
#define HP_STREAM_BATCH_BYTES ((Size) 64 * 1024)
#define HP_TABLE_ROW_BYTES 24

/* What is expected of the sides, before they are read. */
typedef struct HpJoinEstimate
{
	double rows[HP_NUM_SIDES];
	double row_bytes[HP_NUM_SIDES];
	bool favours_streaming; /* it may be run again, or cut short */
} HpJoinEstimate;

/* A range of partitions, as schedule.c shares them out. */
typedef struct HpJoinUnit
{
	pg_atomic_flag is_claimed;
	pg_atomic_uint64 next_probe_row;
	HpSharedMarks marks;
} HpJoinUnit;

/* What all participants agree on.  Plain data; in shared memory if need be. */
typedef struct HpJoinWork
{
	int participants;
	uint32 partitions; /* a power of two */
	uint32 max_units;
	Size process_memory; /* for each participant, outside the store */
	Size stream_memory;	 /* for the build side and all copies of it */
	HpStoreBudget budget;
	bool use_gpu; /* as the leader chose at first */

	pg_atomic_uint32 needs_build_side;	  /* the probe side may have rows */
	pg_atomic_uint64 rows[HP_NUM_SIDES];  /* read so far */
	pg_atomic_uint64 bytes[HP_NUM_SIDES]; /* stored so far */
	HpSharedMarks stream_marks;
	HpJoinUnit units[FLEXIBLE_ARRAY_MEMBER];
} HpJoinWork;

/* Whether two rows whose hashes are equal do match. */
typedef bool (*HpPairTest)(void *arg, HpBatch *const *rows, uint32 probe_row,
						   uint32 build_row);

/* One participant's view of the join. */
typedef struct HpJoin
{
	const HpJoinRule *rule;
	const HpInput *inputs[HP_NUM_SIDES];
	HpJoinEstimate estimate;
	HpPairTest test; /* NULL if equal hashes are enough */
	void *test_arg;

	int participant; /* 0 for a leader, and for a process that is alone */
	HpCall *call;
	HpJoinWork *work;
	HpStore *store;
	dsa_area *area; /* for marks; NULL in a process that is alone */
} HpJoin;

/* How the reader is to treat a side's NULL keys. */
extern HpKeyUse hp_join_key_use(const HpJoinRule *rule, HpSide side);

/* The function to hash keys with, in place of a family's extended one. */
extern Oid hp_join_hash_function(Oid extended);

/* Do equal hashes of these two keys mean that the operator holds? */
extern bool hp_join_hash_is_exact(const HpKey *probe, const HpKey *build,
								  Oid equality);

/* The bytes that a side's row takes in a run, given its values' width. */
extern double hp_join_row_bytes(double value_bytes);

/*
 * Should the probe side be streamed?  The executor asks once it knows the build
 * side, and the planner with its estimate.
 */
extern bool hp_join_streams(const HpJoinEstimate *sizes, int participants,
							Size memory);

/* The memory and the guess that a join's store is given. */
extern HpStoreBudget hp_join_budget(const HpJoinEstimate *estimate,
									int participants);

/* The build bytes that a unit should have at most, to be one chunk. */
extern Size hp_join_unit_bytes(Size process_memory);

/* The most partitions that one pass should write to files. */
extern uint32 hp_join_max_fanout(Size process_memory);

extern uint32 hp_join_partitions(const HpJoinEstimate *estimate,
								 int participants);
extern Size hp_join_work_size(uint32 max_units);

/* Clear the counters, claims and marks. */
extern void hp_join_work_reset(HpJoinWork *work);

/* Free the marks of a run that may have been cut short. */
extern void hp_join_work_discard(HpJoinWork *work, dsa_area *area);

/*
 * Begin the call, and choose its engine.  "work" has a unit for each
 * partition.
 */
extern void hp_join_begin(HpJoin *join, HpJoinWork *work, int participants);

/* The same for one process, with the work in the current memory context. */
extern void hp_join_begin_alone(HpJoin *join);

/* Partition and store this process's rows of one side. */
extern void hp_join_read_side(HpJoin *join, HpSide side, HpSource *source);

#endif /* HASHPART_JOIN_H */
