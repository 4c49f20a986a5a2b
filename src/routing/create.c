/*
 * create.c
 *		hashpart_create_partitions(): fill the gaps between a table's bounds.
 *
 * Each modulus of a table divides the next larger one, so the bounds form a
 * tree.  A remainder of the wanted modulus is free, or taken, or shared among
 * partitions of larger moduli.  In the last case its gaps are filled with the
 * fewest partitions of those moduli.
 */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "routing/ddl.h"
#include "routing/parent.h"
#include "sql/arguments.h"

typedef struct Gap
{
	int modulus;
	int remainder;
} Gap;

/* Bounds are sorted by modulus, then by remainder. */
static int
bound_modulus(PartitionBoundInfo bounds, int bound)
{
	return DatumGetInt32(bounds->datums[bound][0]);
}

static void
check_modulus_fits(PartitionDesc partitions, int modulus)
{
	for (int i = 0; i < partitions->nparts; i++)
	{
		PartitionBoundInfo bounds = partitions->boundinfo;
		int other = bound_modulus(bounds, i);
		int index = bounds->indexes[DatumGetInt32(bounds->datums[i][1])];

		if (Max(modulus, other) % Min(modulus, other) != 0)
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				 errmsg(
					 "modulus %d is neither a factor nor a multiple of %d, the modulus of partition \"%s\"",
					 modulus, other, get_rel_name(partitions->oids[index])),
				 errhint("Use hashpart_repartition() to change the modulus.")));
	}
}

static int
next_modulus(PartitionBoundInfo bounds, int modulus)
{
	int bound = 0;

	Assert(modulus < bound_modulus(bounds, bounds->ndatums - 1));
	while (bound_modulus(bounds, bound) <= modulus)
		bound++;
	return bound_modulus(bounds, bound);
}

/* "bounds" is NULL if the table has no partitions. */
static List *
add_gaps(List *gaps, PartitionBoundInfo bounds, int modulus, int remainder)
{
	bool some_taken = false;
	bool some_free = bounds == NULL;

	CHECK_FOR_INTERRUPTS();
	if (bounds != NULL)
		for (int64 i = remainder % bounds->nindexes; i < bounds->nindexes;
			 i += modulus)
		{
			some_taken |= bounds->indexes[i] >= 0;
			some_free |= bounds->indexes[i] < 0;
		}

	if (!some_taken)
	{
		Gap *gap = palloc(sizeof(Gap));

		*gap = (Gap){modulus, remainder};
		return lappend(gaps, gap);
	}
	if (some_free)
	{
		int finer = next_modulus(bounds, modulus);

		for (int64 part = remainder; part < finer; part += modulus)
			gaps = add_gaps(gaps, bounds, finer, (int) part);
	}
	return gaps;
}

static List *
find_gaps(Relation parent, int modulus)
{
	/* A partition that is being detached still holds its bounds. */
	PartitionDesc partitions = RelationGetPartitionDesc(parent, false);
	List *gaps = NIL;

	check_modulus_fits(partitions, modulus);
	for (int remainder = 0; remainder < modulus; remainder++)
		gaps = add_gaps(gaps, partitions->boundinfo, modulus, remainder);
	return gaps;
}

static Oid
create_partition(Oid parent, Oid owner, const Gap *gap)
{
	Oid schema = get_rel_namespace(parent);
	char *name = hp_choose_table_name(get_rel_name(parent),
									  psprintf("%d", gap->remainder), schema);
	Oid partition;

	hp_run_ddl(
		"CREATE TABLE %s PARTITION OF %s FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
		quote_qualified_identifier(get_namespace_name(schema), name),
		hp_sql_name(parent), gap->modulus, gap->remainder);
	partition = get_relname_relid(name, schema);
	hp_set_owner(partition, owner);
	return partition;
}

/* The first lock holds the bounds still, and stops no query if none is free. */
static List *
create_partitions(Oid table, int modulus)
{
	Relation parent = hp_open_own_parent(table, ShareUpdateExclusiveLock);
	Oid owner = parent->rd_rel->relowner;
	List *gaps = find_gaps(parent, modulus);
	List *created = NIL;
	ListCell *cell;

	relation_close(parent, NoLock);
	foreach(cell, gaps)
		created =
			lappend_oid(created, create_partition(table, owner, lfirst(cell)));
	return created;
}

PG_FUNCTION_INFO_V1(hashpart_create_partitions);

Datum
hashpart_create_partitions(PG_FUNCTION_ARGS)
{
	FuncCallContext *state;
	Oid partition;

	if (SRF_IS_FIRSTCALL())
	{
		Oid parent = DatumGetObjectId(hp_arg_not_null(fcinfo, 0, "parent"));
		int modulus = hp_arg_modulus(fcinfo, 1);
		MemoryContext caller;

		PreventCommandIfReadOnly("hashpart_create_partitions()");
		state = SRF_FIRSTCALL_INIT();
		caller = MemoryContextSwitchTo(state->multi_call_memory_ctx);
		state->user_fctx = create_partitions(parent, modulus);
		MemoryContextSwitchTo(caller);
	}

	state = SRF_PERCALL_SETUP();
	if (state->call_cntr == list_length(state->user_fctx))
		SRF_RETURN_DONE(state);
	partition = list_nth_oid(state->user_fctx, (int) state->call_cntr);
	SRF_RETURN_NEXT(state, ObjectIdGetDatum(partition));
}
