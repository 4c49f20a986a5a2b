/*
 * upkeep.c
 *		The background workers that keep the cache as it is wished for.
 *
 * The service cannot read a heap, and a connection that writes or drops a
 * table may never have loaded this library.  So while there are wishes, the
 * supervisor starts rounds of short-lived workers, one at a time.  The first
 * has no database, and forgets those that have been dropped.  Then one for
 * each database forgets dropped tables and columns, and loads what has
 * changed.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "cache/evict.h"
#include "cache/load.h"
#include "cache/table.h"
#include "cache/upkeep.h"
#include "cache/wishes.h"
#include "settings.h"

/* From the end of one round to the start of the next. */
#define PAUSE_MS 15000
#define SHORT_PAUSE_MS 1000

#define WORKER_POLL_MS 100
#define YIELD_CHECK_MS 100

extern PGDLLEXPORT void hp_upkeep_main(Datum argument);

/* The supervisor's */
static BackgroundWorkerHandle *worker; /* NULL between rounds */
static Oid worker_database;
static double round_ended_at = -1;
static bool is_urgent;

/* A worker's: the table that it has locked */
static Oid current_table;

static void
start_worker(Oid database)
{
	BackgroundWorker description = {
		.bgw_name = "hashpart cache upkeep",
		.bgw_type = "hashpart cache upkeep",
		.bgw_flags =
			BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = HP_LIBRARY,
		.bgw_function_name = "hp_upkeep_main",
		.bgw_main_arg = ObjectIdGetDatum(database)};

	worker_database = database;

	/* Parallel queries may have all the slots for now. */
	if (!RegisterDynamicBackgroundWorker(&description, &worker))
		is_urgent = true;
}

long
hp_upkeep_schedule(bool is_wanted_soon)
{
	double now = hp_clock_ms();
	pid_t pid;

	is_urgent |= is_wanted_soon;
	if (worker != NULL && GetBackgroundWorkerPid(worker, &pid) == BGWH_STOPPED)
	{
		Oid next = hp_next_wishing_database(worker_database);

		pfree(worker);
		worker = NULL;
		round_ended_at = now;
		if (OidIsValid(next))
			start_worker(next);
	}
	else if (round_ended_at < 0)
		round_ended_at = now - SHORT_PAUSE_MS;

	if (worker == NULL &&
		now >= round_ended_at + (is_urgent ? SHORT_PAUSE_MS : PAUSE_MS))
	{
		round_ended_at = now;
		is_urgent = false;
		if (hp_cache_upkeep && hp_wishes_exist())
			start_worker(InvalidOid);
	}

	if (worker != NULL)
		return WORKER_POLL_MS;
	return (long) (round_ended_at + (is_urgent ? SHORT_PAUSE_MS : PAUSE_MS) -
				   now) +
		   1;
}

/*
 * DROP DATABASE and its like lock the database, and then wait for us to leave.
 */
static bool
is_held_up_by_us(const LockInstanceData *lock)
{
	const LOCKTAG *tag = &lock->locktag;

	if (lock->pid == MyProcPid)
		return false;
	if (tag->locktag_type == LOCKTAG_OBJECT)
		return tag->locktag_field2 == DatabaseRelationId &&
			   tag->locktag_field3 == MyDatabaseId &&
			   (lock->holdMask &
				(LOCKBIT_ON(ShareLock) | LOCKBIT_ON(AccessExclusiveLock))) != 0;
	return tag->locktag_field1 == MyDatabaseId &&
		   tag->locktag_field2 == current_table &&
		   ((tag->locktag_type == LOCKTAG_RELATION &&
			 lock->waitLockMode == AccessExclusiveLock) ||
			(hp_is_wish_lock(tag) && lock->waitLockMode != NoLock));
}

/* LockHasWaiters() does not work for a lock that may be on the fast path. */
void
hp_upkeep_yield(void)
{
	static double checked_at;
	LockData *locks;

	if (!OidIsValid(current_table) ||
		hp_clock_ms() < checked_at + YIELD_CHECK_MS)
		return;
	checked_at = hp_clock_ms();

	/* Our only snapshot, which would keep VACUUM from its work. */
	InvalidateCatalogSnapshot();

	locks = GetLockStatusData();
	for (int i = 0; i < locks->nelements; i++)
		if (is_held_up_by_us(&locks->locks[i]))
			proc_exit(0);
	pfree(locks->locks);
	pfree(locks);
}

static List *
list_databases(void)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *databases = NIL;

	for (HeapTuple tuple; (tuple = heap_getnext(scan, ForwardScanDirection));)
		databases =
			lappend_oid(databases, ((Form_pg_database) GETSTRUCT(tuple))->oid);
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return databases;
}

static void
forget_dropped_databases(const HpWish *wishes, int count)
{
	List *databases;

	StartTransactionCommand();
	databases = list_databases();
	for (int i = 0; i < count; i++)
	{
		HpTableName table = wishes[i].table;
		const Bitmapset *columns;

		if (list_member_oid(databases, table.database) ||
			(columns = hp_wished_columns(table)) == NULL ||
			!hp_lock_wishes(table, false))
			continue;
		hp_drop_columns(table, columns);
		hp_unlock_wishes(table);
	}
	CommitTransactionCommand();
}

/* A table that is locked, perhaps by its creator, waits for the next round. */
static void
keep_table_up(HpTableName table)
{
	Relation relation;
	const Bitmapset *hopeless;
	HpText reason;

	if (!ConditionalLockRelationOid(table.relation, AccessShareLock) ||
		!hp_lock_wishes(table, false))
		return;
	current_table = table.relation;
	hp_upkeep_yield();

	relation = try_relation_open(table.relation, NoLock);
	hopeless = hp_wished_columns(table);
	if (relation != NULL && hp_lasting_obstacle(relation) == NULL)
		hopeless = hp_obstructed_columns(relation, hopeless);
	if (hopeless != NULL)
		hp_drop_columns(table, hopeless);
	if (relation == NULL)
		return;
	if (hp_cache_obstacle(relation) == NULL &&
		!hp_load_table(hp_call_begin_unseen(), relation, table.location,
					   &reason))
		elog(DEBUG1, "hashpart could not cache all of \"%s\": %s",
			 RelationGetRelationName(relation), reason.text);
	relation_close(relation, NoLock);
}

/* An error in one table must not keep the others from their turn for ever. */
static void
keep_table_up_in_transaction(HpTableName table)
{
	PG_TRY();
	{
		StartTransactionCommand();
		keep_table_up(table);
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		HOLD_INTERRUPTS();
		EmitErrorReport();
		AbortOutOfAnyTransaction();
		FlushErrorState();
		RESUME_INTERRUPTS();
	}
	PG_END_TRY();
	current_table = InvalidOid;
}

void
hp_upkeep_main(Datum argument)
{
	Oid database = DatumGetObjectId(argument);
	const HpWish *wishes;
	int count;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	SetConfigOption("max_parallel_workers_per_gather", "0", PGC_SUSET,
					PGC_S_OVERRIDE);
	pgstat_report_activity(STATE_RUNNING,
						   "keeping the column cache up to date");

	MemoryContextSwitchTo(TopMemoryContext);
	wishes = hp_list_wishes(&count);
	if (!OidIsValid(database))
		forget_dropped_databases(wishes, count);
	for (int i = 0; i < count; i++)
		if (wishes[i].table.database == database &&
			(i == 0 || !hp_is_same_table(wishes[i].table, wishes[i - 1].table)))
			keep_table_up_in_transaction(wishes[i].table);
}
