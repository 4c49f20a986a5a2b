/*
 * shards.c
 *		Check that a load's shards are alive before any of them commits.
 *
 * postgres_fdw commits on one shard after another, and finds that one has
 * stopped only when its turn comes.  So just before that we ask it what it
 * would import from a schema that has none of the tables we name.  That is a
 * round trip on the very connection that holds the rows, which needs no
 * privilege and changes nothing.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "routing/shards.h"

/* postgres_fdw has a connection for each server and user. */
typedef struct Shard
{
	Oid server;
	Oid user;
} Shard;

static List *shards; /* of this transaction's loads */

static void
import_nothing(ForeignServer *server)
{
	ImportForeignSchemaStmt *import = makeNode(ImportForeignSchemaStmt);

	import->server_name = server->servername;
	import->remote_schema = import->local_schema = "pg_catalog";
	import->list_type = FDW_IMPORT_SCHEMA_LIMIT_TO;
	import->table_list = list_make1(makeRangeVar(NULL, "hashpart_load", -1));
	GetFdwRoutineByServerId(server->serverid)
		->ImportForeignSchema(import, server->serverid);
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
	ForeignServer *server =
		GetForeignServerExtended(shard->server, FSV_MISSING_OK);
	ErrorContextCallback context = {error_context_stack, describe_shard};
	Oid user;
	int security;

	/* The transaction may have dropped it since. */
	if (server == NULL)
		return;

	context.arg = server->servername;
	error_context_stack = &context;
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(shard->user,
						   security | SECURITY_LOCAL_USERID_CHANGE);
	import_nothing(server);
	SetUserIdAndSecContext(user, security);
	error_context_stack = context.previous;
}

static void
at_transaction_event(XactEvent event, void *argument)
{
	List *pending = shards;
	ListCell *cell;

	shards = NIL;
	if (event == XACT_EVENT_PRE_COMMIT)
		foreach(cell, pending)
			check_shard(lfirst(cell));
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
	Shard shard = {.user = GetUserId()};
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
