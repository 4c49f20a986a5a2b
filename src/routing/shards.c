/*
 * shards.c
 *		Check that a load's shards are alive before any of them commits.
 *
 * postgres_fdw commits on one shard after another, and finds that one has
 * stopped only when its turn comes.  So just before that we begin an insert on
 * each, in a subtransaction, and end it without rows.  To match the
 * subtransaction postgres_fdw sends a SAVEPOINT: a round trip on the very
 * connection that holds the rows, which needs no privilege and changes nothing.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "routing/shards.h"

/* postgres_fdw has a connection for each server and user. */
typedef struct Shard
{
	Oid server;
	Oid user;
	Oid leaf; /* any on that server */
} Shard;

static List *shards; /* of this transaction's loads */

/* As COPY begins and ends with a foreign table. */
static void
insert_nothing(Oid leaf)
{
	ParseState *parser = make_parsestate(NULL);
	Relation relation = table_open(leaf, RowExclusiveLock);
	ModifyTableState *insert = makeNode(ModifyTableState);
	ResultRelInfo *table = makeNode(ResultRelInfo);
	EState *executor = CreateExecutorState();

	addRangeTableEntryForRelation(parser, relation, RowExclusiveLock, NULL,
								  false, false);
	hp_init_range_table_of_one(executor, parser);
	ExecInitResultRelation(executor, table, 1);
	insert->ps.state = executor;
	insert->operation = CMD_INSERT;
	insert->mt_nrels = 1;
	insert->resultRelInfo = insert->rootResultRelInfo = table;

	table->ri_FdwRoutine->BeginForeignInsert(insert, table);
	table->ri_FdwRoutine->EndForeignInsert(executor, table);

	ExecCloseResultRelations(executor);
	ExecCloseRangeTableRelations(executor);
	FreeExecutorState(executor);
	table_close(relation, NoLock);
}

static void
describe_shard(void *name)
{
	errcontext("checking server \"%s\" before committing hashpart_load()",
			   (char *) name);
}

static void
check_shard(const Shard *shard)
{
	ErrorContextCallback context = {error_context_stack, describe_shard};
	Oid user;
	int security;

	/* The transaction may have dropped it since. */
	if (get_rel_relkind(shard->leaf) != RELKIND_FOREIGN_TABLE)
		return;

	context.arg = GetForeignServer(shard->server)->servername;
	error_context_stack = &context;
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(shard->user,
						   security | SECURITY_LOCAL_USERID_CHANGE);
	insert_nothing(shard->leaf);
	SetUserIdAndSecContext(user, security);
	error_context_stack = context.previous;
}

/* An error must leave the subtransaction, so that it aborts the whole. */
static void
check_shards(void)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		ListCell *cell;

		PushActiveSnapshot(GetTransactionSnapshot());
		foreach(cell, shards)
			check_shard(lfirst(cell));
		PopActiveSnapshot();
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();

	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (error != NULL)
		ReThrowError(error);
}

static void
at_transaction_event(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT && shards != NIL)
		check_shards();
	shards = NIL;
}

static bool
is_postgres_fdw(Oid server)
{
	Oid handler =
		GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;

	return strcmp(get_func_name(handler), "postgres_fdw_handler") == 0;
}

static bool
is_known(const Shard *shard)
{
	ListCell *cell;

	foreach(cell, shards)
	{
		const Shard *known = lfirst(cell);

		if (known->server == shard->server && known->user == shard->user)
			return true;
	}
	return false;
}

void
hp_check_shard_at_commit(Oid leaf)
{
	Shard shard = {.user = GetUserId(), .leaf = leaf};
	MemoryContext caller;

	if (get_rel_relkind(leaf) != RELKIND_FOREIGN_TABLE)
		return;
	shard.server = GetForeignServerIdByRelId(leaf);
	if (is_known(&shard) || !is_postgres_fdw(shard.server))
		return;

	/* The newest callback runs first, and postgres_fdw has its own by now. */
	UnregisterXactCallback(at_transaction_event, NULL);
	RegisterXactCallback(at_transaction_event, NULL);

	caller = MemoryContextSwitchTo(TopTransactionContext);
	shards =
		lappend(shards, memcpy(palloc(sizeof(Shard)), &shard, sizeof(Shard)));
	MemoryContextSwitchTo(caller);
}
